"""Arithmetic on sizes and widths."""


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def width_of(lo: int, hi: int) -> int:
    """The bits that hold every value from `lo` to `hi`, in two's complement if `lo` is negative."""
    return hi.bit_length() if lo >= 0 else max(~lo, hi, 0).bit_length() + 1
