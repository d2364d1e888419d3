"""Imported networks against onnxruntime, and VNN-LIB answers against known ones."""

import csv
import json
import re
from itertools import product

import numpy as np
import onnx
import onnxruntime
import pytest
from common import REFERENCE, build, load, needs_reference, rav
from onnx import TensorProto, helper, numpy_helper

DATA = REFERENCE / "data"


def witness(text):
    """The inputs and the outputs, from either version's form."""
    if "(" not in text:
        return [np.array(part.split(), float) for part in re.split(r"[XY] \w+ \[.*\]", text)[1:]]
    values = re.findall(r"\(([XY])_\d+ (\S+?)\)", text)
    return [np.array([float(value) for kind, value in values if kind == wanted]) for wanted in "XY"]


def runnable(path):
    """The network's input shape, and onnxruntime's result. Opset 6 is restated in the terms of opset 7."""
    model = onnx.load(path)
    stored = {tensor.name for tensor in model.graph.initializer}
    given = next(value for value in model.graph.input if value.name not in stored).type.tensor_type
    shape = [size.dim_value or 1 for size in given.shape.dim]
    if model.opset_import[0].version == 6:
        model.opset_import[0].version = 7
        for node in model.graph.node:
            node.attribute.extend(
                [own for own in [node.attribute.pop() for _ in node.attribute[:]] if own.name != "broadcast"]
            )
        first = next(node for node in model.graph.node if node.op_type == "Gemm")
        flat = helper.make_node("Flatten", [first.input[0]], ["flat"])
        first.input[0] = "flat"
        model.graph.node.insert(list(model.graph.node).index(first), flat)
        model.graph.output[0].type.tensor_type.ClearField("shape")
    run, real = load(model.SerializeToString()), helper.tensor_dtype_to_np_dtype(given.elem_type)
    return shape, lambda x: np.concatenate([part.ravel() for part in run(x.reshape(shape).astype(real))])


def assert_imports(path, folder):
    """A property that fixes the input has a witness, which holds the outputs."""
    shape, run = runnable(path)
    for x in np.random.default_rng(0).uniform(-1, 1, (3, np.prod(shape))).astype(np.float32):
        expected = run(x)
        lines = [f"(declare-const X_{i} Real) (assert (= X_{i} {float(value)!r}))" for i, value in enumerate(x)]
        (folder / "point.vnnlib").write_text(
            "\n".join(lines + [f"(declare-const Y_{i} Real)" for i in range(len(expected))])
        )
        result = rav("vnnlib", path, folder / "point.vnnlib")
        assert result.returncode == 0, result.stderr
        np.testing.assert_allclose(witness(result.stdout)[1], expected, atol=2e-5 * (1 + abs(expected).max()))


def assert_follows_rounding(path, folder, kind="float32", scale=1, slack=1e-3):
    """What onnxruntime gives, with its optimiser and without, is never `unsat`, and what is `slack` beyond it is."""
    shape, optimised = runnable(path)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    plain = onnxruntime.InferenceSession(path, options)

    def decide(x, count, condition):
        ends = f"(declare-input X {kind} [{len(x)}]) (declare-output Y {kind} [{count}])"
        lines = [f"(assert (== X[{i}] {float(value)!r}))" for i, value in enumerate(x)]
        text = f"(vnnlib-version <2.0>) (declare-network f {ends}) {' '.join(lines)} (assert {condition})"
        (folder / "typed.vnnlib").write_text(text)
        result = rav("vnnlib", path, folder / "typed.vnnlib", "--timeout", 60)
        assert result.returncode in (0, 1), result.stderr
        return result.stdout.split()[0]

    for x in (scale * np.random.default_rng(2).uniform(-1, 1, (2, np.prod(shape)))).astype(kind):
        for y in (optimised(x), plain.run(None, {plain.get_inputs()[0].name: x.reshape(shape)})[0].ravel()):
            equal = " ".join(f"(== Y[{i}] {float(value)!r})" for i, value in enumerate(y))
            assert decide(x, len(y), f"(and {equal})") in ("sat", "unknown")
        beyond = float(y[0]) + slack * (1 + float(abs(y).max()))
        assert [decide(x, len(y), f"({op} Y[0] {beyond!r})") for op in (">=", "<=")] == ["unsat", "sat"]


