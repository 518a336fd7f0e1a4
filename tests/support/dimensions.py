"""Each way in which a definition or a run can be large, as a function from a size to a case."""

from collections.abc import Callable
from typing import NamedTuple

from platforms.model import JobId, Polled
from platforms.wording import utc_text
from tests.support.pool import cycling, define, graph, listed
from workflow.base import commands
from workflow.definition.runtime.inheritance import MOST_ANCESTORS
from workflow.pool.model.messages import Reload

DIMENSIONS = {}
NO_LIMIT = "[[queues]]\n[[[default]]]\nlimit = 0"
SKIP = "[[root]]\nrun mode = skip"
HOUR = 3600


class Case(NamedTuple):
    text: str
    # Brings the run to its largest, and later lets it finish.
    steer: Callable = lambda run: None
    wind_up: Callable = lambda run: None
    paused: bool = False
    site: str = ""
    # What is reloaded; by default the text with a new script for every task.
    edited: str = ""
    # The task that `why` is asked about; by default the last in the pool.
    asked: str = ""


def dimension(make):
    DIMENSIONS[make.__name__.replace("_", " ")] = make
    return make


def each(size, template, between="\n"):
    return between.join(template.format(n=n, before=n - 1) for n in range(1, size + 1))


def over(size, text):
    """With a parameter `i` that has this many values."""
    return f"[task parameters]\ni = 1..{size}\n[[templates]]\ni = %(i)d\n{text}"


def headed(sections, final, scheduling="", runtime=""):
    settings = f"cycling mode = integer\nfinal cycle point = {final}\n{scheduling}"
    return f"[scheduling]\n{settings}\n[[graph]]\n{sections}\n[runtime]\n{runtime}"


def hourly(sections, hours, scheduling="", runtime=""):
    points = f"initial cycle point = 19700101T01Z\nfinal cycle point = +PT{hours - 1}H"
    return f"[scheduling]\n{points}\n{scheduling}\n[[graph]]\n{sections}\n[runtime]\n{runtime}"


def asking(size, *makers):
    """Each function makes a command from a number."""

    def steer(run):
        for make in makers:
            for n in range(1, size + 1):
                run.ask(make(n))

    return steer


@dimension
def tasks_in_a_chain(size):
    return Case(graph(each(size, "t{before} => t{n}")), asked=f"1/t{size}")


@dimension
def tasks_with_open_jobs(size):
    return Case(graph(each(size, "t{n}"), each(size, "[[t{n}]]\nscript = {n}"), NO_LIMIT))


@dimension
def edges_into_a_task(size):
    return Case(graph(each(size, "t{n} => z")), lambda run: run.answer(), asked="1/z")


@dimension
def edges_out_of_a_task(size):
    return Case(graph(each(size, "a & b => t{n}")), lambda run: run.answer())


@dimension
def terms_of_a_condition(size):
    return Case(graph(each(size, "(a{n} & b{n})", " | ") + " => z"), asked="1/z")


@dimension
def suicide_triggers(size):
    return Case(graph("go & never:failed? => z\n" + each(size, "t{n} => !z")), asked="1/z")


@dimension
def offsets(size):
    lines = each(size, "a[-P{n}]", " & ") + " => z"
    return Case(headed(f"P1 = a\nR1/$ = {lines}", size + 1), asked=f"{size + 1}/z")


@dimension
def cycles(size):
    return Case(cycling("a[-P1] => a", final=size), asked=f"{size}/a")


