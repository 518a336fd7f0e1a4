"""`prune`: say which cycles are finished. The scheduler then deals with their files."""

from workflow.base.commands import Prune
from workflow.base.views import ReplyData
from workflow.pool.commands.reply import ReplyBuilder
from workflow.pool.parts import Parts


def prune(pool: Parts, command: Prune, reply: ReplyBuilder) -> None:
    pool.walks.save()
    before, others = pool.housekeeping.finished_before(pool.graph.parse_point(command.before))
    reply.data |= ReplyData(finished_before=before, also_finished=others)
