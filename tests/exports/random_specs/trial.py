"""Builds the spec of each seed, and checks all that is promised of its output."""

import json
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from common import rav

from . import exports, promises
from .generate import generate
from .plant import Plant
from .probes import Probes
from .promises import PROBES, Broken


@dataclass
class Outcome:
    seed: int
    # The build's verdict, "refused" for an error in the spec, or "failed".
    verdict: str = "failed"
    # The promise that is broken, if any.
    broken: str = ""
    evidence: str = ""

    def __str__(self):
        return f"seed {self.seed}, {self.verdict}: not true that {self.broken}: {self.evidence}"


def run_seeds(first, count, processes=None):
    """The outcomes, in order."""
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(run_seed, range(first, first + count))


def run_seed(seed):
    outcome = Outcome(seed)
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        try:
            build_and_check(generate(seed), Path(folder), outcome)
        except Broken as broken:
            outcome.broken, outcome.evidence = broken.args
        except Exception as error:
            error.add_note(f"at seed {seed}")
            raise
    return outcome


def expect(holds, promise, result):
    if not holds:
        raise Broken(promise, f"exit status {result.returncode}, {result.stderr.strip()}")


def build_and_check(spec, folder, outcome):
    out = folder / "out"
    (folder / "spec.rav").write_text(spec.text, encoding="utf-8")
    built = rav("build", folder / "spec.rav", "--out", out, "--json", "--no-cache", "--threads", 1)
    expect(built.returncode in (0, 1, 2) and "panicked" not in built.stderr, "the build does not panic", built)
    summary = {"verdict": "refused"} if built.returncode == 2 else json.loads(built.stdout)
    outcome.verdict = summary["verdict"]
    expect((built.returncode == 0) == (outcome.verdict == "proven"), "the exit status is the verdict", built)
    expect(built.returncode == 2 or not spec.start_is_empty, "an empty start is an error", built)
    expect(spec.start_is_empty or "no state in the ranges" not in built.stderr, "only an empty start is so", built)
    expect(built.returncode == 0 or not spec.is_easy, "an easy spec is proven", built)
    if built.returncode == 2:
        outcome.evidence = built.stderr
        return
    check_exports(Probes(Plant(spec), outcome.seed), out, summary, optimised=outcome.seed % 8 == 0)
    verified = rav("verify", out, "--threads", 1)
    is_truthful = verified.returncode == 0 or "truthful" in verified.stderr
    expect(verified.returncode == built.returncode and is_truthful, "verify agrees with the build", verified)


def check_exports(probes, out, summary, optimised):
    plant = probes.plant
    spec, inside = plant.spec, None
    if summary["verdict"] == "violated":
        promises.check_counterexample(plant, summary["counterexample"])
    if spec.has_region:
        region = exports.in_onnxruntime(out / "hold.onnx")

        def inside(floats):
            return region(floats)[1] == 2 if len(floats) else np.zeros(0, bool)

        promises.check_region(probes, inside)
        if not spec.goal_is_region:
            return
    in_onnx = exports.in_onnxruntime(out / "controller.onnx")
    with exports.in_c(out, len(spec.inputs), optimised) as in_c:

        def either(floats, runs):
            """Even runs use the C file, and odd ones the ONNX file."""
            controls, status = in_c(floats)
            if (is_odd := runs % 2 == 1).any():
                controls[is_odd], status[is_odd] = in_onnx(floats[is_odd])
            return plant.applied(controls), status

        edges = probes.on_edges(lambda floats: in_c(floats)[1], 32)
        hard = np.concatenate([probes.on_faces(PROBES), edges])
        readings = np.concatenate([probes.anywhere(PROBES), np.repeat(hard, 2, axis=0)])
        promises.check_loop(probes, readings, either, inside, summary["max_steps"] or 0)
        for run in in_c, in_onnx:
            promises.check_verdict(probes, run, summary)
            promises.check_outputs(probes, readings, run)
        promises.check_agreement(probes, readings, in_c, in_onnx, summary)
