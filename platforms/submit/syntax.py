"""Finds shell syntax errors before a job is sent, so that it fails at once and not in a queue.

A process costs as much as a small job, so bash is asked once for each distinct text, and never
about one that is only plain words.
"""

from __future__ import annotations

import asyncio
import os
import re
from collections import OrderedDict

from platforms.concurrency import Tasks
from platforms.model import JobSpec
from platforms.programs import run_program

_TEXTS_REMEMBERED = 4096
_CHECKS_AT_ONCE = 4
_KEYWORD = (
    r"\b(?:if|then|elif|else|fi|for|while|until|do|done|case|esac|in|select|function|coproc)\b"
)
_PLAIN_VARIABLE = re.compile(r"\$\{\w+\}")
_DOUBTFUL_SCRIPT = re.compile(rf"[^\w\s./=,:+@%$*?~-]|{_KEYWORD}")
_DOUBTFUL_VALUE = re.compile(r'["`\\]|\$[({\[]')
_COMPLAINT = re.compile(r"line (\d+): .*")


class SyntaxCheck:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._verdicts: OrderedDict[str, asyncio.Task[str]] = OrderedDict()
        self._slots = asyncio.Semaphore(_CHECKS_AT_ONCE)

    async def fault(self, spec: JobSpec) -> str:
        """Empty if bash can read all of the job's own code."""
        for section, text in spec.scripts.items():
            if _doubtful(_DOUBTFUL_SCRIPT, text) and (fault := await self._verdict(text)):
                return f"bash cannot read its {section}: {fault}"
        for name, value in spec.environment.items():
            if _doubtful(_DOUBTFUL_VALUE, value) and (fault := await self._verdict(f'_="{value}"')):
                return f"bash cannot read its variable {name}: {fault}"
        return ""

    async def _verdict(self, text: str) -> str:
        if text not in self._verdicts:
            self._verdicts[text] = self._tasks.share(self._ask_bash(text))
            if len(self._verdicts) > _TEXTS_REMEMBERED:
                self._verdicts.popitem(last=False)
        self._verdicts.move_to_end(text)
        return await asyncio.shield(self._verdicts[text])

    async def _ask_bash(self, text: str) -> str:
        # As in the job file, but with the lines numbered as the user wrote them.
        code = f"weir_section() {{ :; {text}\n\n}}\n".replace("\0", "")
        async with self._slots:
            bash = await run_program(
                ["bash", "-n", "-O", "extglob"],
                # Its complaint is read below, so it must be in English.
                environment={"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"},
                limit_seconds=None,
                stdin=code.encode(errors="replace"),
            )
        found = _COMPLAINT.search(bash.err)
        # If bash could not be started, the job finds out for itself.
        if bash.status not in (1, 2) or found is None:
            return ""
        last = text.count("\n") + 1
        if int(found[1]) > last:
            return f"line {last}: it ends with a quote, bracket or command still open"
        return found[0]


def _doubtful(pattern: re.Pattern[str], text: str) -> bool:
    return pattern.search(_PLAIN_VARIABLE.sub("", text)) is not None
