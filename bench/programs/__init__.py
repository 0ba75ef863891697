"""Objectives in plain NumPy. Each has a `loss`, and a `simulate` that makes up its arguments."""
