"""The keys that change the whole run: pause, stop, restart, and reload after showing the plan."""

from __future__ import annotations

from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from workflow.base.errors import WeirError
from workflow.client.results import Result
from workflow.rundir.contact import live_contact
from workflow.tui import look
from workflow.tui.actions import send
from workflow.tui.background import in_thread
from workflow.tui.dialogs import Dialog
from workflow.tui.keys import Key
from workflow.tui.text import Line, paragraphs
from workflow.tui.watched import Watched
from workflow.tui.worker import Worker

if TYPE_CHECKING:
    from workflow.client.records import Plan

    # With the files to install.
    FullPlan = tuple[Plan, list[str]]

_MOST_LISTED = 500


def run_keys(watched: Watched) -> list[Key]:
    standing = watched.standing
    pause = "resume" if standing.condition == "paused" else "pause"
    return [
        Key("R", "reload from the source", partial(_plan, watched), "reload", 2),
        Key("P", "pause, or resume", partial(_pause_or_resume, watched), pause, 3),
        Key(
            "S",
            "stop, or restart",
            partial(_stop_or_start, watched),
            *(("start", 0) if standing.can_start else ("stop", 6)),
        ),
    ]


def _pause_or_resume(watched: Watched) -> None:
    if watched.standing.can_start:
        _stop_or_start(watched)
    elif watched.standing.condition == "paused":
        send(watched, "resume", watched.client.resume)
    else:
        send(watched, "pause", watched.client.pause)


def _stop_or_start(watched: Watched) -> None:
    def stopping(mode: str) -> partial[None]:
        return partial(send, watched, "stop", partial(watched.client.stop, mode))

    def starting(paused: bool) -> partial[None]:
        return partial(send, watched, verb, partial(_play, watched, paused))

    if watched.standing.can_start:
        verb = "restart" if watched.standing.seq else "start"
        choices = [
            Key("y", verb, starting(False), verb),
            Key("p", f"{verb} it paused", starting(True), "paused"),
        ]
    else:
        verb = "stop"
        choices = [
            Key("y", "stop once its active jobs have ended", stopping("clean"), "stop"),
            Key("l", "stop now, and leave its jobs running", stopping("now"), "now"),
            Key("K", "kill its jobs, and stop", stopping("kill"), "kill"),
        ]
    watched.desk.ask(Dialog(f"{verb.title()} {watched.run.id}?", choices=choices))


def _play(watched: Watched, paused: bool = False) -> Result:
    from workflow.client.launch import play
    from workflow.protocol.launch import PlayOptions

    playing = play(watched.run, PlayOptions(paused=paused))
    outcome = "was already running" if playing.outcome == "running" else f"has {playing.outcome}"
    note = f"{watched.run.id} {outcome} on {playing.host}, as process {playing.pid}"
    return Result(request=None, notes=(note,), data={"warnings": playing.warnings})


def _plan(watched: Watched) -> None:
    """`y` means nothing until the plan is on the screen."""
    # A fresh process: the source's Python modules may have been edited too.
    worker, desk = Worker(), watched.desk
    waiting = [look.remark("Reading the source…")]
    dialog = Dialog(f"Reload {watched.run.id}?", waiting, on_close=worker.close)

    def show(found: FullPlan) -> None:
        verb = "install and restart" if watched.standing.can_start else "reload"
        apply = partial(send, watched, "reload", partial(_reload, watched, found))
        dialog.lines, dialog.choices = _plan_lines(found), [Key("y", verb, apply, verb)]

    def refuse(error: str) -> None:
        dialog.title = f"Cannot reload {watched.run.id}"
        dialog.lines = [*paragraphs(error, "red"), [], look.remark("Nothing has been changed.")]

    desk.ask(dialog)
    in_thread(desk.post, partial(worker.call, "plan", watched.run), show, refuse)


def _plan_lines(found: FullPlan) -> list[Line]:
    plan, files = found
    kinds = (
        ("Tasks added", "+", "green", plan.added),
        ("Tasks removed", "-", "red", plan.removed),
        ("Tasks changed", "~", "yellow", plan.changed),
        ("Settings changed", "~", "yellow", plan.settings),
        ("Files to install", " ", look.FAINT, files),
    )
    differs = plan.added or plan.removed or plan.changed or plan.settings
    verdict = "differs from" if differs else "defines the same as"
    lines: list[Line] = [[(f"The source {verdict} version {plan.version}.", "")]]
    for title, mark, style, names in kinds:
        if names:
            lines += [[], look.heading(f"{title} ({len(names):,})")]
            lines += [[(f"{mark} ", style), (name, style)] for name in names[:_MOST_LISTED]]
        if len(names) > _MOST_LISTED:
            lines.append(look.remark(f"  and {len(names) - _MOST_LISTED:,} more"))
    return lines


def _reload(watched: Watched, agreed: FullPlan) -> Result:
    with closing(Worker()) as worker:
        if worker.call("plan", watched.run) != agreed:
            raise WeirError("the plan is out of date, so nothing was changed; R shows the new one")
        worker.call("reinstall", watched.run)
    if live_contact(watched.run) is None:
        return _play(watched)
    return watched.client.reload(check_version=agreed[0].version)
