"""The packages of the `onnx` extra. ONNX Runtime is imported only here, so that its telemetry is off in any process."""

import os

from referee.support.errors import ArenaError

__all__ = ["RUNTIME_VERSION", "onnx", "open_session"]

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read during the import.
try:
    import onnx
    import onnxruntime
except ImportError:
    raise ArenaError("ONNX files and int8 need the `onnx` extra: pip install onnx onnxruntime") from None

RUNTIME_VERSION: str = onnxruntime.__version__
_FATAL_ONLY = 4


def open_session(model: bytes) -> onnxruntime.InferenceSession:
    """A session that runs on one thread of the CPU, and logs nothing."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    onnxruntime.disable_telemetry_events()  # The caller's own program may have imported it first.
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
