"""MkDocs hooks, so that pages which are written for a git host read the same on the site."""

import logging
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.pages import Page

DOCS = Path(__file__).parent
LINK_OUT_OF_DOCS = re.compile(r"\[([^\]]+)\]\((\.\./[^)#]+)[^)]*\)")

log = logging.getLogger("mkdocs.hooks")


def anchor(heading: str, separator: str) -> str:
    """As a git host makes it. MkDocs would join the three dashes of `scan --check` into one."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", separator)


def on_config(config: MkDocsConfig) -> None:
    config.mdx_configs["toc"] = {"slugify": anchor}


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """The site has only docs/, so a link to another file is checked and then left as text."""

    def as_text(link: re.Match[str]) -> str:
        if not (DOCS / link[2]).exists():
            log.warning("%s links to %s, which does not exist", page.file.src_uri, link[2])
        return link[1]

    return LINK_OUT_OF_DOCS.sub(as_text, markdown)


def on_page_content(html: str, **_: object) -> str:
    """A git host drops the backslash that keeps a bar in a table's cell, even in code."""
    return re.sub(r"<td>.*?</td>", lambda cell: cell[0].replace(r"\|", "|"), html)
