"""From a trace to a few chains of reasons, the decisive one last. No task is told of twice."""

from collections.abc import Iterator
from heapq import nlargest
from typing import NamedTuple

from workflow.pool.queries.why.model import Finding, Kind, Rank, Reason, Subject, Wanted, Wording
from workflow.pool.queries.why.trace import Trace

# A longer chain loses its middle.
_HEAD, _TAIL = 3, 3
_ASIDES_PER_FINDING = 2
_MOST_ASIDES = 6


class _Link(NamedTuple):
    subject: Subject
    wanted: Wanted | None


class ChainWriter:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._question = trace.question
        self._told: set[Subject] = set()
        self._likenesses: set[object] = set()
        self._asides_left = _MOST_ASIDES
        # Whether a decisive chain went on beyond the trace's budget.
        self.was_cut = False

    def is_news(self, subject: Subject) -> bool:
        return (
            subject in self._trace.findings
            and self._trace.likeness(subject) not in self._likenesses
        )

    def tell(self, subject: Subject) -> list[Reason]:
        return self._chain(_Link(subject, None), 0, is_aside=False)

    def _chain(self, first: _Link, depth: int, is_aside: bool) -> list[Reason]:
        links, beyond = self._claim(first)
        hidden = len(links) - _HEAD - _TAIL
        reasons: list[Reason] = []
        for index, link in enumerate(links):
            if hidden > 1 and _HEAD <= index < _HEAD + hidden:
                if index > _HEAD:
                    continue
                last = self._question.id_of(links[_HEAD + hidden - 1].subject)
                text = f"and so on upstream, through {hidden:,} tasks from {{}} to {last}"
                reasons.append(self._remark(link.subject, text, depth))
            else:
                reasons += self._link(link, depth, is_aside)
            depth += 1
        if beyond and beyond.subject not in self._trace.findings:
            self.was_cut |= not is_aside
            text = "the chain goes on through {}, which is as far as one question follows it"
            reasons.append(self._remark(beyond.subject, text, depth))
        elif beyond and self._is_loop(links, beyond.subject):
            text = "{} is upstream of itself: the graph is circular"
            loop = self._remark(beyond.subject, text, depth)
            advice = reasons[-1].wording.advice
            reasons.append(loop._replace(wording=loop.wording._replace(advice=advice)))
        return reasons

    def _claim(self, first: _Link) -> tuple[list[_Link], _Link | None]:
        """The decisive chain, and the link after it if that is told elsewhere or unexplored."""
        links = []
        link: _Link | None = first
        while link and link.subject in self._trace.findings and link.subject not in self._told:
            self._told.add(link.subject)
            self._likenesses.add(self._trace.likeness(link.subject))
            links.append(link)
            link = next(self._leads(link.subject, self._trace.findings[link.subject][-1], 1), None)
        return links, link

    def _is_loop(self, links: list[_Link], subject: Subject) -> bool:
        subjects = [link.subject for link in links]
        return subject in subjects and all(
            self._trace.findings[each][-1].kind is Kind.PREREQUISITE
            for each in subjects[subjects.index(subject) :]
        )

    def _link(self, link: _Link, depth: int, is_aside: bool) -> Iterator[Reason]:
        task_id, findings = self._question.id_of(link.subject), self._trace.findings[link.subject]
        in_pool = self._question.pool.history.task(*link.subject[:2]) is not None
        for finding in findings[-1:] if is_aside else findings:
            wording = finding.wording(link.wanted)
            yield Reason(finding.kind, task_id, wording, finding.rank, depth, in_pool)
            if is_aside:
                continue
            for lead in self._leads(link.subject, finding, 1 + _ASIDES_PER_FINDING):
                if self._asides_left and self.is_news(lead.subject):
                    self._asides_left -= 1
                    yield from self._chain(lead, depth + 1, is_aside=True)

    def _leads(self, subject: Subject, finding: Finding, most: int) -> Iterator[_Link]:
        """The decisive one first."""
        trace = self._trace
        for lead in nlargest(most, finding.leads, key=trace.rank):
            if isinstance(lead, Subject):
                # The finding has named them, and that they are at work is no news.
                if trace.rank(lead) > Rank.IN_LINE or self._is_held_by_ledger(lead):
                    yield _Link(lead, None)
                continue
            *others, decisive = trace.inputs[lead]
            others = nlargest(most - 1, others, key=lambda each: trace.rank(each[0]))
            waiter = self._question.id_of(subject)
            for upstream, output in (decisive, *others):
                yield _Link(upstream, Wanted(output, waiter))

    def _is_held_by_ledger(self, subject: Subject) -> bool:
        task = self._question.pool.history.task(subject.point, subject.name)
        return task is not None and task.blocked is not None

    def _remark(self, subject: Subject, text: str, depth: int) -> Reason:
        task_id = self._question.id_of(subject)
        wording = Wording(text.replace("{}", str(task_id), 1))
        return Reason(Kind.PREREQUISITE, task_id, wording, self._trace.rank(subject), depth)
