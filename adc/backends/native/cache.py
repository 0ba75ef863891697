"""Keeps machine code on disk between processes. Whatever goes wrong here only costs a compilation."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

MOST_BYTES = 128 << 20
MOST_ENTRIES = 2000
# ADC_CACHE_DIR may name a folder that holds other things too.
_OURS = re.compile(r"[0-9a-f]{64}\.code(\.\w+)?")
_CHECKSUM_SIZE = hashlib.sha256().digest_size


def cached(key: str, build: Callable[[], bytes]) -> bytes:
    """What `build` gives. The key has to hold everything that this depends on."""
    folder = _folder()
    if folder is None:
        return build()
    path = folder / f"{hashlib.sha256(key.encode()).hexdigest()}.code"
    code = _load(path)
    if code is None:
        code = build()
        with contextlib.suppress(OSError):
            _make_room(folder, _CHECKSUM_SIZE + len(code))
            _store(path, code)
    return code


def _is_private(status: os.stat_result) -> bool:
    """Whoever can write here can run code as this user. Windows guards a profile with ACLs instead."""
    if os.name != "posix":
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _folder() -> Path | None:
    chosen = os.environ.get("ADC_CACHE_DIR")
    if chosen == "":
        return None
    try:
        folder = Path(chosen or platformdirs.user_cache_dir("adc", appauthor=False)).expanduser()
        folder.mkdir(0o700, parents=True, exist_ok=True)
        return folder if _is_private(folder.stat()) else None
    except (OSError, RuntimeError):  # the latter if there is no home folder
        return None


def _checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest()


def _load(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            if not _is_private(os.fstat(file.fileno())):
                return None
            checksum, code = file.read(_CHECKSUM_SIZE), file.read()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # the least recently used go first
    return code if checksum == _checksum(path, code) else None


def _store(path: Path, code: bytes) -> None:
    descriptor, draft = tempfile.mkstemp(prefix=f"{path.name}.", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(_checksum(path, code) + code)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _make_room(folder: Path, size: int) -> None:
    entries = []
    for name in filter(_OURS.fullmatch, os.listdir(folder)):
        with contextlib.suppress(FileNotFoundError):  # another process is doing the same
            status = (folder / name).stat()
            entries.append((status.st_mtime_ns, status.st_size, name))
    for count, (_, length, name) in enumerate(sorted(entries, reverse=True), 2):
        size += length
        if size > MOST_BYTES or count > MOST_ENTRIES:
            (folder / name).unlink(missing_ok=True)
