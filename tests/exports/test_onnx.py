"""The ONNX exports in onnxruntime, which shares no code with rav."""

import json
import subprocess
import sys

import common
import numpy as np
import pytest
from common import REFERENCE, ROOT, example, load, needs_reference


def build(text, folder):
    summary, out = common.build(text, folder)
    return summary, out / "controller.onnx"


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_the_robot_keeps_its_promises(tmp_path, precision):
    text = (ROOT / "examples/robot_coarse.rav").read_text().replace("[4]", f"[4, 3], precision: {precision}")
    summary, path = build(text, tmp_path)
    run, states = load(path), np.random.default_rng(0).uniform(0, [10, 10, 2 * np.pi], (20_000, 3))
    states = states[run(states.astype(precision))[1] == 2]
    assert len(states) > 10_000
    for _ in range(summary["max_steps"]):
        control, _ = run(states.astype(precision))
        states = states + 0.1 * np.stack([3 * np.cos(states[:, 2]), 3 * np.sin(states[:, 2]), control[:, 0]], 1)
        x, y, status = states[:, 0], states[:, 1], run(states.astype(precision))[1]
        assert (status >= 2).all() and not (((x > 3) & (x < 4) & (y < 5)) | ((x > 7) & (y > 4) & (y < 5))).any()
        assert (states[status == 3, :2] >= 8 - 1e-6).all()
        states = states[status == 2]
    assert len(states) == 0


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_faces_and_states_that_are_no_numbers(tmp_path, precision):
    _, path = build(
        f"""state x in [0, 0.3]
        state a in [0, 2 * pi] periodic
        input u in [-0.1, 0.1]
        dynamics {{ next (x, a) = (x, a + 0 * u) }}
        partition state {{ x: 3, a: 2 }}
        partition controller {{ offset u: 1 }}
        obstacle o {{ x in [0.1, 0.2], a <= pi }}
        fallback {{ u = 1 / x }}
        architecture {{ precision: {precision} }}""",
        tmp_path,
    )
    real = np.dtype(precision).type
    # The float nearest to 0.1 is above it in both formats. That of 0.3 is above it only in float32.
    below, end = np.nextafter(real(0.1), real(0)), np.nextafter(real(0.3), real(precision == "float64"))
    cases = [(0, 1, 1), (below, 1, 1), (0.1, 1, 0), (0.1, 4, 1), (0.1, -1, 1), (0.1, 7, 0), (0.29, 1e30, 1)]
    cases += [(-1e-30, 1, 0), (end, 1, int(precision == "float32"))]
    cases += [(x, a, 0) for bad in (np.nan, np.inf, -np.inf) for x, a in ((bad, 1), (0, bad))]
    control, status = load(path)(np.array([case[:2] for case in cases], dtype=precision))
    assert status.tolist() == [case[2] for case in cases]
    assert (np.abs(control.astype(float)) <= 0.1).all()


def test_the_fallback_has_every_function(tmp_path):
    formulas = {
        "sin(x) * cos(y) + tan(x)": lambda x, y: np.sin(x) * np.cos(y) + np.tan(x),
        "asin(x) + 2 * acos(y) + atan(9 * x)": lambda x, y: np.arcsin(x) + 2 * np.arccos(y) + np.arctan(9 * x),
        "atan2(y, x)": lambda x, y: np.arctan2(y, x),
        "sinh(x) * cosh(y) + tanh(x) - sigmoid(y)": lambda x, y: (
            np.sinh(x) * np.cosh(y) + np.tanh(x) - 1 / (1 + np.exp(-y))
        ),
        "exp(x) / ln(3 + y) + sqrt(abs(x)) + x^3 + 2^y": lambda x, y: (
            np.exp(x) / np.log(3 + y) + np.sqrt(abs(x)) + x**3 + 2**y
        ),
        "if x < y and not x == 0 or y >= 0.5 then sign(x) else argmax(x, y, 0)": lambda x, y: np.where(
            (x < y) | (y >= 0.5), np.sign(x), np.argmax([x, y, 0 * x], 0)
        ),
        "sqrt(x)": lambda x, y: np.sqrt(np.maximum(x, 0)),
    }
    _, path = build(
        "state x in [2, 3]\nstate y in [2, 3]\ninput mode in {-1, 0.5, 4}\n"
        + "".join(f"input u{i} in [-99, 99]\n" for i in range(len(formulas)))
        + "dynamics { next (x, y) = (x, y) }\npartition state { x: 1, y: 1 }\n"
        + f"partition controller {{ {', '.join(f'offset u{i}: 1' for i in range(len(formulas)))} }}\n"
        + f"fallback {{ mode = 4 * x, {', '.join(f'u{i} = {formula}' for i, formula in enumerate(formulas))} }}",
        tmp_path,
    )
    x, y = np.random.default_rng(1).uniform(-1, 1, (2, 2000))
    control, status = load(path)(np.stack([x, y], 1))
    modes = np.array([-1, 0.5, 4])
    expected = [modes[abs(4 * x[:, None] - modes).argmin(1)], *(formula(x, y) for formula in formulas.values())]
    assert not status.any()
    np.testing.assert_allclose(control, np.stack(expected, 1), atol=1e-7)


