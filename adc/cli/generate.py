"""The subcommands that write Python: one for each derivative, and `build`."""

from __future__ import annotations

import contextlib
import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from adc.cli.derivatives import SUMMARIES, units_for
from adc.cli.examples import Examples, parameter_names, require_parameter
from adc.cli.loading import load_function, load_module, running_user_code
from adc.cli.mistakes import Mistake, note
from adc.cli.output import deliver
from adc.errors import CompileError
from adc.runtime.compiled import Compiled
from adc.runtime.dispatch import written_function
from adc.runtime.files import module_text

_IMPORT_WARNING = "The module is imported, and so runs. What it prints goes to standard error."


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    types = "A parameter's type, such as 'w=float[:]', 'a=float[:, :]' or n=int. May be repeated."
    output = click.Path(dir_okay=False, path_type=Path)
    options = [
        click.option("--type", "types", multiple=True, metavar="NAME=TYPE", help=types),
        click.option("-o", "--output", type=output, help="The file to write.  [default: standard output]"),
        click.option("--check", is_flag=True, help="Write nothing, and exit 1 if that file is out of date."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _assignments(option: str, texts: Sequence[str], example: str) -> dict[str, str]:
    pairs = [[side.strip() for side in text.split("=", 1)] for text in texts]
    for text, pair in zip(texts, pairs):
        if len(pair) != 2 or not all(pair):
            raise Mistake(f"cannot read {option} {text!r}; write it like {option} {example}")
        if [other[0] for other in pairs].count(pair[0]) > 1:
            raise Mistake(f"{option} names {pair[0]!r} twice")
    return dict(pairs)


@contextlib.contextmanager
def _generating(output: Path | None, check: bool) -> Iterator[None]:
    if check and not output:
        raise Mistake("--check needs the file to check; name it with -o")
    try:
        with running_user_code():
            yield
    except CompileError as error:
        raise Mistake(str(error)) from None


def _as_written(function: Any, name: str) -> Any:
    """`FILE:FUNC` means the `def` of that name, without the operators that decorate it."""
    if isinstance(function, Compiled) and getattr(written_function(function), "__name__", None) == name:
        note(f"differentiating {name} as it is written, without its adc decorators")
        while isinstance(function, Compiled):
            function = function.subject
    return function


def _command_line(words: Sequence[str]) -> str:
    """Paths below the working folder are made relative, so that the file is the same on every machine."""
    return shlex.join(["adc", *[word.removeprefix(os.getcwd() + os.sep) for word in words]])


def _derivative_command(kind: str) -> click.Command:
    summary = SUMMARIES[kind].format(function="FUNC", wrt="its chosen parameters")
    details = (
        f"TARGET is FILE:FUNC or MODULE:FUNC. The output defines FUNC_{kind}, for arrays of any length. "
        "Types come from --type, --example, annotations and defaults; the rest are float."
    )

    @click.command(kind, help=f"{summary}\n\n{details}\n\n{_IMPORT_WARNING}", short_help=summary)
    @click.argument("target")
    @click.option(
        "--wrt",
        multiple=True,
        metavar="NAME,...",
        help="What to differentiate.  [default: the first parameter]",
    )
    @click.option(
        "--example", metavar="MODULE:FUNC", help="A function that returns a tuple of sample arguments."
    )
    @_shared_options
    def command(
        target: str,
        wrt: Sequence[str],
        example: str | None,
        types: Sequence[str],
        output: Path | None,
        check: bool,
    ) -> None:
        typed = _assignments("--type", types, "'w=float[:]'")
        chosen = [name for names in wrt for name in names.replace(",", " ").split()]
        words = [kind, target, *(["--wrt", ",".join(chosen)] if chosen else [])]
        words += [word for pair in typed.items() for word in ("--type", "=".join(pair))]
        words += [*(["--example", example] if example else []), *(["-o", str(output)] if output else [])]
        with _generating(output, check):
            title = target.rpartition(":")[2].rpartition(".")[2]
            function = _as_written(load_function(target), title)
            chosen = chosen or parameter_names(function)[:1]
            if not chosen:
                raise Mistake(f"{title} has no named parameter to differentiate")
            for option, names in (("--wrt", chosen), ("--type", list(typed))):
                for name in names:
                    require_parameter(function, name, option)
                    if names.count(name) > 1:
                        raise Mistake(f"{option} names {name!r} twice")
            units = units_for(kind, function, title, chosen, Examples(function, typed, example))
            doc = f"Generated by adc. Do not edit.\n\nTo regenerate it, run\n    {_command_line(words)}"
            text = module_text(units, doc)
        deliver(text.encode(), output, check)

    return command


@click.command(
    help="Copy a module, with each decorated function replaced by its generated code.\n\n"
    "SOURCE is a file or a module. Types come from --type (NAME=TYPE for every function, or FUNC.NAME=TYPE), "
    f"--example, annotations and defaults; the rest are float.\n\n{_IMPORT_WARNING}",
    short_help="A module with its decorated functions replaced by generated code.",
)
@click.argument("source")
@click.option(
    "--example",
    "samples",
    multiple=True,
    metavar="FUNC=MODULE:FUNC",
    help="Sample arguments for one function.",
)
@_shared_options
def build(
    source: str, samples: Sequence[str], types: Sequence[str], output: Path | None, check: bool
) -> None:
    from adc.cli.building import built  # libcst is slow to import

    typed = _assignments("--type", types, "'w=float[:]'")
    sampled = _assignments("--example", samples, "loss=model.py:sample")
    with _generating(output, check):
        content = built(load_module(source), typed, sampled)
    deliver(content, output, check)


COMMANDS = [*map(_derivative_command, SUMMARIES), build]
