"""Work out where each value lives, and move it where its users need it."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from siloom.dialects import place
from siloom.dialects.locations import inherit_location
from siloom.dialects.onnx import main_function
from siloom.dialects.place import HOST, CallOp, Layout, Place, PlaceAttr, TransferKernel, TransferOp, kernel_of
from siloom.support.errors import CompileError
from siloom.transforms.place.dataflow import label, operators
from siloom.transforms.place.query import precision_of


def on_host(value: SSAValue) -> Place:
    return Place(HOST, precision_of(value), Layout.DENSE)


def _at_kernel(value: SSAValue, kernel: Place) -> Place:
    """A stream holds codes, whatever tensor they stand for. In memory, a tensor keeps its own precision."""
    return kernel if kernel.layout == Layout.STREAM else Place(kernel.target, precision_of(value), kernel.layout)


def place_of(value: SSAValue) -> Place | None:
    """Where a value lives, once `place-infer` has run. Constants have no place."""
    if isinstance(value.owner, TransferOp):
        return value.owner.destination.data
    assert isinstance(value, OpResult | BlockArgument)
    holder = value.op if isinstance(value, OpResult) else value.block.parent_op()
    places = holder.attributes.get(place.VALUES) if holder else None
    found = places.data[value.index] if isinstance(places, ArrayAttr) and value.index < len(places) else None
    return found.data if isinstance(found, PlaceAttr) else None


def place_wanted(user: Operation, value: SSAValue) -> Place | None:
    """Where an operation needs one of its operands."""
    if isinstance(user, TransferOp):
        return user.source.data
    if isinstance(user, ReturnOp):
        return on_host(value)
    kernel = kernel_of(user)
    return None if kernel is None else _at_kernel(value, kernel)


@dataclass(frozen=True)
class InferPlaces(ModulePass):
    """Record each value's place: arguments are on the host, and a result is where its operator's kernel is."""

    name = "place-infer"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function = main_function(op)
        function.attributes[place.VALUES] = ArrayAttr(PlaceAttr(on_host(argument)) for argument in function.args)
        for each in function.body.ops:
            if kernel := kernel_of(each):
                each.attributes[place.VALUES] = ArrayAttr(PlaceAttr(_at_kernel(x, kernel)) for x in each.results)


@dataclass(frozen=True)
class InsertTransfers(ModulePass):
    """Put a transfer wherever a value's place is not the one that its user needs. Every route is through the host."""

    name = "place-insert-transfers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function = main_function(op)
        if place.VALUES not in function.attributes:
            raise CompileError("the values have no places yet", remedy="Run place-infer first.")
        moved: dict[tuple[SSAValue, Place, Operation | None], SSAValue] = {}
        for user in list(function.body.ops):
            for index, value in enumerate(user.operands):
                for source, destination in _route(value, user):
                    # Each segment codes its streams in its own way, so segments cannot share a transfer into one.
                    private = isinstance(user, CallOp) and destination.layout == Layout.STREAM
                    key = (value, destination, user if private else None)
                    if key not in moved:
                        transfer = TransferOp(value, source, destination)
                        inherit_location([transfer], value.op if isinstance(value, OpResult) else user)
                        Rewriter.insert_op(transfer, InsertPoint.before(user))
                        moved[key] = transfer.result
                    value = moved[key]
                user.operands[index] = value


def _route(value: SSAValue, user: Operation) -> list[tuple[Place, Place]]:
    source, destination, host = place_of(value), place_wanted(user, value), on_host(value)
    if source is None or destination is None:
        return []
    between_streams = isinstance(value.owner, CallOp) and isinstance(user, CallOp) and source.layout == Layout.STREAM
    if source == destination and not between_streams:
        return []
    return [hop for hop in ((source, host), (host, destination)) if hop[0] != hop[1]]


@dataclass(frozen=True)
class PickTransferKernels(ModulePass):
    """Choose how each transfer is done: by a copy, by quantising or dequantising, or by repacking integers."""

    name = "place-pick-transfer-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for each in op.walk():
            if isinstance(each, TransferOp):
                each.kernel = StringAttr(TransferKernel.between(each.source.data, each.destination.data).value)


@dataclass(frozen=True)
class CheckPlaces(ModulePass):
    """The end of placement: the main function holds only calls and transfers, and each value is where it is needed."""

    name = "place-check"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function = main_function(op)
        for each in operators(function):
            if not isinstance(each, CallOp | TransferOp):
                raise CompileError("it is in no segment", node=label(each), remedy="Run place-outline.")
            if isinstance(each, TransferOp) and each.kernel is None:
                raise CompileError("a transfer has no kernel", remedy="Run place-pick-transfer-kernels.")
        _check_operands(function)


def _check_operands(function: FuncOp) -> None:
    for user in function.body.ops:
        for value in user.operands:
            if place_of(value) is None or _route(value, user):
                raise CompileError(
                    f"{user.name} needs a value at {place_wanted(user, value)}, and it is at {place_of(value)}",
                    remedy="Run place-infer and place-insert-transfers.",
                )
