"""`adc infer`: answers a question about a graphical model in a file."""

from __future__ import annotations

import json
import math
import re
import sys
import warnings
from pathlib import Path
from typing import Any

import click

from adc import graphical
from adc.cli.infer_text import Answer, as_text
from adc.cli.mistakes import Mistake, note
from adc.display import drawing
from adc.graphical import InfluenceDiagram, pictures
from adc.graphical.formats import FORMATS
from adc.graphical.formats.evidence import observe_text, read_query, read_variables
from adc.graphical.orders import HEURISTICS
from adc.graphical.planning import DEFAULT_MEMORY, METHODS, in_bytes, roughly

_BOUNDING = {"minibucket": ("pr", "mpe"), "parts": ("count",)}
_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
_OUTPUT = click.Path(dir_okay=False, path_type=Path)


def _bytes(text: str) -> float:
    match = re.fullmatch(r"(\d{1,20}(?:\.\d*)?) ?([kmgt]?)(?:i?b)?", str(text).strip().lower())
    if not match:
        raise click.BadParameter(f"{text!r} is not a size such as 500M or 8G")
    return float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")


@click.command("infer")
@click.argument("file", type=_INPUT)
@click.option(
    "--task",
    type=click.Choice(["pr", "mar", "mpe", "mmap", "count", "meu"], case_sensitive=False),
    help="ln Z, all marginals, the best assignment, marginal MAP, the number of solutions, or the best "
    "policy. By default, what the format is for.",
)
@click.option("--evidence", "evidence_file", type=_INPUT, help="UAI evidence, lines of NAME=STATE, or JSON.")
@click.option("-e", "observations", multiple=True, metavar="NAME=STATE", help="Observe a variable.")
@click.option("-q", "query", multiple=True, metavar="NAME", help="A variable for mmap, or to show for mar.")
@click.option("--query", "query_file", type=_INPUT, help="Such variables, in a UAI query file.")
@click.option(
    "--method",
    type=click.Choice([*METHODS, *_BOUNDING]),
    default="auto",
    help="The last two give bounds: minibucket on pr and mpe, and parts on count.",
)
@click.option(
    "--ibound", type=click.IntRange(1), help="The most variables in a mini-bucket or a part's cluster."
)
@click.option(
    "--order", default="min-fill", help="min-fill, min-degree, or a file with a variable on each line."
)
@click.option("--restarts", type=click.IntRange(0), help="Further tries at a good order.")
@click.option("--seed", default=0, help="For those tries.")
@click.option(
    "--memory", type=_bytes, default=DEFAULT_MEMORY, metavar="SIZE", help="The limit; 4G by default."
)
@click.option("--format", type=click.Choice(list(FORMATS)), help="If the file's suffix does not say.")
@click.option("--plan", "plan_only", is_flag=True, help="Give the method, width and memory, and stop.")
@click.option("--draw-graph", type=_OUTPUT, help="Draw the primal graph, as .dot, .svg, .png or .pdf.")
@click.option("--draw-tree", type=_OUTPUT, help="Draw the cluster tree likewise.")
@click.option("--plot", type=_OUTPUT, help="Plot the marginals, as .svg, .png or .pdf.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
def command(file: Path, format: str | None, as_json: bool, **settings: Any) -> None:
    """Answer a question about a graphical model: BIF, XMLBIF, UAI, WCSP, CNF or WCNF, compressed or not."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(str(message))
            model = graphical.read(file, format)
            if not settings["evidence_file"]:
                for beside in filter(Path.is_file, [Path(f"{file}.evid"), file.with_suffix(".evid")]):
                    note(f"{beside.name} is not used unless you pass it with --evidence")
            answer = _Request(model, **settings).answer(quiet=as_json)
    except (graphical.ModelError, ModuleNotFoundError) as error:
        raise Mistake(str(error)) from None
    except OSError as error:
        raise Mistake(f"{error.filename}: {error.strerror}") from None
    except MemoryError:
        raise Mistake("the machine ran out of memory; set a lower limit with --memory") from None
    sys.set_int_max_str_digits(0)  # a count may have any length
    click.echo(json.dumps(_finite(answer)) if as_json else "\n\n".join(as_text(answer)))


class _Request:
    def __init__(self, model: Any, task: str | None, method: str, order: str, **settings: Any):
        self.model, self.settings, self.method = model, settings, method
        self.task = task or ("mar" if settings["plot"] else model.task)
        names, path = model.layout.names, settings["evidence_file"]
        self.evidence = graphical.read_evidence(path, model) if path else {}
        for text in settings["observations"]:
            observe_text(self.evidence, names, text)
        query = [*settings["query"], *(read_query(path, model) if (path := settings["query_file"]) else ())]
        self.query = list(dict.fromkeys(names.variables[names.variable(name)] for name in query))
        self.options = {name: settings[name] for name in ("memory", "seed", "restarts")}
        self.options["method"] = "auto" if method in _BOUNDING else method
        is_file = order not in HEURISTICS and Path(order).is_file()
        self.options["order"] = read_variables(order, model) if is_file else order
        self._check()

    def _check(self) -> None:
        if (self.task == "meu") != isinstance(self.model, InfluenceDiagram):
            raise Mistake("--task meu is the task for influence diagrams, and only for them")
        if self.task not in _BOUNDING.get(self.method, self.task):
            raise Mistake(f"--method {self.method} bounds only --task {' and '.join(_BOUNDING[self.method])}")
        if self.settings["ibound"] and self.method not in _BOUNDING:
            raise Mistake("--ibound goes with --method minibucket or parts")
        if self.task == "mmap" and not self.query:
            raise Mistake(
                "--task mmap needs the variables to maximise; name them with -q NAME or --query FILE"
            )
        if self.task not in ("mmap", "mar") and self.query:
            raise Mistake(f"-q and --query go with --task mmap or mar, and the task is {self.task}")
        if self.settings["plot"] and (self.task != "mar" or self.settings["plan_only"]):
            raise Mistake("--plot draws the answer to --task mar")

    def answer(self, quiet: bool) -> Answer:
        model, evidence, options = self.model, self.evidence, self.options
        if path := self.settings["draw_graph"]:
            _save_graph(pictures.primal_graph(model, evidence), path)
        if path := self.settings["draw_tree"]:
            _save_graph(pictures.cluster_tree(model, evidence, **options), path)
        if self.method in _BOUNDING and not self.settings["plan_only"]:
            return self._bounds()
        asked = [evidence] if self.task == "meu" else [self.task, evidence, self.query]
        plan = model.plan(*asked, **options)
        if self.settings["plan_only"]:
            return plan._asdict()
        if not quiet:
            click.echo(
                f"Method {plan.method}: induced width {plan.width}, at most {roughly(plan.operations)} "
                f"operations, about {in_bytes(plan.memory)}.",
                err=True,
            )
        return {**self._exact(), "plan": plan._asdict()} if quiet else self._exact()

    def _exact(self) -> Answer:
        model, evidence, options = self.model, self.evidence, self.options
        if self.task in ("pr", "mar") and model.shown is not None:
            note("this sums over every variable; the file's projection applies to --task count")
        if self.task == "pr":
            if (log_z := model.log_partition(evidence, **options)) == -math.inf:
                note(
                    "Z is 0: the evidence is impossible" if evidence else "Z is 0: the model has no solution"
                )
            return {"log_z": log_z}
        if self.task == "mar":
            return self._marginals()
        if self.task == "mpe":
            best = model.mpe(evidence, **options)
            if model.is_formula and best.cost:
                note("it is impossible to satisfy every clause; the cost is the fewest that have to fail")
            return best._asdict()
        if self.task == "mmap":
            return model.marginal_map(self.query, evidence, **options)._asdict()
        if self.task == "count":
            if model.shown is not None:
                note(f"the count is projected on the {len(model.shown)} variables that the file shows")
            if not (count := model.count(evidence, **options)) and evidence:
                note("the evidence is impossible")
            return {"count": count}
        utility, policies = model.solve(evidence, **options)
        rules = lambda policy: [{"seen": seen, "choice": choice} for seen, choice in policy.choices.items()]
        described = {
            name: {"given": policy.given, "rules": rules(policy)} for name, policy in policies.items()
        }
        return {"policies": described, "expected_utility": utility}

    def _marginals(self) -> Answer:
        log_z, marginals = self.model.log_partition_and_marginals(self.evidence, **self.options)
        marginals, states = {name: marginals[name] for name in self.query or marginals}, self.model.variables
        if path := self.settings["plot"]:
            figure = pictures.plot_marginals(self.model, marginals, self.evidence)
            if path.suffix.lower()[1:] not in figure.canvas.get_supported_filetypes():
                raise Mistake(f"cannot plot as {path.name}; use .svg, .png or .pdf")
            figure.savefig(path)
        return {
            "marginals": {name: probabilities.tolist() for name, probabilities in marginals.items()},
            "states": {name: list(states[name]) for name in marginals},
            "log_z": log_z,
        }

    def _bounds(self) -> Answer:
        model = self.model
        bound = {"pr": model.log_partition_bounds, "mpe": model.mpe_bounds, "count": model.count_bounds}
        found = bound[self.task](self.evidence, self.settings["ibound"], **self.options)._asdict()
        quantity = {"pr": "log_z", "count": "count"}.get(self.task)
        quantity = quantity or ("cost" if model.has_costs or model.is_formula else "log_p")
        return {key if key == "assignment" else f"{quantity}_{key}": value for key, value in found.items()}


def _save_graph(picture: Any, path: Path) -> None:
    graphviz, format = drawing("graphviz"), path.suffix.lower()[1:]
    if format in ("dot", "gv"):
        path.write_text(picture.source, encoding="utf-8")
    elif format not in ("svg", "png", "pdf"):
        raise Mistake(f"cannot draw as {path.name}; use .dot, .svg, .png or .pdf")
    else:
        try:
            path.write_bytes(picture.pipe(format))
        except (graphviz.ExecutableNotFound, graphviz.CalledProcessError):
            raise Mistake(
                f"drawing {path.name} needs Graphviz's `dot` to run; or ask for a .dot file"
            ) from None


def _finite(answer: Answer) -> Answer:
    """JSON has no infinity."""
    return {key: None if isinstance(v, float) and math.isinf(v) else v for key, v in answer.items()}
