"""The outer then the inner mode of a nested derivative: f for forward, r for reverse."""

MODE_PAIRS = ("ff", "fr", "rf", "rr")
