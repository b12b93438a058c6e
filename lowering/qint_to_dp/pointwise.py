"""The circuits of qint's pointwise operations. Each function takes and gives whole tensors of elements."""

from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import numpy as np

from siloom.dialects import qint
from siloom.dialects.dp.netlist import Netlist
from siloom.dialects.dp.words import ZERO, Bit, Word, meet
from siloom.lowering.qint_to_dp import tables
from siloom.lowering.qint_to_dp.products import multiply
from siloom.lowering.qint_to_dp.values import Datapath, Element, Sum, tensor
from siloom.support.arrays import Array
from siloom.support.integers import width_of


def built(path: Datapath, elements: Array) -> Array:
    """The tensor with its sums made into words. Constants and ROM words stay as they are."""
    sums = tensor((x if isinstance(x, Sum) else 0 for x in elements.flat), elements.shape)
    pairs = zip(elements.flat, path.words(sums).flat, strict=True)
    return tensor((word if isinstance(x, Sum) else x for x, word in pairs), elements.shape)


def each(function: Callable[..., Element], *operands: Array) -> Array:
    arrays = np.broadcast_arrays(*operands)
    return tensor(map(function, *(array.flat for array in arrays)), arrays[0].shape)


def _read_once(path: Datapath, *operands: Array) -> Iterator[Array]:
    """A sum that broadcasting would repeat is built first, or its adders would be repeated too."""
    size = prod(np.broadcast_shapes(*(operand.shape for operand in operands)))
    return (operand if operand.size == size else built(path, operand) for operand in operands)


def add(path: Datapath, op: qint.AddOp, a: Array, b: Array) -> Array:
    return each(lambda x, y: path.linear(x).plus(path.linear(y)), *_read_once(path, a, b))


def sub(path: Datapath, op: qint.SubOp, a: Array, b: Array) -> Array:
    return each(lambda x, y: path.linear(x).plus(multiply(path, y, -1)), *_read_once(path, a, b))


def mul(path: Datapath, op: qint.MulOp, a: Array, b: Array) -> Array:
    def only_shifts(factors: Array) -> bool:
        return all(isinstance(factor, int) and abs(factor).bit_count() <= 1 for factor in factors.flat)

    operands = _read_once(path, a, b) if only_shifts(a) or only_shifts(b) else (built(path, a), built(path, b))
    return each(lambda x, y: multiply(path, x, y), *operands)


def clamp_word(net: Netlist, x: Word, lo: int, hi: int) -> Word:
    under, over = net.less(x, Word.constant(lo)), net.less(Word.constant(hi), x)
    least, most = min(max(x.lo, lo), hi), max(min(x.hi, hi), lo)
    width = width_of(least, most)
    # Which limit applies is only wiring, so each bit of the result is one LUT of `under`, `over` and its own.
    ends = [Word.constant(end).resized(width) for end in (least, most)]
    limit = ends[under == ZERO] if ZERO in (under, over) else net.select_bits(x.sign if lo <= 0 <= hi else under, *ends)
    return Word.within(net.select_bits(net.any_of([under, over]), limit, x.resized(width)), least, most)


def clamp(path: Datapath, op: qint.ClampOp, x: Array) -> Array:
    return each(lambda word: clamp_word(path.net, word, *qint.range_of(op.result)), path.words(x))


def greater_of(net: Netlist, a: Word, b: Word) -> Word:
    a, b = (b, a) if a.is_constant else (a, b)
    return net.select(net.less(a, b), b, a, (max(a.lo, b.lo), max(a.hi, b.hi)))


def lesser_of(net: Netlist, a: Word, b: Word) -> Word:
    a, b = (b, a) if a.is_constant else (a, b)
    return net.select(net.less(b, a), b, a, (min(a.lo, b.lo), min(a.hi, b.hi)))


def extreme(path: Datapath, op: qint.MinOp | qint.MaxOp, a: Array, b: Array) -> Array:
    choose = greater_of if isinstance(op, qint.MaxOp) else lesser_of
    return each(lambda x, y: choose(path.net, x, y), path.words(a), path.words(b))


