"""The LLVM instructions for each operation on scalars.

In a template, {0}, {1}... are the operands, {t} is the type of the last, {r} is the result, and instructions
are separated by semicolons. A call to a function of floats is declared by `declarations`.
"""

from __future__ import annotations

import functools
import re

from adc.backends.native.llvm.text import register_type, width
from adc.ir.nodes import Primitive

# LLVM regroups only where it may also ignore the sign of a zero. Only running totals allow it: elsewhere
# it would square the 1 / b in a / b * (1 / b), which may overflow, or cancel terms of the user's own sums.
RELAXED = "reassoc nsz contract"


def _call(function: str, arity: int = 1, flags: str = "", extra: str = "") -> str:
    operands = ", ".join(f"{{t}} {{{k}}}" for k in range(arity))
    return f"{{r}} = call {flags}{{t}} @{function}({operands}{extra})"


def _binary(instruction: str) -> str:
    return f"{{r}} = {instruction} {{t}} {{0}}, {{1}}"


def _overflows(name: str) -> str:
    call = f"{{r}}.pair = call {{{{i64, i1}}}} @llvm.s{name}.with.overflow.i64(i64 {{0}}, i64 {{1}})"
    return call + "; {r} = extractvalue {{i64, i1}} {r}.pair, 1"


_LIBRARY = (
    "cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
)
_FLOAT = {
    **{name: _binary("f" + name) for name in ("add", "sub", "mul", "div")},
    "running_total": _binary(f"fadd {RELAXED}"),
    "plus": _binary("fadd nsz contract"),
    **{name: _binary("fmul contract") for name in ("scale", "times")},
    "neg": "{r} = fneg {t} {0}",
    **{name: _binary(f"fcmp {'u' if name == 'ne' else 'o'}{name}") for name in ("lt", "le", "eq", "ne")},
    **{name: _call(f"llvm.{name}.{{suffix}}") for name in ("sqrt", "floor", "ceil", "trunc", "rint")},
    "copysign": _call("llvm.copysign.{suffix}", 2),
    # As in NumPy, which of two zeros is the larger is left open.
    **{name: _call(f"llvm.{name}.{{suffix}}", 2, flags="nsz ") for name in ("maximum", "minimum")},
    "abs": _call("llvm.fabs.{suffix}"),
    "multiply_add": _call("llvm.fmuladd.{suffix}", 3),
    "sign": "{r}.up = fcmp ogt {t} {0}, 0.0; {r}.down = fcmp olt {t} {0}, 0.0; {r}.rest = fadd {t} {0}, 0.0;"
    "{r}.low = select i1 {r}.down, {t} -1.0, {t} {r}.rest; {r} = select i1 {r}.up, {t} 1.0, {t} {r}.low",
    **{name: _call(name + "{f}") for name in (*_LIBRARY.split(), "erf", "erfc", "lgamma")},
    **{name: _call(name + "{f}", 2) for name in ("pow", "hypot", "atan2", "fmod")},
    "gamma": _call("tgamma{f}"),
}

# Dividing by 0, or the lowest int by -1, traps. Both divide by 1 instead, and are put right afterwards.
_SIGNED_DIVISION = (
    "{r}.zero = icmp eq {t} {1}, 0; {r}.minus = icmp eq {t} {1}, -1; {r}.odd = or i1 {r}.zero, {r}.minus;"
    "{r}.by = select i1 {r}.odd, {t} 1, {t} {1}; {r}.rest = srem {t} {0}, {r}.by;"
    "{r}.signs = xor {t} {r}.rest, {r}.by; {r}.differ = icmp slt {t} {r}.signs, 0;"
    "{r}.inexact = icmp ne {t} {r}.rest, 0; {r}.crosses = and i1 {r}.differ, {r}.inexact;"
)
_UNSIGNED_DIVISION = "{r}.zero = icmp eq {t} {1}, 0; {r}.by = select i1 {r}.zero, {t} 1, {t} {1};"


def _shift(instruction: str, beyond: str = "0") -> str:
    return (
        f"{{r}}.fits = icmp ult {{t}} {{1}}, {{bits}}; {{r}}.moved = {instruction} {{t}} {{0}}, {{1}};"
        f"{{r}} = select i1 {{r}}.fits, {{t}} {{r}}.moved, {{t}} {beyond}"
    )


def _ordered(sign: str) -> dict[str, str]:
    return {
        **{name: _binary(name) for name in ("add", "sub", "mul", "and", "or", "xor")},
        **{name: _binary("mul") for name in ("scale", "times")},
        "plus": _binary("add"),
        "neg": "{r} = sub {t} 0, {0}",
        "not": "{r} = xor {t} {0}, -1",
        **{name: _binary(f"icmp {name}") for name in ("eq", "ne")},
        **{name: _binary(f"icmp {sign}{name}") for name in ("lt", "le")},
        **{name: _call(f"llvm.{sign}{name[:3]}.{{t}}", 2) for name in ("maximum", "minimum")},
        **{name: "{r} = add {t} {0}, 0" for name in ("within", "floor", "ceil", "trunc", "rint")},
        "shift_left": _shift("shl"),
    }


