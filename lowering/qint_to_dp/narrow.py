"""Multiply words of a few bits by table: each LUT looks up one bit of the sum of as many products as it can see.

A product with a negative weight is negative, which would cost it a sign bit. So each is raised by what makes it never
negative, and since that depends on the weight alone, one more ROM word takes it all back. For binary networks this
leaves the familiar XNOR and population count.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from siloom.dialects.dp.words import ONE, Bits, Word
from siloom.lowering.qint_to_dp.values import Datapath, Element, Stored, Sum, stored
from siloom.support.integers import width_of


class _Group(NamedTuple):
    """Products that share an address. Their factors' bits are literals over its places, which count from 1."""

    address: Bits
    pairs: tuple[tuple[Word, Word], ...]


def nets_of(*words: Word) -> set[int]:
    return {bit >> 1 for word in words for bit in word.bits if bit > ONE}


def _group(pairs: Sequence[tuple[Word, Word]]) -> _Group:
    nets = list(dict.fromkeys(bit >> 1 for pair in pairs for word in pair for bit in word.bits if bit > ONE))

    def local(word: Word) -> Word:
        return word._replace(bits=tuple(b if b <= ONE else 2 * nets.index(b >> 1) + 2 + (b & 1) for b in word.bits))

    return _Group(tuple(2 * net for net in nets), tuple((local(x), local(w)) for x, w in pairs))


def _groups(pairs: Sequence[tuple[Word, Word]], size: int) -> list[_Group]:
    groups: list[list[tuple[Word, Word]]] = []
    seen: set[int] = set()
    for pair in pairs:
        seen |= nets_of(*pair)
        if not groups or len(seen) > size:
            groups.append([])
            seen = nets_of(*pair)
        groups[-1].append(pair)
    return [_group(members) for members in groups]


@lru_cache(maxsize=1 << 12)
def _table(pairs: tuple[tuple[Word, Word], ...], address_bits: int, raised: bool) -> tuple[int, ...]:
    def value(word: Word, case: int) -> int:
        levels = [((2 * case >> (bit >> 1)) ^ bit) & 1 for bit in word.bits]
        number = sum(level << place for place, level in enumerate(levels)) - (word.signed * levels[-1] << word.width)
        return min(max(number, word.lo), word.hi)  # Codes that never occur must not widen the table.

    def product(x: Word, w: Word, case: int) -> int:
        weight = value(w, case)
        return value(x, case) * weight - raised * min(x.lo * weight, x.hi * weight)

    return tuple(sum(product(x, w, case) for x, w in pairs) for case in range(1 << address_bits))


def table_products(path: Datapath, pairs: Sequence[tuple[Word, Element]]) -> Sum:
    """The sum of products, each of whose factors together fit a LUT."""
    groups = _groups([(x, path.word(w)) for x, w in pairs], path.device.lut_inputs)

    def bits(raised: bool) -> int:
        tables = (_table(group.pairs, len(group.address), raised) for group in groups)
        return sum(width_of(min(table), max(table)) for table in tables)

    correction = _correction(pairs)
    raised = correction is not None and bits(True) + path.word(correction).width < bits(False)
    terms: dict[Word, int] = {}
    for group in groups:
        word = path.net.table(group.address, _table(group.pairs, len(group.address), raised))
        terms[word] = terms.get(word, 0) + 1
    total = Sum(terms, name=path.net.name)
    return total.plus(path.linear(correction)) if raised and correction is not None else total


def _correction(pairs: Sequence[tuple[Word, Element]]) -> Element | None:
    """What undoes the raising of every product, if all the weights come from one ROM."""
    weights = [w for _, w in pairs if isinstance(w, Stored)]
    if len(weights) < len(pairs) or len({w.schedule for w in weights}) != 1:
        return None
    if any(max(-x.lo, x.hi) >> 20 or np.abs(w.values).max() >> 20 for (x, _), w in zip(pairs, weights, strict=True)):
        return None
    least = [np.minimum(x.lo * w.values, x.hi * w.values) for (x, _), w in zip(pairs, weights, strict=True)]
    return stored(weights[0].schedule, np.sum(least, axis=0))
