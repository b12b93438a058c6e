"""What test_axi.py runs inside the simulator. cocotbext-axi drives and watches the ports."""

import itertools
import random

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, gather
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource


class Network:
    """One design. A frame is the bytes of one int8 sample, so it must end at `tlast` and be cut short by `tkeep`."""

    def __init__(self, dut, name):
        wires = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, f"{name}_s_axis_0"), **wires)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, f"{name}_m_axis_0"), **wires)
        with np.load(f"{name}.npz") as samples:
            self.inputs, self.outputs = ([row.tobytes() for row in samples[key]] for key in "xy")

    def stall(self, share, seed):
        rng = random.Random(seed)
        for end in (self.source, self.sink):
            end.set_pause_generator(rng.random() < share for _ in itertools.count())

    def send(self):
        for frame in self.inputs:
            self.source.send_nowait(frame)

    async def check(self):
        self.send()
        for frame in self.outputs:
            assert bytes((await self.sink.recv()).tdata) == frame
        await ClockCycles(self.sink.clock, 50)
        assert self.sink.empty() and self.sink.idle()


async def reset(dut):
    """For just one cycle."""
    dut.aresetn.value = 0
    await RisingEdge(dut.aclk)
    dut.aresetn.value = 1
    await RisingEdge(dut.aclk)


async def start(dut):
    Clock(dut.aclk, 10, "ns").start(start_high=False)
    await reset(dut)
    return [Network(dut, name) for name in ("left", "right")]


@cocotb.test(timeout_time=100, timeout_unit="us")
@cocotb.parametrize(share=[0, 0.6])
async def two_designs_at_once(dut, share):
    networks = await start(dut)
    for seed, network in enumerate(networks):
        network.stall(share, seed)
    await gather(*(network.check() for network in networks))


@cocotb.test(timeout_time=100, timeout_unit="us")
@cocotb.parametrize((("cycles", "blocked"), [(3, False), (31, False), (97, False), (200, True)]))
async def reset_in_mid_stream(dut, cycles, blocked):
    networks = await start(dut)
    for network in networks:
        network.sink.pause = blocked
        network.send()
    await ClockCycles(dut.aclk, cycles)
    assert all(network.sink.count() < len(network.outputs) for network in networks)
    for network in networks:
        network.source.clear()
    await reset(dut)
    for network in networks:
        network.sink.clear()
        network.sink.pause = False
    await gather(*(network.check() for network in networks))
