"""controller.c against controller.onnx."""

import ctypes
import subprocess

import numpy as np
import onnx
import pytest
from common import ROOT, build, example, load, rav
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
    # Each search gathers from the table of its axis's faces, and compares the result with the state.
    graph = onnx.load(out / "controller.onnx").graph
    tables = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    gathered = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "Gather"}
    searched = [gathered.get(node.input[1]) for node in graph.node if node.op_type == "GreaterOrEqual"]
    for axis, faces in enumerate(tables[name] for name in dict.fromkeys(searched) if name):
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


@pytest.mark.parametrize(
    "flags",
    [
        ["-ffast-math"],
        ["-funsafe-math-optimizations"],
        ["-ffinite-math-only"],
        ["-fsingle-precision-constant"],
        ["-U__DBL_MANT_DIG__", "-D__DBL_MANT_DIG__=24"],
        ["-U__FLT_EVAL_METHOD__", "-D__FLT_EVAL_METHOD__=2", "-std=c99"],
    ],
)
def test_arithmetic_that_the_proof_does_not_cover_is_refused(tmp_path, flags):
    command = ["cc", "-fsyntax-only", build(EVERY_FUNCTION, tmp_path)[1] / "controller.c"]
    subprocess.run(command, check=True)
    errors = subprocess.run(command + flags, capture_output=True, text=True, check=False).stderr
    assert "the proof needs" in errors or "rav_needs_constants_in_full_precision" in errors


def bound(roundings, absolute=0):
    return lambda x, y, u: roundings * u * (1 + abs(y)) + absolute * np.sqrt(u)


def quotient_bound(x, y, u):
    """Each of the sine and the cosine is off by up to `error`."""
    error, cosine = 32 * u, abs(np.cos(x))
    return np.where(cosine > 2 * error, error * (1 + abs(y)) / (cosine - error) + 8 * u * abs(y), np.inf)


# The bounds of docs/guarantees.md.
FUNCTIONS = {
    "sin(x)": (np.sin, bound(16)),
    "cos(x)": (np.cos, bound(16)),
    "tanh(x)": (np.tanh, bound(16)),
    "exp(x)": (np.exp, bound(16)),
    "ln(x)": (np.log, bound(16)),
    "x^2.5": (lambda x: x**2.5, bound(16)),
    "sigmoid(x)": (lambda x: 1 / (1 + np.exp(-x)), bound(64)),
    "sinh(x)": (np.sinh, bound(64)),
    "cosh(x)": (np.cosh, bound(64)),
    "atan(x)": (np.arctan, bound(64)),
    "atan2(x, -3)": (lambda x: np.arctan2(x + 0, -3), bound(64)),
    "asin(x)": (np.arcsin, bound(64, 16)),
    "acos(x)": (np.arccos, bound(64, 16)),
    "tan(x)": (np.tan, quotient_bound),
}


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_elementary_functions_are_as_accurate_as_the_proof_assumes(tmp_path, precision):
    text = "state x in [1e29, 2e29]\ndynamics { next x = x }\npartition state { x: 1 }\n"
    text += "".join(f"input u{index} in [-1e30, 1e30]\n" for index in range(len(FUNCTIONS)))
    text += f"partition controller {{ {', '.join(f'offset u{index}: 1' for index in range(len(FUNCTIONS)))} }}\n"
    text += f"fallback {{ {', '.join(f'u{index} = {name}' for index, name in enumerate(FUNCTIONS))} }}\n"
    _, out = build(text + f"architecture {{ precision: {precision} }}", tmp_path)
    rng = np.random.default_rng(0)
    spread = rng.choice([-1, 1], 60_000) * 10 ** np.concatenate(
        [rng.uniform(-30, 28, 20_000), rng.uniform(-2, 3, 40_000)]
    )
    poles = np.round(spread * (2 / np.pi)) * (np.pi / 2) * (1 + rng.integers(-4, 5, 60_000) * np.finfo(precision).eps)
    states = np.concatenate([spread, poles, np.tanh(spread)]).astype(precision)[:, None]
    x, u = states[:, 0].astype(np.longdouble), np.finfo(precision).eps / 2
    for run in load(out / "controller.onnx"), compiled(out, len(FUNCTIONS)):
        for (name, (function, most)), found in zip(FUNCTIONS.items(), run(states)[0].T, strict=True):
            with np.errstate(all="ignore"):
                y = function(x)
                assert (abs(found - y) <= most(x, y, u))[abs(y) < 1e29].all(), name


def test_an_onnx_file_that_another_tool_saved_again_is_verified(tmp_path):
    _, out = build(example("robot_coarse"), tmp_path)
    model = onnx.load(out / "controller.onnx")
    for node in model.graph.node:
        node.name = node.output[0]
        for names in node.input, node.output:
            names[:] = [f"renamed_{name}" if name[1:].isdigit() else name for name in names]
    tensors = list(model.graph.initializer)[::-1]
    for tensor in tensors:
        tensor.name = f"renamed_{tensor.name}" if tensor.name[1:].isdigit() else tensor.name
    model.graph.ClearField("initializer")
    model.graph.initializer.extend(tensors)
    onnx.save(model, out / "controller.onnx")
    assert rav("verify", out).returncode == 0