def save(folder, shape, steps, opset=17, real=np.float32):
    """Each step is an operator, its further inputs (a tuple is the shape of random weights) and its attributes."""
    rng, nodes, stored = np.random.default_rng(1), [], []
    for index, (op, operands, attributes) in enumerate(steps):
        names = [own if isinstance(own, str) else f"w{index}_{position}" for position, own in enumerate(operands)]
        for name, own in zip(names, operands, strict=True):
            if not isinstance(own, str):
                value = rng.uniform(-1, 1, own).astype(real) if isinstance(own, tuple) else np.array(own)
                stored.append(numpy_helper.from_array(value.astype(real) if value.dtype == float else value, name))
        nodes.append(helper.make_node(op, [f"v{index}", *names], [f"v{index + 1}"], name=f"step{index}", **attributes))
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(real))
    ends = (
        [helper.make_tensor_value_info("v0", kind, shape)],
        [helper.make_tensor_value_info(f"v{len(steps)}", kind, None)],
    )
    model = helper.make_model(
        helper.make_graph(nodes, "test", *ends, stored), opset_imports=[helper.make_opsetid("", opset)], ir_version=8
    )
    onnx.save(model, folder / "net.onnx")
    return folder / "net.onnx"


DENSE = ("MatMul", [(4, 9)], {})
NETWORKS = {
    "activations": ([1, 4], [DENSE, *((op, [], {}) for op in ("Elu", "Sin", "Softplus", "Log", "LeakyRelu", "Neg", "Tanh", "Abs", "Sqrt", "Exp", "Sigmoid", "Softmax"))]),
    "gemm": ([4, 1], [("Gemm", [(5, 4), (5,)], {"transA": 1, "transB": 1, "alpha": 0.5, "beta": 2.0}), ("PRelu", [(5,)], {})]),
    "skip": ([1, 4], [DENSE, ("Relu", [], {}), ("MatMul", [(9, 4)], {}), ("Add", ["v0"], {}), ("Max", ["v0", (1,)], {}), ("Mul", ["v0"], {})]),
    "scaling": (["batch", 4], [("Sub", [(4,)], {}), ("Div", [[3.0]], {}), ("Clip", [-0.2, 0.3], {}), ("Pow", [2.0], {}), ("Cast", [], {"to": TensorProto.FLOAT})]),
    "convolution": ([1, 2, 5, 6], [
        ("Conv", [(4, 1, 2, 3), (4,)], {"group": 2, "pads": [1, 0, 0, 2], "strides": [2, 1], "dilations": [1, 2]}),
        ("BatchNormalization", [(4,), (4,), (4,), [0.5, 1.0, 2.0, 3.0]], {}),
        ("Conv", [(3, 4, 2, 2)], {"auto_pad": "SAME_LOWER", "strides": [2, 2]}),
        ("Flatten", [], {}),
    ]),
    "backward slice": ([1, 4], [("Slice", [[-9], [-20], [1], [-1]], {}), ("Concat", ["v0"], {"axis": 1})]),
    "fused": ([1, 4], [("Mul", [0.3], {}), DENSE, ("Div", [0.7], {}), ("Add", [(9,)], {}), ("Sub", [(9,)], {}), ("Relu", [], {}), ("Gemm", [(9, 3)], {})]),
    "shapes": ([1, 12], [
        ("Reshape", [[0, -1, 3, 2]], {}),
        ("Transpose", [], {"perm": [0, 3, 1, 2]}),
        ("Slice", [[-1, 0], [-9, 2], [3, 1], [-2, 1]], {}),
        ("Gather", [[1, -2]], {"axis": 2}),
        ("Concat", ["v3"], {"axis": -1}),
        ("Squeeze", [[0]], {}),
        ("Unsqueeze", [[-1]], {}),
        ("Expand", [[2]], {}),
    ]),
}  # fmt: skip


@pytest.mark.parametrize("name", NETWORKS)
def test_operators_match_onnxruntime(tmp_path, name):
    assert_imports(save(tmp_path, *NETWORKS[name]), tmp_path)
    assert_follows_rounding(tmp_path / "net.onnx", tmp_path)


