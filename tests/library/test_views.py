"""Random sequences of indexing, views and writes agree with NumPy, in values and in derivatives."""

import contextlib
import importlib.util
import itertools
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import adc
from tests import oracle
from tests.library.cases import floats

EXAMPLES = int(os.environ.get("ADC_EXAMPLES", 12))
SHAPES = [(4,), (6,), (3, 4), (2, 2), (1, 3), (2, 3, 2)]
ARRAY_METHODS = ["copy()", "flatten()", "cumsum(0)"]
_module_numbers = itertools.count()


class Program:
    """Source that is run by NumPy as it grows, so that each line can fit the shapes it will meet."""

    def __init__(self, draw):
        self.draw, self.lines = draw, []
        self.args = floats(*self.one_of(SHAPES)), floats(*self.one_of(SHAPES), seed=1)
        self.names = ["a", "b"]
        self.scope = {"np": np, "x": self.args[0].copy(), "y": self.args[1].copy()}
        self.add("always = x.max() < 5")  # which the compiler cannot know
        self.add(self.one_of(["a, b = x.copy(), y", "a, b = x, 2 * y", "a, b = x + 1, y.copy()"]))
        for _ in range(draw(st.integers(4, 9))):
            self.one_of([self.view, self.write] * 3 + [self.repeat, self.sweep, self.swap])()

    def __repr__(self):
        return f"# shapes: {[arg.shape for arg in self.args]}\n{self.source}"

    @property
    def source(self):
        body = "\n".join([*self.lines, f"return {', '.join(self.names)}"]).replace("\n", "\n    ")
        return f"import numpy as np\n\ndef f(x, y):\n    {body}\n"

    def one_of(self, options):
        return self.draw(st.sampled_from(list(options)))

    def add(self, line):
        exec(line, self.scope)
        self.lines.append(line)

    def value(self, expression):
        return eval(expression, self.scope)

    def array(self):
        return self.one_of(self.names[::-1])

    def slice(self, n):
        ends = ["", "", "", *range(-n - 1, n + 2)]
        texts = [":", "1:", ":-1", "::-1", "::2"]
        return self.one_of([*texts, f"{self.one_of(ends)}:{self.one_of(ends)}:{self.one_of([1, 2, -1, -2])}"])

    def key(self, name, advanced):
        shape, parts, count = self.value(name).shape, [], self.one_of([2, 3])
        if advanced and self.one_of([True, False, False, False]):
            return self.mask(name)
        for n in shape:
            kind = (
                self.one_of(["slice", "slice", "int", "new", *["list", "list"] * advanced]) if n else "slice"
            )
            if kind == "list":
                parts.append(str([self.one_of(range(-n, n)) for _ in range(count)]))
            elif kind == "int":
                parts.append(str(self.one_of(range(-n, n))))
            else:
                parts.append("None, " * (kind == "new" and len(shape) < 3) + self.slice(n))
        cut = self.one_of(range(len(parts) + 1))
        return ", ".join(self.one_of([parts, parts, [*parts[:cut], "..."], ["...", *parts[cut:]]]) or ["..."])

    def mask(self, name):
        # A threshold that no element is near stays put under finite differences.
        limit = next(t for t in itertools.count(0.0137, 0.0531) if np.all(abs(self.value(name) - t) > 0.02))
        return f"{name} > {limit:.4f}"

    def view(self):
        name = self.array()
        array = self.value(name)
        options = [f"{name}[{self.key(name, False)}]"] * 3 + [f"{name}[{self.key(name, True)}]", f"{name}.T"]
        if array.ndim and array.size:
            options += [f"{name}.reshape({self.one_of(['-1', f'-1, {array.shape[0]}', '1, -1'])})"] * 2
            options += [f"{name}.ravel()", f"np.moveaxis({name}, 0, -1)", f"np.flip({name}, -1)"]
            options.append(f"{name}.{self.one_of(ARRAY_METHODS)}")
        expression = self.one_of(options)
        if isinstance(self.value(expression), np.ndarray):
            self.names.append(f"v{len(self.names)}")
            self.add(f"{self.names[-1]} = {expression}")

    def operand(self, name, shape):
        """Something that broadcasts to a shape: for preference, a view that may overlap the target."""
        drawn = [f"{other}[{self.key(other, False)}]" for other in (name, name, self.array())]
        candidates = [*drawn, f"np.flip({name})", f"{name}.T", *self.names]
        fitting = [text for text in candidates if self.value(text).shape == shape]
        return self.one_of([*fitting * 2, f"np.sin({self.array()}.sum())"])

    def assignment(self, may_mask=True):
        name = self.array()
        key = self.key(name, self.one_of([False, True]))
        key = key if may_mask or ">" not in key else "..."
        target = f"{name}[{key}]"
        operand = self.operand(name, self.value(target).shape)
        forms = [f"{target} = {operand}", f"{target} += {operand}", f"{target} *= np.cos({operand})"]
        forms += [
            f"{target} = np.sin({target}) - {operand}",
            f"np.add.at({name}, np.s_[{key}], 0.5 * {operand})",
        ]
        whole = self.operand(name, self.value(name).shape)
        return self.one_of([*forms, f"{name} -= {whole}", f"np.multiply(0.5, {whole}, out={name})"])

    def write(self):
        self.add(self.assignment())

    def header(self):
        trips = f"for _ in range({self.one_of([1, 2])} + int(always)):"
        return self.one_of([trips, trips, "if always:", "if not always:"])

    def repeat(self):
        self.add(f"{self.header()}\n    {self.assignment(may_mask=False)}")

    def sweep(self):
        name = self.array()
        if self.value(name).ndim:
            bodies = [
                "{0}[i] += 0.5 * {0}[i - 1]",
                "{0}[i:] *= np.cos({0}[i])",
                "{0}[i], {0}[0] = {0}[0], {0}[i]",
            ]
            self.add(f"for i in range(len({name})):\n    {self.one_of(bodies).format(name)}")

    def swap(self):
        first, second = self.array(), self.array()
        line = f"{first}, {second} = {second}, {first}"
        if self.value(first).shape == self.value(second).shape:
            line = f"{self.header()}\n    {first} += 0.5 * np.sin({second})\n    {line}"
        self.add(line)


def load(source, folder):
    path = folder / f"views_{next(_module_numbers)}.py"
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.f


@pytest.mark.parametrize("unknown", [False, True], ids=["known", "unknown"])
@pytest.mark.parametrize("target", ["native", "python"])
@settings(
    max_examples=EXAMPLES,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)
@given(program=st.composite(lambda draw: Program(draw))())
def test_random_views_and_writes(tmp_path, target, unknown, program):
    with oracle.unknown_extents() if unknown else contextlib.nullcontext():
        try:
            oracle.check(load(program.source, tmp_path), *program.args, order=1, backend=target, step=1e-4)
        except adc.CompileError as error:
            # Where only the layout in memory decides between a view and a copy, a write is refused.
            if "may be a view or a copy" not in str(error):
                raise
