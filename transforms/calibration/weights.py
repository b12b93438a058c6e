"""Round weights so that the layer's output, rather than each weight, changes least."""

import numpy as np

from siloom.support.arrays import Array
from siloom.transforms.calibration.grids import short_scale
from siloom.transforms.calibration.statistics import Correlations

# Scales within a layer differ by at most this factor, so that the channels share a datapath of modest width.
SCALE_SPREAD = 2.0**-10
# Rounding errors are passed on to later weights a panel at a time, as one matrix product.
PANEL = 64


def round_weights(weights: Array, bits: int, seen: Correlations | None = None, factor: int = 1) -> tuple[Array, Array]:
    """Symmetric codes for `weights` of shape [groups, inputs, outputs], and a scale for each output.

    Each scale is a multiple of `factor`. If the next quantiser's is too, hardware need not divide by that.
    """
    weights, limit = weights.astype(np.float64) / factor, 2 ** (bits - 1) - 1
    if seen is None:
        scales = _choose_scales(weights, np.ones(weights.shape[:2]), limit)
        return np.clip(np.rint(weights / scales), -limit, limit).astype(np.int32), scales * factor
    blocks = [_damped(block, seen.rows) for block in seen.blocks]
    energy = np.concatenate([np.diagonal(block, axis1=1, axis2=2) for block in blocks], axis=1)
    scales = _choose_scales(weights, energy, limit)
    parts = np.array_split(weights / scales, len(blocks), axis=1)
    codes = [_round_compensating(part, block, limit) for part, block in zip(parts, blocks, strict=True)]
    return np.concatenate(codes, axis=1).astype(np.int32), scales * factor


def _damped(block: Array, rows: int) -> Array:
    """Trust correlations less when few vectors back them, and let no input count as always zero."""
    size = block.shape[1]
    energy = np.diagonal(block, axis1=1, axis2=2).astype(np.float64)
    doubt = 0.005 + 0.1 * size / rows
    diagonal = doubt * (energy + energy.mean(axis=1, keepdims=True)) + 1e-30
    return np.asarray(block + diagonal[:, :, None] * np.eye(size))


def _choose_scales(weights: Array, energy: Array, limit: int) -> Array:
    """For each output, the scale with least rounding and clipping error, each input counting by its energy."""
    largest = np.abs(weights).max(axis=1, keepdims=True)
    largest = np.maximum(largest, (largest.max() or 1) * SCALE_SPREAD)
    best, least = np.zeros_like(largest), np.full_like(largest, np.inf)
    # Clipping pays only when there are few levels.
    for share in np.linspace(1, 0.9 if limit > 32 else 0.35, 3 if limit > 32 else 14):
        scales = short_scale(largest * share / limit)
        steps = weights / scales
        error = energy[:, None, :] @ (steps - np.clip(np.rint(steps), -limit, limit)) ** 2 * scales**2
        best, least = np.where(error < least, scales, best), np.minimum(error, least)
    return best


def _round_compensating(steps: Array, correlations: Array, limit: int) -> Array:
    """Round one input's weights at a time, and move those not yet rounded to make up for it.

    This is the method of GPTQ (Frantar et al., arXiv:2210.17323). The strongest inputs go first, while most freedom
    remains. Row i of the Cholesky factor of the inverse correlations is the least-squares response to an error in i.
    """
    order = np.argsort(-np.diagonal(correlations, axis1=1, axis2=2).sum(axis=0), kind="stable")
    inverse = np.linalg.inv(correlations[:, order][:, :, order])
    response = np.linalg.cholesky((inverse + inverse.transpose(0, 2, 1)) / 2)
    response /= np.diagonal(response, axis1=1, axis2=2)[:, None, :].copy()
    steps = steps[:, order]
    for start in range(0, len(order), PANEL):
        stop = min(start + PANEL, len(order))
        errors = np.zeros_like(steps[:, start:stop])
        for i in range(start, stop):
            codes = np.clip(np.rint(steps[:, i]), -limit, limit)
            errors[:, i - start] = steps[:, i] - codes
            steps[:, i] = codes
            steps[:, i + 1 : stop] -= response[:, i + 1 : stop, i, None] * errors[:, None, i - start]
        steps[:, stop:] -= response[:, stop:, start:stop] @ errors
    return np.asarray(steps[:, np.argsort(order)])