def without_partitions(text):
    return text[: text.index("partition state")] + text[text.index("fn wall") :]


@needs_reference
@pytest.mark.parametrize(
    ("spec", "plant", "edit"),
    [
        *((name, name, str) for name in ("workspace", "robot_coarse", "robot", "maze", "integrators", "converter")),
        ("robot", "robot", lambda text: text + "training { imitate: 10 }"),
        ("braking", "braking", str),
        ("aircraft", "aircraft", str),
        ("maze", "maze", without_partitions),
        ("maze", "maze_ode", lambda text: without_partitions(text).replace(" by rk4(10)", "")),
    ],
)
def test_the_reference_simulator_agrees(tmp_path, spec, plant, edit):
    summary, path = build(edit((REFERENCE / f"specs/{spec}.rav").read_text()), tmp_path)
    command = [sys.executable, "-B", REFERENCE / "oracle/check.py", plant, path, f"--max-steps={summary['max_steps']}"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_reading_just_past_a_saturating_end_is_that_end(tmp_path):
    text = "state x in [0, 1] saturating\nsensor x +- 0.125\ninput u in [-1, 1]\ndynamics { next x = x + u }"
    control, status = load(build(text, tmp_path)[1])(np.array([[-0.126], [-0.125], [0], [1], [1.125], [1.126]]))
    assert status.tolist() == [0, 1, 1, 1, 1, 0] and control[1] == control[2] and control[3] == control[4]


@needs_reference
@pytest.mark.parametrize(("plant", "name", "least"), [("pendulum", "upright", 0.95), ("van_der_pol", "origin", 0.97)])
def test_the_reference_simulator_agrees_with_a_region(tmp_path, plant, name, least):
    _, out = common.build((REFERENCE / f"specs/{plant}.rav").read_text(), tmp_path)
    command = [sys.executable, "-B", REFERENCE / "oracle/check.py", plant, out / f"{name}.onnx"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0 and json.loads(result.stdout)["share_of_true"] >= least, result.stdout


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_the_pendulum_swings_up_and_stays(tmp_path, precision):
    summary, out = common.build(example("swing_and_hold") + f"architecture {{ precision: {precision} }}", tmp_path)
    run, region = load(out / "controller.onnx"), load(out / "upright.onnx")
    states = np.random.default_rng(0).uniform([np.pi - 0.1, -0.1], [np.pi + 0.1, 0.1], (200, 2))
    earlier = 2
    for step in range(2000):
        control, status = run(states.astype(precision))
        assert (status >= earlier).all() and (step < summary["max_steps"] or (status == 3).all())
        assert ((region(states.astype(precision))[1] == 2) == (status == 3)).all() and (abs(control) <= 4).all()
        earlier = status

        def rates(x, torque=control[:, 0]):
            return np.stack([x[:, 1], 9.81 * np.sin(x[:, 0]) + torque - 0.05 * x[:, 1]], 1)

        for _ in range(10):
            a = rates(states)
            b = rates(states + 0.005 * a)
            c = rates(states + 0.005 * b)
            states = states + 0.01 / 6 * (a + 2 * b + 2 * c + rates(states + 0.01 * c))
            assert (abs(states[:, 1]) <= 8).all()
    assert abs(np.sin(states[:, 0] / 2)).max() < 1e-5 and abs(states[:, 1]).max() < 1e-4
