"""The public operators. Each is ordinary Python that adc compiles, so it also works inside compiled code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ParamSpec, Protocol, TypeVar, overload

from adc.runtime.compiled import Compiled
from adc.runtime.files import module_source
from adc.transforms import staged

Function = Callable[..., Any]
Argnums = int | str | Sequence[int | str]
P = ParamSpec("P")
R = TypeVar("R")


class Decorator(Protocol):
    """An operator that has been given its options, and waits for the function."""

    def __call__(self, f: Callable[P, Any], /) -> Callable[P, Any]: ...


def _frozen(argnums: Argnums) -> Any:
    return tuple(argnums) if isinstance(argnums, list) else argnums


def _operator(body: Function, f: Any, options: tuple[Any, ...], backend: str | None) -> Any:
    """The operator applied to `f`; or, without one, as a decorator."""
    if f is None:
        return partial(_operator, body, options=options, backend=backend)
    if not callable(f):
        raise TypeError(f"expected a function, got {f!r}")
    return Compiled(body, f, options, backend)


@overload
def jit(f: Callable[P, R], *, backend: str | None = None) -> Callable[P, R]: ...
@overload
def jit(f: None = None, *, backend: str | None = None) -> Decorator: ...
def jit(f: Function | None = None, *, backend: str | None = None) -> Any:
    """Compile `f`, along with any derivative operators inside it."""
    return _operator(_jit, f, (), backend)


def _jit(f: Function, options: Any, /, *args: Any, **kwargs: Any) -> Any:
    return f(*args, **kwargs)


@overload
def grad(
    f: Callable[P, Any], argnums: Argnums = 0, has_aux: bool = False, *, backend: str | None = None
) -> Callable[P, Any]: ...
@overload
def grad(
    f: None = None, argnums: Argnums = 0, has_aux: bool = False, *, backend: str | None = None
) -> Decorator: ...
def grad(
    f: Function | None = None, argnums: Argnums = 0, has_aux: bool = False, *, backend: str | None = None
) -> Any:
    """The gradient of a function that returns a real scalar, by reverse mode.

    `argnums` takes positions or parameter names; several give a tuple. With `has_aux`, `f` returns
    (value, aux) and the result is (gradient, aux).
    """
    return _operator(_grad, f, (_frozen(argnums), has_aux), backend)


def _grad(f: Function, options: Any, /, *args: Any, **kwargs: Any) -> Any:
    value, gradient = _value_and_grad(f, options, *args, **kwargs)
    return (gradient, value[1]) if options[1] else gradient


@overload
def value_and_grad(
    f: Callable[P, Any], argnums: Argnums = 0, has_aux: bool = False, *, backend: str | None = None
) -> Callable[P, tuple[Any, Any]]: ...
@overload
def value_and_grad(
    f: None = None, argnums: Argnums = 0, has_aux: bool = False, *, backend: str | None = None
) -> Decorator: ...
def value_and_grad(
    f: Function | None = None, argnums: Argnums = 0, has_aux: bool = False, *, backend: str | None = None
) -> Any:
    """As `grad`, but giving (value, gradient); with `has_aux`, ((value, aux), gradient)."""
    return _operator(_value_and_grad, f, (_frozen(argnums), has_aux), backend)


def _value_and_grad(f: Function, options: Any, /, *args: Any, **kwargs: Any) -> Any:
    argnums, has_aux = options
    restricted, chosen = staged.restrict(f, argnums, args, kwargs)
    value, pullback, aux = staged.reverse(restricted, chosen, has_aux)
    gradients = staged.pull(pullback, staged.unit_cotangent(value))
    return (value, aux) if has_aux else value, gradients if isinstance(argnums, tuple) else gradients[0]


@overload
def derivative(f: Callable[P, Any], order: int = 1, *, backend: str | None = None) -> Callable[P, Any]: ...
@overload
def derivative(f: None = None, order: int = 1, *, backend: str | None = None) -> Decorator: ...
def derivative(f: Function | None = None, order: int = 1, *, backend: str | None = None) -> Any:
    """The derivative in the first argument, a scalar, by forward mode.

    `f` may return any structure, or a function.
    """
    if order < 0:
        raise ValueError("the order of a derivative cannot be negative")
    return _operator(_derivative, f, (order,), backend)


def _derivative(f: Function, options: Any, /, *args: Any, **kwargs: Any) -> Any:
    order = staged.known(options[0], "the order of this derivative")
    if order == 0:
        return f(*args, **kwargs)
    restricted, chosen = staged.restrict(f if order == 1 else derivative(f, order - 1), 0, args, kwargs)
    return _jvp(restricted, (), chosen, (staged.unit_tangent(chosen[0]),))[1]


def jvp(
    f: Function, primals: Sequence[Any], tangents: Sequence[Any], *, backend: str | None = None
) -> tuple[Any, Any]:
    """(`f(*primals)`, its derivative along `tangents`), by forward mode."""
    if not isinstance(primals, (tuple, list)) or not isinstance(tangents, (tuple, list)):
        raise TypeError("primals and tangents have to be tuples or lists, with one item for each argument")
    return _operator(_jvp, f, (), backend)(tuple(primals), tuple(tangents))


def _jvp(f: Function, options: Any, primals: Any, tangents: Any) -> Any:
    return staged.forward(
        f, primals, tangents, lambda leaf: Compiled(_tangent_function, (f, primals, tangents), leaf)
    )


def _tangent_function(point: Any, leaf: int, /, *args: Any, **kwargs: Any) -> Any:
    """The tangent of a result that is a function. Each call differentiates afresh, with a tag of its own."""
    f, primals, tangents = point
    return _jvp(lambda *xs: staged.other_leaf(f(*xs), leaf)(*args, **kwargs), (), primals, tangents)[1]


def vjp(f: Function, *primals: Any, has_aux: bool = False, backend: str | None = None) -> Any:
    """(`f(*primals)`, a backpropagator). That maps a cotangent of the value to a tuple with one for each
    primal, and may be called many times. With `has_aux`, the aux comes third."""
    value, pullback, aux = _operator(_vjp, f, (has_aux,), backend)(*primals)
    backpropagator = Compiled(_backpropagate, pullback, (), backend or getattr(f, "backend", None))
    return (value, backpropagator, aux) if has_aux else (value, backpropagator)


def _vjp(f: Function, options: Any, /, *primals: Any) -> Any:
    return staged.reverse(f, primals, options[0])


def _backpropagate(pullback: Any, options: Any, cotangent: Any) -> Any:
    return staged.pull(pullback, cotangent)


@overload
def jacfwd(f: Callable[P, Any], argnums: Argnums = 0, *, backend: str | None = None) -> Callable[P, Any]: ...
@overload
def jacfwd(f: None = None, argnums: Argnums = 0, *, backend: str | None = None) -> Decorator: ...
def jacfwd(f: Function | None = None, argnums: Argnums = 0, *, backend: str | None = None) -> Any:
    """The Jacobian, a column at a time by forward mode. The result's axes come before the argument's."""
    return _operator(_jacobian, f, (_frozen(argnums), "forward"), backend)


@overload
def jacrev(f: Callable[P, Any], argnums: Argnums = 0, *, backend: str | None = None) -> Callable[P, Any]: ...
@overload
def jacrev(f: None = None, argnums: Argnums = 0, *, backend: str | None = None) -> Decorator: ...
def jacrev(f: Function | None = None, argnums: Argnums = 0, *, backend: str | None = None) -> Any:
    """The Jacobian, a row at a time by reverse mode."""
    return _operator(_jacobian, f, (_frozen(argnums), "reverse"), backend)


@overload
def jacobian(
    f: Callable[P, Any], argnums: Argnums = 0, *, backend: str | None = None
) -> Callable[P, Any]: ...
@overload
def jacobian(f: None = None, argnums: Argnums = 0, *, backend: str | None = None) -> Decorator: ...
def jacobian(f: Function | None = None, argnums: Argnums = 0, *, backend: str | None = None) -> Any:
    """The Jacobian, by whichever mode needs fewer sweeps."""
    return _operator(_jacobian, f, (_frozen(argnums), "cheaper"), backend)


def _jacobian(f: Function, options: Any, /, *args: Any, **kwargs: Any) -> Any:
    argnums, mode = options
    restricted, chosen = staged.restrict(f, argnums, args, kwargs)
    return staged.jacobian(restricted, chosen, mode, not isinstance(argnums, tuple))


@overload
def hessian(f: Callable[P, Any], argnums: Argnums = 0, *, backend: str | None = None) -> Callable[P, Any]: ...
@overload
def hessian(f: None = None, argnums: Argnums = 0, *, backend: str | None = None) -> Decorator: ...
def hessian(f: Function | None = None, argnums: Argnums = 0, *, backend: str | None = None) -> Any:
    """The second derivatives, by forward mode over reverse mode."""
    return _operator(_hessian, f, (_frozen(argnums),), backend)


def _hessian(f: Function, options: Any, /, *args: Any, **kwargs: Any) -> Any:
    return jacfwd(jacrev(f, options[0]), options[0])(*args, **kwargs)


def hvp(f: Function, x: Any, v: Any, *, backend: str | None = None) -> Any:
    """The Hessian of `f` at `x`, times `v`, without forming the Hessian."""
    return jvp(grad(f, backend=backend), (x,), (v,))[1]


def source(g: Function, /, *example_args: Any, **example_kwargs: Any) -> str:
    """The Python that adc generates for `g`, as a module that does not import adc.

    The examples give the types, ranks and structure of the arguments; the code works for any lengths.
    """
    return module_source(g if isinstance(g, Compiled) else Compiled(_jit, g), example_args, example_kwargs)
