"""Every public call, at a usual size and at ten times that. See docs/scaling.md."""
