"""Deploys the example charms in a model of their own, fetches a page, and removes the model.

It uses the current controller. To make one: grigri bootstrap local
"""

import sys
from pathlib import Path

from grigri.client import (
    Client,
    GrigriError,
    Integrate,
    Invalid,
    SetConfig,
    Status,
    Why,
    add_model,
    deploy,
    destroy_model,
    run_action,
    wait,
)

CHARMS = Path(__file__).parent


def open_shop(model: Client) -> None:
    deploy(model, CHARMS / "web", config={"greeting": "Ahoy"})
    deploy(model, CHARMS / "proxy")
    wait(model)
    for cause in model.call(Why()).causes:
        print("Not yet:", cause.summary)

    model.call(Integrate("proxy", "web"))
    wait(model)
    for name, application in model.call(Status())["applications"].items():
        print(name, "is", application["application-status"]["current"])
    print(run_action(model, "proxy/leader", "fetch").results["page"])

    try:
        model.call(SetConfig("web", {"port": "eighty"}))
    except Invalid as refusal:
        print("Refused:", refusal)


def main() -> None:
    with Client.for_controller() as controller:
        model = add_model(controller, "shop")
        try:
            open_shop(model)
        finally:
            destroy_model(model, force=True)


if __name__ == "__main__":
    try:
        main()
    except GrigriError as error:
        sys.exit(f"ERROR {error}")
