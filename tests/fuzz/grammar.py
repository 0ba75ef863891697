"""The language of the random programs, as templates grouped by feature.

A hole is `<kind>` for any expression, `<$kind>` for a variable, `<=kind>` for one that may be rebound, and
`<+kind>` for a new one. A line `<block>`, `<loop>` or `<try>` is filled with statements, and `<trip>`
with some of TRIPS. Every `vector` has N items and every `matrix` is N by N; a `short` has N - 1.
No list is ever empty.
"""

PRELUDE = """\
import math
from typing import NamedTuple

import numpy as np

from tests.fuzz.operators import forward, recomputed, reverse, ruled, ruled_back, with_rule

N = {size}
LEVEL, LOG, STORE = 0.25, [0.5], np.array([0.1 * k - 0.2 for k in range(N)])


class Point(NamedTuple):
    p: float
    q: float


class Body:
    def __init__(self, mass, at):
        self.mass, self.at, self.trail = mass, at, [mass]

    def push(self, force):
        self.mass = math.sin(self.mass + force)
        self.at[0] += 0.3 * self.mass
        return self.mass


class Shape:
    def __init__(self, width):
        self.width = width

    @property
    def area(self):
        return math.sin(self.width)

    def __add__(self, other):
        return Ring(self.area, other.width)

    def __call__(self, *terms, scale=0.5, **others):
        return math.sin(scale * self.width + sum(terms) - sum(others.values()))

    def __enter__(self):
        self.width = self.width * 0.5
        return self.area

    def __exit__(self, kind, error, trace):
        self.width = self.width + 0.25
        return kind is ValueError


class Ring(Shape):
    def __init__(self, width, hole):
        super().__init__(width)
        self.hole = hole

    @property
    def area(self):
        return super().area * math.cos(self.hole)


"""

# The parameters of the program `f`. It is differentiated in the first three.
PARAMETERS = {"x": "float", "y": "float", "v": "vector", "n": "int", "w": "vector"}

# A number that depends on everything in a variable of each kind.
SUMMARIES = {
    "float": "@",
    "int": "0.1 * @",
    "maybe": "(0.3 if @ is None else @)",
    "pair": "@[0] - 0.6 * @[1]",
    "point": "@.p - 0.6 * @.q",
    "list": "0.3 * sum(@) + @[-1] + 0.1 * len(@)",
    "rows": "0.3 * sum([sum(r) + r[-1] for r in @]) + @[0][0]",
    "points": "0.3 * sum([e.p * e.q for e in @])",
    "dict": "@['a'] - 0.6 * @['b']",
    "vector": "0.3 * np.sum(@ * np.arange(N)) + @[0]",
    "short": "0.3 * np.sum(@) + @[0]",
    "matrix": "0.1 * np.sum(@ * np.arange(N)) + @[1, 0]",
    "vectors": "0.3 * sum([e[0] + 0.5 * e[-1] for e in @])",
    "body": "@.mass + 0.7 * @.at[0] + 0.3 * sum(@.trail)",
    "bodies": "0.3 * sum([e.mass + e.at[0] for e in @])",
    "shape": "@.area + 0.5 * @.width",
    "slots": "0.3 * sum([0.2 if e is None else e.width for e in @]) + 0.1 * len(@)",
    "word": "(0.4 if @ == 'a' else -0.1)",
    "events": "0.3 * sum([e if word == 'a' else -0.5 * e for word, e in @])",
    "ragged": "0.3 * np.sum(@) + @[-1] + 0.1 * len(@)",
    "raggeds": "0.3 * sum([e[-1] + 0.1 * len(e) for e in @])",
    "steps": "0.3 * sum([e(0.4) for e in @])",
    "table": "0.3 * sum([key * e for key, e in @.items()]) + 0.1 * len(@)",
    "function": "@(0.4)",
    "stream": "next(@, 0.2)",
}

