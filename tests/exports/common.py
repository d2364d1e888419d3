"""RAV names the program; RAV_REFERENCE may name a folder with specs/, oracle/ and data/."""

import json
import os
import subprocess
from pathlib import Path

import onnx
import onnxruntime
import pytest

ROOT = Path(__file__).parents[2]
RAV = Path(os.environ.get("RAV", ROOT / "target/debug/rav")).resolve()
REFERENCE = Path(os.environ.get("RAV_REFERENCE", "/nonexistent")).resolve()
needs_reference = pytest.mark.skipif(not (REFERENCE / "data").is_dir(), reason="needs the reference folder")


def rav(*arguments):
    return subprocess.run([RAV, *map(str, arguments)], capture_output=True, text=True, check=False)


def example(name):
    return (ROOT / f"examples/{name}.rav").read_text()


def build(text, folder, status=0):
    """The summary and the output folder. `rav verify` must agree with the build."""
    (folder / "spec.rav").write_text(text)
    result = rav("build", folder / "spec.rav", "--out", folder / "out", "--json", "--no-cache")
    assert result.returncode == status, result.stderr
    for path in (folder / "out").glob("*.onnx"):
        onnx.checker.check_model(path, full_check=True)
        graph = onnx.load(path).graph
        # onnxruntime warns of each unused tensor.
        assert {tensor.name for tensor in graph.initializer} <= {name for node in graph.node for name in node.input}
    verified = rav("verify", folder / "out")
    assert verified.returncode == status and (status == 0 or "truthful" in verified.stderr), verified.stderr
    return json.loads(result.stdout), folder / "out"


def load(path):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda states: session.run(None, {session.get_inputs()[0].name: states})
