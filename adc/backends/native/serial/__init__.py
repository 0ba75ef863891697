"""Speeds up the loops whose trips depend on one another: recurrences, and tables that are filled in order."""