_SIGNED = {
    **_ordered("s"),
    "abs": _call("llvm.abs.{t}", extra=", i1 false"),
    "sign": "{r}.up = icmp sgt {t} {0}, 0; {r}.low = ashr {t} {0}, {last};"
    "{r} = select i1 {r}.up, {t} 1, {t} {r}.low",
    "floordiv": _SIGNED_DIVISION + "{r}.near = sdiv {t} {0}, {r}.by; {r}.down = sext i1 {r}.crosses to {t};"
    "{r}.floor = add {t} {r}.near, {r}.down; {r}.other = mul {t} {0}, {1};"
    "{r} = select i1 {r}.odd, {t} {r}.other, {t} {r}.floor",
    "mod": _SIGNED_DIVISION
    + "{r}.up = select i1 {r}.crosses, {t} {1}, {t} 0; {r} = add {t} {r}.rest, {r}.up",
    "shift_right": "{r}.signs = ashr {t} {0}, {last};" + _shift("ashr", "{r}.signs"),
    "below": _binary("icmp ult"),
    "broadcast_extent": "{r}.one = icmp eq i64 {0}, 1; {r} = select i1 {r}.one, i64 {1}, i64 {0}",
    **{f"{name}_overflows": _overflows(name) for name in ("add", "sub", "mul")},
}
_UNSIGNED = {
    **_ordered("u"),
    "abs": "{r} = add {t} {0}, 0",
    "sign": "{r}.up = icmp ne {t} {0}, 0; {r} = select i1 {r}.up, {t} 1, {t} 0",
    "floordiv": _UNSIGNED_DIVISION
    + "{r}.near = udiv {t} {0}, {r}.by; {r} = select i1 {r}.zero, {t} 0, {t} {r}.near",
    "mod": _UNSIGNED_DIVISION + "{r} = urem {t} {0}, {r}.by",
    "shift_right": _shift("lshr"),
}
_BOOL = {
    **_UNSIGNED,
    **{name: _binary("or") for name in ("add", "plus", "maximum")},
    "minimum": _binary("and"),
}
_BY_KIND = {"f": _FLOAT, "i": _SIGNED, "u": _UNSIGNED, "b": _BOOL, "o": _UNSIGNED}


def is_native(prim: Primitive) -> bool:
    return prim.name in _FLOAT or prim.name in _SIGNED or prim.name in ("select", "cast")


def _cast(source: str, target: str) -> str:
    to = register_type(target)
    if target == "bool":
        return "{r} = fcmp une {t} {0}, 0.0" if source[0] == "f" else "{r} = icmp ne {t} {0}, 0"
    if source[0] == "f" and target[0] != "f":
        # Out of range the instruction gives poison, which freezing turns into some ordinary number.
        if target == "uint64":
            return (
                "{r}.minus = fcmp olt {t} {0}, 0.0; {r}.low = fptosi {t} {0} to i64;"
                "{r}.high = fptoui {t} {0} to i64; {r}.raw = select i1 {r}.minus, i64 {r}.low, i64 {r}.high;"
                "{r} = freeze i64 {r}.raw"
            )
        # As in NumPy, a narrow int wraps around.
        wide = "i64" if target in ("int64", "uint32") else "i32"
        return (
            f"{{r}}.raw = fptosi {{t}} {{0}} to {wide}; {{r}}.wide = freeze {wide} {{r}}.raw;"
            f"{{r}} = {'bitcast' if wide == to else 'trunc'} {wide} {{r}}.wide to {to}"
        )
    if source[0] == "f":
        instruction = "fpext" if target == "float64" else "fptrunc"
    elif target[0] == "f":
        instruction = "sitofp" if source[0] == "i" else "uitofp"
    elif source == "bool" or width(source) < width(target):
        instruction = "sext" if source[0] == "i" else "zext"
    else:
        instruction = "trunc" if width(source) > width(target) else "bitcast"
    return f"{{r}} = {instruction} {{t}} {{0}} to {to}"


@functools.cache
def template(name: str, dtype: str, result_dtype: str) -> str:
    """With holes only for the operands and the result. `dtype` is the last operand's."""
    if name == "select":
        text = "{r} = select i1 {0}, {t} {1}, {t} {2}"
    elif name == "reinterpret" or (name == "cast" and dtype == result_dtype):
        text = f"{{r}} = bitcast {{t}} {{0}} to {register_type(result_dtype)}"
    else:
        text = _cast(dtype, result_dtype) if name == "cast" else _BY_KIND[dtype[0]][name]
    bits = 8 * width(dtype)
    known = {
        "t": register_type(dtype),
        "suffix": f"f{bits}",
        "f": "f" * (bits == 32),
        "bits": bits,
        "last": bits - 1,
    }
    for key, value in known.items():
        text = text.replace(f"{{{key}}}", str(value))
    return text.replace(";", "\n")


@functools.cache
def declarations(text: str) -> list[str]:
    """For the functions that a template calls. All are pure, so that LLVM shares and hoists the calls."""
    calls = re.findall(r"call (?:nsz )?(.*) (@[\w.]+)\((.*)\)", text.format("x", "x", "x", r="r"))
    return [
        f"declare {result} {name}({', '.join(a.rpartition(' ')[0] for a in operands.split(', '))})"
        + " memory(none) nounwind willreturn" * (not name.startswith("@llvm."))
        + " nobuiltin" * name.startswith("@pow")  # or 8 ** x would become 2 ** (3 * x), with other last bits
        for result, name, operands in calls
    ]