# For each feature and kind, the expressions. The first of a kind needs no variable of that kind.
EXPRESSIONS = {
    "core": {
        "float": """<number> | (<float> + <float>) | (<float> - <float>) | (<float> * <$float>)
            | math.sin(<float>) | math.sin(<float> * <float>) | math.cos(<float> + <$float>)
            | math.tanh(<float>) | (<float> / (1.5 + <$float> ** 2)) | (<float> if <test> else <float>)
            | max(<float>, <float>) | min(<float>, <number>) | abs(<float>) | (-<$float>)
            | (0.2 * <int>) | math.sqrt(1.2 + <$float> ** 2)""",
        "int": """<digit> | (<$int> + <digit>) | (<int> - <int>) | (<int> % 3) | (<int> // 2)
            | (<int> * <$int> % 5) | (<int> if <test> else <int>) | min(<int>, <int>)
            | int(2.7 * math.sin(<$float>) + 0.1)""",
        "test": """<$float> > <number> | <float> < <number> | math.sin(5 * <$float>) > 0.1
            | math.cos(7 * <$float>) > 0.1 | <$int> % 2 == 0 | <$int> < <int> | (<test> and <test>)
            | (<test> or <test>) | (not <test>) | -0.51 < <$float> < <number>""",
        "range": """range(n) | range(<digit>) | range(6) | range(<int> % 5) | range(1, n + 2, 2)
            | range(n, -1, -1) | range(<int> % 4, 4) | range(5, <int> % 3, -2)""",
        "vector": "v * <float>",
    },
    "records": {
        "pair": "(<float>, <float>) | <$pair>[::-1] | (<pair> if <test> else <pair>)",
        "point": "Point(<float>, <float>) | <$point>._replace(q=<float>) | Point(*<pair>)",
        "maybe": "(<float> if <test> else None) | None | <float>",
        "dict": """{'a': <float>, 'b': <float>} | dict(<$dict>) | (<dict> if <test> else <dict>)
            | {key: math.sin(e) for key, e in <$dict>.items()}""",
        "float": """<$pair>[<int> % 2] | <$point>.p | <$point>[1] | <$dict>['a'] | sum(<$dict>.values())
            | <$dict>['a' if <test> else 'b'] | (<$maybe> or <float>)""",
        "test": "<$maybe> is None | <$dict> is <$dict>",
    },
    "lists": {
        "list": """[<float>, <float>] | [<float>] | [<float>] * (n + 1) | <$list>[:] | <$list>[::-1]
            | [math.sin(e * <$float>) for e in <$list>] | <$list>[:3] + [<float>]
            | [<float>] + [e for e in <$list> if e > <number>] | (<list> if <test> else <list>)""",
        "float": """<$list>[0] | <$list>[-1] | <$list1>[<int> % len(<$list1>)] | math.sin(sum(<$list>))
            | max(<$list>)""",
        "int": "len(<$list>)",
        "test": "len(<$list>) > 2 | <$list> is <$list> | any(e > <number> for e in <$list>)",
    },
    "nesting": {
        "rows": """[[<float>], [<float>, <float>]] | [[<float>] * 2 for _ in range(n + 1)] | [<list>, <list>]
            | [<list>] * 2 | <$rows>[:]""",
        "points": "[Point(<float>, <float>)] | [Point(<$float>, 0.3 * e) for e in range(n + 1)]",
        "list": "[<float>, <float>] | <$rows>[-1] | <$rows1>[<int> % len(<$rows1>)]",
        "float": "<$rows>[0][-1] | <$rows1>[<int> % len(<$rows1>)][0] | <$points>[-1].q",
    },
    "arrays": {
        "vector": """np.sin(<vector>) | np.zeros(N) | <$vector>.copy() | <$vector>[::-1] | <$vector>[:]
            | <vector> * <float> | (<vector> + <vector>) | np.tanh(<vector> * <vector>)
            | (<vector> if <test> else <vector>) | np.where(<$vector> > <number>, <vector>, <float>)
            | np.cumsum(<vector>) * 0.3 | <$vector>[np.arange(N) * 2 % N]""",
        "short": "<$vector>[1:] | <$vector>[:-1] | <$short>[::-1] | np.sin(<short>) | <short> * <float>",
        "float": """<$vector>[<int> % N] | <$vector>[-1] | <$vector>[<int> % N] | <$short>[0]
            | math.sin(np.sum(<vector>)) | math.sin(np.dot(<vector>, <vector>))""",
        "test": "<$vector>[<int> % N] > <number>",
    },
    "indices": {
        "int": """(-<int>) | (<int> - n) | abs(<int>) | (<int> // -2) | (<int> % -3) | (N - <int>)
            | (2 * <int>) | max(<int>, <int>) | (<int> % (n + 1)) | len(<$vector>[<int> : <int>])""",
        "range": """range(N) | range(1, N - 1) | range(N - 1, -1, -1) | range(<int>, min(<int>, 6))
            | range(-2, n)""",
        "float": """<$vector>[<$int> - 1] | <$vector>[min(<int>, N - 1)] | sum(<$list>[<int> : <int>])
            | np.sum(<$vector>[<int> : <int>]) | np.sum(<$vector>[<int> : <int> : -2])
            | np.sum(<$vector1>[<int1> :] * np.cos(<$vector1>[::-1][<int1> :]))""",
        "test": "<int> < <int> | <$int> == <int> | 0 <= <$int> < N",
    },
    "matrices": {
        "matrix": """(<$vector>[:, None] * <$vector>) | np.zeros((N, N)) | <$matrix>.T | <$matrix>[::-1]
            | np.sin(<matrix> + <vector>) | np.tanh(<$matrix> @ <$matrix>) | <$matrix>.copy()""",
        "vectors": "[<vector>] | [<vector>, <vector>] | [<$vector> * (0.3 * e) for e in range(n + 1)]",
        "vector": """<$matrix>[<int> % N] | <$matrix>[:, <int> % N] | np.tanh(<$matrix> @ <$vector>)
            | <$matrix>.sum(axis=0) * 0.3 | <$vectors>[-1] | <$vectors1>[<int> % len(<$vectors1>)]""",
        "float": "<$matrix>[<int> % N, <int> % N] | <$matrix>[0][<int> % N] | <$vector>.reshape(N, 1)[1, 0]",
    },
    "objects": {
        "body": """Body(<float>, <vector>) | (<body> if <test> else <body>) | <$bodies>[-1]
            | <$bodies1>[<int> % len(<$bodies1>)]""",
        "bodies": "[<body>] | [<body>, <body>] | [Body(0.2 * e, <$vector> * 0.5) for e in range(n + 1)]",
        "float": "<$body>.mass | <$body>.push(<float>) | <$body>.trail[-1]",
        "vector": "<$body>.at",
        "test": "<$body> is <$body>",
    },
    "protocols": {
        "shape": """Shape(<float>) | Ring(<float>, <float>) | (<shape> + <shape>)
            | (<shape> if <test> else <shape>)""",
        "float": """<$shape>.area | <$shape>(<float>, <float>) | <$shape>(scale=<float>, less=<float>)
            | <$shape>(*(<float>, <float>), **{'scale': <float>}) | getattr(<$shape>, 'hole', <float>)
            | sorted([<float>, <number>, <number>])[1]""",
        "test": "isinstance(<$shape>, Ring) | <$shape> is <$shape>",
    },
    "variants": {
        "shape": "Shape(<float>) | Ring(<float>, <float>) | (<shape> if <test> else <shape>)",
        "slots": "[None] | [<shape>, None] | [<shape>] * (n + 1) | [None] * (n + 1) | <$slots>[::-1]",
        "word": "'a' | 'b' | 'c' | (<word> if <test> else <word>) | <$events>[-1][0] | 'abc'[<int> % 3]",
        "events": """[(<word>, <float>)] | [(<word>, 0.3 * e) for e in range(n + 1)] | sorted(<$events>)
            | <$events> + [(<word>, <float>)]""",
        "steps": """[math.sin] | [lambda e, c=<float>: e * c] | <$steps>[:]
            | [lambda e, c=0.3 * k: math.sin(e + c * <$float>) for k in range(n + 1)]""",
        "float": "<$shape>.area | <$events>[-1][1] | <$steps1>[<int> % len(<$steps1>)](<float>)",
        "test": "<$slots>[-1] is None | <$word> == <word> | <$word> in ('a', 'c') | <$slots>[0] is <$shape>",
    },
    "lengths": {
        "ragged": """v[:2] * <float> | <$vector>[: <int> % N + 1] * <float> | np.sin(<ragged>)
            | np.append(<$ragged>[:5], <float>) | np.full(n + 1, 0.4) * <float> | <$ragged>[::2]
            | (<ragged> if <test> else <ragged>) | <$raggeds>[-1] | np.array([<float>, <float>])""",
        "raggeds": "[<ragged>] | [<ragged>, <ragged>] | [<$vector>[: e % N + 1] * 0.5 for e in range(n + 1)]",
        "float": "<$ragged>[-1] | <$ragged1>[<int> % len(<$ragged1>)] | math.sin(np.sum(<ragged>))",
        "int": "len(<$ragged>)",
    },
    "tables": {
        "table": """{<key>: <float>} | {1: <float>, <key>: <float>} | dict(<$table>)
            | {int(2.7 * math.sin(e + <$float1>)): e * <$float1> for e in range(4)}""",
        "key": "<digit> | int(2.7 * math.sin(<$float>) + 0.1) | int(2.7 * math.cos(3 * <$float>) + 0.1)",
        "float": "<$table>.get(<key>, <float>) | math.sin(sum(<$table>.values()))",
        "int": "len(<$table>) | len({<key>, <key>})",
        "test": "<key> in <$table>",
    },
    "sweeps": {
        "vector": """np.sin(<vector>) | <$vector>.copy() | <$vector>[::-1] | (<vector> + <vector>)
            | np.exp(-<$vector> ** 2) | np.where(<$vector> > <number>, <vector>, <float>)""",
        "float": """<$vector>[<int> % N] | math.sin(np.sum(<vector> * <vector>)) | math.exp(-<$float> ** 2)
            | np.max(<$vector> + 0.01 * np.arange(N))""",
        "span": "range(N) | range(N) | range(1, N) | range(N - 1, -1, -1) | range(n % 3, N - 1)",
    },
    "closures": {
        "function": """math.sin | math.cos | (lambda e: math.sin(e * <$float>))
            | (lambda e, c=<float>: math.tanh(e + c)) | (<function> if <test> else <function>)""",
        "float": "<$function>(<float>) | <$function>(<float>)",
    },
    "generators": {
        "stream": "(math.sin(e + <$float>) for e in <range>) | iter([<float>, <float>, <float>])",
        "float": "next(<$stream>, <number>) | math.sin(sum(<stream>))",
    },
    "exceptions": {"float": "<risk>"},
    "state": {"float": "LEVEL | LOG[-1] | STORE[<int> % N]", "vector": "STORE"},
    "rules": {
        "float": """ruled(<float>) | ruled_back(<float>) | with_rule(lambda e: ruled(e * <$float>), <float>)
            | recomputed(lambda e: ruled_back(e * <$float>), <float>)""",
    },
    "derivatives": {
        "function": "(lambda e: math.sin(e * <$float>)) | (lambda e: e * <$float> * math.cos(e))",
        "float": """forward(<function>, <float>, <float>) | reverse(<function>, <float>, <float>)
            | reverse(lambda u: np.sum(np.sin(u * <$vector>)) * <$float>, <vector>, <vector>)""",
    },
}

