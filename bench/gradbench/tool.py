"""The GradBench tool: one JSON request a line on standard input, one answer a line on standard output."""

import json
import sys
import traceback
from pathlib import Path

if not __package__:
    sys.path[0] = str(Path(__file__).resolve().parents[2])

from bench.gradbench import evals
from bench.gradbench.evaluation import evaluate


def define(request):
    # adc compiles for the arguments it meets, so that waits for the untimed first call of `evaluate`.
    evals.load(request["module"])
    return {}


def run(request):
    output, times = evaluate(request["module"], request["function"], request["input"])
    return {"output": output, "timings": [{"name": "evaluate", "nanoseconds": time} for time in times]}


def attempt(action, request):
    try:
        return {"success": True, **action(request)}
    except Exception:
        return {"success": False, "error": traceback.format_exc()}


def answer(request):
    match request["kind"]:
        case "start":
            return {"tool": "adc"}
        case "define":
            return attempt(define, request)
        case "evaluate":
            return attempt(run, request)
    return {}


def main():
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps({"id": request["id"], **answer(request)}), flush=True)


if __name__ == "__main__":
    main()
