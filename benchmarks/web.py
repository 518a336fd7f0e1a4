"""Times the real `weir web` in Chromium: a large pool that churns, a long history, a large log.

Usage: python -m benchmarks.web [--tasks N] [--cycles N] [--megabytes N] [--seconds S]

A first screen runs from the start of navigation, in an idle browser with an empty cache, until the
frame that has the rows. A change runs from when its command is sent, so it includes the commit.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page
from websockets.asyncio.client import connect

from benchmarks.browser import Server, chromium, install, throwaway_home, web_server
from benchmarks.tui import CHURNING, FLOW, PATIENCE_SECONDS, jobs_so_far, spread
from workflow.client import Run
from workflow.rundir.contact import live_contact
from workflow.rundir.locate import find_run

VIEWERS = 50
_IDLE_SECONDS, _IDLE_SHARE = 1.0, 0.05
HISTORY = """
[scheduling]
    cycling mode = integer
    final cycle point = {cycles}
    [[graph]]
        P1 = model[-P1] => model => post
        R1/$ = post => talk
[runtime]
    [[model, post]]
        run mode = skip
    [[talk]]
"""
# In the page, so that asking it takes none of the time.
_WATCH = """
window.seen = (selector, text) => new Promise((resolve) => {
  const has = (element) => element.textContent.includes(text);
  const look = () => [...document.querySelectorAll(selector)].some(has)
    ? setTimeout(() => resolve(Date.now())) : requestAnimationFrame(look);
  look();
});
"""

Figures = dict[str, float]


def first_screen(
    browser: Browser, server: Server, what: str, place: str, selector: str, text: str
) -> tuple[Page, Figures]:
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.set_default_timeout(PATIENCE_SECONDS * 1000)
    page.add_init_script(f"{_WATCH} window.first = seen(...{json.dumps([selector, text])});")

    def browser_seconds() -> float:
        return cpu_seconds(os.getpid()) - cpu_seconds(server.pid) - time.process_time()

    # A new window goes on starting for a while, which is no part of loading the page.
    earlier = -math.inf
    while (before := browser_seconds()) - earlier > _IDLE_SHARE * _IDLE_SECONDS:
        earlier = before
        time.sleep(_IDLE_SECONDS)
    served = cpu_seconds(server.pid)
    page.goto(f"{server.url}#/{place}&token={server.token}", wait_until="commit")
    return page, {
        f"{what}, s": page.evaluate("first.then((time) => time - performance.timeOrigin)") / 1000,
        f"{what}: CPU of the browser, s": browser_seconds() - before,
        f"{what}: CPU of the server, s": cpu_seconds(server.pid) - served,
    }


def _tree(pid: int) -> list[psutil.Process]:
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def cpu_seconds(pid: int) -> float:
    """With all that it has started, and has not let go as a daemon."""
    total = 0.0
    for each in _tree(pid):
        with suppress(psutil.NoSuchProcess):
            total += sum(each.cpu_times()[:4])
    return total


def megabytes(server: Server, page: Page) -> tuple[float, float]:
    """Of the server with its workers, and of the page's objects."""
    tools = page.context.new_cdp_session(page)
    tools.send("HeapProfiler.collectGarbage")
    heap = tools.send("Runtime.getHeapUsage")["usedSize"]
    return sum(each.memory_info().rss for each in _tree(server.pid)) / 2**20, heap / 2**20


@contextmanager
def other_viewers(server: Server, run: Run, count: int) -> Iterator[None]:
    """Sockets that watch what a page would, each with its own window and churning task."""

    async def view(number: int) -> None:
        task = f"1/churn{number + 1:03d}"
        topics: dict[str, dict[str, object]] = {
            "run": {},
            "tree": {"start": number, "count": 90, "selected": task},
            **{topic: {"subject": task} for topic in ("task", "why", "times")},
        }
        async with connect(f"{server.url.replace('http', 'ws', 1)}socket", proxy=None) as link:
            await link.send(json.dumps({"token": server.token}))
            for topic, arguments in topics.items():
                asked = {"slot": topic, "topic": topic, "arguments": {"id": run.id, **arguments}}
                await link.send(json.dumps(asked))
            while not done.is_set():
                await link.recv()

    async def view_all() -> None:
        await asyncio.gather(*map(view, range(count)))

    done, thread = threading.Event(), threading.Thread(target=lambda: asyncio.run(view_all()))
    thread.start()
    try:
        yield
        if not thread.is_alive():
            raise SystemExit("a viewer lost its socket")
    finally:
        done.set()
        thread.join()


