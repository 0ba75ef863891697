"""Python as people write it. Each model is held to brute force."""

import copy
import enum
import functools
import heapq
import itertools
import math
import operator
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from dataclasses import dataclass, field, replace
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from adc.prob import categorical, condition, evidence, factor, flip, marginal, most_likely, probability, query
from tests.prob import brute_force

MODELS = []
Point = namedtuple("Point", "x y")
TABLE = {"a": [0.2, 0.8], "b": [0.5, 0.5]}


def model(function):
    MODELS.append(function)
    return function


def die(sides=3, *, start=0):
    return categorical([1] * sides, range(start, start + sides))


class Colour(enum.Enum):
    RED, GREEN = range(2)


@dataclass
class Urn:
    balls: list
    drawn: list = field(default_factory=list)

    def draw(self):
        self.drawn.append(self.balls.pop(die(len(self.balls))))
        return self.drawn[-1]

    def peek(self):
        return self.balls[die(len(self.balls))]

    @property
    def is_lucky(self):
        return flip(len(self.drawn) / 5)


class Walker:
    __slots__ = ("position", "__steps")
    stride = 0.5

    def __init__(self):
        self.position, self.__steps = die(), 0

    def __call__(self, p):
        self.position += self.stride * flip(p)
        self.__steps += 1
        return self.__steps


class Runner(Walker):
    def __call__(self, p):
        return super().__call__(p) + super().__call__(p / 2)

    def __add__(self, other):
        return self.position + flip() * other


@model
def aliases_survive_choices(p):
    a = [0]
    b, c = a, [0]
    rows = [a, a, c]
    for row in rows:
        row[0] += flip(p)
    (a if flip() else c).append(5)
    return tuple(b), tuple(c), a is b, a is c, rows[1] is a


@model
def equal_lists_stay_distinct(p):
    a, b = [], []
    first = flip(p)
    return first, a is b, (a if flip() else b) is a


def push(items, p):
    items.append(flip(p))
    return items


@model
def callees_change_and_return_their_arguments(p):
    items = []
    same = push(push(items, p), 0.5)
    same.append(die())
    return tuple(items), same is items


def pick(a, b):
    return a if flip(0.3) else b


@model
def results_alias_arguments(p):
    a, b = [1], [1]
    pick(a, b).append(flip(p))
    pick(c := [2], [2]).append(3)
    return tuple(a), tuple(b), tuple(c)


@model
def objects_and_properties(p):
    urn = Urn(["r", "r", "g", "b"])
    first, second = urn.draw(), urn.draw()
    condition(first != second or flip(p))
    return tuple(sorted(urn.balls)), urn.is_lucky, replace(urn, balls=[]) == Urn([], [first, second])


@model
def inheritance_slots_and_operators(p):
    runner, other = Runner(), Runner()
    return runner(p), runner + 10, runner == other, runner in [other, runner]


@model
def closures_and_nonlocal(p):
    count = 0

    def bump(by=1):
        nonlocal count
        count += by * flip(p)
        return count

    def twice(f, depth):
        return f() if depth == 0 else twice(f, depth - 1) + f(2)

    adders = [lambda x: x + k for k in range(2)]  # noqa: B023
    late = lambda: later
    later = die()
    return twice(bump, 2), count, adders[die(2)](1), late()


@model
def dicts_sets_and_collections(p):
    counts, groups, seen, queue = Counter(), defaultdict(list), set(), deque(maxlen=2)
    ordered, space = OrderedDict(a=0, b=1), SimpleNamespace(n=0)
    for k in range(3):
        x = die(2)
        counts[x] += 1
        groups[x].append(k)
        seen |= {x}
        queue.append(x)
        ordered.move_to_end("ab"[x])
        space.n += flip(p)
    return tuple(counts.items()), len(groups[1]), frozenset(seen), tuple(queue), tuple(ordered), space.n


@model
def dicts_change_while_their_items_are_visited(p):
    table, total = {"a": 1, "b": 2}, 0
    keys = table.keys()
    for _, value in table.items():
        table["b"] += flip(p)
        total += value
    table["c"] = flip()
    return total, len(keys)


def coins(p):
    while True:
        yield flip(p)


def countdown(n):
    if n:
        yield n + flip()
        yield from countdown(n - 1)


def first_true(items):
    for k, item in enumerate(items):
        if item or k == 2:
            return k


@model
def generators(p):
    stream, rest = coins(p), iter([False, True, True, False])
    first = next(stream)
    return (
        first,
        first_true(stream),
        tuple(countdown(2)),
        first_true(flip() and x for x in rest),
        list(rest) == [],
    )


@model
def builtins_that_take_iterators_and_callbacks(p):
    xs = list(map(flip, [p, 0.5]))
    best = max((die() for _ in xs), default=7)
    kept = tuple(filter(lambda x: flip(0.4), "ab"))
    order = "".join(sorted("xy", key=lambda c: die(2)))
    return best, kept, order, functools.reduce(lambda a, b: a + b * flip(), xs, 0)


