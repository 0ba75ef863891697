"""Prints, writes or checks a generated file."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

import click

from adc.cli.loading import loaded_files
from adc.cli.mistakes import Mistake

_COMMAND_LINE = re.compile(rb"^    adc \w+ .*$", re.MULTILINE)


def _comparable(content: bytes) -> bytes:
    """Without what depends on the folder that the command ran in, or on git's line endings."""
    return _COMMAND_LINE.sub(b"", content.replace(b"\r\n", b"\n"), 1)


def deliver(content: bytes, path: Path | None, check: bool) -> None:
    if path is None:
        click.echo(content, nl=False)
        return
    try:
        if path.exists() and any(os.path.exists(file) and path.samefile(file) for file in loaded_files()):
            raise Mistake(f"{path} is source that was just imported; choose another name for the output")
        if not check:
            _write(content, path)
        elif not path.exists() or _comparable(path.read_bytes()) != _comparable(content):
            state = "out of date" if path.exists() else "missing"
            raise click.ClickException(f"{path} is {state}; run the command without --check")
    except OSError as error:
        raise Mistake(f"cannot {'read' if check else 'write'} {path}: {error.strerror}") from None


def _write(content: bytes, path: Path) -> None:
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        path.write_bytes(content)
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
