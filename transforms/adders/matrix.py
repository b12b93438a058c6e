"""Multiply by a constant matrix: split the weights into digits, share partial sums, and compress what is left."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from siloom.dialects.dp.netlist import Netlist
from siloom.dialects.dp.words import Bounds, Word
from siloom.transforms.adders.digits import signed_digits
from siloom.transforms.adders.heap import Heap, compress, round_delay, shrink, tabulate
from siloom.transforms.adders.rounds import Style, bit_cost
from siloom.transforms.adders.search import Graph, find_sharing
from siloom.transforms.adders.sharing import Shape, Term

WIDEST_BEAM = 24
NARROWEST_BEAM = 6
BEAM_BUDGET = 1024
"""The beam's width times the number of outputs."""
MAX_USES = 8
"""With this many users a shared sum is worth any cell that removes a bit, so all such sums can have the same plans."""


def build_sums(
    net: Netlist,
    words: Sequence[Word],
    weights: NDArray[Any],
    bias: Sequence[int] | None = None,
    ranges: Sequence[Bounds | None] | None = None,
) -> list[Word]:
    """`words @ weights + bias`, for `weights[K, N]`. Each of `ranges` is a trusted claim about its result."""
    columns = [[int(weight) for weight in column] for column in weights.T.tolist()]
    constants = [0] * len(columns) if bias is None else [int(value) for value in bias]
    claims = [None] * len(columns) if ranges is None else ranges
    words, columns, constants = _distinct_inputs(words, columns, constants)
    results = [_one_adder(net, words, *output) for output in zip(columns, constants, claims, strict=True)]
    if pending := [index for index, result in enumerate(results) if result is None]:
        beam = min(max(BEAM_BUDGET // len(pending), NARROWEST_BEAM), WIDEST_BEAM)
        style = Style(net.device.lut_inputs, beam, bit_cost(net.device.lut_inputs))
        graph = find_sharing(_shapes(net, words), [columns[index] for index in pending], style.lut_inputs)
        heaps = _build_nodes(net, words, graph, style)
        for index, terms in zip(pending, graph.sums, strict=True):
            # Shared sums overlap in their inputs, so the range is tighter when taken over the inputs themselves.
            heap = _total(heaps, terms, constants[index]).narrowed(_range(words, columns[index], constants[index]))
            results[index] = compress(net, heap.narrowed(claims[index]), style)
    return [result for result in results if result is not None]


def _distinct_inputs(
    words: Sequence[Word], columns: Sequence[Sequence[int]], constants: Sequence[int]
) -> tuple[list[Word], list[list[int]], list[int]]:
    """The same sums, with constant words moved into the bias, and repeated or shifted words merged."""
    rows: dict[Word, list[tuple[int, int]]] = {}
    for row, word in enumerate(words):
        if not word.is_constant:
            shift = word.trailing_zeros
            rows.setdefault(word.shifted(-shift), []).append((row, shift))
    fixed = [(row, word.lo) for row, word in enumerate(words) if word.is_constant]
    return (
        list(rows),
        [[sum(column[row] << shift for row, shift in same) for same in rows.values()] for column in columns],
        [c + sum(column[row] * value for row, value in fixed) for c, column in zip(constants, columns, strict=True)],
    )


def _range(words: Sequence[Word], column: Sequence[int], constant: int) -> Bounds:
    ends = [sorted((weight * word.lo, weight * word.hi)) for weight, word in zip(column, words, strict=True)]
    return constant + sum(lo for lo, _ in ends), constant + sum(hi for _, hi in ends)


def _one_adder(
    net: Netlist, words: Sequence[Word], column: Sequence[int], constant: int, claim: Bounds | None
) -> Word | None:
    """A sum of at most two operands reads best, and costs least, as a plain addition or subtraction."""
    if sum(len(signed_digits(weight)) for weight in column) + (constant != 0) > 2:
        return None
    operands = [
        (sign, word.shifted(shift))
        for word, weight in zip(words, column, strict=True)
        for shift, sign in signed_digits(weight)
    ]
    if len(operands) < 2:
        operands.append((1, Word.constant(constant)))
    match sorted(operands, reverse=True):
        case [(1, a)]:
            return a.narrowed(claim)
        case [(1, a), (1, b)]:
            return net.add(a, b, bounds=claim)
        case [(1, a), (-1, b)]:
            return net.sub(a, b, bounds=claim)
    return None


def _shapes(net: Netlist, words: Sequence[Word]) -> list[Shape]:
    times = [net.arrival(word.bits) / round_delay(net.device) for word in words]
    latest = max(times, default=0.0)
    depths = [round(time - latest) for time in times]
    return [Shape(word.hi - word.lo, word.width, depth, depth) for word, depth in zip(words, depths, strict=True)]


def _total(heaps: Sequence[Heap], terms: Sequence[Term], constant: int = 0) -> Heap:
    return Heap.of_sum([(heaps[node], sign << shift) for node, shift, sign in terms], constant)


def _build_nodes(net: Netlist, words: Sequence[Word], graph: Graph, style: Style) -> list[Heap]:
    """A heap for every node. One that is used only once is left whole, for its user to compress."""
    uses = Counter(term.node for terms in (*graph.sums, *(node.terms for node in graph.nodes)) for term in terms)
    heaps = [Heap.of_word(word) for word in words]
    over_inputs = list(heaps)
    for index, node in enumerate(graph.nodes[len(words) :], len(words)):
        heap = _total(heaps, node.terms)
        fits = node.shape.support <= style.lut_inputs
        over_inputs.append(_total(over_inputs, node.terms) if fits else heap)
        width = (heap.hi - heap.lo).bit_length()
        if fits and (heap.size - width) * uses[index] * style.bit_cost > width:
            bits = tabulate(net, over_inputs[index], heap.lo, width)
            heap = Heap.of_bits(((bit, 1 << place) for place, bit in enumerate(bits)), heap.lo, (heap.lo, heap.hi))
        elif not fits and uses[index] > 1:
            heap = shrink(net, heap, style._replace(bit_cost=style.bit_cost * min(uses[index], MAX_USES)))
        heaps.append(heap)
    return heaps
