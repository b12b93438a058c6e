"""Small arrays in the text of qreal and qint, which are written as nested lists."""

from collections.abc import Callable
from typing import Any

import numpy as np
from xdsl.parser import AttrParser

LISTED_ELEMENTS = 64
"""A larger array is written as bytes."""


def parse_nested(parser: AttrParser, element: Callable[[], object]) -> Any:
    items = parser.parse_optional_comma_separated_list(parser.Delimiter.SQUARE, lambda: parse_nested(parser, element))
    return element() if items is None else items


def number_text(number: int | float) -> str:
    """MLIR reads no float without a point."""
    if isinstance(number, float) and "." not in repr(number):
        return np.format_float_scientific(number, trim="0")
    return str(number)


def nested_text(values: Any, element: Callable[[Any], str] = number_text) -> str:
    if isinstance(values, list):
        return f"[{', '.join(nested_text(each, element) for each in values)}]"
    return element(values)