def _equal(net: Netlist, a: Word, b: Word) -> Bit:
    if a.hi < b.lo or b.hi < a.lo:
        return ZERO
    width = width_of(min(a.lo, b.lo), max(a.hi, b.hi))
    pairs, size = list(zip(a.resized(width), b.resized(width), strict=True)), net.device.lut_inputs // 2
    if a.is_constant or b.is_constant:
        return net.all_of(x ^ y ^ 1 for x, y in pairs)
    agreeing = []
    for start in range(0, width, size):
        xs, ys = zip(*pairs[start : start + size], strict=True)
        agreeing.append(net.lut(xs + ys, sum(1 << (code | code << len(xs)) for code in range(1 << len(xs)))))
    return net.all_of(agreeing)


def compare(path: Datapath, op: qint.CompareOp, a: Array, b: Array) -> Array:
    predicate, net = op.predicate.data, path.net

    def holds(x: Word, y: Word) -> Word:
        x, y = (y, x) if predicate in ("gt", "le") else (x, y)
        bit = _equal(net, x, y) if predicate in ("eq", "ne") else net.less(x, y)
        return Word.of([bit ^ (predicate in ("ne", "le", "ge"))])

    return each(holds, path.words(a), path.words(b))


def select(path: Datapath, op: qint.SelectOp, *operands: Array) -> Array:
    claim = qint.range_of(op.result)
    return each(lambda c, a, b: path.net.select(c.resized(1)[0], a, b, claim), *map(path.words, operands))


def shift(path: Datapath, op: qint.ShiftOp, x: Array) -> Array:
    amount, net = op.amount.value.data, path.net
    if op.rounding.data == "floor" or amount == 0:
        return each(lambda word: word.shifted(-amount), path.words(x))

    def tie_to_even(raised: Word) -> Word:
        """A half was added, so a tie has left a fraction of zero and gone up. If that made it odd, it goes back."""
        whole = raised.shifted(-amount)
        lo, hi = meet((whole.lo - (raised.lo % (2 << amount) == 1 << amount), whole.hi), qint.range_of(op.result))
        bits = whole.resized(width_of(lo, hi) + 1)
        return Word.within((net.all_of([bits[0], net.any_of(raised.resized(amount))]), *bits[1:]), lo, hi)

    half = Sum(constant=1 << amount - 1)
    return each(tie_to_even, path.words(each(lambda element: path.linear(element).plus(half), x)))


def low_bits(path: Datapath, op: qint.LowBitsOp, x: Array) -> Array:
    return each(lambda word: Word.of(word.resized(op.bits.value.data)), path.words(x))


def lookup(path: Datapath, op: qint.LookupOp, x: Array) -> Array:
    entries = op.table.array.tolist()

    def split(index: Element) -> tuple[Element, int]:
        """An offset on the index moves the table, not the index."""
        if isinstance(index, Sum) and not index.products and list(index.terms.values()) == [1]:
            lo, hi = index.bounds()
            return next(iter(index.terms)).narrowed((lo - index.constant, hi - index.constant)), index.constant
        return index, 0

    def read(index: Word, offset: int) -> Word:
        if (index.hi - index.lo).bit_length() > max(len(entries) - 1, 1 << path.device.lut_inputs - 1).bit_length():
            index = clamp_word(path.net, index, -offset, len(entries) - 1 - offset)
        return tables.tabulate(path, index, lambda value: entries[min(max(value + offset, 0), len(entries) - 1)])

    indices, offsets = (tensor(part, x.shape) for part in zip(*map(split, x.flat), strict=True))
    return each(read, path.words(indices), offsets)


def step(path: Datapath, op: qint.StepOp, x: Array, thresholds: Array) -> Array:
    base, thresholds = op.base.value.data, built(path, thresholds)
    rows = tensor(map(list, thresholds.reshape(-1, thresholds.shape[-1])), thresholds.shape[:-1])
    x, _ = _read_once(path, x, rows)

    def centred(element: Element, row: list[Any]) -> tuple[Element, list[Any]]:
        """A sum absorbs its middle threshold, and then its own sign is the comparison with that one."""
        if not isinstance(element, Sum) or not all(isinstance(threshold, int) for threshold in row):
            return element, row
        (lo, hi), middle = element.bounds(), row[len(row) // 2]
        if len(row) > tables.SIDE_BY_SIDE or not lo < middle <= hi:
            return element, row
        return path.linear(element).plus(Sum(constant=-middle)), [threshold - middle for threshold in row]

    x, rows = np.broadcast_arrays(x, rows)
    x, rows = (tensor(part, x.shape) for part in zip(*map(centred, x.flat, rows.flat), strict=True))
    return each(lambda word, row: tables.step(path, word, row, base), path.words(x), rows)
