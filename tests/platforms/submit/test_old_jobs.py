"""A job's files prove that it ran, so they must belong to the run's own history."""

FLOW = "[scheduling]\n[[graph]]\nR1 = a\n[runtime]\n[[a]]\nscript = true\n"


def test_a_run_whose_database_was_deleted_does_not_take_old_jobs_for_new(weir, tmp_path):
    source = tmp_path / "again"
    source.mkdir()
    (source / "flow.cylc").write_text(FLOW)
    weir("vip", "--no-detach", str(source))
    databases = list(tmp_path.glob("**/run1/.service/db*"))
    assert databases
    for file in databases:
        file.unlink()
    assert "no database that knows" in weir("play", "--no-detach", "again", status=1).stderr
