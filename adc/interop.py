"""An adc function as one differentiable operation in PyTorch or JAX. Each is imported only when asked for."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from adc.transforms import jit, vjp

Function = Callable[..., Any]
_IMPURE = (
    "to_jax ran the function again for its derivative, and got another value; "
    "pass random draws, and whatever else changes, as arguments"
)


def _merged(args: Sequence[Any], places: Sequence[int], values: Sequence[Any]) -> list[Any]:
    merged = list(args)
    for place, value in zip(places, values):
        merged[place] = value
    return merged


def _is_real(value: Any) -> bool:
    return isinstance(value, float | np.ndarray | np.generic) and np.asarray(value).dtype.kind == "f"


def _vjp_at(f: Function, args: Sequence[Any], kwargs: dict[str, Any], places: tuple[Any, ...]) -> Any:
    """`vjp` in the arguments at these positions and keywords alone."""
    others = [None if k in places else arg for k, arg in enumerate(args)]

    def restricted(chosen: dict[Any, Any]) -> Any:
        given = [chosen.get(k, arg) for k, arg in enumerate(others)]
        return f(*given, **{name: chosen.get(name, value) for name, value in kwargs.items()})

    return vjp(restricted, {k: kwargs[k] if isinstance(k, str) else args[k] for k in places})


def to_torch(f: Function) -> Function:
    """`f` on tensors, with first derivatives by reverse mode. It runs on the CPU.

    Arguments and results may be nested in tuples, lists and dicts. `f` is given copies of the tensors.
    """
    import torch
    from torch.utils import _pytree as trees

    compiled = jit(f)

    def plain(value: Any) -> Any:
        return value.numpy(force=True).copy()[()] if isinstance(value, torch.Tensor) else value

    def as_tensor(value: Any, model: torch.Tensor) -> Any:
        """Reals take the model's dtype."""
        if not isinstance(value, int | float | np.ndarray | np.generic):
            return value
        return torch.tensor(value, dtype=model.dtype if _is_real(value) else None, device=model.device)

    def is_active(nest: Any) -> bool:
        return any(getattr(leaf, "requires_grad", False) for leaf in trees.tree_leaves(nest))

    def model_of(leaves: Sequence[Any]) -> torch.Tensor:
        reals = (leaf for leaf in leaves if isinstance(leaf, torch.Tensor) and leaf.is_floating_point())
        return next(reals, torch.empty(0, dtype=torch.float64))

    class Operation(torch.autograd.Function):
        """From the leaves of the `active` arguments to those of the result, and then its structure."""

        @staticmethod
        def forward(ctx: Any, args: Any, kwargs: Any, active: dict[Any, Any], *leaves: Any) -> Any:
            args, kwargs = trees.tree_map(plain, (args, kwargs))
            value, ctx.backpropagate = _vjp_at(f, args, kwargs, tuple(active))
            results, ctx.result_tree = trees.tree_flatten(value)
            ctx.reals, ctx.tree = list(map(_is_real, results)), trees.tree_structure(active)
            needed = zip(leaves, ctx.needs_input_grad[3:])
            ctx.models = [leaf.new_empty(0) if is_needed else None for leaf, is_needed in needed]
            return *[as_tensor(result, model_of(leaves)) for result in results], ctx.result_tree

        @staticmethod
        def backward(ctx: Any, *cotangents: Any) -> Any:
            if torch.is_grad_enabled():
                raise RuntimeError("to_torch gives first derivatives only; take higher ones inside adc")
            seeds = [plain(each) if real else None for each, real in zip(cotangents, ctx.reals)]
            (bars,) = ctx.backpropagate(trees.tree_unflatten(seeds, ctx.result_tree))
            pairs = zip(ctx.tree.flatten_up_to(bars), ctx.models)
            return (
                None,
                None,
                None,
                *[None if model is None else as_tensor(bar, model) for bar, model in pairs],
            )

    @functools.wraps(f, updated=())
    def operation(*args: Any, **kwargs: Any) -> Any:
        active = {key: nest for key, nest in (*enumerate(args), *kwargs.items()) if is_active(nest)}
        if active and torch.is_grad_enabled():
            *results, tree = Operation.apply(args, kwargs, active, *trees.tree_leaves(active))
            return trees.tree_unflatten(results, tree)
        model = model_of(trees.tree_leaves((args, kwargs)))
        args, kwargs = trees.tree_map(plain, (args, kwargs))
        return trees.tree_map(lambda value: as_tensor(value, model), compiled(*args, **kwargs))

    return operation


def to_jax(f: Function, result_shape: Any = None) -> Function:
    """`f` on JAX arrays, with first derivatives by reverse mode, also under `jax.jit` and `jax.vmap`.

    Arguments and results may be nested in tuples, lists and dicts; the results are real. `result_shape`
    is a `jax.ShapeDtypeStruct` for each. Without it `f` is tried once for each set of argument shapes, on
    the arguments or, while JAX is tracing them, on ones. The backward pass runs `f` again, so
    `f` has to be pure.
    """
    import jax

    compiled = jit(f)
    shapes: dict[Any, Any] = {}

    def sample(array: Any) -> Any:
        try:
            return np.array(jax.lax.stop_gradient(array))[()]
        except jax.errors.TracerArrayConversionError:
            return np.ones(array.shape, array.dtype)[()]

    def struct_of(value: Any) -> Any:
        return jax.ShapeDtypeStruct(
            np.shape(value), jax.dtypes.canonicalize_dtype(jax.numpy.result_type(value))
        )

    def on_host(function: Function, structs: Any, *operands: Any) -> Any:
        def run(*values: Any) -> Any:
            results = function(*jax.tree.map(lambda value: np.array(value)[()], values))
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

        def linearized(values: list[Any]) -> Any:
            args, kwargs = tree.unflatten(_merged(fixed, places, values))
            return vjp(lambda args, kwargs: f(*args, **kwargs), args, kwargs)

        def pulled(values: list[Any], result: Any, cotangent: Any) -> Any:
            again, backpropagate = linearized(values)
            for first, second in zip(jax.tree.leaves(result), jax.tree.leaves(again)):
                if not np.allclose(first, np.asarray(second, first.dtype), atol=0, equal_nan=True):
                    raise RuntimeError(_IMPURE)
            found = tree.flatten_up_to(backpropagate(cotangent))
            return [found[k] if k in real else None for k in places]

        def forward(values: list[Any]) -> Any:
            # By the code that the backward pass runs, so that the two round alike.
            result = on_host(lambda values: linearized(values)[0], structs, values)
            return result, (values, result)

        structs = result_shape
        if structs is None:
            key = tree, *[leaf if isinstance(leaf, int | str) else np.shape(leaf) for leaf in leaves]
            key += tuple(array.dtype for array in arrays)
            if key not in shapes:
                shapes[key] = jax.tree.map(struct_of, value(list(map(sample, arrays))))
            structs = shapes[key]
        bar_structs = [struct_of(leaves[k]) if k in real else None for k in places]
        differentiable = jax.custom_vjp(lambda values: on_host(value, structs, values))
        differentiable.defvjp(forward, lambda saved, bar: (on_host(pulled, bar_structs, *saved, bar),))
        return differentiable(arrays)

    return operation
