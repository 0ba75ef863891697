"""Makes a failing program small, by dropping and unwrapping parts of it for as long as it still fails."""

import ast
import time
from dataclasses import replace

from tests.fuzz.compare import Untestable, compare


def _statement_edits(tree):
    """(list, position, what to put there), outermost first."""
    for node in ast.walk(tree.body[0]):
        for body in (getattr(node, name, None) for name in ("body", "orelse", "finalbody")):
            for k in reversed(range(len(body) if isinstance(body, list) else 0)):
                if not isinstance(body[k], ast.Pass):
                    yield body, k, [] if len(body) > 1 or body is not node.body else [ast.Pass()]
                if isinstance(body[k], ast.If | ast.For | ast.While | ast.Try):
                    yield from ((body, k, inner) for inner in (body[k].body, body[k].orelse) if inner)


def _without_statements(text):
    tree = ast.parse(text)
    for body, k, replacement in list(_statement_edits(tree)):
        before = body[:]
        body[k : k + 1] = replacement
        yield tree
        body[:] = before


def _without_expressions(text):
    tree = ast.parse(text)
    for parent in list(ast.walk(tree)):
        for name, field in ast.iter_fields(parent):
            for k, node in enumerate(field if isinstance(field, list) else [field]):
                if (
                    not isinstance(node, ast.expr)
                    or isinstance(node, ast.Name | ast.Constant)
                    or name == "func"
                ):
                    continue
                children = [c for c in ast.iter_child_nodes(node) if isinstance(c, ast.expr)]
                for simpler in [*children[isinstance(node, ast.Call) :], ast.Name("x"), ast.Constant(1)]:
                    edited = [*field[:k], simpler, *field[k + 1 :]] if isinstance(field, list) else simpler
                    setattr(parent, name, edited)
                    yield tree
                setattr(parent, name, field)


def shrink(program, setting, finding, seconds):
    """The smallest program found in the time that fails in the same way, and its Finding."""
    deadline, tried = time.process_time() + seconds, set()
    for edits in (_without_statements, _without_expressions) * 3:
        position = 0  # edits before this have just failed, and are unlikely to work now
        while True:
            for k, tree in enumerate(edits(program.text)):
                if time.process_time() > deadline:
                    return program, finding
                if k < position or (text := ast.unparse(tree) + "\n") in tried:
                    continue
                tried.add(text)
                try:
                    found = compare(replace(program, text=text), setting)
                except Untestable:
                    continue
                if found and found[:2] == finding[:2]:
                    program, finding, position = replace(program, text=text), found, k
                    break
            else:
                break
    return program, finding
