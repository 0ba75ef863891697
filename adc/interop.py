"""An adc function as one differentiable operation in PyTorch or JAX. Each is imported only when asked for."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from adc.transforms import jit, vjp

Function = Callable[..., Any]


def _merged(args: Sequence[Any], places: Sequence[int], values: Sequence[Any]) -> list[Any]:
    merged = list(args)
    for place, value in zip(places, values):
        merged[place] = value
    return merged


def _vjp_at(f: Function, args: Sequence[Any], places: tuple[int, ...], kwargs: dict[str, Any]) -> Any:
    """`vjp` in the arguments at these places alone."""
    others = tuple(None if k in places else arg for k, arg in enumerate(args))
    return vjp(lambda *chosen: f(*_merged(others, places, chosen), **kwargs), *[args[k] for k in places])


def to_torch(f: Function) -> Function:
    """`f` on tensors, with first derivatives by reverse mode. It runs on the CPU.

    Tensors go in as positional arguments; other arguments are passed as they are. `f` returns a real
    number, an array, or a tuple of them.
    """
    import torch

    compiled = jit(f)

    def plain(value: Any) -> Any:
        return value.numpy(force=True)[()] if isinstance(value, torch.Tensor) else value

    def like(value: Any, model: torch.Tensor) -> torch.Tensor:
        return torch.tensor(value, dtype=model.dtype, device=model.device)

    def as_tensors(value: Any, args: Sequence[Any]) -> Any:
        reals = (arg for arg in args if isinstance(arg, torch.Tensor) and arg.is_floating_point())
        model = next(reals, torch.empty(0, dtype=torch.float64))
        return tuple(like(each, model) for each in value) if isinstance(value, tuple) else like(value, model)

    class Operation(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, kwargs: dict[str, Any], *args: Any) -> Any:
            ctx.places = tuple(k for k, needed in enumerate(ctx.needs_input_grad[1:]) if needed)
            ctx.models = [args[k].new_empty(0) for k in ctx.places]
            value, ctx.backpropagate = _vjp_at(f, list(map(plain, args)), ctx.places, kwargs)
            ctx.is_tuple = isinstance(value, tuple)
            return as_tensors(value, args)

        @staticmethod
        def backward(ctx: Any, *cotangents: torch.Tensor) -> Any:
            if torch.is_grad_enabled():
                raise RuntimeError("to_torch gives first derivatives only; take higher ones inside adc")
            seeds = tuple(map(plain, cotangents))
            bars = map(like, ctx.backpropagate(seeds if ctx.is_tuple else seeds[0]), ctx.models)
            return None, *_merged([None] * len(ctx.needs_input_grad[1:]), ctx.places, list(bars))

    @functools.wraps(f, updated=())
    def operation(*args: Any, **kwargs: Any) -> Any:
        if any(isinstance(value, torch.Tensor) for value in kwargs.values()) or any(
            isinstance(arg, tuple | list | dict) and _holds(arg, torch.Tensor) for arg in args
        ):
            raise TypeError(
                "pass each tensor as a positional argument of its own, so that it gets a gradient"
            )
        if torch.is_grad_enabled() and any(getattr(arg, "requires_grad", False) for arg in args):
            return Operation.apply(kwargs, *args)
        return as_tensors(compiled(*map(plain, args), **kwargs), args)

    return operation


def _holds(value: Any, cls: type) -> bool:
    if isinstance(value, tuple | list | dict):
        return any(_holds(item, cls) for item in (value.values() if isinstance(value, dict) else value))
    return isinstance(value, cls)


def to_jax(f: Function, result_shape: Any = None) -> Function:
    """`f` on JAX arrays, with first derivatives by reverse mode, also under `jax.jit` and `jax.vmap`.

    Arguments and results may be nested in tuples, lists and dicts; the results are real. `result_shape`
    is a `jax.ShapeDtypeStruct` for each. Without it `f` is tried once for each set of argument shapes, on
    the arguments or, while JAX is tracing them, on ones. The backward pass runs `f` again.
    """
    import jax

    compiled = jit(f)
    shapes: dict[Any, Any] = {}

    def sample(array: Any) -> Any:
        try:
            return np.asarray(jax.lax.stop_gradient(array))[()]
        except jax.errors.TracerArrayConversionError:
            return np.ones(array.shape, array.dtype)[()]

    def struct_of(value: Any) -> Any:
        return jax.ShapeDtypeStruct(
            np.shape(value), jax.dtypes.canonicalize_dtype(jax.numpy.result_type(value))
        )

    def on_host(function: Function, structs: Any, *operands: Any) -> Any:
        def run(*values: Any) -> Any:
            results = function(*jax.tree.map(lambda value: np.asarray(value)[()], values))
            return jax.tree.map(lambda struct, result: np.asarray(result, struct.dtype), structs, results)

        return jax.pure_callback(run, structs, *operands, vmap_method="sequential")

    @functools.wraps(f, updated=())
    def operation(*args: Any, **kwargs: Any) -> Any:
        tree: Any
        leaves, tree = jax.tree.flatten((args, kwargs))
        places = [k for k, leaf in enumerate(leaves) if isinstance(leaf, jax.Array)]
        arrays = [leaves[k] for k in places]
        fixed = _merged(leaves, places, [None] * len(places))
        real = [k for k in places if jax.numpy.issubdtype(leaves[k].dtype, np.floating)]

        def value(values: list[Any]) -> Any:
            args, kwargs = tree.unflatten(_merged(fixed, places, values))
            return compiled(*args, **kwargs)

        def pulled(values: list[Any], cotangent: Any) -> Any:
            args, kwargs = tree.unflatten(_merged(fixed, places, values))
            bars = vjp(lambda args, kwargs: f(*args, **kwargs), args, kwargs)[1](cotangent)
            found = tree.flatten_up_to(bars)
            return [found[k] if k in real else None for k in places]

        structs = result_shape
        if structs is None:
            key = tree, *[leaf if isinstance(leaf, int | str) else np.shape(leaf) for leaf in leaves]
            key += tuple(array.dtype for array in arrays)
            if key not in shapes:
                shapes[key] = jax.tree.map(struct_of, value(list(map(sample, arrays))))
            structs = shapes[key]
        bar_structs = [struct_of(leaves[k]) if k in real else None for k in places]
        differentiable = jax.custom_vjp(lambda values: on_host(value, structs, values))
        differentiable.defvjp(
            lambda values: (on_host(value, structs, values), values),
            lambda values, cotangent: (on_host(pulled, bar_structs, values, cotangent),),
        )
        return differentiable(arrays)

    return operation
