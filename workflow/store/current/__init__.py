"""The tables of `log/db` that tell how the run stands, beside those that tell its history."""
