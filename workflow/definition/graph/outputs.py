"""Which outputs of each task are required or optional, and so when the task is complete."""

from collections.abc import Iterable, Mapping

from workflow.definition.bags import Bags
from workflow.definition.errors import DefinitionError, suggestion
from workflow.definition.graph.assembly import Graph
from workflow.definition.graph.reader import Claim, Place
from workflow.definition.model import STANDARD_OUTPUTS, Completion
from workflow.definition.text.completion import variable_for
from workflow.definition.text.qualifiers import FAMILY, FINISHED, SHORT

_OPPOSITES = (("succeeded", "failed"), ("submitted", "submit-failed"))
# A task that ends in one of these never ran, so they can never be what is expected of it.
_NEVER_RAN = ("submit-failed", "expired")


class Claims:
    """What the graph says about outputs. Tasks of which it says the same are judged once."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._places = {claim: graph.expand(names) for claim, names in graph.reader.claims.items()}
        bags: Bags[Claim] = Bags()
        for claim, tasks in self._places.items():
            bags.add(tasks, claim)
        self.of_task = bags.close()

    def optionality(self, task: str, custom: Mapping[str, str]) -> dict[str, bool]:
        """Whether each output that the graph uses is optional. Success is required by default."""
        by_family: dict[str, Claim] = {}
        by_name: dict[str, Claim] = {}
        optional: dict[tuple[str, Claim], bool] = {}
        for claim in self.of_task.get(task, ()):
            stated = FAMILY.get(claim.qualifier, (claim.qualifier,))[0]
            self._check_output(task, stated, claim, custom)
            chosen = by_family if claim.qualifier in FAMILY else by_name
            for output in ("succeeded", "failed") if stated == FINISHED else (stated,):
                optional[output, claim] = claim.optional or stated == FINISHED
                other = chosen.setdefault(output, claim)
                if optional[output, other] != optional[output, claim]:
                    message = f'"{task}:{output}" is both required and optional'
                    raise self._conflict(task, message, claim, other)
        # What is said of a task by name overrides what is said of its families.
        final = by_family | by_name
        result = {output: optional[output, claim] for output, claim in final.items()}
        for one, other_output in _OPPOSITES:
            if {one, other_output} <= result.keys() and not (result[one] and result[other_output]):
                message = (
                    f'"{task}:{one}" and "{task}:{other_output}" are opposites, '
                    "so both must be optional if both are used"
                )
                raise self._conflict(task, message, final[one], final[other_output])
        if "failed" not in result:
            result.setdefault("succeeded", False)
        return result

    def _place(self, task: str, claim: Claim) -> Place:
        return self._places[claim][task]

    def _check_output(
        self, task: str, output: str, claim: Claim, custom: Mapping[str, str]
    ) -> None:
        if output in _NEVER_RAN and not claim.optional:
            raise DefinitionError(
                f'"{task}:{output}" must be optional',
                self._graph.origin(self._place(task, claim)),
                f'write ":{claim.qualifier}?"',
            )
        if output not in (*STANDARD_OUTPUTS, FINISHED) and output not in custom:
            raise DefinitionError(
                f'"{task}" has no output "{output}"',
                self._graph.origin(self._place(task, claim)),
                suggestion(output, [*custom, *SHORT, *STANDARD_OUTPUTS])
                or f"declare it under [runtime][{task}][outputs]",
            )

    def _conflict(self, task: str, message: str, one: Claim, other: Claim) -> DefinitionError:
        """Point at the line that lacks a `?`, and name the other."""
        if one.optional or one.qualifier.startswith("finish"):
            one, other = other, one
        elsewhere = self._graph.origin(self._place(task, other))
        return DefinitionError(
            message,
            self._graph.origin(self._place(task, one)),
            f'add "?" here, or change the use of ":{other.qualifier}"'
            + (f" at {elsewhere}" if elsewhere else ""),
        )


def implied_completion(optionality: Mapping[str, bool]) -> str:
    """The completion of a task that does not set one."""
    required = {variable_for(output) for output, optional in optionality.items() if not optional}
    ways = []
    if optionality.get("succeeded") or optionality.get("failed"):
        required.add("succeeded")
        ways.append("failed")
    if optionality.get("submitted") or optionality.get("submit-failed"):
        ways.append("submit_failed")
    if optionality.get("expired"):
        ways.append("expired")
    expected = " and ".join(sorted(required))
    return " or ".join([f"({expected})" if len(required) > 1 else expected, *ways])


def check_completion(
    task: str, completion: Completion, optionality: Mapping[str, bool], custom: Iterable[str]
) -> None:
    """Refuse a `completion` setting that disagrees with the graph."""
    known = [variable_for(output) for output in (*STANDARD_OUTPUTS, *custom)]
    for name in sorted(completion.names.difference(known)):
        raise DefinitionError(
            f'the completion of "{task}" uses "{name}", which is not one of its outputs',
            hint='write "succeeded or failed"' if name == FINISHED else suggestion(name, known),
        )
    ran = frozenset(known).difference(map(variable_for, _NEVER_RAN))
    if optionality.get("succeeded"):
        optionality = {**optionality, "failed": True}
    for output, optional in optionality.items():
        name = variable_for(output)
        subject = f'"{task}:{output}" is {"optional" if optional else "required"} in the graph'
        if name not in completion.names:
            if not optional or output in _NEVER_RAN:
                raise DefinitionError(
                    f"{subject} but missing from the completion",
                    hint=f'try "({completion.text}) {"or" if optional else "and"} {name}"',
                )
        elif completion.is_met(ran - {name}) != optional:
            raise DefinitionError(
                f"{subject} but {'required' if optional else 'optional'} in the completion",
                hint="change the completion, or "
                + ('remove the "?" in the graph' if optional else 'mark it with "?" in the graph'),
            )


def required_outputs(completion: Completion, custom: Iterable[str]) -> frozenset[str]:
    """The outputs without which a task that succeeds, or that has to fail, is incomplete."""
    common = frozenset({"submitted", "started", *custom})
    must_fail = not completion.is_met(common | {"succeeded"}) and completion.is_met(
        common | {"failed"}
    )
    ending = "failed" if must_fail else "succeeded"
    everything = common | {ending}
    needed = (
        output
        for output in common
        if variable_for(output) in completion.names and not completion.is_met(everything - {output})
    )
    return frozenset({ending, *needed})
