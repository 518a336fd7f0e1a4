"""The same workflow as flow.cylc. In a folder that has both, `weir` uses flow.cylc.

weir view ./flow-examples/storm-tracking/flow.py
python flow-examples/storm-tracking/flow.py
"""

from pathlib import Path

from workflow.builder import Workflow

flow = Workflow(
    folder=Path(__file__).parent,
    utc_mode=True,
    initial_cycle_point="2030-01-01T00",
    final_cycle_point="2030-01-05T00",
    meta={
        "title": "Track however many storms there are today",
        "description": """
        Each day a pressure map is generated, and searched for lows. Each storm that is found gets
        a task of its own, which finds its centre on a finer grid and extends its track from the
        day before. The bulletin gathers them, and comes out on calm days too.
        """,
    },
)
flow.root.configure(execution_time_limit="PT5M")

analyse = flow.task("analyse", script="storms analyse")
detect = flow.task("detect", script='storms detect > "$WEIR_ITEMS_storm"')
storm = flow.parameter("storm", source=detect, limit=200)
track = flow.task(
    "track", each=storm, script='storms track "$CYLC_TASK_PARAM_storm" "$WEIR_ITEM_storm"'
)
bulletin = flow.task("bulletin", script='storms bulletin < "$WEIR_ITEMS_storm"')

flow.graph(
    "T00",
    analyse >> detect >> track >> bulletin,
    detect["-P1D"] >> detect,
    track["-P1D"] >> track,
)

if __name__ == "__main__":
    run = flow.start("storms-from-python")
    run.wait_finished()
    for file in sorted(run.path.glob("share/*/bulletin.txt")):
        print(file.read_text(), end="")
