"""Breaks a long line at its brackets, as a formatter would."""

from __future__ import annotations

import io
import re
import tokenize

LINE_WIDTH = 100
_INDENT = "    "


def _widest_brackets(line: str) -> list[int]:
    """The columns of the opening bracket, the commas and the closing bracket of the widest outer pair."""
    groups: list[list[int]] = []
    depth = 0
    for token in tokenize.generate_tokens(io.StringIO(line).readline):
        if tokenize.tok_name[token.type] in ("FSTRING_START", "FSTRING_END"):
            depth += 1 if tokenize.tok_name[token.type] == "FSTRING_START" else -1
        elif token.type == tokenize.OP:
            depth -= token.string in ")]}"
            if depth == 0 and token.string in "([{":
                groups.append([token.start[1]])
            elif (depth, token.string) == (1, ",") or depth == 0 and token.string in ")]}":
                for group in groups[-1:]:
                    group.append(token.start[1])
            depth += token.string in "([{"
    return max(groups, key=lambda group: group[-1] - group[0], default=[])


def wrapped(line: str, indent: str) -> list[str]:
    """The lines of one statement. It stays whole where breaking would not help."""
    cuts = _widest_brackets(line) if len(indent + line) > LINE_WIDTH else []
    if not cuts or cuts[-1] - cuts[0] < len(line) // 3:
        return [indent + line]
    inner, inside = indent + _INDENT, line[cuts[0] + 1 : cuts[-1]]
    items = [inside]
    if len(inner + inside) > LINE_WIDTH and len(cuts) > 2 and not re.search(r"\b(for|lambda)\b", inside):
        items = [f"{item}," for a, b in zip(cuts, cuts[1:]) if (item := line[a + 1 : b].strip())]
    middle = [each for item in items for each in wrapped(item, inner)]
    return [indent + line[: cuts[0] + 1], *middle, indent + line[cuts[-1] :]]
