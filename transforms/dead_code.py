"""Removing what nothing reads, at any level whose ops have no side effects."""

from xdsl.ir import Block


def remove_unused(block: Block) -> None:
    for op in reversed(list(block.ops)):
        if op.results and not any(result.uses for result in op.results):
            block.erase_op(op)
        else:
            for inner in (inner for region in op.regions for inner in region.blocks):
                remove_unused(inner)
