"""Which internal queue each task is in."""

from collections.abc import Collection

from platforms.wording import first_few
from workflow.definition.document import Document
from workflow.definition.errors import located, suggestion
from workflow.definition.graph.assembly import GraphSection
from workflow.definition.parameters import Parameters
from workflow.definition.runtime.inheritance import ROOT
from workflow.definition.settings.schema import SettingValues

DEFAULT_QUEUE = "default"


def assign_queues(
    document: Document,
    queues: SettingValues,
    parameters: Parameters,
    graph: GraphSection,
    namespaces: Collection[str],
    warnings: list[str],
) -> dict[str, str]:
    """The tasks outside the default queue. Of several queues that list a task, the last has it."""
    assigned: dict[str, str] = {}
    for queue, settings in queues.items():
        if queue == DEFAULT_QUEUE:
            continue
        with located(document.origin, ("scheduling", "queues", queue, "members")):
            names = parameters.names_in(settings["members"] or ())
        assigned.update(
            dict.fromkeys(graph.tasks if ROOT in names else graph.members(names), queue)
        )
        if unknown := [name for name in names if name not in namespaces]:
            shown = first_few(unknown)
            hint = suggestion(unknown[0], namespaces)
            warnings.append(
                f'the queue "{queue}" lists what is no task or family: {shown}'
                + (f"; {hint}" if hint else "")
            )
    return assigned
