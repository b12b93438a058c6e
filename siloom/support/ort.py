"""onnxruntime, as the compiler, the host and the checks all use it."""

from typing import Any

from onnx import ModelProto


def plain_session(model: ModelProto) -> Any:
    """A session that runs each node as it is written. The optimiser would turn an integer `(1/x)*12` into `12/x`."""
    import onnxruntime  # Most compiles never need it, and it is slow to load.

    settings = onnxruntime.SessionOptions()
    settings.log_severity_level, settings.intra_op_num_threads = 4, 1
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.enable_cpu_mem_arena = False  # Each session would keep its largest tensors.
    return onnxruntime.InferenceSession(model.SerializeToString(), settings, ["CPUExecutionProvider"])


def reason_of(error: object) -> str:
    """A long message begins with a place in onnxruntime's source, and ends with the reason."""
    line = str(error).partition("\n")[0].rpartition(" : ")[2].strip()
    return line if len(line) <= 300 else line.rpartition(". ")[2][-300:]
