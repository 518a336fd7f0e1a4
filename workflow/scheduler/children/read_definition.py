"""Read a definition from its files, for a reload."""

from pathlib import Path

from workflow.base.errors import WeirError
from workflow.definition.options import LoadOptions
from workflow.definition.site import load_site, site_from_text
from workflow.definition.text.template_log import keeping_log
from workflow.rundir.built import load_and_note
from workflow.rundir.paths import RunDir
from workflow.scheduler.children.exchange import DefinitionAnswer, DefinitionOrder, answer_with
from workflow.store.restore import definition_row


def read(order: DefinitionOrder) -> DefinitionAnswer:
    try:
        options = LoadOptions.from_json(order["options"])
        site = load_site() if order["site"] is None else site_from_text(order["site"])
        run = RunDir(options.workflow_id or "", Path(order["path"]).parent)
        with keeping_log() as logged:
            definition = load_and_note(run, options, site)
    except (WeirError, OSError) as error:
        return {"error": str(error)}
    return {"row": definition_row(definition), "warnings": definition.warnings, "logged": logged}


if __name__ == "__main__":
    answer_with(read)
