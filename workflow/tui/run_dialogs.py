"""The dialogs that change the whole run: stop, restart, and reload after showing the plan."""

from __future__ import annotations

from functools import partial

from workflow.base.errors import WeirError
from workflow.base.states import StopMode
from workflow.client import LiveView
from workflow.client.live import reloading
from workflow.client.previews import Preview
from workflow.tui import look
from workflow.tui.dialogs import Choice, Dialog
from workflow.tui.reports import Reports
from workflow.tui.text import Line, labelled, line, paragraphs

_MOST_LISTED = 500


def start_dialog(view: LiveView, reports: Reports) -> Dialog:
    def start(paused: bool) -> partial[None]:
        return partial(reports.perform, verb, partial(reloading.start, view.run, paused))

    verb = "restart" if view.status.seq else "start"
    choices = [
        Choice("y", verb, start(False), verb),
        Choice("p", f"{verb} it paused", start(True), "paused"),
    ]
    return Dialog(f"{verb.title()} {view.run.id}?", choices=choices)


def stop_dialog(view: LiveView, reports: Reports) -> Dialog:
    def stop(mode: StopMode) -> partial[None]:
        return partial(reports.perform, "stop", partial(view.run.stop, mode))

    choices = [
        Choice("y", "stop once its active jobs have ended", stop(StopMode.CLEAN), "stop"),
        Choice("l", "stop now, and leave its jobs running", stop(StopMode.NOW), "now"),
        Choice("K", "kill its jobs, and stop", stop(StopMode.KILL), "kill"),
    ]
    return Dialog(f"Stop {view.run.id}?", choices=choices)


class ReloadDialog(Dialog):
    """`y` means nothing until the plan is on the screen."""

    def __init__(self, view: LiveView, reports: Reports) -> None:
        super().__init__(f"Reload {view.run.id}?", [look.remark("Reading the source…")])
        self._view = view
        self._reports = reports

    def on_mount(self) -> None:
        self.run_worker(self._show_plan())

    async def _show_plan(self) -> None:
        run = self._view.run
        try:
            preview = await reloading.preview(run)
        except (WeirError, OSError) as error:
            lines = [
                *paragraphs(str(error), "red"),
                line(),
                look.remark("Nothing has been changed."),
            ]
            self.show(f"Cannot reload {run.id}", lines)
            return
        verb = "install and restart" if self._view.status.can_start else "reload"
        apply = partial(
            self._reports.perform, "reload", partial(reloading.reload, run, preview.digest)
        )
        self.show(f"Reload {run.id}?", _plan_lines(preview), [Choice("y", verb, apply, verb)])


def _plan_lines(preview: Preview) -> list[Line]:
    plan = preview.plan
    kinds = (
        ("Tasks added", "+", "green", plan.added),
        ("Tasks removed", "-", "red", plan.removed),
        ("Tasks changed", "~", "yellow", plan.changed),
        ("Settings changed", "~", "yellow", plan.settings),
        ("Files to install", " ", look.FAINT, preview.files),
        ("Finished tasks that become stale", " ", "", plan.stale),
    )
    differs = plan.added or plan.removed or plan.changed or plan.settings
    verdict = "differs from" if differs else "defines the same as"
    lines: list[Line] = [line(f"The source {verdict} version {plan.version}.")]
    for title, mark, style, names in kinds:
        if names:
            lines += [line(), look.heading(f"{title} ({len(names):,})")]
            lines += [labelled((f"{mark} ", style), (name, style)) for name in names[:_MOST_LISTED]]
        if len(names) > _MOST_LISTED:
            lines.append(look.remark(f"  and {len(names) - _MOST_LISTED:,} more"))
    if plan.rerun:
        lines += [line(), look.remark("To run those again afterwards:")]
        lines.append(labelled("  ", (plan.rerun, "cyan")))
    return lines