@dimension
def cycles_within_the_runahead_limit(size):
    limit = f"runahead limit = P{size}"
    return Case(cycling("a[-P1] => a\na[+P1] & c => b", "", limit, size * 3 // 2))


@dimension
def cycles_within_a_span(size):
    return Case(hourly("PT1H = a", size * 3 // 2, f"runahead limit = PT{size}H"))


@dimension
def cycles_behind_the_runahead_limit(size):
    return Case(
        cycling("a[-P1] => a", scheduling="runahead limit = P1", final=size + 1),
        asking(size, lambda n: commands.Set((f"{n + 1}/a",), prerequisites=("all",))),
    )


@dimension
def cycles_with_housekeeping(size):
    text = cycling("a[-P1] => a\nc", "", f"runahead limit = P{size}", size * 3 // 2)
    return Case(f"[scheduler]\n[[housekeeping]]\njob logs = P1\nhistory = P2\n{text}")


@dimension
def recurrences(size):
    return Case(headed(each(size, "R1/{n} = a[-P1] => a => b"), size), asked=f"{size}/b")


@dimension
def recurrences_with_no_parents(size):
    sections = each(size, "R2/{n}/P1 = a") + "\n" + each(size // 2, "R1/{n} = x => a")
    return Case(headed(f"P1 = a\n{sections}", size + 1))


@dimension
def recurrences_that_repeat(size):
    sections = each(size, f"R/{{n}}/P{size} = @x => a")
    scheduling = (
        "[[special tasks]]\nsequential = a\n[[xtriggers]]\nx = echo(%(point)s, succeed=True)"
    )
    return Case(headed(sections, 2 * size, scheduling))


@dimension
def recurrences_of_a_task_each(size):
    return Case(headed(each(size, "R1/{n} = t{n}"), size))


@dimension
def recurrences_added_by_a_reload(size):
    limit, sections = f"runahead limit = P{size}", each(size, "R1/{n} = a => b")
    return Case(headed("P1 = a", size, limit), edited=headed(sections, size, limit))


@dimension
def excluded_points(size):
    points = ", ".join(str(2 * n) for n in range(1, size + 1))
    return Case(headed(f"P1 ! ({points}) = a[-P2] => a", 2 * size))


@dimension
def excluded_recurrences(size):
    stretches = ", ".join(f"R2/{3 * n}/P1" for n in range(1, size + 1))
    return Case(headed(f"P1 ! ({stretches}) = a", 3 * size))


@dimension
def outputs(size):
    def steer(run):
        for n in range(1, size + 1):
            run.say(f"file {n}")

    runtime = "[[a]]\n[[[outputs]]]\n" + each(size, "x{n} = file {n}")
    return Case(graph(each(size, "a:x{n} => t{n}"), runtime), steer, asked="1/a")


@dimension
def outputs_after_a_removal(size):
    case = outputs(size)

    def steer(run):
        run.say("started")
        run.ask(commands.Remove(("1/other",)))
        case.steer(run)

    waits = '[scheduling]\n[[special tasks]]\nexternal-trigger = other("never")'
    text = f"{case.text}\n{waits}\n[[graph]]\nR1 = other"
    return Case(text, steer, asked=case.asked)


@dimension
def messages(size):
    def steer(run):
        for n in range(size):
            run.say(f"note {n}", "WARNING")

    return Case(graph("a", "[[a]]\n[[[events]]]\nwarning handlers = tell"), steer)


@dimension
def messages_of_a_job_each(size):
    steer = asking(size, lambda n: commands.SendMessage(f"1/t{n}/01", (("INFO", "note"),)))
    return Case(over(size, graph("t<i>", "", NO_LIMIT)), steer)


@dimension
def polls_of_a_job_each(size):
    def steer(run):
        for n in range(1, size + 1):
            run.ask(commands.Poll((f"1/t{n}",)))
            run.step(Polled(JobId("1", f"t{n}", 1), "preparing"))

    return Case(over(size, graph("t<i>", "", NO_LIMIT)), steer)


@dimension
def retries(size):
    def steer(run):
        for _ in range(size):
            run.answer(code=1)
            run.wait(1)

    return Case(graph("a", f"[[a]]\nexecution retry delays = {size}*PT1S"), steer)


@dimension
def failures(size):
    def steer(run):
        while run.open:
            run.answer(code=1)

    mend = asking(size, lambda n: commands.Set((f"1/t{n}",)))
    events = "[scheduler]\n[[events]]\nabort on stall timeout = False\n"
    return Case(events + over(size, graph("t<i> => z", "", NO_LIMIT)), steer, mend)


@dimension
def xtriggers_of_a_task(size):
    declared = "[[xtriggers]]\n" + each(size, "x{n} = echo({n}, succeed=True)")
    return Case(graph(each(size, "@x{n} => a"), "", declared))


@dimension
def xtriggers_of_a_task_each(size):
    declared = "[[xtriggers]]\n" + each(size, "x{n} = echo({n}, succeed=True)")
    return Case(graph(each(size, "@x{n} => t{n}") + "\n" + each(size, "@x{n} => z"), "", declared))


@dimension
def clock_triggers(size):
    special = "[[special tasks]]\nclock-trigger = " + each(size, "t{n}(PT{n}M)", ", ")
    special += "\nclock-expire = " + each(size, "t{n}(P{n}Y)", ", ")
    return Case(hourly("R1 = " + each(size, "t{n}", " & "), 1, special))


@dimension
def external_triggers(size):
    special = '[[special tasks]]\nexternal-trigger = a("come")'
    send = asking(size, lambda n: commands.ExternalTrigger("come", str(n)))
    return Case(cycling("a", "", f"runahead limit = P{size}\n{special}", size), wind_up=send)


@dimension
def external_events_that_are_kept(size):
    special = '[[special tasks]]\nexternal-trigger = b("come $CYLC_TASK_CYCLE_POINT")'
    send = asking(size, lambda n: commands.ExternalTrigger(f"come {size + 1 - n}", str(n)))
    return Case(cycling("b", "", special, size), send)


@dimension
def settings_of_a_broadcast(size):
    command = commands.SetBroadcast(tuple(("environment", f"X{n}", "1") for n in range(size)))
    return Case(over(5, graph("t<i>")), lambda run: run.ask(command), paused=True)


@dimension
def broadcasts_of_a_setting_each(size):
    steer = asking(size, lambda n: commands.SetBroadcast((("environment", f"X{n}", "1"),)))
    cancel = asking(size, lambda n: commands.ClearBroadcast((("environment", f"X{n}"),)))
    return Case(graph("a"), steer, cancel, paused=True)


@dimension
def broadcasts_to_a_cycle_each(size):
    steer = asking(size, lambda n: commands.SetBroadcast((("script", "b"),), (str(n),)))
    return Case(cycling("a", final=size), steer)


@dimension
def broadcasts_to_a_task_each(size):
    def names(n):
        return {"namespaces": (f"t{n}",)}

    steer = asking(size, lambda n: commands.SetBroadcast((("platform", "localhost"),), **names(n)))
    clear = asking(size, lambda n: commands.ClearBroadcast(**names(n)))
    return Case(over(size, graph("t<i>")), steer, clear, paused=True)


@dimension
def priorities_broadcast_to_a_queued_task_each(size):
    def broadcast(n):
        return commands.SetBroadcast((("priority", "20"),), namespaces=(f"t{n}",))

    one_at_a_time = "[[queues]]\n[[[default]]]\nlimit = 1"
    return Case(over(size, graph("t<i>", "", one_at_a_time)), asking(size, broadcast))


def offset_broadcasts(size, where):
    """`where` gives the nth its points or its namespaces. They are set, changed and cleared."""

    def setting(text):
        return lambda n: commands.SetBroadcast((("events", "late offset", text),), **where(n))

    def clear(n):
        return commands.ClearBroadcast((("events", "late offset"),), **where(n))

    return asking(size, setting("PT1M"), setting("PT2M")), asking(size, clear)


@dimension
def offsets_broadcast_to_a_task_each(size):
    text = over(size, hourly("R1 = t<i>", 1, "", "[[root]]\n[[[events]]]\nlate offset = P1D"))
    return Case(text, *offset_broadcasts(size, lambda n: {"namespaces": (f"t{n}",)}), paused=True)


@dimension
def offsets_broadcast_to_a_cycle_each(size):
    steer, _ = offset_broadcasts(size, lambda n: {"points": (utc_text(n * HOUR),)})
    return Case(hourly("PT1H = a[-PT1H] => a", size), steer)


@dimension
def handlers_broadcast_to_a_task_each(size):
    def broadcast(n):
        return commands.SetBroadcast((("events", "failed handlers", "tell"),), ("*",), (f"t{n}",))

    return Case(over(size, hourly("R1 = t<i>", 1)), asking(size, broadcast), paused=True)


@dimension
def flows_that_merge(size):
    text = over(3, graph("a => b<i> => z\ngate => z", f"{SKIP}\n[[gate]]\nrun mode = live"))
    return Case(text, asking(size, lambda _: commands.Trigger(("1/a",), ("new",))))


@dimension
def flows_side_by_side(size):
    steer = asking(size, lambda n: commands.Trigger((f"1/b{n}",), ("new",)))
    return Case(over(size, graph("gate => b<i> => c<i>", "", NO_LIMIT)), steer)


@dimension
def queues(size):
    sections = each(size, "[[[q{n}]]]\nlimit = 1\nmembers = a{n}, b{n}")
    return Case(graph(each(size, "a{n} & b{n}"), "", f"[[queues]]\n{sections}"))


@dimension
def tasks_in_a_queue(size):
    return Case(over(size, graph("t<i>", "", "[[queues]]\n[[[default]]]\nlimit = 1")))


@dimension
def families(size):
    runtime = each(size, "[[F{n}]]\n[[a{n}, b{n}]]\ninherit = F{n}")
    return Case(graph("F1\n" + each(size - 1, "F{n}:succeed-all => z"), runtime), asked="1/z")


@dimension
def members_of_a_family(size):
    runtime = "[[A, B]]\n[[a<i>]]\ninherit = A\n[[b<i>]]\ninherit = B"
    text = over(size, graph("A:succeed-all => B", runtime))
    return Case(text, lambda run: run.answer())


@dimension
def parents_of_a_task(size):
    count = min(size, MOST_ANCESTORS - 1)
    runtime = each(count, "[[F{n}]]\nscript = {n}") + "\n[[a]]\ninherit = "
    return Case(graph("a", runtime + each(count, "F{n}", ", ")))


@dimension
def depth_of_inheritance(size):
    depth = min(size, MOST_ANCESTORS - 2)
    runtime = "[[F0]]\n" + each(depth, "[[F{n}]]\ninherit = F{before}\nscript = {n}")
    return Case(graph("a", f"{runtime}\n[[a]]\ninherit = F{depth}"))


@dimension
def variables(size):
    environment = "[[root]]\n[[[environment]]]\n" + each(size, "X{n} = {n}")
    return Case(graph("a => b", f"{environment}\n[[[directives]]]\n" + each(size, "-x{n} = 1")))


@dimension
def parameters(size):
    return Case("[task parameters]\n" + each(size, "p{n} = a\n") + graph(each(size, "t{n}<p{n}>")))


@dimension
def platforms(size):
    site = "[platforms]\n" + each(size, "[[p{n}]]\nhosts = h{n}")
    return Case(graph(each(size, "t{n}"), each(size, "[[t{n}]]\nplatform = p{n}")), site=site)


@dimension
def items(size):
    text = listed(graph("a => x<p> => y<p> => z"))
    return Case(text, lambda run: run.answer(p=each(size, "k{n}")), asked="1/z")


@dimension
def deadlines_of_a_task_each(size):
    runtime = each(size, "[[t{n}]]\n[[[events]]]\nlate offset = PT{n}S\ndeadline offset = PT{n}M")
    text = hourly(
        "R1 = " + each(size, "t{before} => t{n}").replace("\n", "\nR1 = "), 1, "", runtime
    )
    return Case(text, lambda run: run.wait(HOUR + 60 * size))


@dimension
def deadlines_of_a_cycle_each(size):
    text = hourly("PT1H = a[-PT1H] => a", size, "", "[[a]]\n[[[events]]]\ndeadline offset = PT1M")
    return Case(text, lambda run: run.wait(HOUR * (size + 1)))


@dimension
def holds(size):
    def of_each(command):
        return asking(size, lambda n: command((f"1/a{n}", f"1/b{n}")))

    text = over(size, graph("a<i> => b<i>"))
    return Case(text, of_each(commands.Hold), of_each(commands.Release), paused=True)


@dimension
def commands_to_a_task_each(size):
    steer = asking(
        size,
        lambda n: commands.Remove((f"1/a{n}",)),
        lambda n: commands.Trigger((f"1/a{n}",)),
        lambda n: commands.Set((f"1/b{n}",)),
    )
    return Case(over(size, graph("a<i> => b<i>\ngate")), steer, paused=True)


@dimension
def reloads(size):
    text = graph("a => b")
    command = Reload(define(text))
    return Case(text, asking(size, lambda _: command))
