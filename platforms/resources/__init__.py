"""Cores, memory and GPUs: inventory, placement and the ledger."""
