"""A run's `.weir` file."""

import json

import pytest

from workflow.base.errors import WeirError
from workflow.rundir.marker import MARKER, Marker


@pytest.mark.parametrize("dirs", [{"lo\0g": "/scratch"}, {"log": "/scr\0atch"}])
def test_a_symlink_dir_that_can_be_no_path_is_damage(tmp_path, dirs):
    (tmp_path / MARKER).write_text(json.dumps({"format": 2, "symlink dirs": dirs}))
    with pytest.raises(WeirError, match="is damaged"):
        Marker.read(tmp_path)
