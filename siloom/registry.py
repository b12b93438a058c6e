"""Every dialect, pass, input format and output target of siloom, by name.

An entry is `"module:Object"` and is imported on first use, so that naming them all costs nothing at start-up.
"""

from collections.abc import Callable, Mapping
from functools import partial
from pkgutil import resolve_name
from typing import Any

from xdsl.context import Context

from siloom.support.plugins import load_plugins

DIALECTS = {
    "onnx": "siloom.dialects.onnx:ONNX",
    "place": "siloom.dialects.place:PLACE",
    "rtl": "siloom.dialects.rtl:RTL",
    "qint": "siloom.dialects.qint:Qint",
    "flow": "siloom.dialects.flow:Flow",
}

PASSES: dict[str, str] = {
    # onnx
    # place
    "place-strip-zipmap": "siloom.transforms.place:StripZipMap",
    "place-pick-kernels": "siloom.transforms.place:PickKernels",
    "place-partition": "siloom.transforms.place:Partition",
    "place-outline": "siloom.transforms.place:Outline",
    "place-infer": "siloom.transforms.place:InferPlaces",
    "place-insert-transfers": "siloom.transforms.place:InsertTransfers",
    "place-pick-transfer-kernels": "siloom.transforms.place:PickTransferKernels",
    "place-display": "siloom.transforms.place:DisplayPlaces",
    "place-check": "siloom.transforms.place:CheckPlaces",
    "place-expand-quantisers": "siloom.transforms.place:ExpandQuantisers",
    # qint
    # flow
    # dp
    # hardware
    "rtl-check": "siloom.transforms.rtl:CheckRtl",
}

TARGETS: dict[str, str] = {
    # xDSL `Target` classes, for `siloom-opt -t NAME`
    "verilog": "siloom.lowering.emit:VerilogTarget",
}

FRONTENDS = {
    "onnx": "siloom.frontends.onnx.xdsl_frontend:OnnxFrontend",
}


def factories(table: Mapping[str, str]) -> dict[str, Callable[[], Any]]:
    """A table in the form that xDSL takes: for each name, a function that imports the object."""
    return {name: partial(resolve_name, path) for name, path in table.items()}


def context() -> Context:
    """An xDSL context that knows siloom's dialects, xDSL's own, and those of any other installed package."""
    from xdsl.universe import Universe

    load_plugins()
    ctx = Context()
    for name, factory in (Universe.get_multiverse().all_dialects | factories(DIALECTS)).items():
        ctx.register_dialect(name, factory)
    return ctx
