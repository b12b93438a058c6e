"""Ways to write an integer as a few signed powers of two."""

from functools import lru_cache

type Digits = tuple[tuple[int, int], ...]
"""`(place, sign)` pairs, lowest first. The value is the sum of `sign << place`."""


@lru_cache(maxsize=1 << 16)
def signed_digits(value: int) -> Digits:
    """The non-adjacent form, which has the fewest digits possible."""
    digits, place = [], 0
    while value:
        if value & 1:
            digits.append((place, 2 - (value & 3)))
            value -= digits[-1][1]
        value, place = value >> 1, place + 1
    return tuple(digits)


@lru_cache(maxsize=1 << 16)
def narrow_digits(value: int) -> Digits:
    """As few digits, with a leading 4 - 1 written as 2 + 1. Weights then meet in fewer places, and share more."""
    digits = signed_digits(value)
    match digits:
        case (*rest, (low, low_sign), (high, sign)) if high == low + 2 and sign != low_sign:
            return (*rest, (low, sign), (low + 1, sign))
    return digits
