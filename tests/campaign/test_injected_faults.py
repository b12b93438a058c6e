"""The random tests must be able to fail. Each test breaks the compiler, and searches random graphs for the fault."""

import pytest

from campaign import layers
from campaign.__main__ import outcome, shrunk
from campaign.cases import Case, numbered
from campaign.levels import check_hardware, check_model
from campaign.runs import Hang
from siloom.dialects import flow, qint
from siloom.dialects.interpreter import BrokenRangeError
from siloom.dialects.syntax import integer
from siloom.simulation import SimulationFault
from siloom.transforms.flow.schedule.elastic import SizeFifos
from siloom.transforms.qreal import lines


class Unharmed(Exception):
    """The fault has changed nothing in this graph, which then needs no simulation."""


def first_failure(check, numbers, kinds=None):
    """The number of the graph, and its error."""
    for number in numbers:
        error = outcome(check, numbered(number, kinds), False)
        if isinstance(error, Exception | Hang) and not isinstance(error, Unharmed):
            return number, error
    pytest.fail("no graph shows the fault")


def test_a_threshold_that_is_off_by_one_is_found_and_its_graph_shrunk(monkeypatch):
    right = lines.line_thresholds
    monkeypatch.setattr(lines, "line_thresholds", lambda *line: right(*line) + 1)
    number, error = first_failure(check_model, range(100))
    small = Case.parse(repr(shrunk(number, check_model, False, error, most_trials=20)))
    assert len(small.model.graph.node) <= len(numbered(number).model.graph.node) // 2
    for each in (error, outcome(check_model, small, False)):
        assert str(each).startswith("wrong values of y")
    monkeypatch.undo()
    assert check_model(small).verdict == "exact"


def test_an_accumulator_that_is_one_bit_short(monkeypatch):
    right = qint.DotOp.bounds

    def short(op, *operands):
        bounds = right(op, *operands)
        spare = 1 << max(bounds.range.bits - 1 - (bounds.range.lo < 0), 0)
        return bounds.within(qint.Range(-spare, spare - 1))

    monkeypatch.setattr(qint.DotOp, "bounds", short)
    _, error = first_failure(check_model, range(100), [layers.dense])
    assert isinstance(error, BrokenRangeError) or str(error).startswith("wrong values")


def test_a_fifo_that_is_too_shallow(monkeypatch):
    right = SizeFifos.apply

    def shallow(a_pass, context, module):
        right(a_pass, context, module)
        fifos = [op for op in module.walk() if isinstance(op, flow.FifoOp) and op.depth.value.data >= 6]
        if not fifos:
            raise Unharmed
        for fifo in fifos:
            fifo.depth = integer(fifo.depth.value.data // 2)

    monkeypatch.setattr(SizeFifos, "apply", shallow)
    _, error = first_failure(check_hardware, range(200), [layers.join])
    assert isinstance(error, SimulationFault) or str(error).startswith(("cycles_per_inference is", "latency_cycles is"))
