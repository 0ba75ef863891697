"""Compares derivatives with finite differences."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from adc.transforms import jvp, vjp

_STEPS = (1e-3, 1e-4, 1e-5, 1e-6)


def _is_real(leaf: Any) -> bool:
    return isinstance(leaf, float | np.floating) or isinstance(leaf, np.ndarray) and leaf.dtype.kind == "f"


def _map(function: Callable[..., Any], tree: Any, *others: Any, keep: bool = True) -> Any:
    """Apply a function to the real leaves of trees like `tree`. Other leaves are kept, or become None."""
    if _is_real(tree):
        return function(tree, *others)
    if isinstance(tree, dict):
        return {key: _map(function, tree[key], *[o[key] for o in others], keep=keep) for key in tree}
    if isinstance(tree, tuple | list):
        items = [_map(function, *each, keep=keep) for each in zip(tree, *others)]
        return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)
    if dataclasses.is_dataclass(tree):
        result = copy.copy(tree)
        for field in dataclasses.fields(tree):
            parts = [getattr(each, field.name) for each in (tree, *others)]
            object.__setattr__(result, field.name, _map(function, *parts, keep=keep))
        return result
    return tree if keep else None


def _dot(like: Any, a: Any, b: Any) -> float:
    products: list[float] = []
    _map(lambda _, x, y: products.append(float(np.sum(x * y))), like, a, b)
    return sum(products)


def _like(leaf: Any, values: Any) -> Any:
    return np.asarray(values, leaf.dtype) if isinstance(leaf, np.ndarray) else type(leaf)(values)


def _failures(
    f: Any, args: Any, order: int, modes: Sequence[str], rtol: float, rng: Any, path: str
) -> Iterator[str]:
    random = lambda tree: _map(lambda x: _like(x, rng.uniform(-1, 1, np.shape(x))), tree, keep=False)
    value = f(*copy.deepcopy(args))
    v = _map(lambda x, d: _like(x, d * np.maximum(np.abs(x), 0.1)), args, random(args), keep=False)
    w = random(value)
    at = lambda h: _dot(value, f(*_map(lambda x, d: _like(x, x + h * d), copy.deepcopy(args), v)), w)
    # No one step suits every function, so a derivative has to agree with the differences at some step.
    estimates = [(8 * (at(h) - at(-h)) - (at(2 * h) - at(-2 * h))) / (12 * h) for h in _STEPS]
    derived = {
        "fwd": lambda *xs: jvp(f, xs, v)[1],
        "rev": lambda *xs: vjp(f, *xs)[1](w),
    }
    for mode in modes:
        result = derived[mode](*args)
        slope = _dot(value, result, w) if mode == "fwd" else _dot(args, result, v)
        nearest = min(estimates, key=lambda estimate: abs(estimate - slope))
        if not abs(slope - nearest) <= rtol * max(abs(slope), abs(nearest), 1e-3 * abs(at(0.0)), 1e-300):
            yield f"{mode}{path}: a directional derivative is {slope!r}, but differences give {nearest!r}"
        elif order > 1:
            yield from _failures(derived[mode], args, order - 1, modes, rtol, rng, f" of {mode}{path}")


def check_grads(
    f: Callable[..., Any],
    args: Sequence[Any],
    order: int = 2,
    modes: Sequence[str] = ("fwd", "rev"),
    rtol: float | None = None,
) -> None:
    """Raise AssertionError unless the derivatives of `f` at `args`, up to `order` and in every mix of
    `modes`, agree with finite differences. Arguments that hold no float are left alone."""
    moving = [k for k, arg in enumerate(args) if _dot(arg, *[_map(lambda x: 1.0, arg)] * 2)]
    if not moving:
        raise ValueError("check_grads needs an argument that holds a float")
    fixed, places = tuple(args), tuple(moving)

    def restricted(*xs: Any) -> Any:
        return f(*[xs[places.index(k)] if k in places else fixed[k] for k in range(len(fixed))])

    chosen = tuple(args[k] for k in moving)
    single = _dot(chosen, *[_map(lambda x: float(np.asarray(x).dtype == np.float32), chosen)] * 2)
    rtol = rtol or (2e-2 if single else 1e-5)
    for failure in _failures(restricted, chosen, order, modes, rtol, np.random.default_rng(0), ""):
        raise AssertionError(failure)
