"""The keys that change tasks. Each ends with the scheduler's own account of what it did."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from platforms.wording import counted
from workflow.client.results import CommandFailed, Result
from workflow.tui import look
from workflow.tui.board import Group, Subject, Task
from workflow.tui.dialogs import Dialog, Prompt
from workflow.tui.keys import Key
from workflow.tui.text import Line
from workflow.tui.watched import Watched

_ACTIVE = ("preparing", "submitted", "running")
_MOST_LISTED = 8


class Targets(NamedTuple):
    subjects: Sequence[Subject]
    # As in "3 marked".
    label: str
    # Called once a command has been sent.
    used: Callable[[], object] = lambda: None


def send(watched: Watched, action: str, command: Callable[[], Result]) -> None:
    def work() -> Result:
        try:
            return command()
        except CommandFailed as failure:
            return failure.result

    desk = watched.desk
    desk.perform(action, work, desk.messages.end_with)


class TaskActions:
    """On what was selected when the key was pressed, however the tree moves after that."""

    def __init__(self, watched: Watched, targets: Targets) -> None:
        self._watched = watched
        self._client = watched.client
        self._targets = targets
        self._nodes = [watched.board.find(subject) for subject in targets.subjects]
        self._is_one_task = [subject.kind for subject in targets.subjects] == ["task"]

    def poll(self) -> None:
        self._send("poll", self._client.poll)

    def kill(self) -> None:
        note = "It has no active job, as far as this screen knows."
        if active := sum(self._count(state) for state in _ACTIVE):
            jobs = counted(active, "active job")
            note = f"{jobs} will be killed. A task that is due a retry is then held."
        self._confirm("kill", note, self._client.kill)

    def trigger(self) -> None:
        if self._is_one_task:
            self._send("trigger", self._client.trigger)
        else:
            note = "Every task in it will run, in the graph's order, even if it has run before."
            self._confirm("trigger", note, self._client.trigger)

    def hold_or_release(self) -> None:
        in_pool = sum(n.in_pool if isinstance(n, Group) else n.row.in_pool for n in self._found)
        if not in_pool:
            self._send("hold or release", self._toggle_future_hold)
        elif self._count("held") == in_pool:
            self._send("release", self._client.release)
        else:
            self._send("hold", self._client.hold)

    def release(self) -> None:
        self._send("release", self._client.release)

    def remove(self) -> None:
        note = "It leaves the pool and its flows' history, and any active job is killed."
        self._confirm("remove", note, self._client.remove)

    def set(self) -> None:
        def setting(what: str, **options: str) -> Callable[[], None]:
            return partial(self._send, f"set {what} of", self._setter(**options))

        choices = [
            Key("y", "complete its required outputs", setting("required outputs"), "complete"),
            Key("f", "mark it failed", setting("failed", outputs="failed"), "failed"),
            Key("o", "complete outputs that you name", self._ask_for_outputs, "outputs"),
            Key(
                "a", "satisfy all prerequisites", setting("all prerequisites", prerequisites="all")
            ),
            Key("p", "satisfy prerequisites that you name", self._ask_for_prerequisites),
        ]
        self._watched.desk.ask(Dialog(f"Set {self._targets.label}", self._listing(), choices))

    @property
    def _found(self) -> list[Group | Task]:
        return [node for node in self._nodes if node]

    def _count(self, status: str) -> int:
        return sum(
            node.counts.get(status, 0)
            if isinstance(node, Group)
            else (node.row.held if status == "held" else node.status == status)
            for node in self._found
        )

    def _toggle_future_hold(self, *tasks: str) -> Result:
        # No row says that a task outside the pool is held.
        result = self._client.hold(*tasks)
        return self._client.release(*tasks) if result.unchanged and not result.changed else result

    def _setter(self, outputs: str = "", prerequisites: str = "") -> Callable[..., Result]:
        words = (text.replace(",", " ").split() for text in (outputs, prerequisites))
        return partial(self._client.set, outputs=next(words), prerequisites=next(words))

    def _ask_for_outputs(self) -> None:
        self._ask_for("outputs", "as in: succeeded, expired, or a custom output's name")

    def _ask_for_prerequisites(self) -> None:
        self._ask_for("prerequisites", "as in: 1/model:succeeded, or xtrigger/LABEL")

    def _ask_for(self, what: str, hint: str) -> None:
        def enter(text: str) -> None:
            # To `set`, no name at all means the required outputs.
            if text.replace(",", " ").strip():
                self._send(f"set {text} of", self._setter(**{what: text}))

        self._watched.desk.prompt = Prompt(f"{what}:", hint, enter)

    def _confirm(self, verb: str, note: str, command: Callable[..., Result]) -> None:
        yes = Key("y", verb, partial(self._send, verb, command), verb)
        title = f"{verb.title()} {self._targets.label}?"
        self._watched.desk.ask(Dialog(title, [*self._listing(), [], [(note, "")]], [yes]))

    def _listing(self) -> list[Line]:
        lines: list[Line] = []
        for subject, node in zip(self._targets.subjects[:_MOST_LISTED], self._nodes, strict=False):
            name = f"{self._watched.name_of(subject)}  ", "bold"
            if isinstance(node, Group):
                lines.append([name, *look.counts(node.counts, words=True)])
            else:
                lines.append([name, look.labelled(node.status)] if node else [name])
        if (more := len(self._nodes) - len(lines)) > 0:
            lines.append(look.remark(f"and {more:,} more"))
        return lines

    def _send(self, verb: str, command: Callable[..., Result]) -> None:
        subjects = self._targets.subjects
        action = f"{verb} {self._targets.label}"
        send(self._watched, action, lambda: command(*(subject.id for subject in subjects)))
        self._targets.used()


def task_keys(watched: Watched, targets: Callable[[], Targets]) -> list[Key]:
    def doing(action: Callable[[TaskActions], None]) -> Callable[[], None]:
        def act() -> None:
            if (found := targets()).subjects:
                action(TaskActions(watched, found))
            else:
                watched.desk.messages.tell("nothing done", "unchanged", "no task is selected")

        return act

    return [
        Key("p", "poll", doing(TaskActions.poll), "poll"),
        Key("K", "kill", doing(TaskActions.kill), "kill"),
        Key("t", "trigger", doing(TaskActions.trigger), "trigger"),
        Key("h", "hold, or release", doing(TaskActions.hold_or_release), "hold"),
        Key("H", "release whatever is held", doing(TaskActions.release)),
        Key("s", "set, as with `weir set`", doing(TaskActions.set), "set", 4),
        Key("x", "remove", doing(TaskActions.remove), "remove", 5),
    ]
