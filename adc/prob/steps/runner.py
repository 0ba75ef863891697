"""Carries one run on from a state, until it makes a choice that has no answer yet, pauses or ends."""

from __future__ import annotations

import contextlib
import functools
import operator
import types
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from adc.frontend.source import code_of
from adc.prob.errors import ModelError, model_line
from adc.prob.states.kinds import FUNCTION, kind_of
from adc.prob.states.store import Key, Store
from adc.prob.steps import foreign, iteration, prelude, routines
from adc.prob.steps.iteration import Generator
from adc.prob.steps.lowering import lowered
from adc.prob.steps.routines import Callback, Routine, Step
from adc.prob.weights.reals import Tape
from adc.staging import is_users_class

LONGEST_STRETCH = 100_000  # steps without a choice, after which a run pauses to see whether it has come round
_WORTH_REMEMBERING = 500  # steps in one call
_DEEPEST_IN_PLACE = 30
_UPDATES = {"Add": "add", "Sub": "sub", "Mult": "mul", "Div": "truediv", "FloorDiv": "floordiv", "Mod": "mod"}
_UPDATES |= {"Pow": "pow", "LShift": "lshift", "RShift": "rshift", "MatMult": "matmul"}
_UPDATES |= {"BitOr": "or", "BitXor": "xor", "BitAnd": "and"}
_IN_PLACE = {op: getattr(operator, f"__i{name}__") for op, name in _UPDATES.items()}


class Interrupt(BaseException):
    """The run cannot go on. `Runner.request` says why."""


class Answer:
    """To a choice or a call. `keys` has the frozen result, if that takes more than handing over `value`."""

    __slots__ = ("value", "node", "keys", "raised")

    def __init__(self, value: Any, node: int | None, keys: Any = None, raised: Any = None):
        self.value, self.node, self.keys, self.raised = value, node, keys, raised

    def weighing(self, node: int | None) -> Answer:
        return Answer(self.value, node, self.keys, self.raised)


# The requests of a run that has only to be repeated, and of one that ends.
AGAIN, REJECTED = object(), object()


