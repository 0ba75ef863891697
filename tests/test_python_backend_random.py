"""Random IR gives the same results through the Python back end as through a direct evaluator."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest

from adc.backends.interface import Interface
from adc.backends.python import compile_block, render_sections
from adc.ir import control
from adc.ir.builder import inside, named, parameter
from adc.ir.code import Code
from adc.ir.control import FOREVER, IF, LOOP, REC, RECUR
from adc.ir.evaluate import evaluator
from adc.ir.nodes import FALSE, ONE, TRUE, ZERO, Block, Const, const
from adc.ir.nodes import PRIMITIVES as P
from adc.ir.types import BOOL, FLOAT, INT, Type
from adc.optimize import optimize

VECTOR, LIST = Type("float64", 1), FLOAT.listed()
SEEDS = range(int(os.environ.get("ADC_RANDOM_PROGRAMS", "150")))


def evaluate(block, args, env):
    """Value semantics, one NumPy spelling at a time."""
    env = {**env, **dict(zip(block.params, args))}

    def read(atom):
        value = atom.value if isinstance(atom, Const) else env[atom]
        return np.dtype(atom.type.dtype).type(value) if atom.type.is_scalar else value

    for op in block.ops:
        values = [read(arg) for arg in op.args]
        if op.prim is IF:
            outs = evaluate(op.blocks[not values[0]], [], env)
        elif op.prim is LOOP:
            outs = values[2:]
            for index in range(values[0], values[1], op.attrs["step"]):
                go_on, *outs = evaluate(op.blocks[0], [index, *outs], env)
                if not go_on:
                    break
        elif op.prim in (REC, RECUR):
            outs = evaluate(op.attrs.get("target") or op.blocks[0], values, env)
        elif op.prim.name == "check":
            if values[0]:
                raise op.attrs["error"].function(len(values) - 1)(*values[1:])
            outs = []
        else:
            outs = [evaluator(op.prim, op.args, op.attrs)(*values)]
        env.update(zip(op.outs, outs))
    return [read(result) for result in block.results]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def program(self):
        with inside(Block()) as block:
            x, y, v = parameter(FLOAT, "x"), parameter(FLOAT, "y"), parameter(VECTOR, "v")
            self.n = v.shape[0]
            pool = [x, y, v, parameter(INT, "k"), x < y, P["list_zeros"](ZERO, type=LIST)]
            pool = self.grow(pool, 14, 3)
            block.results = [self.pick(pool, type) for type in (FLOAT, FLOAT, VECTOR, VECTOR, INT, LIST)]
        return optimize(block)

    def pick(self, pool, type):
        fitting = [atom for atom in pool if atom.type == type]
        return fitting[-min(len(fitting), 1 + int(self.random.expovariate(0.6)))]

    def grow(self, pool, count, depth):
        pool = list(pool)
        for _ in range(count):
            nests = depth and self.random.random() < 0.25
            regions = [self.branch, self.branch, self.loop, self.loop, self.exiting_loop, self.recursion]
            made = self.random.choice(regions)(pool, depth - 1) if nests else [self.simple(pool)]
            pool += [
                named(atom, self.random.choice(["", "", "", "x", "v", "a", "l", "len"])) for atom in made
            ]
        return pool

    def simple(self, pool):
        f, v, k, b, items = (lambda t=t: self.pick(pool, t) for t in (FLOAT, VECTOR, INT, BOOL, LIST))
        place = lambda: P["wrap_index"](k() % 7 - 3, self.n)
        tail = lambda: (P["minimum"](self.n, ONE), P["maximum"](self.n - 1, ZERO))

        def check():
            P["check"](P["eq"](k() % 11, 7), k(), error=Code.error(KeyError, "at {}", 1))
            return f()

        def shift():
            start, count = tail()
            return P["add_at"](v(), P["index"](v(), ZERO, count, steps=(1,)), start, count, steps=(1,))

        def larger():
            a, c = f(), f() - 0.25
            return P["select"](self.random.choice([a < c, c < a]), a, c)

        def last():
            grown = P["list_push"](items(), f())
            return P["list_get"](grown, k() % grown.shape[0])

        choices = [
            lambda: f() + f(),
            lambda: f() - f(),
            lambda: f() + -f(),
            lambda: P["sin"](f()) * f(),
            lambda: -(f() * 0.5),
            lambda: f() / (P["abs"](f()) + 1),
            lambda: P["sin"](P["log"](P["abs"](f()) + 1)),
            lambda: P["select"](b(), f(), f()),
            lambda: f() < 0.5 * f(),
            lambda: k() < k(),
            lambda: ~b(),
            larger,
            lambda: b() & b(),
            lambda: (k() + k() + 1) % 13,
            lambda: v() + v(),
            lambda: v() - f(),
            lambda: P["tanh"](v()) * v(),
            lambda: P["full"](f(), self.n),
            lambda: P["sum"](v(), axes=(0,)),
            lambda: P["index"](v(), place(), steps=(0,)),
            lambda: P["index"](v(), self.n - 1, self.n, steps=(-1,)),
            lambda: P["update"](v(), f(), place(), steps=(0,)),
            lambda: P["add_at"](v(), f(), place(), steps=(0,)),
            lambda: P["stop_gradient"](v()),
            lambda: P["list_push"](items(), f()),
            check,
            shift,
            last,
        ]
        made = self.random.choice(choices)()
        return P["shaped"](made, self.n) if made.type == VECTOR else made

    def types(self):
        return self.random.choices(
            [FLOAT, FLOAT, VECTOR, VECTOR, INT, BOOL, LIST], k=self.random.randint(1, 4)
        )

    def results(self, pool, types, depth):
        pool = self.grow(pool, self.random.randint(0, 4), depth)
        return [self.pick(pool, type) for type in types]

    def branch(self, pool, depth):
        types = self.types()
        arm = lambda: self.results(pool, types, depth)
        return control.branch(self.pick(pool, BOOL), arm, arm)

    def loop(self, pool, depth):
        types = self.types()

        def trip(index, *carried):
            results = self.results([*pool, index, *carried], [BOOL, *types], depth)
            return results if self.random.random() < 0.4 else [TRUE, *results[1:]]

        count = self.pick(pool, INT) % 4
        inits = [self.pick(pool, type) for type in types]
        if self.random.random() < 0.3:
            return control.loop(count - 1, -1, inits, trip, -1)
        return control.loop(0, count, inits, trip)

    def exiting_loop(self, pool, depth):
        """A `while` whose body leaves through a tag: 0 goes on, 1 continues and 2 breaks."""
        types = self.types()

        def tagged(pool, levels):
            if not levels or self.random.random() < 0.3:
                return [const(self.random.randrange(3)), *self.results(pool, types, 0)]
            pool = self.grow(pool, 2, 0)
            arm = lambda: tagged(pool, levels - 1)
            return control.branch(self.pick(pool, BOOL), arm, arm)

        def trip(index, *carried):
            def body():
                tag, *values = tagged([*pool, *carried], 2)
                rest = lambda: [TRUE, *self.results([*pool, *values], types, depth)]
                return control.branch(P["eq"](tag, 0), rest, lambda: [P["eq"](tag, 1), *values])

            return control.branch(index < 3, body, lambda: [FALSE, *carried])

        return control.loop(0, FOREVER, [self.pick(pool, type) for type in types], trip)

    def recursion(self, pool, depth):
        types = self.types()

        def restored(values):
            return [P["shaped"](value, self.n) if value.type == VECTOR else value for value in values]

        def body(target, count, *params):
            def deeper():
                args = self.results([*pool, *params], types, 0)
                outs = restored(control.recur(target, [count - 1, *args], types))
                return self.results([*pool, *params, *outs], types, depth)

            return control.branch(count > 0, deeper, lambda: params)

        inits = [self.pick(pool, INT) % 3, *[self.pick(pool, type) for type in types]]
        return restored(control.recursion(inits, body))


def outcome(function, *args):
    try:
        return function(*args)
    except KeyError as error:
        return str(error)
    except IndexError:
        return "index"


def rendered(block):
    operands = lambda start, stop: Code.listing(map(Code.of, range(start, stop)))
    prologue = [Code.of(k, f" = {name}") for k, name in enumerate("xyvk")]
    epilogue = [Code.of("return ", operands(4, 4 + len(block.results)))]
    interface = Interface("f", "Random.", Code.of("x, y, v, k"), list("xyvk"), [], prologue, epilogue)
    return render_sections([(block, interface)]).module()


@pytest.mark.parametrize("seed", SEEDS)
def test_agrees_with_the_evaluator(seed):
    block = Generator(seed).program()
    source, scope = rendered(block), {}
    exec(source, scope)
    functions = compile_block(block), scope["f"]
    rng = np.random.default_rng(seed)
    for length in (4, 5, 3, 6, 2):
        vector = rng.normal(size=length)
        vector.flags.writeable = False
        args = float(rng.normal()), float(rng.normal()), vector, int(rng.integers(0, 9))
        expected = outcome(evaluate, block, args, {})
        for function in functions:
            got = outcome(function, *args)
            if isinstance(expected, str) or isinstance(got, str):
                assert got == expected, source
                continue
            for a, b in zip(got, expected, strict=True):
                np.testing.assert_allclose(a, b, rtol=1e-7, atol=1e-9, err_msg=source)
            assert got[2].flags.writeable and not np.shares_memory(got[2], got[3]), source


def test_generated_files_pass_ruff(tmp_path):
    pytest.importorskip("ruff")
    for seed in SEEDS:
        (tmp_path / f"random_{seed}.py").write_text(rendered(Generator(seed).program()))
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", str(tmp_path)]
    report = subprocess.run(command, capture_output=True, text=True)
    assert report.returncode == 0, report.stdout
