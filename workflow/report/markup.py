"""HTML in which every string is text, unless this module made it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from html import escape

from workflow.base.escapes import ESCAPES

# The page is UTF-8, which can hold no surrogate at all.
_SHOWN = ESCAPES | {code: f"\\u{code:04x}" for code in range(0xD800, 0xE000)}


class Html(str):
    __slots__ = ()


Child = str | Iterable[str] | None


def shown(text: str) -> str:
    return text if text.isprintable() else text.translate(_SHOWN)


def join(*children: Child) -> Html:
    parts: list[str] = []
    for child in children:
        for part in [child] if isinstance(child, str) else child or ():
            parts.append(part if isinstance(part, Html) else escape(shown(part)))
    return Html("".join(parts))


def tag(name: str, /, *children: Child, **attributes: object) -> Html:
    """`class_` stands for `class`, and `aria_label` for `aria-label`."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(shown(str(value)))}"'
        for key, value in attributes.items()
    )
    closing = "" if name in ("meta", "input") else f"</{name}>"
    return Html(f"<{name}{pairs}>{join(*children)}{closing}")


def data_block(name: str, data: object) -> Html:
    """JSON that nothing in it can break out of."""
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return tag("script", Html(text), type="application/json", id=name)
