"""Which keyword stands for which setting."""

from functools import cache
from keyword import iskeyword

from workflow.definition.settings.flow import FLOW, SCHEDULING
from workflow.definition.settings.scheduler import SCHEDULER
from workflow.definition.settings.schema import Section, Setting


def keyword_of(name: str) -> str:
    keyword = name.lower().replace(" ", "_").replace("-", "_")
    return f"{keyword}_" if iskeyword(keyword) else keyword


@cache
def keywords_of(section: Section) -> dict[str, Setting | Section]:
    return {keyword_of(name): child for name, child in section.children.items()}


@cache
def workflow_keywords() -> dict[str, tuple[Section, Setting | Section]]:
    """Each with the section that holds it. Methods fill the subsections of `[scheduling]`."""
    scheduling = keywords_of(SCHEDULING).items()
    return {
        **{key: (SCHEDULING, each) for key, each in scheduling if isinstance(each, Setting)},
        **{key: (SCHEDULER, each) for key, each in keywords_of(SCHEDULER).items()},
        "meta": (FLOW, FLOW.children["meta"]),
    }
