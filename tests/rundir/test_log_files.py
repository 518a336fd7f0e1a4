"""Following a file."""

import io
from itertools import takewhile

import pytest

from workflow.rundir.logs import LocalFile, follow


def so_far(chunks):
    return b"".join(takewhile(bool, chunks))


def test_following_loses_nothing_to_rotation_or_truncation(tmp_path):
    link, first, second = (tmp_path / name for name in ("log", "01.log", "02.log"))
    link.symlink_to(first)
    chunks = follow(link)
    assert so_far(chunks) == b""
    first.write_text("one\n")
    assert so_far(chunks) == b"one\n"
    first.write_text("one\ntwo\n")
    second.write_text("three\n")
    link.unlink()
    link.symlink_to(second)
    assert so_far(chunks) == b"two\nthree\n"
    second.write_text("4\n")
    assert so_far(chunks) == b"4\n"


@pytest.mark.parametrize("count", [0, 1, 2, 29_999, 30_000, 30_001])
@pytest.mark.parametrize("end", [b"", b"\n"])
def test_following_can_start_at_the_last_lines(tmp_path, count, end):
    text = b"\n".join(b"%d" % number for number in range(30_000)) + end
    (tmp_path / "log").write_bytes(text)
    wanted = text.splitlines(keepends=True)[-count:] if count else []
    assert so_far(follow(tmp_path / "log", count)) == b"".join(wanted)


def test_only_the_end_of_a_long_line_is_read(tmp_path, monkeypatch):
    sizes = []

    class Counted(io.BytesIO):
        def read(self, size):
            sizes.append(size)
            return super().read(size)

    monkeypatch.setattr(LocalFile, "_open", lambda _: Counted(b"first\n" + b"x" * 1_000_000))
    assert LocalFile(tmp_path / "log").end(8, 100) == b"x" * 100
    assert sum(sizes) <= 200
