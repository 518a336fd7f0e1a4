"""Spaces, quotes and letters beyond ASCII in every path of a run, from install to clean."""

import os

import pytest

from tests.support.engine import flow, lines
from tests.support.sshd import SshHost

ODD = 'Zoë\'s "odd" $HOME `id` [*] 100%?#; 雪'
RUNTIME = """
    platform = {platform}
    [[été]]
        script = '''
            greet "$CYLC_WORKFLOW_RUN_DIR"/etc/*
            cylc broadcast "$CYLC_WORKFLOW_ID" -s '[environment]TOLD=déjà vu'
            cylc message "c'est prêt"
        '''
        execution time limit = PT10M
        [[[outputs]]]
            x = c'est prêt
        [[[events]]]
            succeeded handlers = note %(id)s
    [[b]]
        script = echo "$TOLD"
"""
FILES = {
    "bin/greet": '#!/bin/bash\ncat "$@"\n',
    "bin/note": '#!/bin/bash\necho "$1" >"$HOME/noted"\n',
    f"etc/{ODD}": "bonjour\n",
}


@pytest.mark.parametrize(("platform", "locale"), [("localhost", "C"), ("far", "C.UTF-8")])
def test_a_whole_run(weir, tmp_path, platform, locale):
    root = weir.home / ODD / "runs"
    weir.env |= {"WEIR_RUN_ROOT": str(root), "LC_ALL": locale}
    source = weir.source(flow("été:x => b", RUNTIME.format(platform=platform)), ODD, FILES)
    for program in (source / "bin").iterdir():
        program.chmod(0o755)
    with SshHost(tmp_path / "far", home=tmp_path / "far/l'été [*] $HOME") as far:
        weir.site(
            f"[platforms]\n[[far]]\nssh command = {far.ssh_command}\nretrieve job logs = True"
        )
        weir("run", source, "-n", "prévision")
        run = root / "prévision/run1"
        there = far.home / "weir-run/prévision/run1" if platform == "far" else run
        assert lines(there / "share/ran") == ["1/été/01", "1/b/01"]
        assert lines(weir.home / "noted") == ["1/été"]
        assert "bonjour" in lines(run / "log/job/1/été/01/job.out")
        assert "déjà vu" in weir("cat-log", "prévision//1/b").stdout
        asked = ("prévision//1/été:x", "--triggers", "--max-polls=1")
        assert "c'est prêt" in weir("workflow-state", *asked).stdout
        assert (run / "log/db").stat().st_size
        weir("clean", "prévision/run1")
        assert (os.listdir(root), there.exists()) == ([], False)
