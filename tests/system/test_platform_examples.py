"""The examples that need a host or a cluster, run as their headers say."""

from pathlib import Path

from tests.support.system import jobs

EXAMPLES = Path(__file__).parents[2] / "flow-examples"


def test_ssh_finds_the_longest_chain_on_the_host(weir, far):
    example = EXAMPLES / "ssh"
    weir.env["CYLC_CONF_PATH"] = str(example)
    assert "set WORKER" in weir("platforms", status=1).stderr
    weir.env["WORKER"] = far.name
    weir.site(f"[platforms]\n[[worker]]\nssh command = {far.ssh_command}")
    weir("platforms", "--check", "worker")
    weir("run", example)
    assert "starts at 871 and takes 178 steps" in weir("cat-log", "ssh//1/report").stdout
    assert len(list(far.home.glob("weir-run/ssh/run1/share/slice-*"))) == 4
    assert (weir.run_dir("ssh").path / "log/job/1/pick/01/job.out").exists()


def test_slurm_integrates_pi_in_one_array(weir, slurm):
    example = EXAMPLES / "slurm"
    weir.env |= {"CYLC_CONF_PATH": str(example), **slurm.cluster.environment}
    weir("platforms", "--check", "cluster")
    weir("run", example)
    assert "pi = 3.14159265" in weir("cat-log", "slurm//1/total").stdout
    ids = [job.runner_id for job in jobs(weir.run_dir("slurm")).values() if job.runner == "slurm"]
    assert len(ids) == 12
    assert len({each.partition("_")[0] for each in ids}) == 1


def test_allocations_counts_the_primes_in_one_slurm_job(weir, slurm):
    example = EXAMPLES / "allocations"
    weir.env |= {"CYLC_CONF_PATH": str(example), **slurm.cluster.environment}
    weir("platforms", "--check", "packed")
    weir("run", example)
    assert "9592 primes" in weir("cat-log", "allocations//1/total").stdout
    assert [each["jobs_run"] for each in weir.json("allocations", "--all")] == [41]
