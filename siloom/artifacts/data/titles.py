"""Which column of a table holds each element of each input, by the titles in its header."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from siloom.artifacts.ports import Tensor
from siloom.support.errors import CompileError


class _Mention(NamedTuple):
    """A title that names an input. It is `plain` if the rest is the element's `place`, as in `x[3]`, `x_3` or `x3`."""

    column: int
    tensor: str
    place: tuple[int, ...]
    plain: bool


def column_titles(tensor: str, size: int) -> list[str]:
    return [f"{tensor}[{index}]" for index in range(size)]


def names_an_input(titles: Sequence[str], tensors: Sequence[Tensor]) -> bool:
    return bool(_mentions(titles, tensors)) or not set(_remembered(tensors)).isdisjoint(map(_key, titles))


def are_distinct(titles: Sequence[str]) -> bool:
    return all(titles) and len(set(map(_key, titles))) == len(titles)


def _key(title: str) -> str:
    return title.casefold()


def _remembered(tensors: Sequence[Tensor]) -> list[str]:
    return [_key(title) for tensor in tensors for title in tensor.titles]


def pick_columns(titles: Sequence[str], tensors: Sequence[Tensor], where: str) -> list[int] | None:
    """A column for each element, in the model's order. None if the titles leave the columns in the order they have."""
    known, keys = _remembered(tensors), list(map(_key, titles))
    if known and all(keys.count(key) == 1 for key in known):
        return list(map(keys.index, known))
    sizes = {tensor.name: math.prod(tensor.shape) for tensor in tensors}
    mentions, owners = _mentions(titles, tensors), [name for name, size in sizes.items() for _ in range(size)]
    # Only plain titles are enough to tell an input's columns from others, such as labels.
    for chosen in ([each for each in mentions if each.plain], mentions if len(titles) == len(owners) else []):
        parts = [_ordered([each for each in chosen if each.tensor == name], size) for name, size in sizes.items()]
        if all(parts):
            return [column for part in parts for column in part]
    if len(titles) <= len(owners) and (stray := _out_of_order(mentions, owners, len(titles) == len(owners))):
        raise CompileError(
            f"{where}: the title {titles[stray.column]!r} is out of the model's order, and the others do not settle it",
            remedy=f"Title each column as the element that it holds: {owners[0]}[0] and so on.",
        )
    if len(keys) == len(known) and any(keys) and (missing := [key for key in known if key not in keys]):
        raise CompileError(
            f"{where}: the calibration data had a column {missing[0]!r}, and this table has none",
            remedy="Give the columns the titles that they had there, or delete the header to take them in order.",
        )
    return None


def _out_of_order(mentions: Sequence[_Mention], owners: list[str], aligned: bool) -> _Mention | None:
    """`owners` has the input of each element. Titles are `aligned` if there is one for each."""
    last = (0, tuple[int, ...]())
    for each in mentions:
        position = owners.index(each.tensor), each.place
        if (
            (aligned and owners[each.column] != each.tensor)
            or position[0] < last[0]
            or (each.place and position < last)
        ):
            return each
        last = position
    return None


def _mentions(titles: Sequence[str], tensors: Sequence[Tensor]) -> list[_Mention]:
    names = sorted((tensor.name for tensor in tensors), key=len, reverse=True)
    # A name is a whole word, but that an index may follow it at once unless it ends in a digit itself.
    words = "|".join(f"({re.escape(name)}){r'(?!\d)' * name[-1:].isdigit()}" for name in names)
    distinct = len({name.lower() for name in names}) == len(names)
    pattern = re.compile(rf"(?<![^\W_])(?:{words})(?![^\W\d_])", re.IGNORECASE if distinct else 0)
    found = []
    for column, title in enumerate(titles):
        if (match := pattern.search(title)) and match.lastindex:
            rest = title[match.end() :]
            plain = not match.start() and not re.search(r"[^\W\d_]", rest)
            index = tuple(map(int, re.findall(r"\d{1,9}", rest))) if plain else ()
            found.append(_Mention(column, names[match.lastindex - 1], index, plain))
    return found


def _ordered(mentions: Sequence[_Mention], size: int) -> list[int]:
    """One input's columns, or none unless there is one for each element and their order is certain."""
    if len(mentions) != size:
        return []
    indices = [each.place for each in mentions]
    if not any(indices) or indices == sorted(set(indices)):
        return [each.column for each in mentions]
    # Numbers with gaps may be those of features that were chosen, and say nothing of the order.
    axes = [set(axis) for axis in zip(*indices, strict=False)]
    gapless = all(min(axis) <= 1 and max(axis) - min(axis) < len(axis) for axis in axes)
    if not gapless or not math.prod(map(len, axes)) == len(set(indices)) == size:
        return []
    return [each.column for each in sorted(mentions, key=lambda each: each.place)]
