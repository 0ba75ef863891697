"""Takes a block out of SSA form: one statement for each operation, and moves between regions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from adc.backends.python.domains import unpacked_count
from adc.backends.python.facts import IDENTITIES, Facts
from adc.backends.python.hints import hint_for
from adc.backends.python.replays import whole_tape_reads
from adc.backends.python.rewrites import negate, rewrite
from adc.backends.python.snippets import code_term
from adc.backends.python.spelling import Care, Speller
from adc.backends.python.syntax import (
    ALWAYS,
    Expr,
    Function,
    Global,
    Kind,
    Literal,
    Local,
    Stmt,
    assign,
    holes,
    leave,
    rename_variables,
    term,
    terminates,
    walk,
    when,
)
from adc.ir.control import FOREVER, IF, LOOP, REC, RECUR
from adc.ir.nodes import TRUE, ZERO, Atom, Block, Const, Op, Primitive, Var
from adc.ir.types import BOOL, INT
from adc.primitives.arithmetic import ADD, LT, SETTLE, SUB
from adc.primitives.arrays import ADD_AT, COPY, FULL, INDEX, IOTA, SHAPED, TRANSPOSE, UPDATE
from adc.primitives.checks import CHECK, HOST, WRAP_INDEX
from adc.primitives.lists import LIST_GET, LIST_PUSH
from adc.primitives.reductions import MATMUL

A = TypeVar("A", bound=Atom)

# Python compiles at most 100 levels of indentation and 20 nested loops. Deeper code gets its own function.
_DEEPEST_NESTING, _DEEPEST_LOOPS = 40, 16
_INDEX_NAMES = "ijk"
_LONGEST_TEST = 4
_MOST_ZIPPED = 3
_TAKE_OFFSETS = (INDEX, UPDATE, ADD_AT, LIST_GET, WRAP_INDEX, LOOP, FULL, IOTA, ADD, SUB, LT)
_READ_IN_PLACE = {ADD: _TAKE_OFFSETS, SUB: _TAKE_OFFSETS, TRANSPOSE: (MATMUL, TRANSPOSE)}


def any_nan(values: Sequence[Expr]) -> Expr:
    """A sum is NaN if a term is. Infinities that cancel only cost a needless second run."""
    scalars = [value for value in values if value.type.is_scalar]
    tests = [term("np.isnan({0}).any()", value) for value in values if not value.type.is_scalar]
    if len(scalars) > _LONGEST_TEST:
        tests.insert(0, term(f"any(map(math.isnan, ({holes(len(scalars))})))", *scalars))
    elif scalars:
        tests.insert(0, term(f"math.isnan({holes(len(scalars), separator=' + ')})", *scalars))
    return term(holes(len(tests), separator=" or "), *tests, type=BOOL)


def call(function: Expr, args: Sequence[Expr], targets: Sequence[Local]) -> Stmt:
    value = term(f"{{0}}({holes(len(args), 1)})", function, *args)
    written = [arg.memory for arg in args if isinstance(arg, Local)]
    return Stmt(Kind.ASSIGN if targets else Kind.DO, list(targets), [value], effect=True, writes=written)


def _is_worth_citing(op: Op) -> bool:
    """Whether it is real arithmetic or a call, and not bookkeeping."""
    if op.prim in (COPY, FULL) or any(atom.type.is_list for atom in (*op.args, *op.outs)):
        return False
    return op.prim is HOST or any(out.type.is_float for out in op.outs)


class Lowering:
    """One variant of one block."""

    def __init__(self, facts: Facts, constants: dict[Atom, Global], speller: Speller):
        self.facts, self.constants, self.speller = facts, constants, speller
        self.watch_nans = speller.care is Care.NONE and facts.may_need_care
        self.values: dict[Atom | Block, Expr] = {}
        self.parts: list[Function] = []  # regions that are nested too deeply to stay where they are
        self.settled: list[Expr] = []  # results that the caller has to test for NaN
        self.tapes = facts.tapes
        self.tape_variables: dict[Op, Local] = {}  # by the operation that writes each
        self.free: set[Atom] = set()  # values that are written out wherever they are used
        self.done = {*facts.replaced, *speller.unwritten}  # operations that need no statement of their own
        self.depth = self.loops = 0

    def value(self, atom: Atom) -> Expr:
        if isinstance(atom, Const):
            if not atom.type.ndim:
                return Literal(atom.value, atom.type)
            return self.constants.setdefault(atom, Global(atom.value, "_TABLE", atom.type))
        return self.values.get(atom) or self.constants[atom]

    def passed(self, atoms: Sequence[A]) -> list[A]:
        """A tape has one variable, which every region sees, so it is not handed in and out of them."""
        return [atom for atom in atoms if atom not in self.tapes]

    def declare(self, var: Var, hint: str = "") -> Local:
        local = Local(
            var.type, hint or ("tape" if var.type.is_list else ""), memory=self.facts.memory.get(var)
        )
        if var in self.tapes:
            local = self.tape_variables.setdefault(self.tapes[var], local)
        local.suggest(var.name)
        self.values[var] = local
        return local

    def function_body(self, block: Block) -> tuple[list[Stmt], list[Expr]]:
        """The statements and the results. The parameters have to be declared first."""
        body = self.statements(block)
        if terminates(body):
            return body, []
        # The arrays in a list are shared freely, but the caller gets its own.
        results = [self.value(result) for result in block.results]
        for k, result in enumerate(results):
            if result.type.is_list:
                results[k] = copies = Local(result.type, "arrays")
                body.append(assign(copies, term("list(map(np.array, {0}))", result)))
        return body, results

    def statements(self, block: Block) -> list[Stmt]:
        body: list[Stmt] = []
        unsettled: list[Expr] = []
        for k, op in enumerate(block.ops):
            if op.prim is SETTLE and self.watch_nans and op.outs[0].type.is_float:
                only_returned = all(user is self.facts.blocks[0] for user in self.facts.users[op.outs[0]])
                last = only_returned and block is self.facts.blocks[0]
                if isinstance(op.args[0], Var):
                    (self.settled if last else unsettled).append(self.value(op.args[0]))
            elif unsettled and op.prim not in IDENTITIES:
                body.append(self.give_up_on_nan(unsettled))
            made = self.unpacking(block.ops, k) or self.operation(op)
            if _is_worth_citing(op):
                for stmt in made:
                    stmt.span = op.span
            body += made
            if terminates(made):
                return body
        return [*body, self.give_up_on_nan(unsettled)] if unsettled else body

    def give_up_on_nan(self, values: list[Expr]) -> Stmt:
        self.speller.may_raise = True
        test = any_nan(values)
        values.clear()
        return when(test, [leave("raise", Global(FloatingPointError))])

    def operation(self, op: Op) -> list[Stmt]:
        if op.blocks:
            # Linters distrust a closure that is made in a loop.
            if self.depth >= _DEEPEST_NESTING or self.loops >= (1 if op.prim is REC else _DEEPEST_LOOPS):
                return self.outline(op)
            self.depth += 1
            made = {IF: self.branch, LOOP: self.loop, REC: self.recursion}[op.prim](op)
            self.depth -= 1
            return made
        if op in self.done:
            return []
        if op.prim is RECUR:
            return [self.call(self.values[op.attrs["target"]], op.args, op)]
        if op.prim is CHECK:
            failed, *values = map(self.value, op.args)
            failure = leave("raise", code_term(op.attrs["error"], values))
            return [failure if op.args[0] == TRUE else when(failed, [failure])]
        if op.prim is HOST:
            value = code_term(op.attrs["code"], list(map(self.value, op.args)), len(op.outs) == 1)
            targets = list(map(self.declare, op.outs))
            # Host code may write to the arrays that the function was given.
            return [Stmt(Kind.ASSIGN if targets else Kind.DO, targets, [value], effect=True, barrier=True)]
        if op.prim in IDENTITIES:
            self.rename(op)
            return []
        if self.is_free(op):
            self.free.add(op.outs[0])
            self.values[op.outs[0]] = rewrite(self.speller.spell(op, self.value))
            return []
        return [self.primitive(op)]

    def is_free(self, op: Op) -> bool:
        """As in `a[i - 1]`, `range(n - 1)` and `w.T @ x`, which read better written out each time."""
        if op.prim not in _READ_IN_PLACE or not all(isinstance(arg, Const) for arg in op.args[1:]):
            return False
        source, out = self.values.get(op.args[0]), op.outs[0]
        if not (isinstance(source, Local) and not source.carried or op.args[0] in self.free):
            return False
        if op.prim is not TRANSPOSE and (out.type != INT or out.name and not getattr(source, "is_index", 0)):
            return False
        return self.only_feeds(out, _READ_IN_PLACE[op.prim])

    def only_feeds(self, value: Var, readers: Sequence[Primitive]) -> bool:
        def reads(user: Op) -> bool:
            if user.prim is SHAPED:
                return value is not user.args[0] or self.only_feeds(user.outs[0], readers)
            return user.prim in readers and not (user.prim is LOOP and value in user.args[2:])

        return all(isinstance(user, Op) and reads(user) for user in self.facts.users[value])

    def unpacking(self, ops: Sequence[Op], k: int) -> list[Stmt]:
        """`a, b = v` in place of a check of the length and a read of each element."""
        count = unpacked_count(ops[k]) if ops[k].prim is CHECK and self.speller.care is Care.NEEDED else 0
        reads: dict[int, Op] = {}
        for op in ops[k + 1 : k + 1 + count]:
            if op.prim is not INDEX or op.attrs["steps"] != (0,) or op.args[0] is not ops[k + 1].args[0]:
                break
            if isinstance(place := op.args[1], Const) and op.args[0].shape == ops[k].args[1:]:
                reads[place.value] = op
        if count < 2 or not reads or not set(reads) <= set(range(count)):
            return []
        self.done.update(reads.values())
        targets = [self.declare(reads[n].outs[0]) if n in reads else Local() for n in range(count)]
        vector = term("{0}", self.value(ops[k + 1].args[0]))
        return [Stmt(Kind.ASSIGN, targets, [vector], span=ops[k].span, effect=True)]

    def rename(self, op: Op) -> Expr:
        """The result lives on in the variable of the first operand."""
        source = op.args[0]
        value = self.values[op.outs[0]] = self.value(source)
        if isinstance(value, Local):
            if op.outs[0].name and isinstance(source, Var) and source.op and source.op.prim is COPY:
                value.meaningful = False
            value.suggest(op.outs[0].name)
        return value

    def primitive(self, op: Op) -> Stmt:
        value = self.speller.spell(op, self.value)
        if op.prim.consumes:
            target = self.rename(op)
            assert isinstance(target, Local)
            if op.prim is LIST_PUSH and target.hint == "tape":
                item = self.value(op.args[1])
                target.hint = f"{item.hint}_tape" if isinstance(item, Local) and item.hint else "tape"
            return Stmt(Kind.DO, [], [value], effect=op.prim.effect, writes=[target.memory])
        written = [self.facts.unwrapped.get(op, {}).get(k, arg) for k, arg in enumerate(op.args)]
        operands = [self.value(arg) if isinstance(arg, Const) else self.values.get(arg) for arg in written]
        targets = [self.declare(out, hint_for(op, operands, self.facts)) for out in op.outs]
        stmt = Stmt(Kind.ASSIGN if targets else Kind.DO, targets, [value], effect=op.prim.effect)
        stmt.effect |= self.speller.goes_first(op)
        if op.prim.elementwise and (out := op.outs[0]).type.ndim:
            alike = [self.value(arg) for arg in op.args if (arg.type, arg.shape) == (out.type, out.shape)]
            stmt.reusable = [each for each in alike if isinstance(each, Local)]
        return stmt

    def hand_over(self, body: list[Stmt], targets: Sequence[Local], sources: Sequence[Atom]) -> list[Stmt]:
        moved = [target for target, source in zip(targets, sources) if source not in self.tapes]
        if moved and not terminates(body):
            body.append(Stmt(Kind.MOVE, moved, list(map(self.value, self.passed(sources)))))
        return body

    def branch(self, op: Op) -> list[Stmt]:
        outs = list(map(self.declare, op.outs))
        then, orelse = (self.hand_over(self.statements(block), outs, block.results) for block in op.blocks)
        return [when(self.value(op.args[0]), then, orelse)]

    def loop(self, op: Op) -> list[Stmt]:
        block, step = op.blocks[0], op.attrs["step"]
        start, stop, *inits = op.args
        usual = _INDEX_NAMES[min(self.loops, len(_INDEX_NAMES) - 1)]
        index = self.declare(block.params[0], usual)
        index.is_index = True
        if index.hint == "at":  # a position on the tapes has lent its name
            index.hint = usual
        carried = list(map(self.declare, block.params[1:]))
        for local, out in zip(carried, op.outs):
            local.carried = True
            local.suggest(out.name)
            self.values[out] = local
        before = self.hand_over([], carried, inits)
        reads = whole_tape_reads(op, self.facts.users[block.params[0]], self.tapes)
        reads = reads if len(reads) <= _MOST_ZIPPED else []
        items = [self.primitive(read).targets[0] for read in reads]
        self.done.update(reads)
        self.loops += 1
        body = self.statements(block)
        self.loops -= 1

        counts = stop == FOREVER and bool(self.facts.users[block.params[0]])
        if counts:
            index.carried = True
            before.append(assign(index, self.value(start)))
        if not terminates(body):
            go_on = self.value(block.results[0])
            if isinstance(go_on, Local) and go_on.carried:
                body.append(assign(flag := Local(BOOL, "go_on"), go_on))
                go_on = flag
            self.hand_over(body, carried, block.results[1:])
            if isinstance(go_on, Literal):
                body += [] if go_on.value else [Stmt(Kind.BREAK)]
            else:
                body.append(when(negate(go_on), [Stmt(Kind.BREAK)]))
            if counts and not terminates(body):
                body.append(assign(index, term("{0} + {1}", index, Literal(step, INT), kind="add", type=INT)))
        if stop == FOREVER:
            return [*before, Stmt(Kind.WHILE, [], [ALWAYS], [body])]
        if reads:
            each = ", ".join(f"reversed({{{k}}})" for k in range(len(reads)))
            tapes = term(f"zip({each})" if len(reads) > 1 else each, *[self.value(r.args[0]) for r in reads])
            return [*before, Stmt(Kind.FOR, items, [tapes], [body])]
        limits = "{1}" if (start, step) == (ZERO, 1) else "{0}, {1}" if step == 1 else f"{{0}}, {{1}}, {step}"
        kind = "countdown" if step == -1 else ""
        if kind and not self.facts.users[block.params[0]]:
            kind = "repetitions"
        indices = term(f"range({limits})", self.value(start), self.value(stop), kind=kind)
        return [*before, Stmt(Kind.FOR, [index], [indices], [body])]

    def call(self, function: Expr, args: Sequence[Atom], op: Op) -> Stmt:
        return self.calling(function, list(map(self.value, self.passed(args))), op)

    def calling(self, function: Expr, args: Sequence[Expr], op: Op) -> Stmt:
        stmt = call(function, args, self.declared(op.outs))
        stmt.writes = [*stmt.writes, *[self.facts.memory[out] for out in op.outs if out in self.tapes]]
        return stmt

    def declared(self, variables: Sequence[Var]) -> list[Local]:
        """Declares them all, and gives those that are passed."""
        every = {var: self.declare(var) for var in variables}
        return [every[var] for var in self.passed(variables)]

    def returning(self, body: list[Stmt], results: Sequence[Atom]) -> list[Stmt]:
        results = self.passed(results)
        return (
            body if terminates(body) or not results else [*body, leave("return", *map(self.value, results))]
        )

    def recursion(self, op: Op) -> list[Stmt]:
        block = op.blocks[0]
        span = next((inner.span for inner in block.ops if inner.span), None)
        name = span.function if span and span.function else "recurse"
        is_reverse = any("_bar" in getattr(atom, "name", "") for atom in (*block.params, *block.results))
        self.values[block] = function = Local(hint=name + "_reverse" * is_reverse)
        params = self.declared(block.params)
        body = self.returning(self.statements(block), block.results)
        return [Stmt(Kind.DEF, [function, *params], [], [body]), self.call(function, op.args, op)]

    def outline(self, op: Op) -> list[Stmt]:
        """Move a region to a function of its own, which is passed every variable that it reads."""
        outer = self.depth, self.loops
        self.depth = self.loops = 0
        body = self.returning(self.operation(op), op.outs)
        self.depth, self.loops = outer
        inner = {target for stmt in walk(body) for target in stmt.targets}
        free = list(dict.fromkeys(local for stmt in walk(body) for local in stmt.reads if local not in inner))
        own = {local: replace(local, fixed=False) for local in free}
        rename_variables(body, own)
        for stmt in walk(body):
            stmt.reusable = ()  # the caller may still need the arrays that it lent
        self.parts.append(Function(Global(None, "_nested"), list(own.values()), body))
        return [self.calling(self.parts[-1].symbol, free, op)]
