"""The routes, joined."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route, Router, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from workflow import report
from workflow.web import logs
from workflow.web.calls import Call, Services, json_response, route
from workflow.web.commands import COMMANDS, answer_command, answer_line
from workflow.web.guard import Guard
from workflow.web.limits import Refused
from workflow.web.queries import QUERIES, answer_metrics
from workflow.web.sockets import Sockets

_PAGE = Path(__file__).with_name("page")
_TIMELINE = Path(report.__file__).with_name("timeline.js")


def make_app(base_path: str, own_names: Collection[str], proxies: Collection[str]) -> ASGIApp:
    """`base_path` is empty, or begins with a slash and does not end with one."""
    services = Services()

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        with closing(services.site):
            chores = services.runs.close_idle_ones(), services.runs.spare.keep_ready()
            tasks = list(map(asyncio.create_task, chores))
            yield
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    routes: list[BaseRoute] = [Mount(base_path, Router(_routes(services), redirect_slashes=False))]
    if base_path:
        # Relative, since a proxy's own scheme and name are not known here.
        folder = RedirectResponse(f"./{base_path.rpartition('/')[2]}/")
        routes.insert(0, Route(base_path, folder))
    app = Starlette(routes=routes, lifespan=lifespan, exception_handlers={HTTPException: _missing})
    return Guard(app, own_names, proxies)


def _routes(services: Services) -> list[BaseRoute]:
    downloads = logs.Downloads(services)
    queries = QUERIES | {
        "log": logs.answer_piece,
        "log/search": logs.answer_search,
        "log/whole": downloads.answer_whole,
        "log/ticket": downloads.answer_ticket,
    }
    get, post = partial(route, services, "GET"), partial(route, services, "POST")
    return [
        Route("/", lambda _: FileResponse(_PAGE / "index.html")),
        Mount("/web/page", StaticFiles(directory=_PAGE)),
        Route("/report/timeline.js", lambda _: FileResponse(_TIMELINE)),
        WebSocketRoute("/socket", Sockets(services).serve),
        Route("/download/{ticket}", downloads.redeem),
        get("/metrics", answer_metrics),
        *(get(f"/api/v1/{name}", answer) for name, answer in queries.items()),
        *(post(f"/api/v1/{name}", partial(answer_command, name)) for name in COMMANDS),
        *(post(f"/api/v1/{name}/line", partial(answer_line, name)) for name in COMMANDS),
        get("/api/{rest:path}", partial(_unknown, queries)),
        post("/api/{rest:path}", partial(_unknown, COMMANDS)),
    ]


async def _unknown(known: Collection[str], call: Call) -> Response:
    method = call.request.method
    raise Refused(404, f"there is no such route; {method} api/v1/ takes: {', '.join(known)}")


def _missing(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return json_response({"error": error.detail}, error.status_code)