def test_rounding_where_it_is_large(tmp_path):
    cancelling = [DENSE, ("Add", [np.full(9, 1e4)], {}), ("Relu", [], {}), ("Sub", [np.full(9, 1e4)], {})]
    assert_follows_rounding(save(tmp_path, [1, 4], [*cancelling, ("MatMul", [(9, 2)], {})]), tmp_path, slack=0.1)
    # The optimiser drops this factor, and keeps the next in float32.
    for factor in (1.00000002, 0.3):
        path = save(tmp_path, [1, 4], [("Mul", [factor], {}), DENSE, ("Relu", [], {})], real=np.float64)
        assert_follows_rounding(path, tmp_path, "float64", slack=1e-5)
    narrowed = [("Cast", [], {"to": TensorProto.FLOAT}), ("Cast", [], {"to": TensorProto.DOUBLE}), DENSE]
    assert_follows_rounding(save(tmp_path, [1, 4], narrowed, real=np.float64), tmp_path, "float64", slack=1e-5)
    assert_follows_rounding(save(tmp_path, [1, 4], [DENSE], real=np.float64), tmp_path, "float64", slack=1e-13)
    assert_follows_rounding(save(tmp_path, [1, 4], [DENSE]), tmp_path, scale=1e-40)


def with_integers(folder, nodes, **stored):
    """The input times the integer `n`, which `nodes` work out."""
    nodes = [helper.make_node(op, inputs, [output], **attributes) for op, inputs, output, attributes in nodes]
    nodes += [helper.make_node("Cast", ["n"], ["c"], to=TensorProto.FLOAT), helper.make_node("Mul", ["x", "c"], ["y"])]
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [1])] for name in "xy"]
    tensors = [numpy_helper.from_array(np.array(value), name) for name, value in stored.items()]
    graph = helper.make_graph(nodes, "test", *ends, tensors)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), folder / "net.onnx")
    return folder / "net.onnx"


@pytest.mark.parametrize(
    ("op", "inputs"), [("Abs", "a"), ("Neg", "a"), ("Sign", "a"), ("Clip", "a"), ("Max", "aa"), ("MatMul", "aa")]
)
def test_integers_stay_integers(tmp_path, op, inputs):
    nodes = [(op, list(inputs), "m", {}), ("Div", ["m", "two"], "n", {})]
    assert_imports(with_integers(tmp_path, nodes, a=[-7], two=[2]), tmp_path)


@pytest.mark.parametrize(
    ("node", "value", "message"),
    [
        (("Mul", ["a", "a"], "n", {}), np.int32(70_000), "its integers overflow"),
        (("Cast", ["a"], "n", {"to": TensorProto.INT32}), 2**32 + 1, "its integers overflow"),
        (("Pow", ["a", "half"], "n", {}), 7, "it is not supported for integers"),
    ],
)
def test_integers_that_differ_from_reals_are_refused(tmp_path, node, value, message):
    (tmp_path / "p.vnnlib").write_text("")
    result = rav("vnnlib", with_integers(tmp_path, [node], a=[value], half=[0.5]), tmp_path / "p.vnnlib")
    assert result.returncode == 2 and message in result.stderr, result.stderr


def test_float64_weights(tmp_path):
    assert_imports(save(tmp_path, [1, 4], [DENSE, ("Tanh", [], {})], real=np.float64), tmp_path)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([DENSE, ("Erf", [], {})], "node 1 (Erf `step1`): this operator is not supported"),
        ([DENSE, DENSE], "node 1 (MatMul `step1`): the shapes [1, 9] and [4, 9] cannot be multiplied"),
        ([("Slice", [[3], [2**63 - 1], [1], [-1]], {})], "runtimes disagree on this slice"),
        ([("Reshape", [[1, 1, 4]], {}), ("Conv", [(1, 1, 1)], {"auto_pad": "SAME_UPPER", "strides": [4]})], "disagree"),
        ([("Add", [[0.0, np.nan, 0.0, 0.0]], {})], "tensor `w0_0`: it holds NaN"),
        ([("MatMul", [(4, 2000)], {}), ("Reshape", [[2000, 1]], {}), ("MatMul", [(1, 2000)], {})], "too large"),
    ],
)
def test_refusals_name_the_place(tmp_path, steps, message):
    (tmp_path / "p.vnnlib").write_text("")
    result = rav("vnnlib", save(tmp_path, [1, 4], steps), tmp_path / "p.vnnlib")
    assert result.returncode == 2 and message in result.stderr, result.stderr


