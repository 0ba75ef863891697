import bisect
import contextlib
import copy
import dataclasses
import enum
import functools
import heapq
import itertools as it
import math
import operator as op
import statistics
import typing
import warnings
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque, namedtuple
from types import SimpleNamespace

import numpy as np

from tests.library.cases import case, floats

FEW, MANY = np.array([0.7, -0.4, 1.3, 0.2]), np.random.default_rng(0).permutation(np.linspace(-1, 1.1, 20))
RECORDS = np.array(list(zip("abab", (3, 0, 1, 1))), dtype=[("kind", "U1"), ("place", int)])


def sample(*args, **options):
    return lambda function: case(function, *args, **options)


case(
    lambda a: (sorted(a), sorted(a, key=abs, reverse=True), sorted(a, key=lambda v: v > 0, reverse=True)),
    MANY,
)
case(lambda a: sorted((v > 0, -v, k) for k, v in enumerate(a)), MANY, order=1)
case(lambda x: (sorted({"b": x, "a": 2 * x}.items()), sorted(["bb", "c", "aa"], key=len), sorted([])), 0.5)
case(lambda x: sorted({"b": x, "a": 2 * x, "c": -x}.items(), key=op.itemgetter(1)), 0.5)
case(
    lambda a: (heapq.nsmallest(2, a), heapq.nlargest(2, a, key=abs), list(heapq.merge([a[1], a[0]], a[2:3]))),
    FEW,
)


@functools.total_ordering
class Bid:
    def __init__(self, price):
        self.price = price

    def __eq__(self, other):
        return self.price == other.price

    def __lt__(self, other):
        return self.price < other.price

    def scaled(self, by, shift=0.0):
        return self.price * by + shift

    doubled = functools.partialmethod(scaled, 2.0)

    @functools.cached_property
    def square(self):
        return self.price**2

    @functools.singledispatchmethod
    def plus(self, other):
        return self.price + other

    @plus.register
    def _(self, other: tuple):
        return self.price + sum(other)


@sample(0.5, 0.8)
def sorted_objects(x, y):
    bids = [Bid(y), Bid(x), Bid(x * y)]
    bids.sort()
    a, b = bids[:2]
    by_sign = sorted([x, -y, y], key=functools.cmp_to_key(lambda p, q: q - p))
    return [b.price for b in bids], a <= b, a > b, a >= a, a.doubled(shift=y), by_sign


@sample(0.5)
def method_decorators(x):
    return Bid(x).square, Bid(x).plus(x), Bid(x).plus((x, 1.0))


@sample(FEW)
def bisection(a):
    items = [-1.0, 0.0, 1.0]
    bisect.insort(items, float(a[0]))
    bisect.insort_left(items, float(a[1]))
    return items, bisect.bisect(items, 0.0), bisect.bisect_left(items, 0.0, 1, 4, key=lambda v: 2 * v)


@sample(MANY, order=1)
def heap(a):
    items = [(v, k) for k, v in enumerate(a)]
    heapq.heapify(items)
    heapq.heappush(items, (a[0] / 3, -1))
    first = heapq.heapreplace(items, (a[1] / 3, -2)), heapq.heappushpop(items, (a[2] / 3, -3))
    return first, heapq.heappop(items), items


@sample(0.5)
def sets(x):
    a, b = {1, 2, 3}, frozenset([3, 4])
    c = set(a)
    c.add(9), c.discard(1), c.remove(2), c.update([5], (6,)), c.difference_update([5])
    c |= b
    c ^= {4, 7}
    c &= {3, 7, 9}
    c -= {9}
    d = {k % 2 for k in range(5)}
    d.intersection_update([1, 8]), d.symmetric_difference_update([2])
    tests = a <= a, a < a, a > {1}, a >= b, a == {3, 2, 1}, a != b, a.isdisjoint(b), a.issubset(range(5))
    methods = a.union([0]), a.intersection(b), a.difference(b), a.symmetric_difference(b), a.issuperset([1])
    return a | b, b & a, a - b, a ^ b, c, d, tests, methods, {5}.pop(), sum(x**k for k in a), {b: x}[b]


