"""Which outputs of each task are required or optional, and so when the task is complete."""

from collections.abc import Iterable, Mapping

from workflow.definition.errors import DefinitionError, suggestion
from workflow.definition.graph.assembly import GraphSection
from workflow.definition.graph.reader import GraphLine, OutputUse
from workflow.definition.items_by_name import ItemsByName
from workflow.definition.model import STANDARD_OUTPUTS, Completion
from workflow.definition.text.completion import variable_for
from workflow.definition.text.qualifiers import FAMILY, FINISHED, SHORT

_OPPOSITES = (("succeeded", "failed"), ("submitted", "submit-failed"))
# A task that ends in one of these never ran, so they can never be what is expected of it.
_NEVER_RAN = ("submit-failed", "expired")


class OutputUses:
    """What the graph says about outputs. Tasks of which it says the same are checked once."""

    def __init__(self, graph: GraphSection) -> None:
        self._graph = graph
        self._places = {use: graph.expand(names) for use, names in graph.reader.uses.items()}
        by_name: ItemsByName[OutputUse] = ItemsByName()
        for use, tasks in self._places.items():
            by_name.add(tasks, use)
        self.of_task = by_name.finish()

    def optionality(self, task: str, custom: Mapping[str, str]) -> dict[str, bool]:
        """Whether each output that the graph uses is optional. Success is required by default."""
        by_family: dict[str, OutputUse] = {}
        by_name: dict[str, OutputUse] = {}
        optional: dict[tuple[str, OutputUse], bool] = {}
        for use in self.of_task.get(task, ()):
            stated = FAMILY.get(use.qualifier, (use.qualifier,))[0]
            self._check_output(task, stated, use, custom)
            chosen = by_family if use.qualifier in FAMILY else by_name
            for output in ("succeeded", "failed") if stated == FINISHED else (stated,):
                optional[output, use] = use.optional or stated == FINISHED
                other = chosen.setdefault(output, use)
                if optional[output, other] != optional[output, use]:
                    message = f'"{task}:{output}" is both required and optional'
                    raise self._conflict(task, message, use, other)
        # What is said of a task by name overrides what is said of its families.
        final = by_family | by_name
        result = {output: optional[output, use] for output, use in final.items()}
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

    def _place(self, task: str, use: OutputUse) -> GraphLine:
        return self._places[use][task]

    def _check_output(
        self, task: str, output: str, use: OutputUse, custom: Mapping[str, str]
    ) -> None:
        if output in _NEVER_RAN and not use.optional:
            raise DefinitionError(
                f'"{task}:{output}" must be optional',
                self._graph.origin(self._place(task, use)),
                f'write ":{use.qualifier}?"',
            )
        if output not in (*STANDARD_OUTPUTS, FINISHED) and output not in custom:
            raise DefinitionError(
                f'"{task}" has no output "{output}"',
                self._graph.origin(self._place(task, use)),
                suggestion(output, [*custom, *SHORT, *STANDARD_OUTPUTS])
                or f"declare it under [runtime][{task}][outputs]",
            )

    def _conflict(
        self, task: str, message: str, one: OutputUse, other: OutputUse
    ) -> DefinitionError:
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
    needed = completion.needed_of(ran)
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
        elif (name in needed) == optional:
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
    needed = completion.needed_of(common | {ending})
    return frozenset({ending, *(output for output in common if variable_for(output) in needed)})