@pytest.mark.parametrize("activation", ["Relu", "LeakyRelu", "Tanh", "Sigmoid"])
def test_the_greatest_output_is_bracketed(tmp_path, activation):
    layers = [
        ("MatMul", [(2, 12)], {}),
        ("Add", [(12,)], {}),
        (activation, [], {}),
        ("MatMul", [(12, 12)], {}),
        (activation, [], {}),
    ]
    path = save(tmp_path, ["batch", 2], [*layers, ("MatMul", [(12, 3)], {})])
    grid = np.stack(np.meshgrid(*[np.linspace(-3, 3, 601, dtype=np.float32)] * 2), -1).reshape(-1, 2)
    outputs = load(path)(grid)[0]
    most = outputs[grid.sum(axis=1) <= 1, 0].max()
    for kind, (bound, answer) in product(("Real", "float32"), ((most - 0.002, "sat"), (most + 0.03, "unsat"))):
        (tmp_path / "p.vnnlib").write_text(f"""(vnnlib-version <2.0>)
            (declare-network f (declare-input X {kind} [1,2]) (declare-output Y {kind} [3]))
            (assert (<= -3 X[0,0] 3)) (assert (<= -3 X[0,1] 3)) (assert (<= (+ X[0,0] X[0,1]) 1))
            (assert (or (>= Y[0] {bound}) (and (> Y[1] 99) (< Y[2] 0))))""")
        assert rav("vnnlib", path, tmp_path / "p.vnnlib").stdout.split()[0] == answer

    spec = f'network f = "{path}"\nstate a in [-3, 3]\nstate b in [-3, 3]\nstability s {{ label: argmax(f(a, b)), min_width: 0.02 }}'
    summary, out = build(spec, tmp_path)
    boxes = np.loadtxt(out / "s.csv", delimiter=",", skiprows=1, ndmin=2)
    for share in np.random.default_rng(0).random((8, 2)).round(1):
        points = boxes[:, [0, 2]] * (1 - share) + boxes[:, [1, 3]] * share
        assert np.array_equal(load(path)(points.astype(np.float32))[0].argmax(1), boxes[:, 4])
    assert summary["stability"]["s"]["share"] > 0.97


def test_no_stable_box_holds_a_label_that_rounding_changes(tmp_path):
    """The offset makes the rounding of the first layer about a hundredth, which the later layers spread."""
    offset = np.full(12, 1e5)
    hidden = [("MatMul", [(12, 12)], {}), ("Relu", [], {})]
    first = [("MatMul", [(2, 12)], {}), ("Add", [offset], {}), ("Sub", [offset], {}), ("Relu", [], {})]
    path = save(tmp_path, ["batch", 2], [*first, *hidden, *hidden, ("MatMul", [(12, 11)], {})])
    spec = f'network f = "{path}"\nstate a in [-99, 99]\nstate b in [-99, 99]\nstability s {{ label: argmax(f(a, b)), min_width: 0.1 }}'
    summary, out = build(spec, tmp_path)
    boxes = np.loadtxt(out / "s.csv", delimiter=",", skiprows=1)
    for share in np.random.default_rng(0).random((30, 2)).round(1):
        points = boxes[:, [0, 2]] * (1 - share) + boxes[:, [1, 3]] * share
        assert np.array_equal(load(path)(points.astype(np.float32))[0].argmax(1), boxes[:, 4])
    assert summary["stability"]["s"]["share"] > 0.5 and len(summary["stability"]["s"]["labels"]) > 1


