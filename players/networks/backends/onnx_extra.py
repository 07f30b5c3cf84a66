"""Imports of the optional packages `onnx` and `onnxruntime` (the `onnx` extra).

Import ONNX Runtime only through this module, which disables its telemetry first.
"""

import os

from referee.support.errors import ArenaError

__all__ = ["RUNTIME_VERSION", "onnx", "open_session"]

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this variable when it is imported.
try:
    import onnx
    import onnxruntime
except ImportError:
    raise ArenaError("ONNX files and int8 need the `onnx` extra: pip install onnx onnxruntime") from None

RUNTIME_VERSION: str = onnxruntime.__version__
_FATAL_ONLY = 4


def open_session(model: bytes) -> onnxruntime.InferenceSession:
    """Open a single-threaded CPU inference session for a serialised ONNX model. It logs only fatal errors."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    onnxruntime.disable_telemetry_events()  # The user's code may have imported ONNX Runtime before this module.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
