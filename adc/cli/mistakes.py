"""How the command reports a mistake."""

import difflib
from collections.abc import Iterable

import click


class Mistake(click.ClickException):
    """Shown as one message, without a traceback. Status 1 is kept for `--check`."""

    exit_code = 2


def unknown(problem: str, name: str, choices: Iterable[str]) -> Mistake:
    """For a name that is not among the choices."""
    choices = list(choices)
    if nearest := difflib.get_close_matches(name, choices, 1):
        return Mistake(f"{problem}; did you mean {nearest[0]!r}?")
    return Mistake(f"{problem}; choose from: {', '.join(choices)}" if 0 < len(choices) <= 12 else problem)


def note(text: str) -> None:
    click.echo(f"Note: {text}", err=True)
