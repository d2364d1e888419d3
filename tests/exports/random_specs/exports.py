"""Runs the exported files as a user would."""

import _ctypes
import ctypes
import subprocess
from contextlib import contextmanager

import numpy as np
import onnxruntime

BATCH = """#include "controller.c"
void all(const double *states, double *controls, int64_t *statuses, long count) {
    for (long i = 0; i < count; i++) statuses[i] = rav_control(states + i * RAV_STATES, controls + i * RAV_INPUTS);
}
"""


def in_onnxruntime(path):
    """The function of an ONNX file, under the default optimiser."""
    options = onnxruntime.SessionOptions()
    # Each core has a process of its own.
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda states: session.run(None, {"state": np.ascontiguousarray(states)})


@contextmanager
def in_c(out, inputs, optimised):
    """The function of controller.c. Optimising it is slow, and brings in fused multiply-add."""
    library_path = out.parent / "controller.so"
    flags = ["-O2", "-march=native", "-ffp-contract=fast"] if optimised else []
    command = ["cc", *flags, "-pipe", "-shared", "-fPIC", "-I", out, "-xc", "-", "-o", library_path, "-lm"]
    subprocess.run(command, input=BATCH, text=True, check=True)
    library = ctypes.CDLL(str(library_path))

    def run(states):
        states = np.ascontiguousarray(states, dtype=float)
        controls = np.empty((len(states), inputs))
        statuses = np.empty(len(states), dtype=np.int64)
        library.all(states.ctypes, controls.ctypes, statuses.ctypes, ctypes.c_long(len(states)))
        return controls, statuses

    try:
        yield run
    finally:
        _ctypes.dlclose(library._handle)
