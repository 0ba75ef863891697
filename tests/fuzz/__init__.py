"""Differential testing on random programs. `python -m tests.fuzz --help` runs a campaign."""