def cost(run: Run, server: Server, seconds: float, who: str) -> Figures:
    contact = live_contact(find_run(run.id))
    assert contact

    def totals() -> tuple[float, float, float]:
        return jobs_so_far(run), cpu_seconds(contact.pid), cpu_seconds(server.pid)

    before = totals()
    time.sleep(seconds)
    jobs, scheduler, web = (late - early for early, late in zip(before, totals(), strict=True))
    return {
        f"{who}: jobs/s": jobs / seconds,
        f"{who}: CPU of the scheduler per job, ms": scheduler / jobs * 1000,
        f"{who}: CPU of the server, %": web / seconds * 100,
    }


def changes_shown(run: Run, page: Page) -> list[float]:
    """The tasks that are held are on the screen, beside those that churn."""
    page.evaluate("location.hash += '&select=1/idle000002'")
    page.locator('[data-key="1/idle000021"]').wait_for()
    times = []
    for number in range(2, 22):
        task = f"1/idle{number:06d}"
        page.evaluate(f"void (window.change = seen('[data-key=\"{task}\"]', 'held'))")
        time.sleep(0.2)
        since = time.time()
        run.hold(task)
        times.append(page.evaluate("change") - since * 1000)
    return times


def large_pool(home: Path, browser: Browser, server: Server, tasks: int, seconds: float) -> Figures:
    run = install(home, "big", FLOW.format(churning=CHURNING, idle=tasks - CHURNING))
    run.play(mode="simulation")
    try:
        run.wait("1/churn001", "retry", timeout=PATIENCE_SECONDS)
        figures, place = cost(run, server, seconds, "no viewer"), f"tree?id={run.id}"
        what = f"first screen of {tasks:,} tasks"
        page, first = first_screen(
            browser, server, f"{what}, first viewer", place, ".row", "churn001"
        )
        whole = page.evaluate("seen('.row', 'CHURN').then((time) => time - performance.timeOrigin)")
        figures |= first | {"the same with families and counts, s": whole / 1000}
        page.context.close()
        page, later = first_screen(browser, server, f"{what}, later viewer", place, ".row", "CHURN")
        figures |= later
        figures |= spread("a change shown", changes_shown(run, page))
        figures |= cost(run, server, seconds, "1 viewer")
        with other_viewers(server, run, VIEWERS - 1):
            time.sleep(seconds / 2)
            early = megabytes(server, page)
            figures |= cost(run, server, seconds, f"{VIEWERS} viewers")
            late = megabytes(server, page)
        for index, whose in enumerate(("the server", "the page's heap")):
            figures[f"memory of {whose}, MB"] = early[index]
            figures[f"memory of {whose} {seconds:g} s later, MB"] = late[index]
        page.context.close()
        return figures
    finally:
        run.stop("now-now")
        run.wait_stopped(timeout=PATIENCE_SECONDS)


def long_history(home: Path, browser: Browser, server: Server, cycles: int, size: int) -> Figures:
    run = install(home, "long", HISTORY.format(cycles=cycles))
    run.play()
    run.wait_stopped(timeout=10 * PATIENCE_SECONDS)
    with (run.path / f"log/job/{cycles}/talk/01/job.out").open("ab") as log:
        log.writelines((b"." * 63 + b"\n") * 16_384 for _ in range(size))
        log.write(b"the end\n")
    screens = {
        f"first screen of the tree of {cycles:,} cycles": ("tree", ".row", "talk"),
        f"first screen of the grid of {cycles:,} cycles": ("grid", ".grid-row", "talk"),
        f"end of a {size:,} MB log": ("logs", ".log pre:last-of-type", "the end"),
    }
    figures: Figures = {}
    for what, (view, selector, text) in screens.items():
        place = f"{view}?id={run.id}&select={cycles}/talk"
        page, found = first_screen(browser, server, what, place, selector, text)
        figures |= found
        page.context.close()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tasks", type=int, default=50_000, help="how many are in the pool")
    parser.add_argument("--cycles", type=int, default=10_000, help="how many have run")
    parser.add_argument("--megabytes", type=int, default=1024, help="the size of the log")
    parser.add_argument("--seconds", type=float, default=20, help="how long each cost is measured")
    options = parser.parse_args()
    if options.tasks < 2 * CHURNING or options.cycles < 1 or options.seconds < 2:
        parser.error(f"give at least {2 * CHURNING} tasks, a cycle and 2 seconds")
    with throwaway_home() as home, web_server() as server, chromium() as browser:
        figures = long_history(home, browser, server, options.cycles, options.megabytes)
        figures |= large_pool(home, browser, server, options.tasks, options.seconds)
    figures["load average"] = os.getloadavg()[0]
    print(json.dumps({label: round(value, 2) for label, value in figures.items()}, indent=2))


if __name__ == "__main__":
    main()
