"""The typed settings and the tables that parse them say the same."""

import pytest

from platforms.model import Platform, Resources
from platforms.settings import PlatformSettings, field_name
from workflow.definition.build import definition_from_text
from workflow.definition.overrides import apply_overrides, parse_runtime_setting
from workflow.definition.runtime.resources import resources_of
from workflow.definition.settings.platform import PLATFORM
from workflow.definition.settings.runtime import ResourceSettings, TaskSettings
from workflow.definition.site import site_from_text
from workflow.rundir.locate import MAX_DEPTH


def define(runtime, top="", site=""):
    text = f"{top}\n[scheduling]\n[[graph]]\nR1 = a\n[runtime]\n[[a]]\n{runtime}"
    return definition_from_text(text, site=site_from_text(site))


def test_every_platform_setting_that_weir_uses_has_a_field():
    used = {field_name(name) for name, each in PLATFORM.children.items() if not each.unused}
    # `Platform` has the first two itself, `meta` is only printed, and `selection` is flattened.
    elsewhere = {"hosts", "install_target", "meta", "selection"}
    own = {"selection_method", "communication_method"}
    assert used - elsewhere == set(PlatformSettings._fields) - own


def test_a_platform_has_the_same_defaults_with_and_without_a_site_file():
    platform = site_from_text("[platforms]\n[[hpc]]\nssh command =\njob arrays =").platform("hpc")
    assert platform.config == Platform("hpc", ("hpc",), "hpc", "background", {}).config
    assert platform.settings["max batch submit size"] == platform.config.max_batch_submit_size


def test_defaults_that_code_without_the_tables_needs_agree_with_them():
    assert resources_of(TaskSettings(resources=ResourceSettings())) == Resources()
    assert site_from_text("").install.max_depth == MAX_DEPTH


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (("priority",), "3"),
        (("priority",), ""),
        (("pre-script",), "true"),
        (("mail", "from"), "me"),
        (("simulation", "default run length"), ""),
        (("resources", "gpus"), "2"),
        (("meta", "URL"), "here"),
        (("environment", "X"), ""),
    ],
)
def test_an_override_gives_what_the_same_line_in_the_file_gives(path, text):
    line = "".join(f"[[[{name}]]]\n" for name in path[:-1]) + f"{path[-1]} = {text}"
    before = define("priority = 9").tasks["a"].settings
    after = apply_overrides(before, [(path, parse_runtime_setting(path, text))])
    assert after == define(f"priority = 9\n{line}").tasks["a"].settings
    assert before.priority == 9


def test_the_sites_values_show_where_the_workflow_sets_none():
    site = "[scheduler]\nUTC mode = True\n[[events]]\nstall timeout = PT1M\nrestart timeout = PT2M"
    scheduler = define("", "[scheduler]\n[[events]]\nrestart timeout = PT3M", site).scheduler
    assert scheduler.utc_mode
    assert scheduler.events.timeout("stall timeout") == 60
    assert scheduler.events.timeout("restart timeout") == 180
    assert scheduler.events.aborts_on("stall timeout")


def test_settings_are_frozen():
    with pytest.raises(AttributeError, match="frozen"):
        define("").tasks["a"].settings.priority = 1


def test_overrides_applied_together_are_as_if_applied_in_turn():
    overrides = [(("environment", name), str(n)) for n, name in enumerate("BACAD")]
    overrides += [(("script",), "one"), (("events", "late offset"), 5.0), (("script",), "two")]
    in_turn = start = apply_overrides(TaskSettings(), [(("environment", "C"), "own")])
    for path, value in overrides:
        in_turn = apply_overrides(in_turn, [(path, value)])
    together = apply_overrides(start, overrides)
    assert together == in_turn
    assert list(together.environment) == list(in_turn.environment) == ["D", "A", "B", "C"]
