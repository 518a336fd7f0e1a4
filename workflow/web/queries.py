"""The routes that give what a command prints with `--json`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated

from msgspec import Meta
from starlette.responses import Response

from workflow.client import Run, WeirError, allocations, metrics
from workflow.client.browse.pages import events_page, jobs_page
from workflow.client.discovery.scan import scan_all
from workflow.client.explaining import explain
from workflow.client.live import definitions, nodes, reloading
from workflow.client.previews import Preview
from workflow.client.threads import in_thread
from workflow.web import limits
from workflow.web.access import require_operator
from workflow.web.calls import Arguments, Call, Count, Name, OfRun, OfTasks, Search, subject_of
from workflow.web.limits import Refused

PageSize = Annotated[int, Meta(ge=1, le=limits.PAGE_ITEMS)]


class _Status(OfRun, frozen=True, kw_only=True):
    offset: Count = 0
    limit: PageSize = limits.PAGE_ITEMS


class _Jobs(OfTasks, frozen=True, kw_only=True):
    after: Name | None = None
    limit: PageSize = limits.PAGE_ITEMS


class _Events(OfTasks, frozen=True, kw_only=True):
    since: Count = 0
    request: Name | None = None
    limit: PageSize = limits.PAGE_ITEMS


class _Allocations(Arguments, frozen=True, kw_only=True):
    platform: Name | None = None
    ended: bool = False


class _Matching(OfRun, frozen=True, kw_only=True):
    group: Name = ""
    filter: Search


async def _me(call: Call) -> Response:
    return call.answer({"name": call.token.name or None, "role": call.token.role})


async def _runs(call: Call) -> Response:
    return call.answer([each.to_json() for each in await in_thread(scan_all)])


async def _status(call: Call) -> Response:
    asked = call.query(_Status)
    async with call.services.runs.using(asked.id) as run:
        status = await run.from_scheduler(lambda folder: Run(folder).status())
    end = asked.offset + asked.limit
    page = replace(status, tasks=status.tasks[asked.offset : end])
    return call.answer(page.to_json(), more={"offset": end} if status.tasks[end:] else {})


async def _why(call: Call) -> Response:
    workflow, task = call.query(OfTasks).split()
    async with call.services.runs.using(workflow) as run:
        return call.answer(await run.from_scheduler(explain, task))


async def _eta(call: Call) -> Response:
    workflow, task = call.query(OfTasks).split()
    async with call.services.runs.using(workflow) as run:
        return call.answer((await run.in_worker(definitions.estimate, task)).to_json())


async def _jobs(call: Call) -> Response:
    asked = call.query(_Jobs)
    workflow, task = asked.split()
    async with call.services.runs.using(workflow) as run:
        found = await run.from_database(jobs_page, task, asked.after, asked.limit + 1)
    page = found[: asked.limit]
    more = {"after": page[-1].id} if len(found) > len(page) else {}
    return call.answer([job.to_json() for job in page], more=more)


async def _events(call: Call) -> Response:
    asked = call.query(_Events)
    workflow, task = asked.split()
    async with call.services.runs.using(workflow) as run:
        found = await run.from_database(
            events_page, task, asked.since, asked.request, asked.limit + 1
        )
    page = found[: asked.limit]
    more = {"since": page[-1].seq} if len(found) > len(page) else {}
    return call.answer([event.to_json() for event in page], more=more)


async def _preview(call: Call) -> Preview:
    async with call.services.runs.using(call.query(OfRun).id) as run, run.source_turn:
        try:
            return await reloading.preview(run.as_user(""))
        except WeirError:
            if call.token.may_steer:
                raise
    # The error quotes the source.
    raise Refused(400, "there is no plan to be had; an operator can see why")


async def _plan(call: Call) -> Response:
    return call.answer((await _preview(call)).plan.to_json())


async def _reload_plan(call: Call) -> Response:
    preview = await _preview(call)
    return call.answer({"plan": preview.plan.to_json(), "digest": preview.digest})


async def _broadcasts(call: Call) -> Response:
    require_operator(call.token, "read the values of broadcasts")
    async with call.services.runs.using(call.query(OfRun).id) as run:
        return call.answer(await run.from_scheduler(lambda folder: Run(folder).broadcasts()))


async def _resources(call: Call) -> Response:
    return call.answer((await call.services.site.call(nodes.read_cluster)).nodes)


async def _allocations(call: Call) -> Response:
    asked = call.query(_Allocations)
    found = await in_thread(allocations, asked.platform, ended=asked.ended)
    return call.answer([each.to_json() for each in found])


async def _matching(call: Call) -> Response:
    asked = call.query(_Matching)
    async with call.services.runs.using(asked.id) as run:
        view = await run.view()
        await run.until(lambda: view.status.is_loaded, limits.BODY_SECONDS)
        tree = view.tree()
        tree.filter = asked.filter
        tasks = tree.matching(subject_of(asked.group))
    if len(tasks) > limits.TASKS_PER_COMMAND:
        raise Refused(
            400,
            f"{len(tasks):,} tasks match, and a command can name at most"
            f" {limits.TASKS_PER_COMMAND:,}; narrow the filter, or clear it",
        )
    return call.answer([task.id for task in tasks])


async def answer_metrics(call: Call) -> Response:
    return Response(await in_thread(metrics), media_type="text/plain; version=0.0.4")


QUERIES: dict[str, Callable[[Call], Awaitable[Response]]] = {
    "me": _me,
    "runs": _runs,
    "status": _status,
    "why": _why,
    "eta": _eta,
    "jobs": _jobs,
    "events": _events,
    "plan": _plan,
    "vr-plan": _reload_plan,
    "broadcasts": _broadcasts,
    "resources": _resources,
    "allocations": _allocations,
    "matching": _matching,
}
