"""`verify` against the RTL: each test breaks a build's Verilog or its file of writes."""

import re
from functools import cache

import onnx
import pytest
from graphs import Graph, dense_network

import siloom
from siloom.verify import hardware

RTL, WRITES = "rtl/net.sv", "reload/fabric_0.hex"


@cache
def compiled():
    return siloom.compile(dense_network((6, 4, 3)), top="net", cycles=24, reloadable=True)


def verified(path=RTL, edit=lambda text: text, design=None, **flags):
    design = design or compiled()
    edited = siloom.Design(design.manifest, design.files | {path: edit(design.files[path].decode()).encode()})
    return edited.verify(only="rtl", **{"samples": 6, "simulator": "icarus"} | flags)


def replacing(pattern, replacement, count=0):
    def edit(text):
        text, found = re.subn(pattern, replacement, text, count=count)
        assert found
        return text

    return edit


def rewired(pin, logic):
    """The top module's body uses the wire `inner` in place of a pin, and `logic` joins the two."""

    def edit(text):
        top = re.search(r"module net\(.*?\);(.*?)endmodule", text, re.DOTALL)
        body = re.sub(rf"(?<![.\w]){pin}\b", "inner", top[1])
        return f"{text[: top.start(1)]}\nwire [$bits({pin}) - 1 : 0] inner;\n{logic}\n{body}{text[top.end(1) :]}"

    return edit


def driven(pin, value, logic=""):
    return rewired(pin, f"{logic} assign inner = {value};")


def test_a_right_build_passes_every_trial():
    verification = verified(edit=driven("aresetn", "aresetn"))
    assert verification, str(verification)
    assert re.search("back-pressure, resets and short frames(.|\n)*other weights", str(verification))


def reset_that_fails(condition):
    counter = "int resets = 0; always @(posedge aclk) if (!aresetn) resets <= resets + 1;"
    return driven("aresetn", f"aresetn || {condition}", counter)


STUCK = "logic stuck = 0; always @(posedge aclk) if (inner === 1) stuck <= 1; assign frame_error = stuck;"
ONE_ADDRESS = "assign s_axi_rdata = s_axi_araddr == 0 ? inner : 0;"

FAULTS = {
    "a reset that works once": (reset_that_fails("resets > 0"), "resets in mid-stream"),
    "a reset that works twice": (reset_that_fails("resets > 1"), "resets in mid-stream"),
    "one reset that is missed": (reset_that_fails("resets == 1"), "resets in mid-stream|not low after a reset"),
    "tlast is ignored": (driven("s_axis_0_tlast", "0"), "short frame"),
    "frame_error stays low": (rewired("frame_error", "assign frame_error = 0;"), "frame_error is low"),
    "frame_error stays high": (rewired("frame_error", "assign frame_error = 1;"), "frame_error is not low"),
    "frame_error outlives a reset": (rewired("frame_error", STUCK), "short frame.*not low after a reset"),
    "every weight is inverted": (driven("s_axi_wdata", "~s_axi_wdata"), "other weights"),
    "writes do nothing": (driven("s_axi_wstrb", "4'b0"), "other weights"),
    "a wrong signature": (rewired("s_axi_rdata", "assign s_axi_rdata = 1;"), "gives 1, and the signature is"),
    "a signature at one address": (rewired("s_axi_rdata", ONE_ADDRESS), "gives 0, and the signature is"),
    "rvalid stays low": (rewired("s_axi_rvalid", "assign s_axi_rvalid = 0;"), "read of s_axi has no answer"),
    "rvalid stays high": (rewired("s_axi_rvalid", "assign s_axi_rvalid = 1;"), "read that was not asked"),
    "rvalid does not wait": (driven("s_axi_rready", "1"), "read of s_axi has no answer"),
    "reads are refused": (rewired("s_axi_rresp", "assign s_axi_rresp = 2;"), "read of s_axi was refused"),
    "one memory takes no writes": (replacing(r"(\.write +\()[^)]*\)", r"\g<1>1'b0)", 1), "other weights"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_rtl_fails(fault):
    edit, message = FAULTS[fault]
    verification = verified(edit=edit)
    assert not verification
    assert re.search(message, verification.findings[-1].text)


@pytest.mark.parametrize("updated", [False, True])
@pytest.mark.parametrize(
    ("edit", "message"),
    [(lambda text: "", "has 0 writes"), (replacing(r" 0", " 1", 1), "line . of")],
    ids=["empty", "one word"],
)
def test_a_damaged_file_of_writes_fails(edit, message, updated):
    design = compiled().updated(dense_network((6, 4, 3), seed=1)) if updated else compiled()
    (finding,) = verified(WRITES, edit, design).findings
    assert not finding.ok
    assert re.search(message, finding.text)


def test_many_samples_are_simulated_in_batches(monkeypatch):
    monkeypatch.setattr(hardware, "_BATCH_ELEMENTS", 0)
    assert "identical on 10 samples" in str(verified(samples=10))
    inputs = [[0] * 6] * 9 + [[77] * 6]
    spoilt = driven("s_axis_0_tdata", "s_axis_0_tdata[7:0] == 77 ? ~s_axis_0_tdata : s_axis_0_tdata")
    assert "sample 9 has" in str(verified(edit=spoilt, inputs=inputs, samples=10))


def test_a_random_sample_that_the_host_refuses_is_replaced():
    g = Graph()
    index = g.op("Cast", g.input("x", [1, 4]), to=onnx.TensorProto.INT32)
    rows = g.qdq(g.op("Gather", g.floats([10, 3]), index, name="rows"), 0.02)
    model = g.model(y=g.op("MatMul", rows, g.weights([3, 2]), name="dense"))
    design = siloom.compile(model, place={"rows": "host", "dense": "fabric"}, cycles=100)
    assert "identical on 4 samples" in str(design.verify(only="rtl", samples=4, simulator="icarus"))
