"""What a page can watch. Each answer is bounded by the page's screen, not by the run."""

from workflow.web.topics import history, pool, site, tail
from workflow.web.watching import Topic

TOPICS: dict[str, type[Topic]] = {
    "runs": site.Overview,
    "resources": site.Resources,
    "run": pool.Heading,
    "tree": pool.TreeWindow,
    "task": pool.TaskJobs,
    "why": pool.Why,
    "times": pool.Times,
    "stderr": pool.Stderr,
    "grid": history.GridWindow,
    "durations": history.Durations,
    "graph": history.Graph,
    "timeline": history.Timeline,
    "events": history.Events,
    "log": tail.LogTail,
}
