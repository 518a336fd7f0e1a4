import pytest
from click.testing import CliRunner

from workflow.cli.commands.cycle_point import command


def run(line, **env):
    return CliRunner().invoke(command, line.split(), env={"CYLC_TASK_CYCLE_POINT": None} | env)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("20100823T1800Z --offset-hours=6", "20100824T0000Z"),
        ("2010-08-23T18:00+01:00 --offset-hours 6", "2010-08-24T00:00+01:00"),
        ("20100823T18 --offset-days -1", "20100822T18"),
        ("2010-08 --offset-years=2", "2012-08"),
        ("20100130 --offset-months=1 --offset=P1D", "20100228"),
        ("2010-W05-3T06Z --offset=P1D", "2010-W05-4T06Z"),
        ("2010032T06Z --offset=-P1D", "2010031T06Z"),
        ("20100808T06,5Z --offset=PT1H", "20100808T07,5Z"),
        ("20100808T06Z --template=foo-CCYY-MM-DD-Thh.nc", "foo-2010-08-08-T06.nc"),
        ("20100808T06Z --template={%Y}/%j/%H%z%%", "{2010}/220/06+0000%"),
        ("20100808T06+01 --template=CCYYMMDDThhZ", "20100808T05Z"),
        ("20100808T06Z --time-zone=+13:00", "20100808T19+13:00"),
        ("20100808T06+01 --time-zone=+hhmm", "20100808T06+0100"),
        ("20100808T06Z --num-expanded-year-digits=2", "+0020100808T06Z"),
        ("20100807T06Z --print-year", "2010"),
        ("20100807T06Z --print-month", "08"),
        ("20100807T06Z --print-day", "07"),
        ("20100807T06Z --print-hour", "06"),
    ],
)
def test_results(line, expected):
    result = run(line)
    assert (result.exit_code, result.output) == (0, f"{expected}\n")


def test_the_point_and_the_template_may_come_from_the_environment(weir):
    env = {"CYLC_TASK_CYCLE_POINT": "2010-08", "NAME": "foo-CCYY-MM.nc"}
    result = weir("cycle-point", "--offset-years=2", "--template=NAME", env=env)
    assert result.stdout == "foo-2012-08.nc\n"


@pytest.mark.parametrize(("other", "status"), [("2010-08-08T07+01", 0), ("2011", 1), ("junk", 2)])
def test_equal_answers_with_the_exit_status(other, status):
    assert run(f"20100808T06Z --equal={other}").exit_code == status


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--offset=P1D", "CYLC_TASK_CYCLE_POINT"),
        ("20100230", "no such date"),
        ("T06", "whole date-time"),
        ("2010 --offset=P1", "not an ISO 8601 duration"),
        ("2010 --time-zone=UTC", "not a time zone"),
        ("2010 --print-day --print-hour", "only one"),
        ("2010 --print-day --template=CCYY", "only one"),
    ],
)
def test_bad_usage_names_the_cause(line, cause):
    result = run(line)
    assert result.exit_code == 2
    assert cause in result.stderr
