"""Refine an estimate of pi until it settles, and only then let it be published."""

import itertools
from pathlib import Path

from workflow.client import Run

TOLERANCE = 1e-5

run = Run.install(Path(__file__).parent)
# Paused, so that `publish` is held before anything can run.
run.play(paused=True)
run.hold("1/publish")

previous = 0.0
for steps in (10**power for power in itertools.count(1)):
    run.broadcast({"[environment]STEPS": steps}, namespaces="solve")
    [job] = run.trigger("1/solve").data["jobs"]
    run.wait(job, "clean", timeout=60)
    if run.jobs(job)[0].state != "succeeded":
        run.stop()
        raise SystemExit(f"{job} failed: see `weir cat-log {run.id}//{job} -f e`")
    estimate = float((run.path / "share/estimate").read_text())
    print(f"{job}: {estimate:.6f} with {steps:,} steps")
    if abs(estimate - previous) < TOLERANCE:
        break
    previous = estimate

run.release("1/publish")
run.resume()
run.wait_stopped(timeout=60)
print("published", (run.path / "share/result").read_text().strip())
