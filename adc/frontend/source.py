"""Finds the syntax tree of a code object, in a file or wherever else Python keeps the source."""

from __future__ import annotations

import ast
import bisect
import dis
import functools
import inspect
import linecache
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType
from typing import Any

from adc.errors import CompileError, Span
from adc.frontend.scopes import Definition

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_STATEMENT = re.compile(r"(?!else|elif|except|finally)[\w@]")
_DECORATED = re.compile(r"[@)]")
DELEGATED = ".item"  # each item of a `yield from`
RECEIVED: dict[str, dict[str, None]] = {}  # by file, the texts that came with functions from other processes


class _Delegations(ast.NodeTransformer):
    """Turns the statement `yield from items` into a loop."""

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        if not isinstance(node.value, ast.YieldFrom):
            return node
        each = ast.Expr(ast.Yield(ast.Name(DELEGATED, ast.Load())))
        loop = ast.For(ast.Name(DELEGATED, ast.Store()), node.value.value, [each], [])
        return ast.fix_missing_locations(ast.copy_location(loop, node))


class _Module:
    def __init__(self, file: str, text: str):
        self.file, self.text = file, text
        with warnings.catch_warnings(action="ignore"):  # they were shown when it was imported
            self.tree = ast.parse(text, file)
        if "yield from" in text:
            _Delegations().visit(self.tree)
        self.definitions: dict[ast.AST, Definition] = {}
        self._by_line: dict[int, list[tuple[FunctionNode, str]]] = {}

    def functions_at(self, line: int) -> list[tuple[FunctionNode, str]]:
        """Those that start there, outermost first, each with the name of the class that it is in."""
        if line not in self._by_line:
            spans = lambda node: not hasattr(node, "lineno") or first_line(node) <= line <= node.end_lineno
            first = bisect.bisect_left(self.tree.body, line, key=lambda node: node.end_lineno or 0)
            last = bisect.bisect_right(self.tree.body, line, key=first_line)
            around: list[tuple[Any, str]] = [(node, "") for node in self.tree.body[first:last]]
            for node, owner in around:
                inner = node.name if isinstance(node, ast.ClassDef) else owner
                around += [(child, inner) for child in ast.iter_child_nodes(node) if spans(child)]
            functions = [each for each in around if isinstance(each[0], FunctionNode)]
            self._by_line[line] = [each for each in functions if first_line(each[0]) == line]
        return self._by_line[line]

    @functools.cached_property
    def codes(self) -> dict[tuple[str, int], list[CodeType]]:
        """By name and line."""
        codes = defaultdict(list)
        with warnings.catch_warnings(action="ignore"):
            flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            for code in nested_codes(compile(self.text, self.file, "exec", flags, dont_inherit=True)):
                codes[code.co_name, code.co_firstlineno].append(code)
        return codes


_parse = functools.lru_cache(maxsize=1024)(_Module)


def statement_at(lines: list[str], line: int) -> str:
    """The text of one of adc's own files, with only the statement at that line left to parse."""
    starts = lambda k: _STATEMENT.match(lines[k]) and not (k and _DECORATED.match(lines[k - 1]))
    first = next(filter(starts, range(line - 1, -1, -1)))
    end = next(filter(starts, range(line, len(lines))), len(lines))
    return "\n" * first + "".join(lines[first:end])


