"""`python freezing.py JOURNAL FLAG ARGUMENTS...` is `weir`, with a scheduler that can be frozen.

Once the file FLAG exists, it stops itself with SIGSTOP in the middle of its next commit that has a
new job, holding SQLite's locks. With the JOURNAL `rollback` it acts as on a network file system,
and has by then written uncommitted pages to the database.
"""

import os
import signal
import sys

from workflow.cli.main import main
from workflow.store import writer


def freeze_in_commit(flag):
    transact = writer.Writer._transact

    async def freezing(self, writes):
        connection = self._connection
        commit = connection.commit

        async def stop_then_commit():
            os.unlink(flag)
            # More than the cache holds, so SQLite writes pages early.
            await connection.execute("INSERT INTO run VALUES ('uncommitted', zeroblob(20000000))")
            os.kill(os.getpid(), signal.SIGSTOP)
            await commit()

        prepares = any(row[2:3] == ("prepare",) for _, rows in writes for row in rows)
        if prepares and os.path.exists(flag):
            connection.commit = stop_then_commit
        await transact(self, writes)

    writer.Writer._transact = freezing


if __name__ == "__main__":
    journal, flag = sys.argv.pop(1), sys.argv.pop(1)
    writer.is_network_filesystem = lambda _: journal == "rollback"
    freeze_in_commit(flag)
    main()