@model
def comprehensions(p):
    pairs = {k: flip(p) for k in "ab"}
    nested = [[x + flip() for x in range(y)] for y in range(3) if flip(0.9)]
    return (
        sum([v for v in pairs.values()]),
        len({sum(r) for r in nested}),
        any([(z := flip()) for _ in "ab"]),
        z,
    )


@model
def lazy_folds_stop_early(p):
    calls = []
    note = lambda: calls.append(1) or flip(p)
    return (
        any(note() for _ in range(3)),
        all(note() for _ in range(2)),
        all([note() for _ in "ab"]),
        len(calls),
    )


@model
def iterators_of_the_standard_library(p):
    total, heap = 0, [3, 5]
    for k, (a, b) in enumerate(zip(itertools.count(1), reversed([4, 5, 6])), 1):
        total += k * a * b * flip(p)
    for x, y in itertools.product("ab", [1]):
        heapq.heappush(heap, categorical(TABLE[x]) * 4 + y)
    return total, heapq.heappop(heap)


@model
def itertools_across_choices(p):
    turns, seen = itertools.cycle("ab"), []
    rest = itertools.chain(itertools.repeat(7, 2), itertools.chain.from_iterable([[1, 2], [3, 4, 5]]))
    for item in itertools.islice(rest, 1, 5, 2):
        seen.append((item, next(turns) if flip(p) else next(itertools.repeat("-"))))
    for a, b in itertools.combinations(range(3), 2):
        seen.append(a + b * flip(p))
    return tuple(seen), next(turns), tuple(rest)


@model
def loops_with_jumps(p):
    n = 0
    while (step := die()) and n < 3:
        if step == 1 and flip(p):
            n += 2
            continue
        for _ in range(step):
            n += 1
            if flip():
                break
        else:
            break
    else:
        n = -n
    return n


def risky(items, p):
    items.append(1)
    if flip(p):
        raise KeyError(len(items))
    return 1 // die(2)


@model
def exceptions(p):
    items, caught = [], None
    try:
        for _ in range(2):
            try:
                risky(items, p)
            except KeyError:
                if flip():
                    raise
                items.append(2)
    except (KeyError, ZeroDivisionError) as error:
        caught = type(error).__name__, error.args
    else:
        items.append(flip())
    return caught, tuple(items)


@model
def variables_that_may_be_unset(p):
    if flip(p):
        x = die()
    y = 1
    if flip():
        del y
    try:
        return x + y
    except UnboundLocalError:
        return None


@model
def matching(p):
    origin = Colour.RED
    match Point(die(), categorical([p, 1 - p], list(Colour))):
        case Point(0, Colour.RED):
            return origin
        case Point(x, colour) if flip():
            return (lambda: x)(), colour
        case (x, *_):
            return x + flip()


@model
def arrays_and_views(p):
    grid = np.zeros((2, 2))
    row, column = grid[0], grid.T[1]
    for k in range(2):
        row[k] += flip(p)
        column *= 2
    counts = np.zeros(2, int)
    np.add.at(counts, die(2), 1)
    with np.errstate(divide="ignore"):
        factor(np.exp(np.log(grid.sum() + flip())))
    return tuple(grid.ravel()), tuple(counts)


@model
def code_that_runs_whole(p):
    class Box:
        value = die()

    try:
        total = sum(risky([], p) for _ in range(2))
    except (KeyError, ZeroDivisionError):
        total = -1
    finally:
        Box.value += flip()
    return Box.value, total


@model
def calling_conventions(p):
    def many(a, /, b=2, *rest, c, d=flip(p), **others):  # noqa: B008
        return a + b + sum(rest) + c + d + len(others) + flip()

    roll = functools.partial(die, start=10)
    return many(1, *[flip()] * 2, c=roll(2), **{"e": 1}), operator.add(Fraction(1, 2), flip(Fraction(1, 3)))


def traced(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args), flip()

    return wrapper


@model
def decorators_imports_and_copies(p):
    from math import floor

    @traced
    def roll():
        return floor(die() / 2)

    original = {"k": [flip(p)]}
    clone = copy.deepcopy(original)
    clone["k"].append(flip())
    return roll(), roll.__name__, len(original["k"]), sum(clone["k"])


@model
def numbers_as_values(p):
    position = 0.0
    for _ in range(4):
        position += p if flip(p) else -p
    factor(math.exp(-abs(position)))
    return round(position / p), f"{p:.1f}", p in {0.3}, isinstance(p, float), position > 0


@model
def queries_of_any_callable(p):
    def at_least(n):
        condition((x := die()) >= n)
        return x

    return (
        query(at_least, die()),
        query(flip, p),
        query(functools.partial(at_least, 1)),
        query(Urn([1, 2]).peek),
    )


@pytest.mark.parametrize("function", MODELS)
def test_against_brute_force(function):
    for p in (0.3, 0.65):
        assert marginal(function, p) == approx(brute_force.distribution(function, p), rel=1e-11)
    runs = list(brute_force.runs(function, p))
    assert evidence(function, p) == approx(sum(weight for _, weight in runs), rel=1e-11)
    assert math.exp(most_likely(function, p)[1]) == approx(max(weight for _, weight in runs), rel=1e-11)


