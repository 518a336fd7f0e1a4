"""The state of the whole UI: its stack of pages, any dialog or prompt, and where a key goes.

A key is handled to the end before the next is looked at, so that keys which arrive in a burst, as
they do over SSH, mean the same as keys typed slowly.
"""

from __future__ import annotations

import queue
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from workflow.tui.background import Post, in_thread
from workflow.tui.dialogs import Dialog, Prompt, help_dialog
from workflow.tui.keys import Key, Keys
from workflow.tui.messages import Message, Messages

if TYPE_CHECKING:
    from workflow.tui.pages.page import Page

Value = TypeVar("Value")


class Desk:
    def __init__(
        self, post: Post, leave: Callable[[], object], suspend: Callable[[], object], silence: float
    ) -> None:
        """`silence` is how many seconds without an answer make a run disconnected."""
        self.post = post
        self.silence_seconds = silence
        self.width = 80
        self.pages: list[Page] = []
        self.dialog: Dialog | None = None
        self.prompt: Prompt | None = None
        self.messages = Messages()
        self._answers: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._leave = leave
        self._suspend = suspend

    @property
    def page(self) -> Page:
        return self.pages[-1]

    def push(self, page: Page) -> None:
        self.pages.append(page)

    def pop_to(self, depth: int) -> None:
        while len(self.pages) > depth:
            self.pages.pop().close()

    def ask(self, dialog: Dialog | None) -> None:
        before, self.dialog = self.dialog, dialog
        if before:
            before.on_close()

    def perform(
        self, action: str, work: Callable[[], Value], done: Callable[[Message, Value], object]
    ) -> None:
        """Do something that may take long. `done` must end its message."""
        message = self.messages.begin(action)
        failed = partial(self.messages.end, message, "failed")
        in_thread(self._post_answer, work, partial(done, message), failed)

    def settle(self, seconds: float) -> list[Message]:
        """After leaving: give the actions that are under way a moment, and return them."""
        under_way = [each for each in self.messages.kept if each.verdict == "pending"]
        deadline = time.monotonic() + seconds
        with suppress(queue.Empty):
            while any(each.verdict == "pending" for each in under_way):
                self._answers.get(timeout=max(deadline - time.monotonic(), 0))()
        return under_way

    def press(self, name: str) -> None:
        if name == "ctrl+c":
            self._leave()
        elif name == "ctrl+z":
            self._suspend()
        elif self.prompt:
            self._type(self.prompt, name)
        elif key := next((key for key in self.live_keys() if name in key.names.split()), None):
            key.action()

    def live_keys(self) -> list[Key]:
        """Those that work now. Of two with one name, the first counts."""
        if dialog := self.dialog:
            close = partial(self.ask, None)
            chosen = [key._replace(action=partial(self._choose, key)) for key in dialog.choices]
            # Enter confirms nothing, since it is so often pressed twice.
            names, word = ("escape n", "cancel") if chosen else ("escape n enter ? m", "close")
            leave = Key("q", "", self._leave, "quit", 0)
            down, *moves = dialog.window.keys()
            down = down._replace(hint="more" if dialog.window.has_more else "")
            return [*chosen, Key(names, "", close, word, 0), down, *moves, leave]
        return [key for keys in self._page_keys().values() for key in keys]

    def _post_answer(self, answer: Callable[[], object]) -> None:
        # Through a queue, so that one which comes as the user leaves is not lost.
        self._answers.put(answer)
        self.post(lambda: self._answers.get_nowait()())

    def _page_keys(self) -> Keys:
        keys = self.page.keys()
        keys["Anywhere"] = [
            Key(
                "escape", "back, or clear", self._back, "back" if self.page.has_way_back else "", 0
            ),
            Key("m", "results of your actions", self._show_messages),
            Key("ctrl+z", "suspend", self._suspend),
            Key("?", "these keys", self._show_help, "keys", 0),
            Key("q ctrl+c", "leave; runs go on", self._leave, "quit", 0),
        ]
        return keys

    def _choose(self, key: Key) -> None:
        self.ask(None)
        key.action()

    def _type(self, prompt: Prompt, name: str) -> None:
        if name == "enter":
            self.prompt = None
            prompt.on_enter(prompt.text.strip())
        elif name == "escape":
            self.prompt = None
            prompt.on_cancel()
        else:
            prompt.press(name)

    def _back(self) -> None:
        self.messages.dismiss()
        if not self.page.clear() and self.page.has_way_back:
            self.pop_to(len(self.pages) - 1)

    def _show_help(self) -> None:
        self.ask(help_dialog(self._page_keys(), self.width - 6))

    def _show_messages(self) -> None:
        self.ask(Dialog("Results, latest first", self.messages.history()))
