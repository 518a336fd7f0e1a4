import pytest

from workflow.definition.errors import DefinitionError
from workflow.definition.site import load_site, site_from_text

PLATFORMS = r"""
[platforms]
    [[.*]]
        job runner = pbs
    [[node\d{1,3}, hpc[12]]]
        job runner = slurm
    [[hpc2]]
        hosts = login1, login2
        job runner = lsf
[platform groups]
    [[any]]
        platforms = hpc1, hpc2
"""


@pytest.mark.parametrize(
    ("name", "runner", "hosts"),
    [
        ("node12", "slurm", ("node12",)),
        ("hpc1", "slurm", ("hpc1",)),
        ("hpc2", "lsf", ("login1", "login2")),
        ("other", "pbs", ("other",)),
        ("localhost", "background", ("localhost",)),
    ],
)
def test_the_last_matching_platform_wins(name, runner, hosts):
    platform = site_from_text(PLATFORMS).platform(name)
    assert (platform.job_runner, platform.hosts, platform.install_target) == (runner, hosts, name)


def test_groups_come_before_platforms():
    assert site_from_text(PLATFORMS).platform("any").platforms == ("hpc1", "hpc2")


def test_an_unknown_platform_is_none():
    assert site_from_text("").platform("hpc") is None


def test_a_bad_pattern_is_refused():
    with pytest.raises(DefinitionError, match=r"not a regular expression.*\n  global.cylc:2"):
        site_from_text("[platforms]\n[[a(]]")


def test_each_file_overrides_those_before_it(weir, monkeypatch):
    monkeypatch.setenv("CYLC_SITE_CONF_PATH", str(weir.home / "site"))
    mail = "[scheduler]\n[[mail]]\n"
    weir.write("site/flow/8/global.cylc", mail + "to = site\nfrom = site\nfooter = site")
    weir.write(".cylc/flow/global.cylc", "#!jinja2\n" + mail + "to = me\nfrom = {{ 'me' | upper }}")
    weir.site(mail + "to = weir")
    site = load_site()
    assert site.sparse["scheduler"]["mail"] == {"to": "weir", "from": "ME", "footer": "site"}
    assert site_from_text(site.text).settings == site.settings


def test_cylc_conf_path_replaces_the_usual_places(weir, monkeypatch):
    weir.write(".cylc/flow/global.cylc", "[platforms]\n[[usual]]")
    monkeypatch.setenv(
        "CYLC_CONF_PATH", str(weir.write("x/global.cylc", "[platforms]\n[[x]]").parent)
    )
    assert load_site().platform_names() == ["localhost", "x"]


def test_a_fault_names_the_site_file(weir):
    weir.write(".cylc/flow/global.cylc", "[platforms]\n[[a]]\nhosts = a")
    file = weir.site("[platforms]\n[[a]]\nhost = a")
    with pytest.raises(DefinitionError) as caught:
        load_site()
    assert (str(caught.value.origin), caught.value.hint) == (f"{file}:3", 'did you mean "hosts"?')


def test_the_site_gives_template_variables(weir, folder):
    weir.site('[template variables]\nA = "site"\nB = 1')
    assert folder.evaluate("A, B", template_variables={"B": 2}) == "('site', 2)"
