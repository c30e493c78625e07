"""Who may call the stand-in: a request must be signed, and allowed by the manual's IAM policy."""

import json
import re
from pathlib import Path

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.support.ec2.faults import Refusal

REGION = "us-east-1"
CREDENTIAL = {"auth-type": "access-key", "access-key": "STANDIN", "secret-key": "not-a-real-secret"}
_MANUAL = Path(__file__).parents[3] / "docs/clouds/ec2.md"


def documented_actions():
    policy = json.loads(re.search(r"```json\n(.*?)```", _MANUAL.read_text(), re.DOTALL)[1])
    return {action for statement in policy["Statement"] for action in statement["Action"]}


def needed_actions(call):
    needed = {f"ec2:{call['Action']}"}
    if any(name.startswith("TagSpecification.") for name in call):
        needed.add("ec2:CreateTags")
    if any(name.startswith("IamInstanceProfile.") for name in call):
        needed.add("iam:PassRole")
    return needed


def check_signature(headers, body):
    pattern = r"Credential=(\w+)/.*SignedHeaders=([^,]+), Signature=(\w+)"
    given = re.search(pattern, headers.get("Authorization", ""))
    if given and given[1] == CREDENTIAL["access-key"]:
        signed = {name: headers[name] for name in given[2].split(";")}
        request = AWSRequest("POST", f"http://{headers['Host']}/", signed, body)
        request.context["timestamp"] = headers["X-Amz-Date"]
        signer = SigV4Auth(Credentials(given[1], CREDENTIAL["secret-key"]), "ec2", REGION)
        text = signer.string_to_sign(request, signer.canonical_request(request))
        if signer.signature(text, request) == given[3]:
            return
    raise Refusal(
        "AuthFailure", "AWS was not able to validate the provided access credentials", 401
    )
