"""Turns an elimination order into a tree of pairwise products, and that into data for the kernel.

The kernel's vector holds the tables, then an indicator for each state of each variable, then ones.
Indicators carry evidence, and the derivative in them is the answer to most questions.
"""

from __future__ import annotations

import functools
import heapq
import itertools
import math
import operator
from collections.abc import Callable, Collection, Sequence

import numpy as np

from adc.graphical.elimination import ADD, CHOOSE, PUSH
from adc.graphical.graph import Graph, Scope, offsets

Fits = Callable[[Collection[int]], bool]
_SHORTEST_INNER_LOOP = 128


class _Node:
    """A table that is read from `start`, or the product of two others with some variables eliminated."""

    __slots__ = ("scope", "size", "start", "operands", "joint", "work", "kind")

    def __init__(self, scope: Scope, size: int, start: int = 0, operands: tuple[_Node, ...] = ()):
        self.scope = self.joint = scope
        self.size = self.work = size
        self.start, self.operands = start, operands
        self.kind = ADD if operands else PUSH


class Schedule:
    """Bucket elimination along `order`.

    With `blocks`, a step eliminates all the variables that it can, which is a cluster at a time. Variables
    in `chosen` are eliminated by the second operation. A bucket that `fits` refuses is split into
    mini-buckets, of which all but one use the second operation. A variable in `probed` gets a table of ones
    over its whole bucket, whose derivative shows what was chosen in each context.
    """

    def __init__(
        self,
        graph: Graph,
        order: Sequence[int],
        indicator_starts: Sequence[int],
        blocks: bool,
        chosen: Collection[int] = (),
        fits: Fits | None = None,
        probed: Collection[int] = (),
    ):
        self.graph, self._blocks = graph, blocks
        self._first_one = graph.length + indicator_starts[-1]
        self.ones = 1
        self.probes: dict[int, tuple[Scope, int]] = {}
        self.split: list[int] = []
        indicator = lambda v: _Node((v,), graph.sizes[v], graph.length + indicator_starts[v])
        tables = [_Node(scope, graph.size(scope), start) for scope, start in zip(graph.scopes, graph.starts)]
        attached = self._attach(tables, indicator) if blocks else ()
        position = {variable: k for k, variable in enumerate(order)}.__getitem__
        buckets: list[list[_Node]] = [[] for _ in range(len(order) + 1)]
        place = lambda node: buckets[min(map(position, node.scope), default=-1)].append(node)
        for table in tables:
            place(table)
        for variable, bucket in zip(order, buckets):
            groups = _mini_buckets(bucket, fits) if fits else [bucket]
            if len(groups) > 1:
                self.split.append(variable)
            for group in groups:
                node = self._fold(group if variable in attached else [*group, indicator(variable)])
                if variable in probed:
                    node = self._product(node, self._probe(variable, node))
                second = variable in chosen or group is not groups[0]
                place(self._eliminated(node, variable, CHOOSE if second else ADD))
        self._nodes = self._post_order(self._fold(buckets[-1] or [self._one()]))
        self._measure()

    def _attach(self, tables: list[_Node], indicator: Callable[[int], _Node]) -> set[int]:
        """Multiply each indicator into a small table, so that it does not hold its variable back."""
        attached: set[int] = set()
        for k in sorted(range(len(tables)), key=lambda k: tables[k].size):
            if new := [v for v in tables[k].scope if v not in attached]:
                attached.update(new)
                tables[k] = self._fold([*map(indicator, new), tables[k]])
        return attached

    def _one(self) -> _Node:
        return _Node((), 1, self._first_one)

    def _probe(self, variable: int, bucket: _Node) -> _Node:
        start = self._first_one + self.ones
        self.ones += bucket.size
        self.probes[variable] = bucket.scope, start
        return _Node(bucket.scope, bucket.size, start)

    def _product(self, a: _Node, b: _Node) -> _Node:
        """The larger operand's variables vary fastest, so that it is read in order."""
        a, b = (a, b) if a.size >= b.size else (b, a)
        extra = tuple([v for v in b.scope if v not in a.scope])
        return _Node(extra + a.scope, a.size * self.graph.size(extra), 0, (a, b))

    def _fold(self, nodes: list[_Node]) -> _Node:
        """The two smallest first, so that few products are large."""
        if len(nodes) <= 2:
            return functools.reduce(self._product, nodes)
        heap = sorted((node.size, k, node) for k, node in enumerate(nodes))
        while len(heap) > 1:
            (_, k, a), (_, _, b) = heapq.heappop(heap), heapq.heappop(heap)
            product = self._product(a, b)
            heapq.heappush(heap, (product.size, k, product))
        return heap[0][2]

    def _eliminated(self, node: _Node, variable: int, kind: int) -> _Node:
        is_plain_product = node.kind != PUSH and node.size == node.work
        if not (is_plain_product or self._blocks and node.kind == kind):
            node = self._product(node, self._one())
        node.scope = tuple([v for v in node.scope if v != variable])
        node.size //= self.graph.sizes[variable]
        node.kind = kind
        return node

    @staticmethod
    def _post_order(root: _Node) -> list[_Node]:
        nodes, pending = [], [root]
        while pending:
            nodes.append(pending.pop())
            pending += nodes[-1].operands
        return nodes[::-1]

    def _measure(self) -> None:
        """In entries: `peak` held at once, `stored` by all steps, and the `work` and `longest` step."""
        held = self.peak = self.stored = self.work = self.longest = 0
        for node in self._nodes:
            held += node.size
            self.peak = max(self.peak, held)
            for operand in node.operands:
                held -= operand.size
            self.stored += node.size
            self.work += node.work
            self.longest = max(self.longest, node.work)

    @functools.cached_property
    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The steps, and the offsets that they refer to: see `eliminate`."""
        sizes, strides_of = self.graph.sizes, self.graph.strides
        chunks, filled = [np.zeros((1, 3), np.int64)], [1]

        @functools.cache
        def rows(axes: tuple[tuple[int, ...], ...]) -> tuple[int, int]:
            if not axes:
                return 0, 1
            chunks.append(offsets(tuple([axis[0] for axis in axes]), [axis[1:] for axis in axes]))
            filled.append(filled[-1] + len(chunks[-1]))
            return filled[-2], filled[-1]

        steps: list[int] = []
        for node in self._nodes:
            if node.kind == PUSH:
                steps += PUSH, node.size, node.start, 0, 0, 0
                continue
            a, b = [strides_of(operand.scope).get for operand in node.operands]
            out = strides_of(node.scope).get
            axes = tuple([(sizes[v], a(v, 0), b(v, 0), out(v, 0)) for v in node.joint])
            cut = max(_outer_axes(axes, node.work), len(axes) - len(node.operands[0].scope))
            steps += node.kind, node.size, *rows(axes[:cut]), *rows(axes[cut:])
        return np.array(steps).reshape(-1, 6), np.concatenate(chunks)


def _outer_axes(axes: Sequence[tuple[int, ...]], work: int) -> int:
    """Two loops of about equal length keep their offsets small."""
    if work <= _SHORTEST_INNER_LOOP:
        return 0
    most_trips = work // max(_SHORTEST_INNER_LOOP, math.isqrt(work) // 2)
    trips = list(itertools.accumulate([axis[0] for axis in axes], operator.mul))
    cut = sum(count <= most_trips for count in trips)
    inner = work // (trips[cut - 1] if cut else 1)
    return cut + (inner > 1 << 16 and cut + 1 < len(axes))  # after a variable with very many states


def _mini_buckets(bucket: list[_Node], fits: Fits) -> list[list[_Node]]:
    groups: list[tuple[set[int], list[_Node]]] = []
    for node in sorted(bucket, key=lambda node: node.size, reverse=True):
        for scope, group in groups:
            if scope.issuperset(node.scope) or fits(scope.union(node.scope)):
                scope.update(node.scope)
                group.append(node)
                break
        else:
            groups.append((set(node.scope), [node]))
    return [group for _, group in groups] or [[]]
