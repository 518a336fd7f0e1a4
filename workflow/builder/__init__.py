"""Write a workflow in Python: the names in `__all__`, described in docs/python.md."""

from workflow.base.errors import WeirError
from workflow.builder.expressions import Chain, Condition, Trigger, all_of, any_of
from workflow.builder.flow import Workflow
from workflow.builder.parameters import Parameter
from workflow.builder.pictures import Picture
from workflow.builder.tasks import Family, Task
from workflow.builder.variables import variable

__all__ = [
    "Chain",
    "Condition",
    "Family",
    "Parameter",
    "Picture",
    "Task",
    "Trigger",
    "WeirError",
    "Workflow",
    "all_of",
    "any_of",
    "variable",
]