@sample(0.5)
def dicts(x):
    d = dict.fromkeys("abc", x)
    keys, seen = d.keys(), []
    d["d"] = 2 * x
    for _, value in d.items():
        d["c"] *= x
        seen.append(value)
    ordered = OrderedDict(d)
    ordered.move_to_end("a"), ordered.move_to_end("d", last=False)
    views = len(keys), "d" in keys, keys & {"a"}, keys - ["a"], keys == set("abcd"), ("a", x) in d.items()
    pairs = dict(zip(d.keys(), reversed(d.values())))
    return seen, views, pairs, ordered.popitem(last=False), ordered, d.update(e=x), next(iter(d.values())), d


@sample(FEW)
def keys_from_data(a):
    totals, grid = {0: 0.0, 1: 0.0}, {(0, 1): 2.0, (1, 1): 3.0}
    for v in a:
        totals[int(v > 0)] += float(v) * grid[int(v > 0), 1]
    return list(totals.values())


@sample(0.5)
def counters(x):
    c = Counter("abca", z=2)
    c["q"] += 1
    c.update({"b": 4}), c.subtract("a")
    weights = Counter(a=x, b=2 * x)
    both = (
        c + Counter("a"),
        c - Counter("bbz"),
        c | Counter("aaa"),
        c & Counter("ab"),
        +c,
        -c,
        c == Counter(c),
    )
    del c["nothing"]
    return c, c.most_common(2), c["none"], list(c.elements()), both, weights.total(), weights.most_common(1)


@sample(0.5)
def short_deque(x):
    d = deque([x, 2 * x], maxlen=4)
    d.appendleft(3 * x), d.extend([4 * x, 5 * x]), d.rotate(1), d.extendleft([x * x]), d.reverse()
    d[0] = d.pop() * d.popleft()
    d.insert(1, 7.0), d.remove(7.0)
    e = d.copy()
    e += [1.0]
    return list(d), d[-1], len(d), d.maxlen, d.count(1.0), list(reversed(e)), d == e, np.mean(d), 1.0 in e


@sample(floats(90), order=1)
def sliding_window(a):
    window, delay, total = deque(maxlen=3), deque(a[:2], 2), 0.0
    for v in a:
        window.append(v)
        delay.appendleft(v)
        total += sum(window) * window[0] * delay[-1]
    return total, list(window)


case(
    lambda a: (
        list(it.accumulate(a)),
        list(it.accumulate(a, op.mul, initial=a[0])),
        list(it.chain(a, a[:1])),
        list(it.chain.from_iterable([a, a[1:]])),
        list(it.pairwise(a)),
        list(it.pairwise(2 * v for v in a)),
        list(it.starmap(op.mul, zip(a, it.repeat(2.0)))),
    ),
    FEW,
)
case(
    lambda a: (
        list(it.compress(a, [1, 0, 1])),
        list(it.dropwhile(lambda v: v > 0, a)),
        list(it.takewhile(lambda v: v > 0, a)),
        list(it.filterfalse(lambda v: v > 0, a)),
    ),
    FEW,
)
case(
    lambda a: (
        list(it.islice(a, 1, None, 2)),
        list(it.islice(it.count(a[0], 0.5), 1, 6, 2)),
        list(it.islice(it.cycle(a), 6)),
        list(it.repeat(a[0], 2)),
    ),
    FEW,
)
case(lambda a: [(key, sum(group)) for key, group in it.groupby(a, lambda v: v > 0)], MANY, order=1)
case(
    lambda x: [(key, [v for _, v in g]) for key, g in it.groupby(zip("aab", (x, 1.0, x)), op.itemgetter(0))],
    0.5,
)
case(lambda a: [sum(each) for each in (*it.tee(a), *it.tee(v * v for v in a))], FEW)
case(lambda x: (list(it.zip_longest([x], "ab")), list(it.zip_longest(iter([x]), (x, x), fillvalue=0.0))), 0.5)
case(lambda a: (list(it.product(a, range(2))), sum(p * q for p, q in it.product(a, repeat=2))), FEW)
case(lambda a: (list(it.combinations(a, 3)), list(it.combinations_with_replacement(a, 2))), FEW)
case(lambda a: (list(it.permutations(a, 2)), ["".join(p) for p in it.permutations("abc")]), FEW)
case(lambda a: sum(p * q for p, q in it.combinations(a, 2)), MANY)