RISKS = """(1.0 / (<int> % 3)) | math.log(math.sin(<$float>) + 0.6) | <$list>[<int>] | <$vector>[<int>]
    | <$pair>[<int>] | (<$maybe> * 0.5) | math.sqrt(<$float> + 0.43)"""

# The middle of a sweep's trip, whose index is `<+int1>` and which works out `<+float1>`.
TRIPS = [
    "<+float1> = math.sin(<+float1> + <$vector>[<+int1> // 2])",
    "<+float1> += math.sqrt(<$vector>[<+int1> - 1] + 0.98)",
    "<+float1> += <$vector>[<+int1> + n % 2]",
    "if <+float1> > <number> or <+int1> % 3 == 0:\n    <+float1> = math.cos(<+float1> * <float>)",
    "for <+int3> in range(<+int1>):\n    <+float1> = math.sin(<+float1> + <$vector>[<+int3>])",
    "for <+int3> in <range>:\n    <+float1> += 0.3 * math.tanh(<$vector>[<+int3> % N] * <+int1>)",
    "for <+int3> in range(N):\n    <+float1> += 0.2 * <$vector>[<+int3>]\n"
    "    if <+float1> > <number>:\n        break",
    "<+count3> = 0\nwhile <+count3> < 4 and abs(<+float1>) > 0.2:\n"
    "    <+count3>, <+float1> = <+count3> + 1, 0.6 * math.sin(<+float1>)",
    "<+vector3> = np.sin(<$vector> * <+float1>)\n<+vector3>[<+int1>] += <float>\n"
    "<+float1> = <+vector3>[<+int1>] * <+vector3>[-1]",
]

