"""Every dialect, pass, input format and output target of siloom, by name.

An entry is `"module:Object"` and is imported on first use, so that naming them all costs nothing at start-up.
"""

from collections.abc import Callable, Mapping
from functools import cache, partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from xdsl.context import Context

from siloom.support.plugins import load_plugins

if TYPE_CHECKING:
    from xdsl.universe import Universe

DIALECTS = {
    "onnx": "siloom.dialects.onnx:ONNX",
    "place": "siloom.dialects.place:PLACE",
    "dp": "siloom.dialects.dp:Dp",
    "rtl": "siloom.dialects.rtl:RTL",
    "qreal": "siloom.dialects.qreal:Qreal",
    "qint": "siloom.dialects.qint:Qint",
    "flow": "siloom.lowering.kernels:Flow",  # With the models that its passes ask for.
}

PASSES: dict[str, str] = {
    # paddle
    "convert-paddle-to-onnx": "siloom.transforms.paddle:ConvertPaddleToOnnx",
    # onnx
    "onnx-absorb-pad": "siloom.transforms.onnx.padding:AbsorbPadding",
    "onnx-calibrate": "siloom.transforms.calibration:OnnxCalibrate",
    "onnx-canonicalize": "siloom.transforms.onnx.canonicalize:Canonicalize",
    "onnx-check-core": "siloom.transforms.onnx.canonicalize:CheckCore",
    "onnx-cse": "siloom.transforms.onnx.simplify:EliminateCommonSubexpressions",
    "onnx-cut-outputs": "siloom.transforms.onnx.cutting:CutOutputs",
    "onnx-dce": "siloom.transforms.onnx.simplify:EliminateDeadCode",
    "onnx-expand-rnn": "siloom.transforms.onnx.canonicalize:ExpandRecurrent",
    "onnx-extract-pad": "siloom.transforms.onnx.padding:ExtractPadding",
    "onnx-fix-shapes": "siloom.transforms.onnx.shapes:FixShapes",
    "onnx-fold-batch-norm": "siloom.transforms.onnx.batch_norm:FoldBatchNorm",
    "onnx-fold-constants": "siloom.transforms.onnx.folding:FoldConstants",
    "onnx-infer-shapes": "siloom.transforms.onnx.infer_shapes:InferShapes",
    "onnx-normalize": "siloom.transforms.onnx.normalize:Normalize",
    "onnx-optimize": "siloom.transforms.onnx.pipeline:Optimize",
    "onnx-qoperator-to-qdq": "siloom.transforms.onnx.canonicalize:QOperatorToQDQ",
    "onnx-recompose": "siloom.transforms.onnx.recompose:Recompose",
    "onnx-roll-rnn": "siloom.transforms.onnx.rolling:RollRecurrences",
    "onnx-simplify": "siloom.transforms.onnx.simplify:Simplify",
    # out to MLIR
    "convert-onnx-to-linalg": "siloom.lowering.onnx_to_linalg:ConvertOnnxToLinalg",
    # place
    "place-strip-zipmap": "siloom.transforms.place:StripZipMap",
    "place-pick-kernels": "siloom.transforms.place:PickKernels",
    "place-partition": "siloom.transforms.place:Partition",
    "place-outline": "siloom.transforms.place:Outline",
    "place-keep-state": "siloom.transforms.place:KeepState",
    "place-infer": "siloom.transforms.place:InferPlaces",
    "place-insert-transfers": "siloom.transforms.place:InsertTransfers",
    "place-pick-transfer-kernels": "siloom.transforms.place:PickTransferKernels",
    "place-display": "siloom.transforms.place:DisplayPlaces",
    "place-check": "siloom.transforms.place:CheckPlaces",
    "place-exact-integers": "siloom.transforms.place:ExactIntegers",
    "place-expand-quantisers": "siloom.transforms.place:ExpandQuantisers",
    # qreal
    "convert-onnx-to-qreal": "siloom.lowering.onnx_to_qreal:ConvertOnnxToQreal",
    "qreal-rewrite": "siloom.transforms.qreal:Rewrite",
    "convert-qreal-to-qint": "siloom.lowering.qreal_to_qint:ConvertQrealToQint",
    # qint
    "convert-onnx-to-qint": "siloom.lowering.onnx_to_qint:ConvertOnnxToQint",
    "qint-canonicalize": "siloom.transforms.qint:Canonicalize",
    "qint-prune": "siloom.transforms.qint:Prune",
    "qint-implement-steps": "siloom.transforms.qint:ImplementSteps",
    "qint-narrow": "siloom.transforms.qint:Narrow",
    "qint-check": "siloom.transforms.qint:CheckQint",
    "qint-unroll-scans": "siloom.transforms.qint.unroll:UnrollScans",
    # flow
    "convert-qint-to-flow": "siloom.lowering.qint_to_flow:ConvertQintToFlow",
    "flow-search": "siloom.pipeline.search:SearchFolding",
    "flow-fuse-maps": "siloom.transforms.flow.fuse:FuseMaps",
    "flow-place-weights": "siloom.transforms.flow.folding:PlaceWeights",
    "flow-map-memory": "siloom.transforms.flow.memory:MapMemory",
    "flow-place-buffers": "siloom.transforms.flow.placement:PlaceBuffers",
    "flow-fold": "siloom.transforms.flow.folding:Fold",
    "flow-outline": "siloom.transforms.flow.layers:RecordOutline",
    "flow-generate-kernels": "siloom.transforms.flow.generate:GenerateKernels",
    "flow-extract-stores": "siloom.transforms.flow.stores:ExtractStores",
    "flow-split-windows": "siloom.transforms.flow.windows:SplitWindows",
    "flow-fuse-kernels": "siloom.transforms.flow.fuse:FuseKernels",
    "flow-close-loops": "siloom.transforms.flow.state:CloseLoops",
    "flow-insert-forks": "siloom.transforms.flow.handshakes:InsertForks",
    "flow-quicken-buffers": "siloom.transforms.flow.handshakes:QuickenBuffers",
    "flow-decouple-kernels": "siloom.transforms.flow.handshakes:DecoupleKernels",
    "flow-cut-ready-chains": "siloom.transforms.flow.handshakes:CutReadyChains",
    "flow-size-fifos": "siloom.transforms.flow.schedule.elastic:SizeFifos",
    "flow-schedule-statically": "siloom.transforms.flow.schedule.static:ScheduleStatically",
    "flow-register-outputs": "siloom.transforms.flow.ports:RegisterOutputs",
    "flow-isolate-ports": "siloom.transforms.flow.ports:IsolatePorts",
    "flow-check": "siloom.transforms.flow.legality:CheckFlow",
    "flow-check-timing": "siloom.transforms.flow.legality:CheckTiming",
    "flow-adapt-ports": "siloom.transforms.flow.bus:AdaptPorts",
    "flow-keep-manifest": "siloom.targets.fabric.record:KeepManifest",
    # dp
    "convert-qint-to-dp": "siloom.lowering.qint_to_dp:ConvertQintToDp",
    "dp-spend-dsps": "siloom.transforms.dp.spend_dsps:SpendDsps",
    "dp-share-adders": "siloom.transforms.dp.share_adders:ShareAdders",
    "dp-trim": "siloom.transforms.dp.trim:Trim",
    "dp-fuse-signs": "siloom.transforms.dp.fuse_signs:FuseSigns",
    "dp-split-chains": "siloom.transforms.dp.split_chains:SplitChains",
    "dp-pack-roms": "siloom.transforms.dp.pack_roms:PackRoms",
    "dp-search-stages": "siloom.pipeline.stages:SearchStages",
    "dp-pipeline": "siloom.transforms.dp.pipeline:Pipeline",
    "dp-check": "siloom.transforms.dp.check:CheckDp",
    # hardware
    "convert-flow-to-hw": "siloom.lowering.flow_to_hw:ConvertFlowToHw",
    "rtl-split-memories": "siloom.transforms.rtl.split_memories:SplitMemories",
    "rtl-check": "siloom.transforms.rtl.check:CheckRtl",
    # the whole pipeline
    "siloom-options": "siloom.pipeline.compile_pass:SetOptions",
    "siloom-compile": "siloom.pipeline.compile_pass:Compile",
}

TARGETS: dict[str, str] = {
    # xDSL `Target` classes, for `siloom-opt -t NAME`
    "verilog": "siloom.lowering.emit:VerilogTarget",
    "circt": "siloom.lowering.emit:CirctTarget",
    "cpp": "siloom.lowering.qint_to_cpp:CppTarget",
}

FRONTENDS = {
    "onnx": "siloom.frontends.onnx.xdsl_frontend:OnnxFrontend",
}


def factories(table: Mapping[str, str]) -> dict[str, Callable[[], Any]]:
    """A table in the form that xDSL takes: for each name, a function that imports the object."""
    return {name: partial(resolve_name, path) for name, path in table.items()}


@cache
def installed() -> "Universe":
    """The dialects and passes of xDSL and of every installed package. Finding them reads each package's metadata."""
    from xdsl.universe import Universe

    return Universe.get_multiverse()


def context() -> Context:
    """An xDSL context that knows siloom's dialects, xDSL's own, and those of any other installed package."""
    load_plugins()
    ctx = Context()
    for name, factory in (installed().all_dialects | factories(DIALECTS)).items():
        ctx.register_dialect(name, factory)
    return ctx
