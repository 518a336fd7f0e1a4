"""Reading platforms, host lists and this machine."""

import pytest

from platforms.files.filesystems import is_network_filesystem
from platforms.model import Platform, Resources
from platforms.resources import detect, hostlist
from platforms.resources.errors import LedgerError
from platforms.resources.inventory import Inventory, read_inventory, why_never
from tests.support.ledger import lab, platform


@pytest.mark.parametrize(
    ("resources", "words"),
    [
        (Resources(nodes=3), "needs 3 nodes with 1 core, which can never fit: lab has 2 nodes"),
        (Resources(gpus=1), "2 unsuitable (no GPUs)"),
        (Resources(memory_bytes=2**31), "2 unsuitable (only 1G of memory)"),
        (Resources(requires=("fast",)), "without property fast"),
        (Resources(partition="one"), "no partition one"),
        (Resources(cores=0), "the least is 1 node with 1 core"),
    ],
)
def test_why_never_gives_the_numbers(resources, words):
    assert words in why_never(lab("n[1-2]", memory=2**30), resources)


def test_why_never_is_silent_about_what_fits_and_about_batch_systems():
    assert why_never(lab(), Resources(cores=4)) is None
    slurm = Platform("localhost", ("localhost",), "localhost", "slurm", {})
    assert why_never(slurm, Resources(cores=10**6)) is None
    assert why_never(platform("localhost"), Resources(cores=10**6))


def test_an_inventory_survives_storage():
    inventory = read_inventory(lab("n[08-10]", gpus=2, properties=("fast",)))
    assert [node.name for node in inventory.nodes] == ["n08", "n09", "n10"]
    assert Inventory.from_json("lab", inventory.to_json()) == inventory


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ({"cores": 10**12}, "[platforms][lab][nodes][rack]cores: 1000000000000 is over the limit"),
        ({"gpus": 10**12}, "over the limit of 1024"),
        ({"address": "two words"}, "is not a host"),
        ({"address": "-v"}, "is not a host"),
    ],
)
def test_a_bad_node_is_named(node, words):
    assert words in why_never(lab(**node), Resources())


def test_a_node_declared_twice_is_refused():
    with pytest.raises(LedgerError, match="n2 twice"):
        read_inventory(platform(nodes={"a": {"hosts": "n[1-2]"}, "b": {"hosts": "n2"}}))


@pytest.mark.parametrize(
    "text", ["", "n[1-", "n[3-1]", "@all", "-oFlag", "a b", "n[1-999999999]", "a[1-999]b[1-999]"]
)
def test_bad_host_lists_are_refused(text):
    with pytest.raises(LedgerError, match="not a list of hosts"):
        hostlist.expand(text)


def test_detection_honours_visible_devices_and_a_memory_limit(tmp_path, monkeypatch):
    for name in ("nvidia0", "nvidia2", "nvidia5", "nvidiactl", "nvidia-uvm"):
        (tmp_path / name).touch()
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert detect.gpus(tmp_path) == (0, 1, 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,7")
    assert detect.gpus(tmp_path) == (2,)
    (tmp_path / "limit").write_text("4096\n")
    assert detect.memory_bytes(tmp_path / "limit") == 4096


def test_the_deepest_mount_says_whether_a_path_is_on_the_network(tmp_path):
    mounts = tmp_path / "mounts"
    mounts.write_text("a / ext4 rw\nb /my\\040home nfs4 rw\nc /my\\040home/tmp tmpfs rw\n")
    assert is_network_filesystem("/my home/run", mounts)
    assert not is_network_filesystem("/my home/tmp/run", mounts)
    assert not is_network_filesystem("/my homework", mounts)
    assert is_network_filesystem("/", tmp_path / "unreadable")
