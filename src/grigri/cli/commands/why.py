"""why: the root causes of what is wrong, and their cures."""

from grigri.cli.command import COLOR, ENTITY, MODEL, NO_COLOR, Arguments, Command, output_flags
from grigri.cli.output import show, wants_color
from grigri.cli.render.why import cause_document, cause_text
from grigri.client import Client
from grigri.domain.suggested_commands import in_model
from grigri.wire.why import Why


@Command(
    "[<entity>]",
    MODEL,
    *output_flags("text", "json", "yaml"),
    COLOR,
    NO_COLOR,
    completes={"entity": ENTITY},
)
def why(args: Arguments) -> None:
    """Explain what is wrong, and how to cure it.

    It lists each root cause in the model once, with what it holds up. Given a unit,
    application, machine, container or storage, it follows that to its root.

    Examples:
        grigri why
        grigri why web/0 --format json
    """
    entity, color = args.word(0) or "", wants_color(args)
    with Client.for_model(args.model) as client:
        answer = client.call(Why(entity))
    causes = [cause.in_model(args.model) for cause in answer.causes]

    def text() -> str:
        parts = [cause_text(cause, color) for cause in causes]
        if answer.cut:
            parts.append("There may be more: cure these and ask again, or name an entity.\n")
        found = "\n".join(parts) or f"Nothing is wrong with {entity or 'the model'}.\n"
        if not answer.stopped:
            return found
        start = in_model(f"grigri start-machine {' '.join(answer.stopped)}", args.model)
        return f"{found}To start the machines that have been stopped, run: {start}\n"

    document = {
        "healthy": not causes,
        "causes": list(map(cause_document, causes)),
        "cut": answer.cut,
    }
    show(args, document, text)
