"""Thresholds fused with their sums, against plain integer arithmetic."""

import dataclasses

import numpy as np
import pytest
from dp.kernels import Kernel

from siloom.dialects.dp.cells import Kind
from siloom.dialects.dp.circuit import Circuit
from siloom.dialects.dp.evaluate import Levels
from siloom.dialects.dp.netlist import Netlist
from siloom.support.device import load_device
from siloom.transforms.adders import build_sums
from siloom.transforms.adders.signs import fuse_signs
from siloom.transforms.dp.trim import trim


def fused(net, bits, x):
    """The circuit that gives only `bits`, and their levels for the inputs `x`."""
    circuit = fuse_signs(trim(Circuit(tuple(net.cells), (tuple((bit,) for bit in bits),))), net.device.lut_inputs)
    levels = Levels(circuit.cells, [x])
    return circuit, np.stack([levels.read(bit) for bit in circuit.results[0]], axis=1)


@pytest.mark.parametrize("seed", range(24))
def test_neurons_keep_their_verdicts(seed):
    rng = np.random.default_rng(seed)
    net = Netlist(dataclasses.replace(load_device("xc7z020"), lut_inputs=int(rng.choice([4, 5, 6, 6]))))
    rows, top, limit = int(rng.integers(2, 40)), int(rng.choice([1, 1, 3])), rng.choice([1, 1, 5])
    weights, x = rng.integers(-limit, limit + 1, (rows, 6)), rng.integers(0, top + 1, (400, rows))
    bias = -(x @ weights)[0]
    sums = build_sums(net, [net.input(0, lane, 0, top) for lane in range(rows)], weights, bias)
    assert (fused(net, [word.sign for word in sums], x)[1] == (x @ weights + bias < 0)).all()


@pytest.mark.parametrize("place", range(1, 6))
def test_any_one_bit_of_a_short_sum_or_difference_needs_no_chain(place):
    net, x = Netlist(load_device("xc7z020")), np.indices((16, 16, 2)).reshape(3, -1).T - [8, 0, 0]
    a, b, c = net.input(0, 0, -8, 7), net.input(0, 1, 0, 15), net.input(0, 2, 0, 1)
    words = [net.add(a, b, c.bits[0]), net.sub(a, b), net.add(a.inverted(), b)]
    circuit, levels = fused(net, [word.bits[place] for word in words], x)
    assert (levels == (x @ [[1, 1, -1], [1, -1, 1], [1, 0, 0]] - [0, 0, 1]) >> place & 1).all()
    assert {cell.kind for cell in circuit.cells} == {Kind.INPUT, Kind.LUT}


def test_a_binary_layer_ends_in_luts():
    rng, kernel = np.random.default_rng(0), Kernel((12, 0, 1))
    sums = kernel.dot(kernel.reshape(kernel.args[0], [1, 1, 12]), rng.choice([-1, 1], (1, 12, 4)))
    circuit = kernel.finish(kernel.step(kernel.reshape(sums, [4]), rng.integers(-1, 2, (4, 1)))).check().circuit
    last = [circuit.cells[circuit.drivers[bit >> 1]] for bit in circuit.result_bits()]
    assert {cell.kind for cell in last} == {Kind.LUT}
    chains = [cell for cell in circuit.cells if cell.kind is Kind.CHAIN]
    assert all(circuit.last_reads[cell.net + cell.width - 2] >= 0 for cell in chains)
