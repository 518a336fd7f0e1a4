"""Judging the record that the jobs wrote. Each line is a word, a job and a detail or `-`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from tools.soak.definition import TASKS

# What a job can find out for itself.
_COMPLAINTS = {
    "twin": "{job} started while another job of its task was live",
    "shared": "{job} started on core {detail}, which a live job had",
    "robbed": "{job} lost its work folder or its log while it ran",
}


def faults_in_record(
    lines: Iterable[str], cycles: int, states: Mapping[str, str], cancelled: Collection[str]
) -> Iterator[str]:
    """`states` is the scheduler's account of each job. `cancelled` has allocations' Slurm IDs."""
    record = _Record(lines)
    yield from record.faults_of_lines()
    yield from record.faults_of_cores()
    yield from record.faults_of_account(states, cancelled)
    for cycle in range(1, cycles + 1):
        yield from record.faults_of_cycle(cycle)


def _task(job: str) -> str:
    return job.rpartition("/")[0]


class _Record:
    def __init__(self, lines: Iterable[str]) -> None:
        self._rows = [(word, job, detail) for word, job, detail in map(str.split, lines)]
        self._positions = {(word, job): n for n, (word, job, _) in enumerate(self._rows)}
        self._details = {(word, job): detail for word, job, detail in self._rows}
        self._started = [job for word, job, _ in self._rows if word == "start"]
        # The job that counts for a task is the last to have started.
        self._last = {_task(job): job for job in self._started}
        self._names: dict[int, set[str]] = defaultdict(set)
        for cycle, name in (task.split("/") for task in self._last):
            self._names[int(cycle)].add(name)

    def faults_of_lines(self) -> Iterator[str]:
        for (word, job), count in Counter(row[:2] for row in self._rows).items():
            if word in _COMPLAINTS:
                yield _COMPLAINTS[word].format(job=job, detail=self._details[word, job])
            elif count > 1:
                yield f"{job} recorded its {word} {count} times"

    def faults_of_cores(self) -> Iterator[str]:
        """A core of `lab` is held past its job's end, until the epilog."""
        holders: dict[str, str] = {}
        for word, job, core in self._rows:
            if word == "core" and "/lab_" in job:
                if core in holders:
                    yield f"{job} started on core {core} before the epilog of {holders[core]}"
                holders[core] = job
            elif word == "epilog" and holders.get(core) == job:
                del holders[core]
                if self._positions.get(("end", job), -1) > self._positions[word, job]:
                    yield f"{job} had its epilog before its end"
        yield from (f"{job} had no epilog" for job in holders.values())

    def faults_of_account(
        self, states: Mapping[str, str], cancelled: Collection[str]
    ) -> Iterator[str]:
        for job in sorted({*states, *self._started}):
            state = states.get(job, "missing")
            slurm_id = self._details.get(("start", job))
            if slurm_id is None:
                # An allocation may be cancelled between a job's start and its script's.
                packed = "/packed_" in job or "/each_" in job or "/find/" in job
                if state != "submit-failed" and not (state == "failed" and packed and cancelled):
                    yield f"{job} did not run, and is on record as {state}"
            elif job == self._last[_task(job)]:
                if state != "succeeded":
                    yield f"{job} ran, and is on record as {state}"
            elif slurm_id not in cancelled:
                yield f"{job} ran, and its task ran again though its allocation was not cancelled"
            elif state != "failed":
                yield f"{job} is on record as {state}, yet its task ran again"

    def faults_of_cycle(self, cycle: int) -> Iterator[str]:
        listed, gathered = self._list(f"{cycle}/find"), self._list(f"{cycle}/gather")
        if listed != gathered:
            yield f"{cycle}/gather was given {gathered}, and the list was {listed}"
        items = [f"each_{key}" for key in listed]
        for name in sorted(self._names[cycle] - {*TASKS, *items}):
            yield f"{cycle}/{name} ran, and is in no list"
        parents = {name: [f"{cycle}/lead"] for name in TASKS}
        parents |= {name: [f"{cycle}/find"] for name in items}
        parents["lead"] = [f"{cycle - 1}/lead"] if cycle > 1 else []
        parents["gather"] = [f"{cycle}/{name}" for name in ("find", *items)]
        for name, before in parents.items():
            yield from self._faults_of_task(f"{cycle}/{name}", before)

    def _faults_of_task(self, task: str, parents: list[str]) -> Iterator[str]:
        if not (job := self._last.get(task)):
            yield f"{task} never ran"
            return
        if ("end", job) not in self._positions:
            yield f"{job} did not reach its end"
        for parent in parents:
            ended = self._positions.get(("end", self._last.get(parent, "")), len(self._rows))
            if ended > self._positions["start", job]:
                yield f"{job} started before {parent} had ended"

    def _list(self, task: str) -> list[str]:
        keys = self._details.get(("list", self._last.get(task, "")), "-")
        return [] if keys == "-" else keys.split(",")
