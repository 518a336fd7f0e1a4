"""Read a definition from its files, for a reload."""

from workflow.base.errors import WeirError
from workflow.definition.build import load_definition
from workflow.definition.options import LoadOptions
from workflow.definition.site import load_site, site_from_text
from workflow.definition.text.template_log import keeping_log
from workflow.scheduler.children.exchange import DefinitionAnswer, DefinitionOrder, answer_with
from workflow.store.restore import definition_row


def read(order: DefinitionOrder) -> DefinitionAnswer:
    try:
        options = LoadOptions.from_json(order["options"])
        site = load_site() if order["site"] is None else site_from_text(order["site"])
        with keeping_log() as logged:
            definition = load_definition(order["path"], options, site)
    except (WeirError, OSError) as error:
        return {"error": str(error)}
    return {"row": definition_row(definition), "warnings": definition.warnings, "logged": logged}


if __name__ == "__main__":
    answer_with(read)
