"""The error that the ledger's users show as it is."""


class LedgerError(Exception):
    """The ledger cannot be used, or refuses a command. The message says what to do."""
