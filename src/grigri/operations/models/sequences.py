"""The numbers that a model's next machines and units will get."""

from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.models import Counter
from grigri.wire.models import GetSequences, Sequences


@route(access="read", writes=False)
def get_sequences(model: ModelScope, _request: GetSequences) -> Sequences:
    numbers = {each.name: each.next for each in model.find(Counter)}

    def under(prefix: str) -> dict[str, int]:
        return {k.removeprefix(prefix): n for k, n in numbers.items() if k.startswith(prefix)}

    containers = {name.replace("-", "/"): number for name, number in under("machine-").items()}
    return Sequences(numbers.get("machine", 0), under("unit-"), containers)
