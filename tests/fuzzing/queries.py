"""The queries of `wait-for`. What passes the checker can be evaluated and reported on."""

from grigri.cli.query.checking import checked
from grigri.cli.query.evaluation import Evaluation
from grigri.cli.query.scopes import SCOPES
from grigri.cli.render.yaml_text import to_yaml
from grigri.domain.errors import Invalid
from tests.fuzzing.trial import check_line
from tests.support.queries import SUBJECTS, sample_model

_CONSTANTS = ("true", "0", "2", "1.5", '"alive"', "'7'", '""', '"name"', '"test-mode"')
_OPERATORS = ("==", "!=", "<", "<=", ">", ">=", "&&", "||", ";", "=>", ".")
_FUNCTIONS = ("len", "print", "int", "startsWith", "endsWith")
_COLLECTIONS = ("units", "machines", "applications", "x.units", "x.machines")
_MEMBERS = sorted({name for scope in SCOPES.values() for name in scope})


def queries(folder):
    model = sample_model(folder)

    def attempt(choices):
        kind = choices.pick(tuple(SCOPES))
        query = choices.damaged(_expression(choices, tuple(SCOPES[kind]), 4))
        tree = checked(query, kind)
        try:
            evaluation = Evaluation(tree, model.find(kind, SUBJECTS[kind]))
        except Invalid:
            assert "[" in query or "int" in query, "only a value can show a mistake this late"
            raise
        assert to_yaml(evaluation.summary()).startswith("properties:")
        for finding in evaluation.findings():
            check_line(finding)

    return attempt


def _expression(choices, names, depth):
    def part():
        return _expression(choices, names, depth - 1)

    match choices.below(8 if depth else 3):
        case 0:
            return choices.text(_CONSTANTS)
        case 1:
            return choices.pick(names)
        case 2:
            return f"x.{choices.pick(_MEMBERS)}"
        case 3:
            return f"({part()})"
        case 4:
            return f"{choices.pick(('config', 'supported-containers'))}[{part()}]"
        case 5:
            return f"{choices.pick(_FUNCTIONS)}({', '.join(choices.several(part, 2))})"
        case 6:
            return f"forEach({choices.pick(_COLLECTIONS)}, x => {part()})"
    return f"{part()} {choices.text(_OPERATORS)} {part()}"
