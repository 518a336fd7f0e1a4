"""Reload: read the installed definition away from the loop, and hand it over as one command.

Templates are the user's code, so a child process with a time limit reads the files. A thread then
builds the definition from the text that will be stored, exactly as a restart would.
"""

from __future__ import annotations

import asyncio
import json
import logging
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

from platforms.programs import python_module, run_program
from workflow.base.errors import WeirError
from workflow.definition.model import Definition
from workflow.definition.options import LoadOptions
from workflow.pool.model.messages import Reload, Reply
from workflow.rundir.paths import RunDir
from workflow.scheduler.broker import RequestBroker, new_request_id
from workflow.scheduler.children.exchange import DefinitionAnswer, DefinitionOrder
from workflow.scheduler.run_config import RunConfig
from workflow.store.reader import DefinitionRow
from workflow.store.restore import laid_over, stored_definition

if TYPE_CHECKING:
    from workflow.base.commands import ReloadRequest

log = logging.getLogger(__name__)

READING_SECONDS = 280.0
# The loop waits this long for the interpreter after each system call, while the thread builds.
_SWITCH_SECONDS = 0.0005


class Reloader:
    def __init__(self, config: RunConfig, broker: RequestBroker) -> None:
        self._run = config.run
        self._config = config
        self._broker = broker
        self._turn = asyncio.Lock()

    async def reload(self, ask: ReloadRequest, user: str) -> Reply:
        request = new_request_id()
        async with self._turn:
            try:
                definition, warnings = await self._load(ask)
            except WeirError as error:
                return Reply(request, error=str(error))
            reply = await self._broker.send(Reload(definition, ask.check_version), request, user)
        return replace(reply, data={**reply.data, "warnings": warnings})

    async def _load(self, ask: ReloadRequest) -> tuple[Definition, list[str]]:
        definition = self._config.definition
        options = laid_over(definition.options, self._run, given_options(ask))
        order: DefinitionOrder = {
            "path": str(self._run.definition),
            "options": options.to_json(),
            "site": None if ask.reload_global else definition.site.text,
        }
        outcome = await run_program(
            python_module("workflow.scheduler.children.read_definition"),
            environment=self._config.inherited,
            folder=self._run.path,
            limit_seconds=READING_SECONDS,
            stdin=json.dumps(order).encode(),
            most_out_bytes=sys.maxsize,
        )
        if outcome.problem or not outcome.out:
            problem = outcome.problem or "ended without an answer"
            said = outcome.err.strip().rpartition("\n")[2]
            raise WeirError(f"the process that read the definition {problem}\n  {said}".rstrip())
        answer: DefinitionAnswer = json.loads(outcome.out)
        if "error" in answer:
            raise WeirError(answer["error"])
        for level, text in answer["logged"]:
            log.log(level, "%s", text)
        usual = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        try:
            definition = await asyncio.to_thread(stored_definition, DefinitionRow(*answer["row"]))
        finally:
            sys.setswitchinterval(usual)
        return definition, list(answer["warnings"])


def given_options(ask: ReloadRequest) -> LoadOptions | None:
    try:
        given = LoadOptions.from_json(ask.options) if ask.options else None
        laid_over(LoadOptions(), RunDir.of(""), given)
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise WeirError("the options of the reload cannot be read") from None
    return given
