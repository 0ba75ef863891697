"""A file's text as a stream of tokens, with errors that give the line."""

from __future__ import annotations

import functools
import gzip
import itertools
import lzma
import math
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from adc.graphical.errors import FormatError, ModelError

MOST_BYTES = 256 << 20
MOST_ENTRIES = 1 << 27  # of all the tables in a file
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7": lzma.open}
_WORDS = re.compile(r"\S+")


class Source:
    def __init__(self, path: str | os.PathLike[str]):
        self.path, self.format = Path(path), ""
        self.stem = self.path.with_suffix("") if self.path.suffix.lower() in (".gz", ".xz") else self.path
        try:
            with open(path, "rb") as file:
                unpack = _COMPRESSIONS.get(file.peek(2)[:2])
                stream = unpack(file) if unpack else file
                chunks = itertools.islice(iter(lambda: stream.read(1 << 20), b""), (MOST_BYTES >> 20) + 1)
                self.content = b"".join(chunks)
        except (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError) as error:
            raise self.error(None, f"its compression is damaged: {error}") from None
        if len(self.content) > MOST_BYTES:
            raise self.error(None, f"a file may hold {MOST_BYTES >> 20} MiB of text, and this holds more")
        self._entries = 0

    @functools.cached_property
    def text(self) -> str:
        """Comments may be in any encoding. Readers refuse a name that is not UTF-8."""
        if b"\0" in self.content:
            raise self.error(None, "it is not UTF-8 text; save it as that, plain or in gzip or xz")
        return self.content.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")

    def error(self, line: int | None, problem: str) -> FormatError:
        return FormatError(f"{self.path}:{line}: {problem}" if line else f"{self.path}: {problem}")

    @contextmanager
    def located(self, line: Callable[[], int | None]) -> Iterator[None]:
        """Gives the file, and the line at hand, to an error that has neither."""
        try:
            yield
        except FormatError:
            raise
        except ModelError as error:
            raise self.error(line(), str(error)) from None

    def reserve(self, shape: list[int]) -> int:
        """The size of one more table, if the file may have it."""
        size = math.prod(shape[:1000])
        self._entries += size
        if self._entries > MOST_ENTRIES or size != math.prod(shape):
            raise ModelError(
                f"with this table the model has over {MOST_ENTRIES:,} entries, which is the limit"
            )
        return size


class Tokens:
    """With a `pattern`, a token is its one group; where that is empty, the match is skipped."""

    def __init__(self, source: Source, pattern: re.Pattern[str] = _WORDS):
        self.source, self.pattern, self.at = source, pattern, 0
        text = source.text
        self.items = text.split() if pattern is _WORDS else list(filter(None, pattern.findall(text)))

    def line(self, at: int) -> int:
        """Lines are only counted when one is needed."""
        text, group = self.source.text, self.pattern.groups
        matches = (match for match in self.pattern.finditer(text) if match[group])
        match = next(itertools.islice(matches, max(0, min(at, len(self.items) - 1)), None), None)
        return text.count("\n", 0, match.start(group) if match else 0) + 1

    def error(self, problem: str, at: int | None = None) -> FormatError:
        """At the token just taken, by default."""
        return self.source.error(self.line(self.at - 1 if at is None else at), problem)

    def located(self) -> AbstractContextManager[None]:
        return self.source.located(lambda: self.line(self.at - 1))

    def peek(self) -> str:
        return self.items[self.at] if self.at < len(self.items) else ""

    def take(self, what: str) -> str:
        if self.at == len(self.items):
            raise self.error(f"the file ends where {what} should be")
        self.at += 1
        return self.items[self.at - 1]

    def integer(self, what: str, lowest: float = 0, highest: float = math.inf) -> int:
        token = self.take(what)
        try:
            return integer(token, what, lowest, highest)
        except ModelError as error:
            raise self.error(str(error)) from None

    def weights(self, count: int, what: str) -> np.ndarray:
        start, tokens = self.at, self.items[self.at : self.at + count]
        self.at += len(tokens)
        if len(tokens) < count:
            raise self.error(f"the file ends in {what}, after {len(tokens)} of its {count} entries")
        try:
            table = np.array(tokens, float)
            if np.all((table >= 0) & (table < math.inf)):
                return table
        except ValueError:
            pass
        with self.located():
            for self.at, token in enumerate(tokens, start + 1):  # noqa: B020
                weight(token, f"an entry of {what}")
        raise AssertionError("one of them is not a weight")

    def end(self, what: str) -> None:
        if self.peek():
            raise self.error(f"{shown(self.peek())} follows {what}, where the file should end", self.at)


def shown(token: str) -> str:
    return repr(token if len(token) <= 40 else token[:40] + "...")


def integer(token: str, what: str, lowest: float = 0, highest: float = math.inf) -> int:
    try:
        number = int(token)
    except ValueError:
        raise ModelError(f"expected {what}, a whole number, and found {shown(token)}") from None
    if not lowest <= number <= highest:
        allowed = f"at least {lowest:,}" if number < lowest else f"at most {highest:,}"
        raise ModelError(f"{what} is {shown(token)[1:-1]}, and has to be {allowed}")
    return number


def real(token: str, what: str) -> float:
    try:
        if math.isfinite(number := float(token)):
            return number
    except ValueError:
        pass
    hint = "; write decimals with a point" if re.fullmatch(r"-?\d+,\d+", token) else ""
    raise ModelError(f"expected {what}, a finite number, and found {shown(token)}{hint}")


def weight(token: str, what: str) -> float:
    if (number := real(token, what)) < 0:
        raise ModelError(f"{what} is {shown(token)[1:-1]}, and negative weights are not supported")
    return number
