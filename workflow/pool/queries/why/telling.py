"""From a trace to a few chains of reasons, the decisive one last. No task is told of twice."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import nlargest
from typing import NamedTuple

from workflow.pool.queries.why.model import Finding, Rank, Reason, Spot, Want, Words
from workflow.pool.queries.why.trace import Trace

# A longer chain loses its middle.
_HEAD, _TAIL = 3, 3
_ASIDES_PER_FINDING = 2
_MOST_ASIDES = 6


class _Link(NamedTuple):
    spot: Spot
    want: Want | None


class Teller:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._scene = trace.scene
        self._told: set[Spot] = set()
        self._likenesses: set[object] = set()
        self._asides_left = _MOST_ASIDES
        # Whether a decisive chain went on beyond the trace's budget.
        self.was_cut = False

    def is_news(self, spot: Spot) -> bool:
        return spot in self._trace.findings and self._trace.likeness(spot) not in self._likenesses

    def tell(self, spot: Spot) -> list[Reason]:
        return self._chain(_Link(spot, None), 0, is_aside=False)

    def _chain(self, first: _Link, depth: int, is_aside: bool) -> list[Reason]:
        links, beyond = self._claim(first)
        hidden = len(links) - _HEAD - _TAIL
        reasons: list[Reason] = []
        for index, link in enumerate(links):
            if hidden > 1 and _HEAD <= index < _HEAD + hidden:
                if index > _HEAD:
                    continue
                last = self._scene.id_of(links[_HEAD + hidden - 1].spot)
                text = f"and so on upstream, through {hidden:,} tasks from {{}} to {last}"
                reasons.append(self._remark(link.spot, text, depth))
            else:
                reasons += self._link(link, depth, is_aside)
            depth += 1
        if beyond and beyond.spot not in self._trace.findings:
            self.was_cut |= not is_aside
            text = "the chain goes on through {}, which is as far as one question follows it"
            reasons.append(self._remark(beyond.spot, text, depth))
        elif beyond and self._is_loop(links, beyond.spot):
            text = "{} is upstream of itself: the graph is circular"
            loop = self._remark(beyond.spot, text, depth)
            advice = reasons[-1].words.advice
            reasons.append(loop._replace(words=loop.words._replace(advice=advice)))
        return reasons

    def _claim(self, first: _Link) -> tuple[list[_Link], _Link | None]:
        """The decisive chain, and the link after it if that is told elsewhere or unexplored."""
        links = []
        link: _Link | None = first
        while link and link.spot in self._trace.findings and link.spot not in self._told:
            self._told.add(link.spot)
            self._likenesses.add(self._trace.likeness(link.spot))
            links.append(link)
            link = next(self._leads(link.spot, self._trace.findings[link.spot][-1], 1), None)
        return links, link

    def _is_loop(self, links: list[_Link], spot: Spot) -> bool:
        spots = [link.spot for link in links]
        return spot in spots and all(
            self._trace.findings[each][-1].kind == "prerequisite"
            for each in spots[spots.index(spot) :]
        )

    def _link(self, link: _Link, depth: int, is_aside: bool) -> Iterator[Reason]:
        task_id, findings = self._scene.id_of(link.spot), self._trace.findings[link.spot]
        in_pool = self._scene.state.history.task(*link.spot[:2]) is not None
        for finding in findings[-1:] if is_aside else findings:
            words = finding.words(link.want)
            yield Reason(finding.kind, task_id, words, finding.rank, depth, in_pool)
            if is_aside:
                continue
            for lead in self._leads(link.spot, finding, 1 + _ASIDES_PER_FINDING):
                if self._asides_left and self.is_news(lead.spot):
                    self._asides_left -= 1
                    yield from self._chain(lead, depth + 1, is_aside=True)

    def _leads(self, spot: Spot, finding: Finding, most: int) -> Iterator[_Link]:
        """The decisive one first."""
        trace = self._trace
        for lead in nlargest(most, finding.leads, key=trace.rank):
            if isinstance(lead, Spot):
                # The finding has named them, and that they are at work is no news.
                if trace.rank(lead) > Rank.IN_LINE or self._is_held_by_ledger(lead):
                    yield _Link(lead, None)
                continue
            *others, decisive = trace.inputs[lead]
            others = nlargest(most - 1, others, key=lambda each: trace.rank(each[0]))
            waiter = self._scene.id_of(spot)
            for upstream, output in (decisive, *others):
                yield _Link(upstream, Want(output, waiter))

    def _is_held_by_ledger(self, spot: Spot) -> bool:
        task = self._scene.state.history.task(spot.point, spot.name)
        return task is not None and task.blocked is not None

    def _remark(self, spot: Spot, text: str, depth: int) -> Reason:
        task_id = self._scene.id_of(spot)
        words = Words(text.replace("{}", task_id, 1))
        return Reason("prerequisite", task_id, words, self._trace.rank(spot), depth)