def nested_codes(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested_codes(constant)


def first_line(node: Any) -> int:
    return min([node.lineno, *[decorator.lineno for decorator in getattr(node, "decorator_list", ())]])


def is_code_of(node: FunctionNode, code: CodeType) -> bool:
    if (first_line(node), getattr(node, "name", "<lambda>")) != (code.co_firstlineno, code.co_name):
        return False
    if not isinstance(node, ast.Lambda):
        return True
    # Lambdas that share a line are told apart by the columns that their instructions span.
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    spans = [
        ((p.lineno, p.col_offset), (p.end_lineno, p.end_col_offset))
        for i in dis.get_instructions(code)
        if (p := i.positions) and p.end_col_offset and i.opname != "RETURN_VALUE"
    ]
    return all(start <= a and b <= end for a, b in spans)  # type: ignore[operator]


def _fingerprint(code: CodeType) -> list[Any]:
    """What a function does. How it calls a method is left out: that depends on its module's imports."""
    bytecode = dis.Bytecode(code)
    kept = [i for i in bytecode if i.opname not in ("PUSH_NULL", "EXTENDED_ARG", "NOP")]
    place = functools.partial(bisect.bisect_left, [i.offset for i in kept])

    def operand(i: dis.Instruction) -> Any:
        if isinstance(i.argval, CodeType):
            return _fingerprint(i.argval)
        if i.opname == "KW_NAMES":  # which `dis` leaves unresolved in Python 3.11
            return code.co_consts[i.arg or 0]
        if i.opcode in dis.hasjrel:
            return place(i.argval)
        return i.argval if isinstance(i.argval, frozenset) else repr(i.argval)

    steps = [(i.opname.replace("LOAD_METHOD", "LOAD_ATTR"), operand(i)) for i in kept]
    handlers = [list(map(place, entry[:3])) for entry in bytecode.exception_entries]  # type: ignore[attr-defined]
    return [code.co_varnames, code.co_argcount, code.co_kwonlyargcount, steps, handlers]


def _is_current(module: _Module, code: CodeType) -> bool:
    if any(name.startswith("@py") for each in (code, *nested_codes(code)) for name in each.co_names):
        return True  # pytest has rewritten its asserts
    peers = module.codes[code.co_name, code.co_firstlineno]
    return code in peers or _fingerprint(code) in map(_fingerprint, peers)


def _command(file: str) -> str:
    """The program of `python -c`, if that may be where code of this file name came from."""
    is_command = file == "<string>" and sys.argv[:1] == ["-c"] and len(sys.orig_argv) > len(sys.argv)
    return sys.orig_argv[-len(sys.argv)].removeprefix("-c") if is_command else ""


def definition_of(code: CodeType, namespace: dict[str, Any], trusted: bool = False) -> Definition | None:
    """None if Python has not kept the source. `trusted` source is known not to have been edited."""
    for received in (*RECEIVED.get(code.co_filename, ()), "", ""):
        lines = linecache.getlines(code.co_filename, namespace)
        if trusted and lines:
            text = statement_at(lines, code.co_firstlineno)
        else:
            text = received or "".join(lines) or _command(code.co_filename)
        if not text:
            return None
        try:
            module = _parse(code.co_filename, text)
            found = [each for each in module.functions_at(code.co_firstlineno) if is_code_of(each[0], code)]
            if found and (trusted or _is_current(module, code)):
                break
        except SyntaxError:
            pass
        linecache.checkcache(code.co_filename)  # the module may have been reloaded since its lines were read
    else:
        if code.co_filename.startswith("<"):
            return None  # a name like <string> stands for many texts
        raise CompileError(
            Span(code.co_filename, code.co_firstlineno),
            f"the file has changed since `{code.co_name}` was loaded from it",
            "Reload the module or restart Python.",
        )
    node, owner = found[-1]  # the innermost of nested lambdas
    if node not in module.definitions:
        module.definitions[node] = Definition(node, code.co_filename, set(code.co_freevars), owner)
        module.definitions[node].code = code.replace()  # a copy, so that the function can be freed
    return module.definitions[node]


def outline_of(code: CodeType) -> Definition:
    """What can be told of a function without its source: its parameters, and the variables it captures."""
    return _outline(code.replace())  # a copy, so that the function can be freed


@functools.lru_cache(maxsize=1024)
def _outline(code: CodeType) -> Definition:
    names = map(ast.arg, code.co_varnames)
    counts = code.co_posonlyargcount, code.co_argcount - code.co_posonlyargcount, code.co_kwonlyargcount
    only_positional, positional, only_keyword = ([next(names) for _ in range(count)] for count in counts)
    rest, keywords = (
        next(names) if code.co_flags & flag else None for flag in (inspect.CO_VARARGS, inspect.CO_VARKEYWORDS)
    )
    arguments = ast.arguments(only_positional, positional, rest, only_keyword, [], keywords, [])
    body = ast.Tuple([ast.Name(name, ast.Load()) for name in code.co_freevars], ast.Load())
    node = ast.Lambda(arguments, body, lineno=code.co_firstlineno)
    definition = Definition(node, code.co_filename, set(code.co_freevars), "")
    definition.name, definition.code, definition.has_source = code.co_name, code, False
    return definition


def code_of(definition: Definition) -> CodeType:
    """The code object of a function defined inside one that has been loaded."""
    if definition.code:
        return definition.code
    outermost = definition
    while outermost.parent:
        outermost = outermost.parent
    assert outermost.code
    codes = [outermost.code, *nested_codes(outermost.code)]
    return next(code for code in codes if is_code_of(definition.node, code))
