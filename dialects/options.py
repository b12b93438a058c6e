"""The options of a compile as an attribute of its module, which is how every pass learns them."""

from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from siloom.dialects.plain import as_attribute, plain_attribute
from siloom.support.device import Device
from siloom.support.device_files import load_device
from siloom.support.options import FLAGS, Options, from_words, to_words

OPTIONS = "siloom.options"
NOTICES = "siloom.notices"
"""On a module: what its user should be told."""
PRICES = "siloom.folding"
"""On a module: the rate and the prices of latency that flow-search has chosen."""


def _module(op: Operation) -> Operation:
    """The nearest op around this one that has options, or else the outermost."""
    while OPTIONS not in op.attributes and (parent := op.parent_op()):
        op = parent
    return op


def stored_options(op: Operation) -> dict[str, Any]:
    """Those that were given, by name."""
    words = plain_attribute(_module(op), OPTIONS, dict[str, Any]())
    return {name: from_words(name, given) for name, given in words.items()}


def options_of(op: Operation) -> Options:
    return Options(**stored_options(op))


def device_of(op: Operation) -> Device:
    return load_device(options_of(op).device)


def set_options(module: ModuleOp, **given: Any) -> None:
    """Add to a module's options, or with None remove one. Those that are spent on the model are not kept.

    A device file's contents are stored in place of its path, so that the text stands alone.
    """
    merged = stored_options(module) | given
    kept = {name: merged[name] for name, flag in FLAGS.items() if merged.get(name) is not None and flag.level != "onnx"}
    kept.pop("dump_ir", None)
    if "device" in kept:
        kept["device"] = load_device(kept["device"]).source
    Options(**kept)  # It checks itself.
    module.attributes[OPTIONS] = as_attribute({name: to_words(name, value) for name, value in kept.items()})


def rate_of(op: Operation) -> int | None:
    """The cycles for each inference that the design is to take: what the search chose, or else what was asked."""
    options, chosen = options_of(op), plain_attribute(_module(op), PRICES, dict[str, Any]()).get("cycles")
    return 1 if options.combinational else chosen if isinstance(chosen, int) and chosen > 0 else options.cycles


def notify(module: ModuleOp, notice: str) -> None:
    module.attributes[NOTICES] = as_attribute([*plain_attribute(module, NOTICES, list[str]()), notice])
