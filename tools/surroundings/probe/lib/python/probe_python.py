"""Write down what Python code of the workflow's can see, in the form of etc/look.sh."""

import os
import sys
from pathlib import Path


def look(observer: str, more: dict[str, object]) -> None:
    home = Path.home()
    seen = {f"variable {name}": f"exported {value}" for name, value in os.environ.items()}
    own_places = [place for place in sys.path if place.startswith(str(home))]
    seen |= {"folder": os.getcwd(), "import path": ":".join(dict.fromkeys(own_places))}
    seen |= {name: str(value) for name, value in more.items()}
    text = "".join(f"{name}\0{value}\0" for name, value in seen.items())
    (home / "seen" / observer).write_text(text)
