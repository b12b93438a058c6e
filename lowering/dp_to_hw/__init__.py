"""From a kernel's circuit to the signals and registers inside its handshake."""

from collections import defaultdict
from collections.abc import Sequence

from siloom.dialects.dp.cells import ACCUMULATORS, Cell, Kind, Schedule, column_bits
from siloom.dialects.dp.circuit import Circuit
from siloom.dialects.dp.ops import circuit_of
from siloom.dialects.dp.text import runs
from siloom.dialects.dp.words import ONE, Bits
from siloom.dialects.flow import KernelOp, stream_of
from siloom.dialects.qint import range_of
from siloom.dialects.rtl import Signal, cat, const, identifier, mux
from siloom.lowering.dp_to_hw.cells import combinational, product
from siloom.lowering.stages import Stages
from siloom.transforms.dp.check import check_kernel


class _Emitter:
    def __init__(self, circuit: Circuit, inputs: Sequence[Sequence[Signal]], stages: Stages, node: str | None) -> None:
        self.circuit, self.inputs, self.stages, self.node = circuit, inputs, stages, node
        self.nets: dict[int, list[tuple[Signal, int]]] = {}
        """For each net, the word that holds it and its place there, in each stage from when it is ready."""
        self._words: dict[tuple[Bits, int], Signal] = {}

    def run(self) -> None:
        roms: dict[tuple[Schedule, int, int], list[int]] = defaultdict(list)
        for index, cell in enumerate(self.circuit.cells):
            if cell.kind is Kind.ROM:
                roms[cell.param.schedule, cell.param.block, self.circuit.stage(index)].append(index)
        for (schedule, block, stage), members in roms.items():
            self._publish(members, self._rom([self.circuit.cells[index] for index in members], schedule, block, stage))
        for index, cell in enumerate(self.circuit.cells):
            if cell.kind is not Kind.ROM:
                self._publish([index], self._cell(cell, self.circuit.stage(index)))

    def word(self, bits: Bits, stage: int) -> Signal:
        """`bits` as they stand in `stage`."""
        if (bits, stage) not in self._words:
            parts = []
            for first, length, repeats in runs(bits, self.circuit.drivers):
                if first <= ONE:
                    parts.append(const(-first, length * repeats))
                    continue
                # Nets that neighbour in their cell, and are read in this stage, neighbour in its registers too.
                word, place = self.nets[first >> 1][stage - self.circuit.ready(self.circuit.drivers[first >> 1])]
                part = word[place : place + length]
                parts.append((~part if first & 1 else part).repeat(repeats))
            self._words[bits, stage] = cat(parts)
        return self._words[bits, stage]

    def _publish(self, members: Sequence[int], word: Signal) -> None:
        """Carry the outputs of cells, which `word` holds side by side, as far down the pipeline as each is read."""
        circuit = self.circuit
        cells = [circuit.cells[index] for index in members]
        nets = [net for cell in cells for net in range(cell.net, cell.net + cell.width)]
        for place, net in enumerate(nets):
            self.nets[net] = [(word, place)]
        stage = circuit.ready(members[0])
        while carried := [place for place, net in enumerate(nets) if circuit.last_reads[net] > stage]:
            if cells[0].kind is Kind.MUL and stage == circuit.ready(members[0]):
                carried = list(range(len(nets)))  # A DSP block's own register can take the whole result, or none of it.
            word = word if len(carried) == len(nets) else cat(word[place] for place in carried)
            word = self.stages.delay(word, stage, stage + 1, f"{self._label(cells[0])}_s{stage + 1}")
            nets, stage = [nets[place] for place in carried], stage + 1
            for place, net in enumerate(nets):
                self.nets[net].append((word, place))

    def _rom(self, cells: Sequence[Cell], schedule: Schedule, block: int, stage: int) -> Signal:
        contents = column_bits([column for cell in cells for column in cell.param.columns], schedule.depth)
        style, name = "block" if block else "logic", self._label(cells[0])
        return self.stages.rom(stage, contents, 1, schedule.hold, bool(schedule.per_result), style=style, name=name)

    def _cell(self, cell: Cell, stage: int) -> Signal:
        if cell.kind is Kind.INPUT:
            operand, lane = cell.param
            return self.inputs[int(operand)][int(lane)][: cell.width]
        if cell.kind is Kind.ADDRESS:
            depth, hold, per_result = cell.param
            return self.stages.address(stage, depth, hold, bool(per_result)).resize(cell.width)
        if cell.kind in ACCUMULATORS:
            return self._accumulator(cell, [self.word(bits, stage) for bits in cell.inputs], stage)
        word = combinational(cell, lambda bits: self.word(bits, stage), self._label(cell))
        if cell.kind is Kind.READ and stage < self.circuit.latency:
            return self.stages.delay(word, stage, stage + 1, f"{self._label(cell)}_word")
        return word if word.constant is not None else word.named(self._label(cell))

    def _accumulator(self, cell: Cell, inputs: Sequence[Signal], stage: int) -> Signal:
        term = product(inputs[0], inputs[1], cell.width) if len(inputs) == 2 else inputs[0]

        def update(previous: Signal, first: Signal) -> Signal:
            if cell.kind is Kind.PEAK:
                return mux(first | previous.lt(term), term, previous)
            kept = mux(first, 0, previous)
            if len(inputs) == 2:
                return term + kept
            # Only the second operand's logic fits a carry chain's LUT, and synthesis may swap those of an addition.
            return (cat([const(0, 1), term]) - cat([const(1, 1), ~kept]))[1:]

        return self.stages.accumulate(stage, cell.width, update, *cell.param)

    def _label(self, cell: Cell) -> str:
        """The module is named after the kernel's own node, so only cells of other nodes say theirs."""
        role = "sum" if cell.kind in (Kind.ADD, Kind.SUB, Kind.CHAIN) else str(cell.kind)
        return role if cell.name in ("", self.node) else f"{identifier(cell.name, longest=20)}_{role}"


def lower_body(kernel: KernelOp, inputs: Sequence[Sequence[Signal]], stages: Stages) -> list[list[Signal]]:
    """The lanes of each result in the last stage, given the lanes of each input in stage 0."""
    check_kernel(kernel)
    holder = circuit_of(kernel)
    assert holder
    emitter = _Emitter(holder.circuit, inputs, stages, kernel.node_name)
    emitter.run()
    return [
        [emitter.word(bits, kernel.stages).resize(stream_of(stream).bits, range_of(value).lo < 0) for bits in lanes]
        for lanes, value, stream in zip(holder.circuit.results, holder.outputs, kernel.outputs, strict=True)
    ]
