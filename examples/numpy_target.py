"""A target from another package: it runs CumSum with NumPy. Its package would register it with

    [project.entry-points."siloom.targets"]
    numpy = "numpy_target:NumpyTarget"

and `--place NODE=numpy` or `--valid-place numpy` then sends work to it.
"""

import numpy as np
from onnx import load_from_string
from onnx.reference import ReferenceEvaluator

import siloom
from siloom.dialects.onnx import OnnxOp, main_function
from siloom.targets import Compiled, Executable, Target


class NumpyTarget(Target):
    name = "numpy"

    def refusals(self, module, input_types):
        return {
            op: siloom.CompileError("it runs only CumSum")
            for op in main_function(module).body.ops
            if isinstance(op, OnnxOp) and op.op_type != "CumSum"
        }

    def cost(self, ops, platform):
        return 500.0 * len(ops)

    def compile(self, module, job):
        path = f"model/{job.name}.onnx"
        return Compiled({path: siloom.export_model(module).SerializeToString()}, {"model": path})

    def load(self, entry, files):
        return NumpySegment(ReferenceEvaluator(load_from_string(files[entry["model"]])))


class NumpySegment(Executable):
    def __init__(self, evaluator):
        self.evaluator = evaluator

    def run(self, arrays, samples, engine):
        feeds = [dict(zip(self.evaluator.input_names, sample, strict=True)) for sample in zip(*arrays, strict=True)]
        return [np.stack(column) for column in zip(*(self.evaluator.run(None, feed) for feed in feeds), strict=True)]
