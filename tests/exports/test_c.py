"""controller.c against controller.onnx."""

import ctypes
import subprocess

import numpy as np
import onnx
import pytest
from common import ROOT, build, example, load
from onnx import numpy_helper

STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Wdouble-promotion", "-Wshadow", "-Werror"]
BATCH = """#include "controller.h"
void all(const double *states, double *controls, long *statuses, long count);
void all(const double *states, double *controls, long *statuses, long count) {
    for (long i = 0; i < count; i++) statuses[i] = rav_control(states + i * RAV_STATES, controls + i * RAV_INPUTS);
}
"""
EVERY_FUNCTION = """state x in [0, 1] saturating
state θ in [-1, 1]
sensor x +- 0.125
input u in [-99, 99]
input mode in {-1, 0.5, 4}
dynamics { next (x, θ) = (x + u / 99, θ) }
partition state { x: 4, θ: 1 in [0, 1] }
partition controller { offset u: 1 }
fallback {
    mode = 4 * θ
    u = sin(x) * cos(θ) + tan(θ) + asin(θ) - acos(θ) + atan(9 * x) + atan2(θ, x) + sinh(x) * cosh(θ) + tanh(x)
        - sigmoid(θ) + exp(x) / ln(3 + θ) + sqrt(abs(x)) + x^3 + 2^θ + min(x, θ)
        + (if x < θ and not x == 0 or θ >= -0.5 then sign(x) else argmax(x, θ, 0))
}
"""
STUDENT = f'network student = "{ROOT}/examples/imitation/student.nnet"\npolicy {{ turn = student(x, y, cos(heading), sin(heading)) }}'
ROBOT = [(0, 10), (0, 10), (0, 2 * np.pi)]
# A spec, its states' ranges, and its exit status.
SPECS = {
    "robot": (example("robot").replace("architecture", "//"), ROBOT, 0),
    "robot_coarse": (example("robot_coarse").replace("architecture", "//"), ROBOT, 0),
    "converter": (example("converter").replace("architecture", "//"), [(1.15, 1.55), (5.45, 5.85)], 0),
    "swing_and_hold": (example("swing_and_hold"), [(0, 2 * np.pi), (-8, 8)], 0),
    "every_function": (EVERY_FUNCTION, [(0, 1), (-1, 1)], 0),
    "policy": (example("imitation/robot") + STUDENT, ROBOT, 1),
}


def compiled(out, inputs):
    (out / "all.c").write_text(BATCH)
    # Fused multiply-add, where the processor has it, must change no status.
    flags = [*STRICT, "-O2", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, out / "controller.c", out / "all.c", "-o", out / "c.so", "-lm"], check=True)
    library = ctypes.CDLL(str(out / "c.so"))

    def run(states):
        states = np.ascontiguousarray(states, dtype=float)
        controls, statuses = np.empty((len(states), inputs)), np.empty(len(states), dtype=np.int64)
        library.all(*(array.ctypes for array in (states, controls, statuses)), ctypes.c_long(len(states)))
        return controls, statuses

    return run


def probes(out, ranges, precision, count):
    """A little beyond the ranges, half of the coordinates on a face or next to one, and some that are no numbers."""
    rng, (low, high) = np.random.default_rng(0), np.array(ranges, dtype=float).T
    states = (low + (high - low) * rng.uniform(-0.05, 1.05, (count, len(ranges)))).astype(precision)
    tables = (numpy_helper.to_array(tensor) for tensor in onnx.load(out / "controller.onnx").graph.initializer)
    starts = next(
        table for table in tables if table.ndim == 1 and table.size > len(ranges) and table.dtype == precision
    )
    for axis, faces in enumerate(starts.reshape(len(ranges), -1)):
        face = rng.choice(np.append(faces[np.isfinite(faces)], high[axis]), count).astype(precision)
        face = np.nextafter(face, face + rng.integers(-1, 2, count).astype(precision))
        states[:, axis] = np.where(rng.random(count) < 0.5, face, states[:, axis])
    odd = rng.random(states.shape) < 0.002
    states[odd] = rng.choice([np.nan, np.inf, -np.inf, 1e30, -1e30, -0.0, 100.0], odd.sum())
    return states


@pytest.mark.parametrize(
    ("name", "precision"),
    [(name, precision) for name in SPECS for precision in ("float64", "float32") if name != "policy"]
    + [("policy", "float64")],
)
def test_c_agrees_with_onnxruntime(tmp_path, name, precision):
    text, ranges, status = SPECS[name]
    summary, out = build(text + ("" if status else f"\narchitecture {{ precision: {precision} }}"), tmp_path, status)
    states, run = (
        probes(out, ranges, precision, 1_000_000 if "robot" in name else 100_000),
        load(out / "controller.onnx"),
    )
    controls, statuses = (np.concatenate(parts) for parts in zip(*map(run, np.array_split(states, 50)), strict=True))
    in_c, statuses_in_c = compiled(out, len(summary["inputs"]))(states)
    assert np.array_equal(statuses, statuses_in_c) and 0.05 < (statuses > 0).mean() < 0.99
    assert not statuses[~np.isfinite(states).all(axis=1)].any() and np.isfinite(in_c).all()
    # The fallback is not proven, and far outside the ranges its functions are not even accurate.
    usual = (statuses > 0) | (abs(states) < 0.99).all(axis=1)
    steered = (statuses == 1) | (statuses == 2)
    assert name == "policy" or abs(controls - in_c)[steered].max() <= 2 * summary["networks"]["control_error"]
    np.testing.assert_allclose(in_c[usual], controls[usual], atol=1e-3 if precision == "float32" else 1e-10)
    assert "malloc" not in (out / "controller.c").read_text()
    assert precision == "float64" or "double" not in (out / "controller.c").read_text().split("int rav_control(")[0]


def test_tables_are_small(tmp_path):
    assert build(example("robot_coarse"), tmp_path)[0]["table_bytes"] <= 128 << 10
    assert build(example("maze"), tmp_path)[0]["table_bytes"] < 412_000
