"""Estimate a run's next deadlines, from its database."""

import math
import time
from pathlib import Path

from workflow.base.errors import WeirError
from workflow.rundir.paths import RunDir
from workflow.scheduler.children.exchange import EstimateAnswer, EstimateOrder, answer_with
from workflow.store.forecast.basis import forecast_of


def estimate(order: EstimateOrder) -> EstimateAnswer:
    try:
        with forecast_of(RunDir(order["id"], Path(order["path"]))) as forecast:
            prospects = forecast.prospects()
            until = forecast.holds_until(prospects)
    except (WeirError, OSError) as error:
        return {"error": str(error)}
    return {
        "prospects": prospects,
        "holds_until": until if math.isfinite(until) else None,
        "cpu_seconds": time.process_time(),
    }


if __name__ == "__main__":
    answer_with(estimate)
