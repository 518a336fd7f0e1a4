"""Pictures from DOT text, made by Graphviz."""

import subprocess
from pathlib import Path

from workflow.base.errors import WeirError

_DOT_SUFFIXES = ("dot", "gv")


def file_name_fault(file: Path) -> str | None:
    if file.suffix[1:].isalnum():
        return None
    return f'"{file}" needs an ending that names a format: .svg, .png or .dot'


def draw_to(file: Path, dot: str) -> None:
    image_format = file.suffix[1:].lower()
    if image_format in _DOT_SUFFIXES:
        file.write_text(dot, encoding="utf-8")
    else:
        file.write_bytes(picture(dot, image_format, str(file)))


def picture(dot: str, image_format: str, name: str = "the graph") -> bytes:
    try:
        done = subprocess.run(["dot", f"-T{image_format}"], input=dot.encode(), capture_output=True)
    except FileNotFoundError:
        raise WeirError(
            "drawing needs Graphviz, and its `dot` is not on the PATH\n"
            "  install the package graphviz, or write a .dot file and draw it elsewhere"
        ) from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise WeirError(f"Graphviz could not draw {name}: {said}")
    return done.stdout
