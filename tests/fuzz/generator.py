"""Writes random programs in the language of `grammar`. Each uses only a few features, so that they meet."""

import itertools
import random
import re
import textwrap
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tests.fuzz import grammar

HOLE = re.compile(r"<([$=+]?)([a-z]+)(\d?)>")  # holes with the same digit get the same text
FAVOURED = {"loops": 0.8, "jumps": 0.6, "arrays": 0.4, "sweeps": 0.25, "recursion": 0.4, "nesting": 0.35}
IMMUTABLE = ("float", "int", "maybe", "pair", "point", "short", "word")
SIZES = (3, 4, 9)  # the last is too long for adc to take as known
SWEPT_SIZES = (9, 19)  # several vectors and several chunks, with some left over


class Scale(NamedTuple):
    statements: tuple[int, int]  # at least and at most, besides declarations
    declared: int
    features: float  # how many are used, against a long program
    characters: int


# Short programs meet more pairs of constructs in the same time. Long ones meet deeper nests.
SCALES = {"short": Scale((2, 3), 2, 0.7, 650), "long": Scale((3, 10), 4, 1.0, 1800)}


@dataclass
class Scope:
    variables: dict[str, str] = field(default_factory=dict)  # to their kinds
    rebindable: set[str] = field(default_factory=set)
    calls: list[tuple[str, str]] = field(default_factory=list)  # (kind of result, template)
    result: str | None = "float"  # None in a generator
    depth: int = 0
    in_loop: bool = False
    in_try: bool = False

    def inner(self, **changes):
        copies = dict(variables=dict(self.variables), rebindable=set(self.rebindable), calls=list(self.calls))
        return replace(self, **{**copies, "depth": self.depth + 1, **changes})

    def names(self, kind, mark="$"):
        return [n for n, k in self.variables.items() if k == kind and (mark == "$" or n in self.rebindable)]


def alternatives(text):
    return [each.strip() for each in text.split("|")]


def indented(lines):
    return textwrap.indent("\n".join(lines), "    ")


