"""Take one case down through the compiler, by way of text between the passes, and check its values after each."""

import lowered
import numpy as np
import reference
from xdsl.parser import Parser

import siloom
from siloom.dialects import interpreter, qint
from siloom.lowering.onnx_to_qint import approximations, lower_to_qint
from siloom.transforms.onnx import fix_shapes
from siloom.transforms.qint import ImplementSteps

CONTEXT = siloom.context()


def through_text(module, unless=None):
    """Replaces the module's contents by what its text parses to, and returns the text."""
    if (text := str(module)) == unless:
        return text
    parsed = Parser(CONTEXT, text).parse_module()
    parsed.verify()
    assert parsed.is_structurally_equivalent(module) or str(parsed) == text, "the IR changes on its way through text"
    for op in reversed(list(module.ops)):
        module.body.block.erase_op(op)
    for op in list(parsed.ops):
        op.detach()
        module.body.block.add_op(op)
    module.attributes = parsed.attributes
    return text


def assert_equal(got, want, where, tolerance=0):
    wrong = ~(np.abs(got.reshape(want.shape) - want) <= tolerance)
    assert not wrong.any(), f"wrong values {where}: {got.reshape(want.shape)[wrong][:4]} for {want[wrong][:4]}"


def compare_with_reference(module, outputs, expected, case):
    """Returns whether every output could be compared. One behind an approximation's quantiser has no bound."""
    last = {node.output[0]: node.name for node in case.model.graph.node}
    bounds = dict.fromkeys(expected, 0)
    for approximation in approximations.listed(module):
        ends = [name for name in expected if last[name] == approximation["node"]]
        if not ends or any(name in node.input for node in case.model.graph.node for name in ends):
            return False
        bounds[ends[0]] += approximation["bound"]
    for port, codes in zip(qint.port_codes(interpreter.only_function(module))[1], outputs, strict=True):
        want, origin = expected[port.tensor], np.abs(port.decode(0 * codes))
        rounding = 2.0**-44 * (np.abs(want) + origin.reshape(want.shape))  # of the decoding, which is in float64
        assert_equal(port.decode(codes), want, f"of {port.tensor}", rounding + bounds[port.tensor])
    return True


def check_software(case):
    """Returns what became of the case: "exact", or "approximated" if only the levels could be compared."""
    expected, options = reference.evaluate(case.model, case.inputs), case.options
    module = siloom.import_model(case.model)
    through_text(module)
    fix_shapes(module, {})
    siloom.optimize(module)
    through_text(module)
    if not any(node.domain.endswith("channels_last") or node.op_type == "Scan" for node in []):
        first = {name: array[-1:] for name, array in case.inputs.items()}
        for name, got in reference.evaluate(siloom.export_model(module), first).items():
            want = expected[name][-1:]
            assert_equal(got, want, f"of {name} after the onnx passes", 2.0**-44 * np.abs(want))
    known = {}

    def run_pass(a_pass, module):
        a_pass.apply(CONTEXT, module)
        before, known["text"] = known.get("text"), through_text(module, known.get("text"))
        if known["text"] == before:
            return
        known.setdefault("inputs", lowered.encode(module, case.inputs))
        outputs = interpreter.run(module, known["inputs"])
        if "outputs" not in known:
            known.update(outputs=outputs, exact=compare_with_reference(module, outputs, expected, case))
        for got, want in zip(outputs, known["outputs"], strict=True):
            assert_equal(got, want, f"after {a_pass.name}")

    steps = ImplementSteps(options["cycles"] or 256, options.get("device", "xc7z020"), options.get("use_dsp", True))
    lower_to_qint(module, options.get("input_types"), run_pass, steps)
    return "exact" if known["exact"] else "approximated"