class Runner:
    """Steps call its methods. Choices and calls are numbered, so that a replay finds their answers."""

    DONE, UNSET, catchable = iteration.DONE, object(), Exception
    builtin_sum, builtin_any, builtin_all, builtin_tuple, builtin_list = sum, any, all, tuple, list
    cell, locals, catches = types.CellType, locals, isinstance
    item, source = staticmethod(iteration.item), staticmethod(iteration.source)

    def __init__(self, store: Store, tape: Tape, own_functions: set[Any]):
        self.store, self.tape, self.own_functions = store, tape, own_functions
        self.is_symbolic = len(tape.knowledge.pinned) < len(tape.moving)
        self.lifts_arrays = tape.knowledge.lifts_arrays
        self.writable, self.identified = store.before_write, store.before_identity_test
        self.routines: dict[tuple[int, int], Routine] = {}
        self._codes: list[Any] = []  # kept, so that their ids stay distinct
        self._any_callable = routines.whole(
            self.call.__code__, lambda f, args, kwargs: self.call(f, *args, **kwargs)
        )
        self.certain: dict[tuple[Step, Key], Answer] = {}  # the calls that have turned out to make no choice
        self.is_sealed = False
        self.begin({})

    def begin(self, answers: dict[int, Answer]) -> None:
        self.answers, self.count, self.steps = answers, 0, 0
        self.weights: list[int] = []
        self.running: list[Routine] = []
        self.request: Any = None
        self.store.begin()

    @contextlib.contextmanager
    def set_aside(self) -> Iterator[None]:
        """Lets other runs be made in the middle of this one."""
        run = self.answers, self.count, self.steps, self.weights, self.running, self.is_sealed
        self.is_sealed = False
        try:
            with self.store.set_aside():
                yield
        finally:
            self.answers, self.count, self.steps, self.weights, self.running, self.is_sealed = run
            self.request = None

    def interrupt(self, request: Any) -> NoReturn:
        if request is not REJECTED and self.running:  # they need states of their own
            for routine in self.running:
                routine.is_factored = True
            request = AGAIN
        self.request = request
        raise Interrupt

    def answer(self) -> Answer | None:
        """The answer to the next choice or call, if this is a replay that has one."""
        if self.request:  # the model is cleaning up after an interruption, or has swallowed it
            raise Interrupt
        if self.running:
            return None
        self.count += 1
        answer = self.answers.get(self.count)
        if answer is not None and answer.node is not None:
            self.weights.append(answer.node)
        return answer

    def call(self, f: Any, /, *args: Any, **kwargs: Any) -> Any:
        cls = type(f)
        if cls is types.FunctionType:
            if f in self.own_functions:
                return f(*args, **kwargs)
            if routine := self.routines.get((id(f.__code__), id(f.__globals__))) or self._routine(f):
                if routine.is_generator:
                    return self._generator(routine, f.__closure__ or (), f, args, kwargs)
                if (answer := self.answer()) is not None and answer.keys is None:
                    return answer.value
                step, values = self._frame(routine, f, args, kwargs)
                return self.invoke(step, values, answer)
        elif cls is type or cls is types.BuiltinFunctionType:
            if f in foreign.INERT:
                return f(*args, **kwargs)
        elif cls is types.MethodType and kind_of(f.__func__) is FUNCTION:
            return self.call(f.__func__, f.__self__, *args, **kwargs)
        elif cls is functools.partial:
            return self.call(f.func, *f.args, *args, **f.keywords | kwargs)
        elif cls is Callback:
            return f(*args, **kwargs)
        elif kind_of(method := getattr(cls, "__call__", None)) is FUNCTION:  # noqa: B004
            return self.call(method, f, *args, **kwargs)
        if isinstance(f, type) and is_users_class(f):
            if f.__new__ is not object.__new__ or kind_of(f.__init__) is not FUNCTION:  # type: ignore[misc]
                return f(*args, **kwargs)
            made: Any = object.__new__(f)
            self.call(f.__init__, made, *args, **kwargs)  # type: ignore[misc]
            return made
        return foreign.call(self, f, args, kwargs)

    def _routine(self, f: Any) -> Routine | None:
        key = id(f.__code__), id(f.__globals__)
        if (routine := self.routines.get(key)) is None and (kind_of(f) or f.__globals__ is vars(prelude)):
            routine = self.routines[key] = routines.routine_of(f, self)
            self._codes.append(f)
        return routine

    def _generator(self, routine: Routine, captured: Any, f: Any, args: Any, kwargs: Any) -> Generator:
        generator, bind = Generator(self, routine), routine.bind
        bind.__defaults__, bind.__kwdefaults__ = f.__defaults__, f.__kwdefaults__
        generator.step, generator.values = bind(self, (*captured, generator), *args, **kwargs)
        return generator

    def _frame(self, routine: Routine, f: Any, args: Any, kwargs: Any) -> tuple[Step, Any]:
        if (bind := routine.bind) is None:
            return routine.steps[0], (f, args, tuple(kwargs.items()))
        if f.__defaults__ or f.__kwdefaults__:
            bind.__defaults__, bind.__kwdefaults__ = f.__defaults__, f.__kwdefaults__
        number, values = bind(self, f.__closure__ or (), *args, **kwargs)
        return routine.steps[number], values

    def frame(self, f: Any, args: Any, kwargs: Any) -> tuple[Step, Any]:
        """The first step of any call, with its variables."""
        if not callable(f):
            problem = f"a model is a function, and this is a {type(f).__name__}"
            raise ModelError(model_line(), problem, "Pass the function itself, and then its arguments.")
        if type(f) is functools.partial:
            return self.frame(f.func, (*f.args, *args), f.keywords | kwargs)
        if type(f) is types.MethodType:
            return self.frame(f.__func__, (f.__self__, *args), kwargs)
        routine = type(f) is types.FunctionType and self._routine(f)
        return self._frame(
            routine if routine and not routine.is_generator else self._any_callable, f, args, kwargs
        )

    def invoke(self, step: Step, values: Any, answer: Answer | None) -> Any:
        routine, running = step.routine, self.running
        if routine.is_running or len(running) > _DEEPEST_IN_PLACE:
            routine.is_factored = True
        if routine.is_factored:
            return self.subproblem(step, values, answer, False)
        steps, before = routine.steps, self.steps
        routine.is_running = True
        running.append(routine)
        try:
            while True:
                number, values = step.run(*values)
                if number is None:
                    break
                step = steps[number]
                self.steps += 1
                if self.steps - before > LONGEST_STRETCH:
                    self.interrupt(AGAIN)
        finally:
            routine.is_running = False
            running.pop()
        if (
            self.steps - before > _WORTH_REMEMBERING
            and routine.procedure
            and not routine.procedure.is_comprehension
        ):
            routine.is_factored = not routine.is_generator
        return values

    def subproblem(self, step: Step, values: Any, answer: Answer | None, is_query: bool) -> Any:
        if answer is not None and answer.keys is None:
            return answer.value
        keys, shared = self.store.freeze(values, step.variables)
        objects = self.store.objects
        if answer is None and (answer := self.certain.get((step, keys))) is None:
            self.check_unsealed()
            self.interrupt((step, keys, shared, is_query))
        if answer.keys is None:
            return answer.value
        value = self.store.thaw(answer.keys, objects)[1]
        if answer.raised:
            raise value.with_traceback(answer.raised)
        return value

    @contextlib.contextmanager
    def sealed(self) -> Iterator[None]:
        outer, self.is_sealed = self.is_sealed, True
        try:
            yield
        finally:
            self.is_sealed = outer

    def check_unsealed(self) -> None:
        if self.is_sealed:
            problem = (
                "a function under functools.cache makes a random choice, which it would remember across runs"
            )
            advice = (
                "To remember a choice within a run, keep it in a dict that the model makes, such as "
                "`strong = defaultdict(flip)`, read as `strong[name]`. If each call is to choose afresh, "
                "remove the decorator, which gains no speed."
            )
            raise ModelError(model_line(), problem, advice)

    def comprehension(self, outer: Routine, number: int, source: Any, captured: tuple[Any, ...]) -> Any:
        if (routine := outer.inner.get(number)) is None:
            assert outer.procedure
            routine = outer.inner[number] = routines.cut(
                lowered(*outer.procedure.inner[number]), outer.namespace, self
            )
        if routine.is_generator:
            return self._generator(routine, captured, routine.bind, (source,), {})
        first, values = routine.bind(self, captured, source)
        return self.invoke(routine.steps[first], values, self.answer())

    def closure(self, outer: Routine, number: int, cells: Sequence[Any], defaults: Any, keywords: Any) -> Any:
        assert outer.procedure
        code, order = _code_and_cell_order(outer.procedure.inner[number][0])
        f = types.FunctionType(
            code, outer.namespace, None, defaults or None, tuple([cells[k] for k in order])
        )
        f.__kwdefaults__ = keywords or None
        return f

    def attribute(self, owner: Any, name: str) -> Any:
        found = getattr(type(owner), name, None)
        if type(found) is property and kind_of(found.fget):
            return self.call(found.fget, owner)
        return getattr(owner, name)

    def update(self, op: str, target: Any, value: Any) -> Any:
        function = _IN_PLACE[op]
        if type(target) is not int and hasattr(type(target), f"__{function.__name__}__"):
            self.writable(target)
        return function(target, value)

    def set_cell(self, cell: types.CellType, value: Any) -> Any:
        self.writable(cell).cell_contents = value
        return value

    def if_set(self, variables: dict[str, Any], name: str) -> Any:
        return variables.get(name, self.UNSET)

    def pause(self, generator: Generator, value: Any, step: int, values: Any) -> tuple[None, Any]:
        generator.step, generator.values = step, values
        return None, value

    def refuse_global(self, name: str) -> NoReturn:
        problem = f"the model assigns the global `{name}`, which all its runs have in common"
        raise ModelError(model_line(), problem, "Use a local variable, or pass it as an argument.")


@functools.lru_cache(maxsize=4096)
def _code_and_cell_order(definition: Any) -> tuple[types.CodeType, list[int]]:
    code = code_of(definition)
    return code, [definition.free.index(name) for name in code.co_freevars]
