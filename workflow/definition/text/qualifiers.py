"""The words that may follow a colon in the graph, and the outputs that they stand for."""

FINISHED = "finished"

# Short spelling to output. `finished` is no real output: it is `succeeded? | failed?`.
SHORT = {
    "expire": "expired",
    "submit": "submitted",
    "submit-fail": "submit-failed",
    "start": "started",
    "succeed": "succeeded",
    "fail": "failed",
    "finish": FINISHED,
}

# `succeed-all` to ("succeeded", "all").
FAMILY = {
    f"{short}-{extent}": (output, extent)
    for short, output in SHORT.items()
    for extent in ("all", "any")
}

BUILT_IN = frozenset({*SHORT, *SHORT.values(), *FAMILY})