@functools.singledispatch
def size(value):
    return abs(value)


@size.register
def _(value: list):
    return sum(map(size, value))


@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@functools.lru_cache(maxsize=8)
def cube(x):
    return x**3


def twice(function):
    @functools.wraps(function)
    def wrapper(*args):
        return 2 * function(*args)

    return wrapper


@sample(0.5, 80)
def decorators(x, n):
    @functools.lru_cache(maxsize=None)  # noqa: UP033
    def lattice(i, j):
        return x * j if i == 0 else 0.4 * lattice(i - 1, j) + x * lattice(i - 1, j + 1)

    double = twice(math.sin)
    return size([x, [-x]]), fibonacci(n), cube(x), lattice(20, 0), double(x), twice(cube).__name__


Pair = namedtuple("Pair", "left right", defaults=[1.5])
GETTERS = op.itemgetter(1, 0), op.attrgetter("left.real"), op.methodcaller("_replace", right=2.0)


@sample(FEW)
def operators(a):
    pair, b, items = Pair(a[0]), a.copy(), [a[0], 1.0]
    op.iadd(b, a), op.imul(b, 2), op.isub(b, 1), op.itruediv(b, 3), op.ipow(b, 2), op.iconcat(items, [2.0])
    op.delitem(items, 1)
    others = (
        op.concat(items, items),
        op.countOf(items, 2.0),
        op.indexOf(items, 2.0),
        op.is_not(a, b),
        op.inv(3),
    )
    made = op.attrgetter("left", "right")(pair), op.methodcaller("sum")(a), op.call(abs, a[1])
    local = namedtuple("Local", ["u", "v"])(a[1], v=2).u
    return [get(pair) for get in GETTERS], b, others, made, local, functools.reduce(op.mul, a)


@contextlib.contextmanager
def recovering(log):
    log.append(1.0)
    try:
        yield log
    except ZeroDivisionError:
        log.append(2.0)
    finally:
        log.append(3.0)


@sample(0.5, 0)
def contexts(x, n):
    with recovering([x]) as log, contextlib.nullcontext(x) as y:
        log.append(y / n)
    with contextlib.suppress(KeyError, ValueError):
        y = math.log(-x)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        z = y * y
    with contextlib.closing(SimpleNamespace(close=lambda: log.append(z))):
        pass
    return log, y


@dataclasses.dataclass(slots=True)
class Body:
    mass: float
    trail: list = dataclasses.field(default_factory=list, metadata={"unit": "m"})


@dataclasses.dataclass
class Planet(Body):
    moon: Body = None
    tilt: float = 0.25


@sample(FEW)
def copies(a):
    planet = Planet(a[0], [a, a], Body(a[1]))
    shallow, deep = copy.copy(planet), copy.deepcopy(planet)
    deep.trail[0][0] *= 3
    shallow.mass, shallow.moon.mass = 0.0, a[2]
    described = [
        (f.name, f.metadata.get("unit"), f.default is dataclasses.MISSING) for f in dataclasses.fields(planet)
    ]
    return dataclasses.astuple(planet), dataclasses.asdict(deep), described, dataclasses.is_dataclass(Body)


@sample(0.5)
def namespaces(x):
    space = SimpleNamespace(a=x)
    space.b = 2 * x
    space.__dict__.update(c=x * x)
    vars(space)["a"] += 1
    visited = {id(space)}
    identities = id(space) in visited, id(Bid(x)) in visited, id(space) == id(space), hash((1, 2.5))
    return (
        dict(vars(space)),
        space == copy.copy(space),
        identities,
        issubclass(Planet, Body),
        typing.cast(float, x),
    )


class Order(enum.IntEnum):
    LINEAR = 1
    SQUARE = 2

    def apply(self, x):
        return x**self

    @property
    def half(self):
        return self / 2


class Side(enum.Flag):
    LEFT = 1
    RIGHT = 2


