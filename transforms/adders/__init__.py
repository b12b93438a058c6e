"""Sums of words with constant weights, built from as few LUTs and carry cells as a bounded search can find.

`matrix` is the way in. `search` and `sharing` choose the partial sums that outputs have in common. `heap` holds what is
left of each sum as columns of bits, `schedule` and `rounds` plan their compression, and `chains` builds the plan.
"""

from siloom.transforms.adders.matrix import build_sums

__all__ = ["build_sums"]