class Writer:
    def __init__(self, seed, features, scale):
        self.random = rng = random.Random(seed)
        self.scale, share = scale, 3 * scale.features / len(features)
        self.features = ["core", *[f for f in features if rng.random() < max(share, FAVOURED.get(f, 0))]]
        self.templates = {"risk": alternatives(grammar.RISKS)}
        for feature in self.features:
            for kind, text in grammar.EXPRESSIONS.get(feature, {}).items():
                self.templates.setdefault(kind, []).extend(alternatives(text))
        self.statements = [each for f in self.features for each in grammar.STATEMENTS.get(f, ())]
        self.statements += grammar.STATEMENTS["sweeps"] * ("sweeps" in self.features)
        self.kinds = [kind for kind in self.templates if kind in grammar.SUMMARIES]
        # Most faults need several names for, and writes to, objects of one kind.
        self.favourite = rng.choice([kind for kind in self.kinds if kind not in IMMUTABLE])
        self.kinds += [self.favourite] * (len(self.kinds) // 2)
        self.statements += [each for each in self.statements if f"${self.favourite}" in each] * 2
        self.budget = rng.randint(*scale.statements)
        self.serial = itertools.count()

    def chance(self, probability):
        return self.random.random() < probability

    def declare(self, scope, kind):
        name = f"{kind}{next(self.serial)}"
        scope.variables[name] = "int" if kind == "count" else kind
        if kind != "count":  # or its loop might never end
            scope.rebindable.add(name)
        return name

    def choose(self, scope, templates):
        fits = lambda text: all(scope.names(k, m) for m, k, _ in HOLE.findall(text) if m in ("$", "="))
        return self.random.choice([text for text in templates if fits(text)] or ["<number>"])

    def fill(self, scope, template, depth, declared_in=None, chosen=None):
        chosen = {} if chosen is None else chosen

        def text_of(hole):
            mark, kind, digit = hole.groups()
            if not digit or hole[0] not in chosen:
                if mark == "+":
                    chosen[hole[0]] = self.declare(declared_in, kind)
                elif mark:
                    chosen[hole[0]] = self.random.choice(scope.names(kind, mark))
                else:
                    chosen[hole[0]] = self.expression(scope, kind, depth)
            return chosen[hole[0]]

        return HOLE.sub(text_of, template)

    def expression(self, scope, kind, depth=2):
        if kind == "number":
            return f"{self.random.uniform(-0.9, 0.9):.3f}"
        if kind == "digit":
            return str(self.random.randint(0, 4))
        if (names := scope.names(kind)) and self.chance(0.3 if depth > 0 else 0.9):
            return self.random.choice(names)
        calls = [template for result, template in scope.calls if result == kind]
        if depth > 0 and calls and self.chance(0.4):
            return self.fill(scope, self.random.choice(calls), depth - 1)
        templates = self.templates[kind]
        if depth < 0 or depth == 0 and kind in grammar.SUMMARIES:
            return self.random.choice(names) if names else self.fill(scope, templates[0], depth - 1)
        text = self.fill(scope, self.choose(scope, templates), depth - 1)
        if kind == "float" and self.chance(0.3):
            scope.calls.append((kind, text))  # to be said again, for the optimiser to share
        return text

    def block(self, scope, most=3):
        lines = [self.statement(scope) for _ in range(self.random.randint(1, most))]
        # What a block declares has to reach the result, or it would only be dead code.
        if self.chance(0.5) and (targets := scope.names("float", "=")):
            newest = list(scope.variables)[-2:]
            lines.append(f"{self.random.choice(targets)} += math.sin({self.summary(scope, newest)})")
        return lines

    def statement(self, scope):
        self.budget -= 1
        nests = self.budget > 0 and scope.depth < 4
        if scope.result is None and self.chance(0.35):
            return self.fill(scope, "yield <float>", 1)
        if "jumps" in self.features and self.chance(0.25 if scope.in_loop else 0.07):
            return self.jump(scope)
        if nests and self.chance(0.03):
            return self.definition(scope)
        if self.chance(0.3):
            return self.assignment(scope)
        templates = [text for text in self.statements if nests or not re.search("<block>|<loop>", text)]
        if scope.result is None:  # adc does not close a generator that is dropped, as CPython happens to
            templates = [text for text in templates if "finally" not in text]
        return self.compound(scope, self.choose(scope, templates))

    def compound(self, scope, template):
        lines, chosen, header = [], {}, scope.inner(depth=scope.depth)
        for line in template.split("\n"):
            hole, margin = line.strip(), line[: len(line) - len(line.lstrip())]
            if hole == "<loop>":
                body = self.block(header.inner(in_loop=True))
            elif hole == "<block>":
                body = self.block(scope.inner(), 2)
            elif hole == "<trip>":
                body = []
                for part in self.random.sample(grammar.TRIPS, self.random.randint(1, 2)):
                    body.append(self.fill(scope, part, 1, header, dict(chosen)))
            elif hole == "<try>":
                inner = scope.inner(in_try=True)
                risky = self.choose(inner, ["<=float> = math.sin(<risk>)"])
                body = [self.statement(inner), self.fill(inner, risky, 2), self.statement(inner)]
            else:
                body = [self.fill(scope, hole, self.random.randint(1, 2), header, chosen)]
            lines.append(textwrap.indent("\n".join(body), margin))
        return "\n".join(lines)

    def assignment(self, scope):
        kind = self.random.choice(self.kinds)
        names = scope.names(kind, "=")
        if len(names) > 1 and self.chance(0.25):
            a, b = self.random.sample(names, 2)
            return f"{a}, {b} = {b}, {a}"
        if names and self.chance(0.7):
            return self.fill(scope, f"<={kind}> = <{kind}>", 2)
        return self.introduce(scope, kind, f"<{kind}>")

    def introduce(self, scope, kind, template):
        value = self.fill(scope, template, 1)
        return f"{self.declare(scope, kind)} = {value}"

    def jump(self, scope):
        jumps = [f"return <{scope.result}>" if scope.result else "return"]
        jumps += ["break", "continue"] * 2 * scope.in_loop + ["raise ValueError(<int>)"] * 3 * scope.in_try
        before = [self.statement(scope.inner())] if self.chance(0.3) else []
        jump = self.fill(scope, self.random.choice(jumps), 1)
        return f"if {self.expression(scope, 'test', 1)}:\n{indented([*before, jump])}"

    def definition(self, scope, role=None):
        """A local function, a recursive one, a generator, or one that is differentiated."""
        roles = [f for f in ("closures", "recursion", "generators", "derivatives") if f in self.features]
        role, name = role or self.random.choice(roles or ["closures"]), f"local{next(self.serial)}"
        kinds = ["float", *self.random.sample(self.kinds, self.random.randint(0, 2))]
        result = self.random.choice(["float", self.favourite, self.random.choice(self.kinds)])
        if role == "derivatives":
            kinds, result = [self.random.choice(["float", "vector"])], "float"
        shared = [each for each in sorted(scope.rebindable) if self.chance(0.2)]
        inner = scope.inner(rebindable=set(shared), in_loop=False, in_try=False, result=result)
        parameters = [self.declare(inner, kind) for kind in kinds]
        arguments = ", ".join(f"<{kind}>" for kind in kinds)
        lines = ["global LEVEL"] * ("state" in self.features) + [f"nonlocal {each}" for each in shared]
        calls = [f"{name}({arguments})"]
        if role == "generators":
            inner.result, result = None, "stream"
            lines += [*self.block(inner), self.fill(inner, "yield <float>", 1)]
        else:
            if role == "recursion":
                parameters.append(fuel := self.declare(inner, "count"))
                lines.append(
                    self.fill(inner, f"if {fuel} <= 0 or <test> and <test>:\n    return <{result}>", 1)
                )
                again, calls = f"{name}({arguments}, {fuel} - 1)", [f"{name}({arguments}, n)"]
                lines += self.block(inner, 1)
                lines.append(self.introduce(inner, result, again))
                if self.chance(0.4):
                    inner.calls.append((result, again))
            elif role == "derivatives":
                calls = [f"{mode}({name}, {arguments}, {arguments})" for mode in ("forward", "reverse")]
                calls.append(f"recomputed({name}, {arguments})")
            lines += [*self.block(inner), self.ending(inner, set(inner.variables) - set(scope.variables))]
        use = self.introduce(scope, result, self.random.choice(calls))
        scope.calls += [(result, call) for call in calls]
        return f"def {name}({', '.join(parameters)}):\n{indented(lines)}\n{use}"

    def summary(self, scope, names):
        terms = [grammar.SUMMARIES[scope.variables[name]].replace("@", name) for name in names]
        return " + ".join(f"{1 + 0.1 * k:.1f} * ({term})" for k, term in enumerate(terms)) or "x"

    def ending(self, scope, names):
        if scope.result != "float":
            return self.fill(scope, f"return <{scope.result}>", 1)
        return f"return math.sin({self.summary(scope, [n for n in sorted(names) if self.chance(0.75)])})"

    def function(self):
        scope = Scope(dict(grammar.PARAMETERS), set(grammar.PARAMETERS) - {"n"})
        lines = ["global LEVEL"] * ("state" in self.features)
        for kind in [*self.random.choices(self.kinds, k=self.scale.declared - 2), *[self.favourite] * 2]:
            lines.append(self.introduce(scope, kind, f"<{kind}>"))
        for role in ("closures", "recursion", "generators", "derivatives"):
            if role in self.features and self.chance(0.7):
                lines.append(self.definition(scope, role))
        self.budget = max(self.budget, self.scale.statements[0])
        while self.budget > 0:
            lines.append(self.statement(scope))
        lines.append(self.ending(scope, scope.variables))
        return f"def f({', '.join(grammar.PARAMETERS)}):\n{indented(lines)}\n"


@dataclass(frozen=True)
class Program:
    """The text of a function `f`, to follow the prelude."""

    text: str
    size: int = SIZES[0]
    sweeps: bool = False

    @property
    def source(self):
        return grammar.PRELUDE.format(size=self.size) + self.text


def generate(seed, features=grammar.FEATURES, scale="long"):
    for attempt in itertools.count():
        # The features stay while the text is drawn again, or the wordy ones would be rare.
        writer = Writer(f"{seed} {attempt // 30}", features, SCALES[scale])
        writer.random.seed(f"{seed} {attempt} text")
        if len(text := writer.function()) <= writer.scale.characters:
            sweeps = "sweeps" in writer.features
            is_long = sweeps and "matrices" not in writer.features
            return Program(text, writer.random.choice(SWEPT_SIZES if is_long else SIZES), sweeps)
