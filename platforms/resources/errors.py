"""The error that the ledger's users show as it is."""

MOVE_THE_LEDGER = (
    "make `.ledger/machines` in the run root a link to a folder on a file system that has them"
)


class LedgerError(Exception):
    """The ledger cannot be used, or refuses a command. The message says what to do."""