def test_arguments_are_changed_by_each_run_alone():
    deck = [1, 2, 3]
    deal = lambda cards: cards.pop(die(len(cards))) + cards.pop(die(len(cards)))
    assert marginal(deal, deck) == approx({3: 1 / 3, 4: 1 / 3, 5: 1 / 3})
    assert deck == [1, 2, 3]


def test_results_of_every_shape():
    assert marginal(lambda: [flip(0.25), [1]]) == approx({(True, (1,)): 0.25, (False, (1,)): 0.75})
    assert marginal(lambda: {"heads": flip(0.25)})[{"heads": True}] == 0.25
    assert marginal(lambda: Urn([flip(0.25)]))[Urn([True])] == 0.25
    assert marginal(lambda: np.array([flip(0.25), 2]))[np.array([1, 2])] == 0.25
    assert marginal(lambda: Point(flip(0.25), Colour.RED))[Point(True, Colour.RED)] == 0.25

    def adder(scale):
        k = die(2)
        flip()
        return lambda x: x * scale + k + len(TABLE)

    assert {f(10): p for f, p in marginal(adder, 0.5).items()} == {7.0: 0.5, 8.0: 0.5}


def test_results_from_outside_keep_their_identity():
    for _ in range(2):
        things = [SimpleNamespace, Walker(), die, object()]
        things[1].position = 0
        assert list(marginal(categorical, [1, 2, 3, 4], things).values()) == approx([0.1, 0.2, 0.3, 0.4])
        assert marginal(categorical, [1, 2, 3, 4], things)[things[1]] == approx(0.2)
        assert marginal(categorical, [1, 2, 3, 4], things)[die] == approx(0.3)


def test_only_true_and_numbers_count_as_true():
    assert probability(categorical, [1] * 8, [True, 2, np.True_, False, 0, "fail", die, (1,)]) == approx(
        3 / 8
    )


@pytest.mark.parametrize(
    "count",
    [
        lambda n: sum(flip(0.3) for _ in range(n)),
        lambda n: sum([flip(0.3) for _ in range(n)]),
        lambda n: sum(map(flip, [0.3] * n)),
        lambda n: functools.reduce(lambda total, _: total + flip(0.3), range(n), 0),
        lambda n: sum(1 for heads in itertools.islice(coins(0.3), n) if heads),
    ],
)
def test_states_merge(count):
    assert marginal(count, 40, max_states=20_000)[10] == approx(math.comb(40, 10) * 0.3**10 * 0.7**30)


def test_sums_of_equal_numbers_merge():
    total = lambda prizes: sum(prize for prize in prizes if flip())
    assert marginal(total, [0.5] * 40, max_states=20_000)[10.0] == approx(math.comb(40, 20) / 2**40)


def test_loops_with_cycles():
    def ruin(p):
        money = 3
        while 0 < money < 10:
            money += 1 if flip(p) else -1
        return money == 10

    def stuck():
        if flip(0.25):
            while True:
                pass

    assert probability(ruin, 0.4) == approx((1 - 1.5**3) / (1 - 1.5**10))
    assert evidence(stuck) == 0.75


@pytest.mark.thorough
def test_depth_is_not_bound_by_the_stack():
    def parity(n):
        return n > 0 and parity(n - 1) != flip(1e-4)

    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    assert probability(parity, 15_000) == approx((1 - (1 - 2e-4) ** 15_000) / 2)
    assert list(marginal(fibonacci, 90)) == [2880067194370816120]


def test_functions_without_source():
    names = {"flip": flip, "math": math}
    exec("def game(p): return not game(p) if flip(math.sqrt(p)) else any(flip(0.3) for _ in 'a')", names)
    assert probability(names["game"], 0.16) == approx(29 / 70)


def test_inference_inside_a_model():
    def literal(word, p):
        condition((state := categorical([p, 1 - p])) <= word)
        return state

    def speaker(state, p):
        word = die(2)
        factor(marginal(literal, word, p)[state] ** 2)
        return word

    for p in (0.3, 0.6):
        assert marginal(speaker, 0, p)[0] == approx(1 / (1 + p**2))
        assert marginal(lambda p: categorical(marginal(literal, 1, p)), p)[0] == approx(p)


def test_loops_over_the_indices_of_an_array():
    def count():
        n = 0
        for i, j in np.ndindex(2, 2):
            n += flip() * (i + j)
        return n

    def weighed(chances):
        return all(flip(p) == (i == j) for (i, j), p in np.ndenumerate(chances))

    assert marginal(count) == {0: 1 / 8, 1: 1 / 4, 2: 1 / 4, 3: 1 / 4, 4: 1 / 8}
    chances = np.array([[0.5, 0.2], [0.3, 0.9]])
    assert marginal(weighed, chances)[True] == pytest.approx(0.5 * 0.8 * 0.7 * 0.9)


@pytest.mark.parametrize("choose", [min, max])
def test_a_random_key_is_drawn_once_for_each_item(choose):
    # The first item with the better key wins, and so does the very first if all have the worse.
    found = marginal(lambda: choose((k for k in range(3)), key=lambda k: flip()))
    assert list(found.values()) == pytest.approx([5 / 8, 1 / 4, 1 / 8])
