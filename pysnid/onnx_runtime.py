"""The one way to open an ONNX Runtime session: on one CPU thread, and without telemetry."""

from pathlib import Path
from typing import Any

_FATAL_ONLY = 4
"""ONNX Runtime's level of logging. Its other errors reach the caller as exceptions."""


def open_session(model: Path | bytes) -> Any:
    """Load a network to run on one thread of the CPU, since each core has a process of its own.

    Parameters
    ----------
    model
        An ONNX file, or its content.

    Returns
    -------
    onnxruntime.InferenceSession
        A model that cannot be loaded raises one of ONNX Runtime's errors instead. Their only
        common base is `Exception`.
    """
    import onnxruntime  # Slow to import, and many jobs run no network.

    # The variable that pysnid/__init__.py sets is not read by older builds for Windows, and comes
    # too late in a program that imported ONNX Runtime before pysnid.
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