@sample(0.5, 2)
def enums(x, n):
    chosen = Order(1 + int(x > 0))
    flags = Side.LEFT in Side.LEFT | Side.RIGHT, ~Side.LEFT
    return (
        [o.apply(x) * o.half for o in Order],
        chosen.apply(x),
        Order["LINEAR"] < n,
        chosen.name,
        flags,
        FEW[chosen],
    )


@sample(MANY)
def statistic(a):
    items, s = [float(v) for v in a], statistics
    means = s.mean(items), s.fmean(items), s.fmean(items, (a + 2).tolist()), s.median(items)
    return means, s.variance(items), s.pvariance(items), s.stdev(items), s.pstdev(items)


@sample(0.5, 12)
def whole_numbers(x, n):
    series = sum(x**k / math.factorial(k) for k in range(25))
    counts = math.factorial(n), math.comb(5 * n, 30), math.comb(n, 13), math.perm(n, 2), math.isqrt(n**16 - 1)
    return series, counts, math.gcd(n, -18), math.lcm(n, 18), pow(n, 10**9, 2**61 - 1)


@sample(FEW, order=0)
def text(a):
    line = ", ".join(f"{v:+.2f}" for v in a)
    numbers = line.count(","), line.startswith("+"), len(line), line.split(", ")[0]
    return line.upper().strip() + "!", "%d %.1f" % (len(a), a[0]), "{:>8.3}".format(a[1]), numbers  # noqa: UP031, UP032


@sample(0.5)
def grouping(x):
    groups = defaultdict(list)
    for name, value in zip("aba", (x, 2 * x, x * x)):
        groups[name].append(value)
    return {name: max(values) for name, values in sorted(groups.items())}, max(groups, key=groups.get)


@sample(np.arange(60) * 7 % 41 + floats(60, low=0.1, high=0.9), order=1)
def histogram(a):
    bins = defaultdict(float)
    for v in a:
        bins[int(v)] += v * v / 1e4
    del bins[int(a[0])]
    return list(bins.values()), [k for k in bins], bins.get(99), sum(k * v for k, v in bins.items())


@sample(np.array([40, 7, 40, 1000, 9, 7, 40]), order=0)
def tallies(labels):
    counts, distinct = Counter(int(k) for k in labels), {(int(k), "a") for k in labels}
    return counts, counts.most_common(1), counts[5], list(set(counts)), distinct - {(7, "a")}, len(distinct)


ROADS = {0: [(1, 0), (2, 1)], 1: [(2, 2), (3, 3)], 2: [(3, 4)], 3: []}


@sample(np.array([1.0, 4.0, 1.5, 6.0, 1.2]), order=1)
def shortest_path(lengths):
    best, done, frontier = {0: 0.0}, set(), [(0.0, 0)]
    while frontier:
        so_far, town = heapq.heappop(frontier)
        if town not in done:
            done.add(town)
            for other, road in ROADS[town]:
                if so_far + lengths[road] < best.get(other, math.inf):
                    best[other] = so_far + lengths[road]
                    heapq.heappush(frontier, (best[other], other))
    return best[3]


@sample(FEW)
def layered_settings(a):
    defaults = {"gain": 2.0, "bias": a[0]}
    settings = ChainMap({"gain": a[1]}, defaults).new_child(rate=a[2])
    settings["bias"] *= settings["gain"]
    return dict(settings), defaults, len(settings), settings.parents["bias"], settings.get("lag", a[3])


@sample(FEW)
def coroutine(a):
    log = []

    def smoother(level):
        try:
            while True:
                reading = yield level
                level += 0.3 * reading * level
        finally:
            log.append(level)

    running = smoother(a[0])
    next(running)
    levels = [running.send(reading) for reading in a]
    running.close()
    smoother(1.0).close()
    return levels, log


@sample(FEW, order=1)
def words_that_the_data_keeps(a):
    counts = Counter(dict(zip(("the", "cat", "sat", "down"), a))) + Counter(cat=0.1, up=1.0)
    word = "cat" if a[0] > 0 else "up"
    best = counts.most_common(1)[0][0]
    return counts[best] * counts["the"], float(counts[word]), best == word, best != "sat", best < word


@sample(FEW)
def mask_from_a_record_array(a):
    return a[RECORDS["kind"] == "b"].sum() * a[RECORDS["place"], ...]
