"""Passes on the circuits inside kernels, and what they cost."""

from xdsl.passes import ModulePass

from siloom.support.device import Device
from siloom.transforms.dp.check import CheckDp
from siloom.transforms.dp.pack_roms import PackRoms
from siloom.transforms.dp.pipeline import Pipeline
from siloom.transforms.dp.trim import Trim


def passes(device: Device, clock_mhz: float, stages: int | None = None) -> list[ModulePass]:
    """What follows convert-qint-to-dp. `stages`, if given, bounds the sum of the kernels' latencies."""
    return [Trim(), PackRoms(device.source), Pipeline(device.source, clock_mhz, stages), CheckDp()]
