"""Replaces the decorated functions of a module with their generated code, and changes nothing else."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import libcst as cst
from libcst import matchers
from libcst.helpers import get_full_name_for_node

from adc.backends.python import render_sections
from adc.cli.examples import Examples, parameter_names
from adc.cli.mistakes import Mistake, note, unknown
from adc.runtime.compiled import Compiled
from adc.runtime.files import Request, Unit
from adc.runtime.signatures import Parameter, Slot

_IMPORTS = matchers.SimpleStatementLine([matchers.AtLeastN(matchers.Import() | matchers.ImportFrom(), n=1)])
_DOCSTRING = matchers.SimpleStatementLine([matchers.Expr(matchers.SimpleString())])


def _first_operator(node: cst.FunctionDef, module: ModuleType) -> int | None:
    """The position of the outermost decorator that compiles."""
    for position, decorator in enumerate(node.decorators):
        value: Any = module
        for name in (get_full_name_for_node(decorator.decorator) or "?").split("."):
            value = getattr(value, name, None)
        if getattr(getattr(value, "func", value), "__module__", None) == "adc.transforms":
            return position
    return None


def _decorated(tree: cst.Module, module: ModuleType) -> dict[cst.FunctionDef, Compiled]:
    latest = {node.name.value: node for node in tree.body if isinstance(node, cst.FunctionDef)}
    found = {}
    for node in matchers.findall(tree, matchers.FunctionDef()):
        assert isinstance(node, cst.FunctionDef)
        name = node.name.value
        # A decorator of the user's own, or a `partial`, shows only in what it returns.
        is_compiled = latest.get(name) is node and isinstance(getattr(module, name, None), Compiled)
        if _first_operator(node, module) is None and not (node.decorators and is_compiled):
            continue
        function = inspect.unwrap(getattr(module, name, print), stop=lambda f: isinstance(f, Compiled))
        variadic = isinstance(node.params.star_arg, cst.Param) or node.params.star_kwarg
        if latest.get(name) is not node or not isinstance(function, Compiled):
            note(f"{name} still needs adc: only functions at the top level of the module can be replaced")
        elif variadic:
            note(f"{name} still needs adc: its generated code could not take *args or **kwargs")
        else:
            found[node] = function
    return found


def _differentiated(function: Any, names: list[str]) -> list[str]:
    """The parameters that any of a function's operators differentiates."""
    if not isinstance(function, Compiled):
        return []
    kind = function.plan.name.strip("_")
    argnums = () if kind == "jit" else 0 if kind == "derivative" else function.plan.options[0]
    places = set(argnums if isinstance(argnums, tuple) else [argnums])
    own = [name for k, name in enumerate(names) if places & {name, k, k - len(names)}]
    return own + _differentiated(function.subject, names)


def _unit(
    name: str, function: Compiled, module: ModuleType, types: dict[str, str], sample: str | None
) -> Unit:
    own = {each: types.get(f"{name}.{each}") or types.get(each) for each in parameter_names(function)}
    examples = Examples(function, {each: text for each, text in own.items() if text}, sample)
    examples.make_real(_differentiated(function, list(own)))
    examples.bound.apply_defaults()
    slots = [
        Slot(Parameter(each, p.kind), examples.bound.arguments[each], p.kind is Parameter.KEYWORD_ONLY)
        for each, p in examples.bound.signature.parameters.items()
    ]
    return examples.compile(Request(function, slots, name, "", host=module))


def _check_names(functions: dict[str, Compiled], types: dict[str, str], samples: dict[str, str]) -> None:
    for name in samples.keys() - functions.keys():
        raise unknown(f"--example: no decorated function is called {name!r}", name, functions)
    parameters = [(name, each) for name, function in functions.items() for each in parameter_names(function)]
    choices = dict.fromkeys([*[each for _, each in parameters], *map(".".join, parameters)])
    for name in types.keys() - choices.keys():
        raise unknown(f"--type: no decorated function has a parameter {name!r}", name, choices)


def _statements(text: str, tree: cst.Module) -> list[Any]:
    """Parsed so that they take on the module's own line endings and indentation."""
    return list(cst.parse_module(f"{text}\n".replace("\n", tree.default_newline)).body)


def _in_place_of(
    original: cst.FunctionDef, generated: cst.FunctionDef, outer_decorators: int
) -> cst.FunctionDef:
    """The new body under the original's comments, other decorators, parameters and docstring."""
    docstring = [line for line in original.body.body[:1] if matchers.matches(line, _DOCSTRING)]
    return generated.with_changes(
        leading_lines=original.leading_lines,
        decorators=[*original.decorators[:outer_decorators], *generated.decorators],
        params=original.params,
        whitespace_before_params=original.whitespace_before_params,
        body=generated.body.with_changes(body=[*docstring, *generated.body.body]),
    )


def _one_by_one(source: str) -> list[str]:
    """A line for each name that it imports."""
    imports = [node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
    return [
        ast.unparse(type(node)(**{**vars(node), "names": [name]})) for node in imports for name in node.names
    ]


def _with_imports(body: Sequence[Any], imports: str, tree: cst.Module) -> list[Any]:
    """Those that the module lacks go after its leading ones."""
    leading = next(k for k, node in enumerate(body) if not matchers.matches(node, _IMPORTS | _DOCSTRING))
    present = {line for node in body[:leading] for line in _one_by_one(tree.code_for_node(node))}
    missing = [line for line in _one_by_one(imports) if line not in present]
    return [*body[:leading], *_statements("\n".join(missing), tree), *body[leading:]]


def built(module: ModuleType, types: dict[str, str], samples: dict[str, str]) -> bytes:
    path = Path(getattr(module, "__file__", None) or module.__name__)
    try:
        tree = cst.parse_module(path.read_bytes())
    except (OSError, SyntaxError, ValueError, cst.ParserSyntaxError) as error:
        raise Mistake(f"cannot read the source of {path}: {error}") from None
    decorated = _decorated(tree, module)
    if not decorated:
        raise Mistake(f"{path.name} has no function to replace; decorate one with @adc.grad or @adc.jit")
    functions = {node.name.value: function for node, function in decorated.items()}
    _check_names(functions, types, samples)
    units = [_unit(name, function, module, types, samples.get(name)) for name, function in functions.items()]
    sections = render_sections([(unit.program.block, unit.interface) for unit in units], module)

    definitions = dict(zip(decorated, sections.definitions))
    # These follow the first function, since the module may call that while it is imported.
    shared = [sections.constants, *sections.helpers]
    body: list[Any] = []
    for node in tree.body:
        if isinstance(node, cst.FunctionDef) and node in definitions:
            main, *rest = _statements("\n\n\n".join(filter(None, [definitions[node], *shared])), tree)
            body += [_in_place_of(node, main, _first_operator(node, module) or 0), *rest]
            shared = []
        else:
            body.append(node)
    try:
        return tree.with_changes(body=_with_imports(body, sections.imports, tree)).bytes
    except UnicodeEncodeError as error:
        raise Mistake(
            f"the generated code cannot be written in the encoding of {path.name}: {error}"
        ) from None