# For each feature, the statements other than plain assignments, jumps and definitions.
STATEMENTS = {
    "core": [
        "<=float> = <float>",
        "<=float> += math.sin(<float>)",
        "<=float> *= math.cos(<float>)",
        "<=int> += 1",
        "if <test>:\n    <block>",
        "if <test>:\n    <block>\nelse:\n    <block>",
        "if <test>:\n    <block>\nelif <test>:\n    <block>\nelse:\n    <block>",
    ],
    "loops": [
        "for <+int> in <range>:\n    <loop>",
        "for <+int> in <range>:\n    <loop>",
        "for <+int1> in <range>:\n    <=float> += <float> * <+int1>",
        "for <+int> in <range>:\n    for <+int> in <range>:\n"
        "        <=float1> = math.sin(<=float1> + <float>)",
        "for <+int> in range(n % 3):\n    <=float> += 1.0 / (n % 3)",
        "for <+int1> in <range>:\n    if <+int1> % 2:\n        <=float> -= <float1>\n<=float> += <float1>",
        "for <+int> in <range>:\n    <loop>\nelse:\n    <block>",
        "<+count1> = 0\nwhile <+count1> < 5 and <test>:\n    <+count1> += 1\n    <loop>",
        "<+count1> = n\nwhile <+count1> > 0:\n    <+count1> -= 1\n    <loop>\nelse:\n    <block>",
        "<+count1> = 0\nwhile True:\n    <+count1> += 1\n    if <+count1> > n:\n        break\n    <loop>",
    ],
    "records": [
        "<=float>, <=float> = <pair>",
        "<$dict>['a'] = <float>",
        "<$dict>['a' if <test> else 'b'] += math.sin(<float>)",
        "if <$maybe1> is not None:\n    <=float> += <$maybe1>",
        "match <int> % 3:\n    case 0:\n        <block>\n    case 1 if <test>:\n        <block>",
    ],
    "lists": [
        "<$list>.append(<float>)",
        "<$list>.append(<float>)",
        "<$list>.extend([<float>, <float>])",
        "<$list>.insert(0, <float>)",
        "<$list>.reverse()",
        "<$list1>[<int> % len(<$list1>)] = <float>",
        "<$list>[-1] *= math.cos(<float>)",
        "if len(<$list1>) > 1:\n    <=float> = <$list1>.pop()",
        "for <+float> in <$list>[:4]:\n    <loop>",
        "for <+int>, <+float> in enumerate(<$list>):\n    <loop>",
    ],
    "nesting": [
        "<$rows>.append(<list>)",
        "<$rows>[-1].append(<float>)",
        "<$rows1>[<int> % len(<$rows1>)][0] = <float>",
        "<$rows1>[<int> % len(<$rows1>)] = <list>",
        "<$points>.append(Point(<float>, <float>))",
        "for <+list> in <$rows>:\n    <loop>",
        "for <+float>, <+float> in <$points>:\n    <loop>",
    ],
    "arrays": [
        "<$vector>[<int> % N] = <float>",
        "<$vector>[<int> % N] += math.sin(<float>)",
        "<$vector>[1:] = <short>",
        "<$vector>[:-1] += <short>",
        "<$vector>[::2] = <float>",
        "<$vector>[:] = <vector>",
        "<$vector>[: <int> % N] *= math.cos(<float>)",
        "<$vector1>[<$vector1> > <number>] = <float>",
        "<$vector1>[0], <$vector1>[-1] = <$vector1>[-1], <$vector1>[0]",
        "<=vector> *= np.cos(<vector>)",
        "<$short>[0] = <float>",
        "<$short>[:] = <short>",
        "for <+int1> in range(N):\n    <$vector>[<+int1>] += <$vector>[-<+int1>] * <float>",
        "for <+int1> in range(1, N):\n    <$vector>[<+int1>] = math.sin(<$vector>[<+int1> - 1] + <float>)",
        "for <+float> in <vector>:\n    <loop>",
    ],
    "indices": [
        "<$vector>[<int> : <int>] = <float>",
        "<$vector>[<int> : <int> : -1] *= math.cos(<float>)",
        "<$vector>[<int1> :] += np.sin(<$vector>[<int1> :][::-1])",
        "<$vector>[[<int> % N, <int> % N]] += math.sin(<float>)",
        "if -N <= <$int1> < N:\n    <$vector>[<$int1>] = <float>",
        "<$vector>[<$int>] *= math.cos(<float>)",
    ],
    "matrices": [
        "<$matrix>[<int> % N] = (<vector>).copy()",  # NumPy garbles a row that is set to a column
        "<$matrix>[:, <int> % N] += np.sin(<vector>)",
        "<$matrix>[<int> % N, <int> % N] = <float>",
        "<$matrix>[1:, 1:] = <$matrix>[:-1, :-1]",
        "<$vector>.reshape(1, N)[0, <int> % N] = <float>",
        "<$vectors>.append(<vector>)",
        "<$vectors1>[<int> % len(<$vectors1>)] = <vector>",
        "<$vectors>[-1][0] = <float>",
        "for <+vector> in <$matrix>[:3]:\n    <loop>",
        "for <+vector> in <$vectors>:\n    <loop>",
    ],
    "objects": [
        "<$body>.mass = <float>",
        "<$body>.at = <vector>",
        "<$body>.push(<float>)",
        "<$body>.trail.append(<float>)",
        "<$bodies>.append(<body>)",
        "for <+body> in <$bodies>:\n    <loop>",
    ],
    "protocols": [
        "<$shape>.width = <float>",
        "with <shape> as <=float>:\n    <block>",
        "with <$shape>:\n    <try>",
        "<=float>, *_, <=float> = <float>, <float>, <float>",
        "if (<=float> := <float>) > <number>:\n    <block>",
        "match <$shape>:\n    case Ring(hole=<=float>):\n        <block>\n    case _:\n        <block>",
    ],
    "variants": [
        "<$shape>.width += math.sin(<float>)",
        "<$slots>.append(<shape>)",
        "<$slots>.append(<shape> if <test> else None)",
        "<$slots1>[<int> % len(<$slots1>)] = <shape>",
        "if <$slots1>[-1] is not None:\n    <$slots1>[-1].width = <float>",
        "<$events>.append((<word>, <float>))",
        "<$steps>.append(math.cos if <test> else lambda e, c=<float>: math.sin(e + c))",
        "for <+word>, <+float> in <$events>[:3]:\n    <loop>",
    ],
    "lengths": [
        "<$ragged>[-1] = <float>",
        "<$ragged>[::2] *= math.cos(<float>)",
        "<$raggeds>.append(<ragged>)",
        "<$raggeds>[0][0] += math.sin(<float>)",
        "<$raggeds1>[<int> % len(<$raggeds1>)] = <ragged>",
        "for <+ragged> in <$raggeds>[:3]:\n    <loop>",
    ],
    "tables": [
        "<$table>[<key>] = <float>",
        "<$table1>[<key1>] = <$table1>.get(<key1>, 0.0) + math.sin(<float>)",
        "<=float> = <$table>.pop(<key>, <float>)",
        "<=float> += <$table>.setdefault(<key>, <float>)",
        "for <+int>, <+float> in list(<$table>.items()):\n    <loop>",
    ],
    # Trips that are independent, or nearly so. These are what runs in vector lanes and in threads.
    "sweeps": [
        f"for <+int1> in <span>:\n    <+float1> = <$vector>[<+int1>] * <float>\n    <trip>\n    {ending}"
        for ending in (
            "<=float> += 0.1 * math.sin(<+float1>)",
            "<=float2> = max(<=float2>, <+float1> + 0.01 * <+int1>)",
            "<$vector>[<+int1>] = math.tanh(<+float1>)",
            "<$vector>[<+int1> - 1] += math.sin(<+float1>)",
            "<$vector>[<+int1> * 2 % N] += 0.3 * math.sin(<+float1>)",
            "<$vector>[<+int1> // 2] = math.cos(<+float1>)",
            "if <+float1> > <number>:\n        <$vector>[<+int1>] = math.sin(<+float1>)",
            "if <+float1> > <number>:\n        <=int> += 1\n    else:\n        <=float> -= 0.1 * <+float1>",
        )
    ],
    "generators": [
        "for <+float> in <stream>:\n    <loop>",
        "for <+int>, <+float> in zip(<range>, <stream>):\n    <loop>",
    ],
    "exceptions": [
        "try:\n    <try>\nexcept (ValueError, ZeroDivisionError, IndexError, TypeError):\n    <block>",
        "try:\n    <try>\nexcept ValueError:\n    <block>\nexcept (ArithmeticError, LookupError):\n"
        "    <block>\nelse:\n    <block>",
        "try:\n    <block>\nfinally:\n    <block>",
        "try:\n    <try>\nexcept Exception:\n    <block>\nfinally:\n    <block>",
        "try:\n    <block>\n    if <test>:\n        raise KeyError(<float>)\n    <block>\n"
        "except KeyError as error:\n    <=float> = error.args[0]",
    ],
    "state": [
        "LEVEL = math.sin(LEVEL + <float>)",
        "LOG.append(<float>)",
        "STORE[<int> % N] = <float>",
        "w[<int> % N] += math.sin(<float>)",
        "print(<int>, <float>)",
    ],
}

FEATURES = sorted({*EXPRESSIONS, *STATEMENTS, "jumps", "recursion"} - {"core"})