def test_each_figure_of_stable_labels_is_checked(tmp_path):
    _, out = build("state x in [0, 1]\nstability s { label: x > 0.3, min_width: 0.1 }", tmp_path)
    text = (out / "summary.json").read_text()
    for figure, value in (("share", 0.5), ("share", 1), ("boxes", 99), ("labels", {"0": 0.5, "1": 0.4375})):
        summary = json.loads(text)
        summary["stability"]["s"][figure] = value
        (out / "summary.json").write_text(json.dumps(summary))
        result = rav("verify", out)
        assert result.returncode == 1 and f"gives `stability.s.{figure}" in result.stderr, figure


@needs_reference
@pytest.mark.parametrize(
    "path", sorted(DATA.glob("arch_comp/**/*.onnx")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_arch_comp_matches_onnxruntime(tmp_path, path):
    assert_imports(path, tmp_path)


@needs_reference
@pytest.mark.parametrize(("suite", "version"), [("acasxu", ""), ("rl_benchmarks", "2"), ("vnncomp_test", "")])
def test_known_answers(suite, version):
    for network, name, expected in csv.reader((DATA / suite / "expected.csv").read_text().splitlines()):
        result = rav(
            "vnnlib",
            DATA / suite / network,
            DATA / suite / name.replace("vnnlib/", f"vnnlib{version}/"),
            "--timeout",
            116,
        )
        assert (result.returncode, result.stdout.split()[0]) == (0, expected), (network, name)
        if expected == "sat":
            inputs, outputs = witness(result.stdout)
            np.testing.assert_allclose(runnable(DATA / suite / network)[1](inputs), outputs, atol=1e-4)


@needs_reference
@pytest.mark.parametrize("form", ["onnx", "nnet"])
def test_the_acas_slice_has_its_published_labels(tmp_path, form):
    text = (REFERENCE / "specs/acas.rav").read_text().replace('"../data', f'"{DATA}')
    if form == "nnet":
        arguments = text[text.index("acas(") : text.index("    ))")]
        text = text.replace("onnx", "nnet").replace(
            arguments, "acas(distance, bearing, heading, own_speed, intruder_speed"
        )
    summary, out = build(text, tmp_path)
    boxes, result = np.loadtxt(out / "advisory.csv", delimiter=",", skiprows=1), summary["stability"]["advisory"]
    published = [(-3, 3, 0), (-1.5, 1, 3), (-0.78, 2.1, 1), (-0.78, 1.57, 4), (-0.39, 1.97, 2)]
    published += [(0.7, -1.57, 3), (0.78, -0.78, 1), (0.9, -1.57, 4), (1.57, -0.78, 2), (0.95, -1.97, 4)]
    for bearing, heading, label in published:
        inside = (
            (boxes[:, 0] <= bearing) & (bearing <= boxes[:, 1]) & (boxes[:, 2] <= heading) & (heading <= boxes[:, 3])
        )
        assert set(boxes[inside, 4]) == {label}
    assert result["share"] >= 0.99007
    shortfalls = np.array([0.8642, 0.0235, 0.0376, 0.0443, 0.0305]) - list(result["labels"].values())
    assert (shortfalls > 0).all() and (shortfalls < 0.003).all()


@needs_reference
@pytest.mark.parametrize(("highest", "verdict"), [(1.175, "proven"), (1.2, "violated")])
def test_the_single_pendulum_in_closed_loop(tmp_path, highest, verdict):
    text = f"""network controller = "{DATA}/arch_comp/Single_Pendulum/controller_single_pendulum.onnx"
        state angle in [-0.5, 1.5]
        state rate in [-1.5, 0.5]
        state sample in [-0.5, 21.5]
        input torque in [-10, 10]
        dynamics every 0.05 by rk4(2) {{ der (angle, rate, sample) = (rate, 2 * sin(angle) + 8 * torque, 20) }}
        partition state {{ sample: 22 }}
        policy {{ torque = controller(angle, rate) }}
        obstacle late {{ sample >= 9.5, angle >= 1 or angle <= 0 }}
        goal done {{ sample >= 20.5 }}
        start {{ angle in [1, {highest}], rate in [0, 0.2], sample == 0 }}"""
    assert build(text, tmp_path, int(verdict != "proven"))[0]["verdict"] == verdict
