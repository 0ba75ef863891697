"""Imports the user's modules, and finds functions in them."""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib
import importlib.util
import inspect
import os
import pkgutil
import sys
import traceback
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from adc.cli.mistakes import Mistake, unknown


@contextlib.contextmanager
def running_user_code() -> Iterator[None]:
    """Whatever it prints, even from C or a child process, goes to standard error."""
    before = sys.argv, sys.dont_write_bytecode, list(sys.path), os.getcwd(), os.dup(1)
    sys.argv, sys.dont_write_bytecode = sys.argv[:1], True
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.argv, sys.dont_write_bytecode, sys.path[:], folder, stdout = before
        if sys.__stdout__:
            sys.__stdout__.flush()
        os.dup2(stdout, 1)
        os.close(stdout)
        os.chdir(folder)


@contextlib.contextmanager
def blaming(action: str) -> Iterator[None]:
    """Report what the user's code raises as a mistake, at the innermost line of theirs."""
    folder = os.getcwd()
    try:
        yield
    except Mistake:
        raise
    except SyntaxError as error:
        where = f"{error.filename}:{error.lineno or 1}" if error.filename else action
        raise Mistake(f"{where}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        installed = (sys.prefix, sys.base_prefix, str(Path(__file__).parents[1]), "<")
        frames = [
            f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(installed)
        ]
        where = "".join(f"\n  at {frame.filename}:{frame.lineno}: {frame.line}" for frame in frames[-1:])
        raise Mistake(f"{action} raised {type(error).__name__}: {error}{where}") from None
    finally:
        os.chdir(folder)  # so that the other paths on the command line keep their meaning


def load_module(text: str) -> ModuleType:
    """From a path or a dotted name."""
    is_path = text.endswith(".py") or "/" in text or os.sep in text or os.path.isfile(text)
    with blaming(f"importing {text}"):
        return _from_file(Path(text)) if is_path else _from_name(text)


def _from_name(name: str) -> ModuleType:
    sys.path.insert(0, os.getcwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        package, dot, _ = str(error.name).rpartition(".")
        folders = getattr(sys.modules[package], "__path__", []) if package else [os.getcwd()]
        nearby = [module.name for module in pkgutil.iter_modules(folders, package + dot)]
        raise unknown(f"there is no module {error.name!r}", str(error.name), nearby) from None


def _from_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise unknown(
            f"there is no file {str(path)!r}", str(path), map(str, sorted(path.parent.glob("*.py")))
        )
    path = Path(os.path.abspath(path))
    # Relative imports show how deep it is in a package that has no __init__.py.
    tree = ast.parse(path.read_bytes(), str(path))
    depth = max([node.level for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)], default=0)
    root, names = path.parent, [] if path.name == "__init__.py" else [path.stem]
    while root != root.parent and (depth > 0 or (root / "__init__.py").is_file()):
        root, names, depth = root.parent, [root.name, *names], depth - 1
    sys.path.insert(0, str(root))
    sys.path.append(str(path.parent))  # as when it is run as a script
    name = ".".join(names)
    with contextlib.suppress(ModuleNotFoundError, ValueError):
        spec = importlib.util.find_spec(name)
        if spec and spec.origin and os.path.abspath(spec.origin) == str(path):
            return importlib.import_module(name)
    # Another module has its name, or it is not a .py file. No generated file could import it.
    loader = SourceFileLoader(str(path), str(path))
    if loader.name not in sys.modules:
        spec = importlib.util.spec_from_file_location(loader.name, path, loader=loader)
        assert spec
        sys.modules[loader.name] = importlib.util.module_from_spec(spec)
        loader.exec_module(sys.modules[loader.name])
    return sys.modules[loader.name]


def load_function(target: str) -> Any:
    """The function that `FILE:FUNC` or `MODULE:FUNC` names."""
    where, _, path = target.rpartition(":")
    if not where or not path:
        raise Mistake(f"{target!r} does not name a function; write FILE:FUNC, as in model.py:loss")
    found: Any = load_module(where)
    for name in path.split("."):
        if not hasattr(found, name):
            choices = [key for key in dir(found) if key[0] != "_" and callable(getattr(found, key, None))]
            raise unknown(f"{where} has no function {path!r}", name, choices)
        owner, found = found, getattr(found, name)
    if isinstance(owner, type) and isinstance(
        inspect.getattr_static(owner, name, None), functools.partialmethod
    ):
        raise Mistake(
            f"{path} is a partialmethod, which needs an instance; name it on one, as in "
            f"{where}:instance.{name}, or name a function that calls it"
        )
    if not callable(found) or isinstance(found, type):
        raise Mistake(f"{path!r} in {where} is a {type(found).__name__}, not a function")
    return found


def loaded_files() -> list[str]:
    files = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
    return [file for file in files if isinstance(file, str)]
