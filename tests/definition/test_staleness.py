"""Which tasks an edit outdates."""

import pytest

from tests.support.pool import Bench, graph
from workflow.definition.staleness import stale_names


def defined(runtime):
    return Bench(graph("a => b", f"[[a]]\n{runtime}")).pool.definition


@pytest.mark.parametrize(
    ("edit", "is_stale"),
    [
        ("script = other", True),
        ("[[[environment]]]\nX = 1", True),
        ("[[[meta]]]\ntitle = new", False),
        ("execution retry delays = PT1M", False),
    ],
)
def test_only_the_settings_of_a_job_count(edit, is_stale):
    assert stale_names(defined(""), defined(edit), ()) == ({"a"} if is_stale else set())


@pytest.mark.parametrize(
    ("script", "file", "is_stale"),
    [
        ("run-model --fast", "bin/run-model", True),
        ('cat "${CYLC_WORKFLOW_RUN_DIR}/etc/grid.nml"', "etc/grid.nml", True),
        ("cat $ETC/grid.nml", "etc/grid.nml", True),
        ("python ../../../lib/fit.py", "lib/fit.py", True),
        ("rose task-run -v", "app/a/rose-app.conf", True),
        ("rose task-run -v", "app/b/rose-app.conf", False),
        ("run-model-2", "bin/run-model", False),
        ("cat etc/ocean/grid.nml", "etc/air/grid.nml", False),
    ],
)
def test_a_changed_file_counts_where_a_script_names_it(script, file, is_stale):
    same = defined(f"script = {script}")
    assert stale_names(same, same, [file]) == ({"a"} if is_stale else set())
