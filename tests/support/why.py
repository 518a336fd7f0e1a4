"""Ask a Bench why, and take its advice."""

import shlex

from workflow.base import commands
from workflow.base.queries import WhyQuery
from workflow.pool.pool import Pool
from workflow.protocol.decoding import decode_query


def why(run, task=None):
    return run.pool.query(decode_query("why", {"task": task}), run.now)


def why_stopped(run, task=None):
    """As it is read from the database."""
    pool = Pool(run.pool.definition, run.context, run.store, run.store.stored())
    return pool.query(WhyQuery(task), run.now)


def chain(answer):
    return [(reason["kind"], reason["task"]) for reason in answer["reasons"]]


def root(answer):
    return answer["reasons"][-1]["message"]


def advised(answer):
    return [advice["command"] for advice in answer["advice"]]


def take_advice(run, answer, index=0):
    """Send the pool what each of the advised `weir` commands would."""
    for line in advised(answer)[index].split(" && "):
        _, verb, target, *rest = shlex.split(line)
        if verb == "play" and run.pool.ending:
            run.restart()
            if rest == ["--pause"]:
                run.ask(commands.Pause())
            continue
        reply = run.ask(_command(verb, target.partition("//")[2], rest))
        assert not reply.error and not reply.unmatched, reply


def _command(verb, task, rest):
    flags = dict(flag.split("=", 1) for flag in rest if "=" in flag)
    match verb:
        case "play":
            return commands.Resume()
        case "set":
            outputs, inputs = ([flags[f]] if f in flags else [] for f in ("--out", "--pre"))
            items = (("", "given\n"),) if "--items" in flags else ()
            return commands.Set((task,), tuple(outputs), tuple(inputs), items=items)
        case "release" if rest == ["--all"]:
            return commands.Release(everything=True)
        case "stop":
            return commands.Stop(point=task)
        case "ext-trigger":
            return commands.ExternalTrigger(*rest[1:])
    return getattr(commands, verb.title())((task,))
