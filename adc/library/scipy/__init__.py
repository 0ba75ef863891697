"""SciPy. Each part is registered once the user has imported it."""
