"""From an edit to the rerun of what it outdated, with real schedulers."""

import shlex

from tests.support.engine import flow, lines
from workflow.client import Run

CYCLES = "cycling mode = integer\nfinal cycle point = 3"
ITEMS = "[task parameters]\n[[storm]]\nfrom = detect\n"


def test_the_command_that_vr_prints_reruns_a_completed_run(weir):
    runtime = "[[model]]\nscript = . $CYLC_WORKFLOW_RUN_DIR/etc/model.sh"
    definition = flow("P1 = fetch => model => plot", runtime, scheduling=CYCLES)
    run = weir.start(definition, files={"etc/model.sh": "true"})
    weir.wait_stopped()
    (Run(run).path / "_cylc-install/source/etc/model.sh").write_text("true # mended")
    plan = weir.json("plan", "flow")
    assert (plan["files"], plan["stale"]) == (["etc/model.sh"], ["1/model", "2/model", "3/model"])
    command = shlex.split(weir("vr", "flow", "--yes").stdout.splitlines()[-1])
    assert command == ["weir", "trigger", "--downstream", run.id, "//1..3/model"]
    weir.wait_stopped()

    events = list(Run(run).events())
    assert len(weir.json(*command[1:], "--dry-run")["changed"]) == 6
    assert list(Run(run).events()) == events

    weir(*command[1:])
    assert Run(run).wait_finished() == "completed"
    again = lines(run.share / "ran")[9:]
    assert sorted(again) == [f"{n}/{name}/02" for n in (1, 2, 3) for name in ("model", "plot")]


def test_an_item_takes_its_own_followers_and_a_producer_takes_all(weir):
    runtime = '[[detect]]\nscript = printf "a\\nb\\n" >"$WEIR_ITEMS_storm"'
    run = weir.start(flow("detect => nest<storm> => plot<storm> => sum", runtime) + ITEMS)
    weir.wait_stopped()
    one = Run(run).trigger("1/nest_a", downstream=True, dry_run=True)
    assert sorted(one.changed) == ["1/nest_a", "1/plot_a", "1/sum"]
    Run(run).trigger("1/detect", downstream=True)
    assert Run(run).wait_finished() == "completed"
    ran = lines(run.share / "ran")
    assert sorted(ran[6:]) == sorted(job.replace("/01", "/02") for job in ran[:6])
    assert (ran[6], ran[-1]) == ("1/detect/02", "1/sum/02")
