"""From `hw`, `comb`, `seq` and `rtl` out to CIRCT's IR, and through CIRCT to SystemVerilog."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import IO

from xdsl.context import Context
from xdsl.dialects import hw
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from siloom.dialects.rtl import Netlist, identifier
from siloom.dialects.rtl.external import Verilog
from siloom.dialects.rtl.legality import check_legal, top_of
from siloom.lowering.emit.circt_text import translate
from siloom.lowering.emit.images import Images
from siloom.lowering.emit.passes import run_circt
from siloom.support.errors import CompileError

__all__ = ["CirctTarget", "VerilogTarget", "emit", "module_name", "run_circt"]

_TAKEN = re.compile(r"std|TOP|aclk|aresetn|frame_error|memory_error|[sm]_axis?_\w+")
"""Verilator has modules of its own, and refuses a top module that is named like one of its ports."""


def emit(module: ModuleOp) -> dict[str, str]:
    """A design's files by name: `<top>.sv`, hand-written sources, and memory images. The last module is the top."""
    check_legal(module)
    images = Images()
    files = {f"{top_of(module).sym_name.data}.sv": run_circt(translate(module, images))}
    own = {op.sym_name.data for op in module.ops if isinstance(op, hw.HWModuleOp)}
    for verilog in (Verilog.of(op) for op in module.ops if isinstance(op, hw.HWModuleExternOp)):
        clashes = [stem for stem, text in verilog.files.items() if files.setdefault(f"{stem}.sv", text) != text]
        if clashes or verilog.module in own:
            name = f"file {clashes[0]}.sv" if clashes else f"module {verilog.module}"
            raise CompileError(f"the design has more than one {name}", remedy="Rename one, or give another --top.")
    return files | images.files


@dataclass(frozen=True)
class VerilogTarget(Target):
    """A design's SystemVerilog as one text, with its memory images after it as comments."""

    name = "verilog"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        files = emit(module)
        sources = [files.pop(name) for name in list(files) if name.endswith(".sv")]
        output.write("\n".join(sources) + _as_comments(files))


@dataclass(frozen=True)
class CirctTarget(Target):
    """A design as IR that stock CIRCT reads, with its registers still `seq` ops. The text is complete in itself.

    With `readmem`, memories load images as they do in a build, and the images follow the IR as comments.
    """

    name = "circt"

    readmem: bool = False

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        check_legal(module)
        images = Images()
        output.write(translate(module, images if self.readmem else None) + _as_comments(images.files))


def _as_comments(files: Mapping[str, str]) -> str:
    return "".join(re.sub(r"(?m)^(?=.)", "// ", f"\nFILE {name}\n{text}") for name, text in files.items())


@lru_cache(maxsize=64)
def module_name(name: str) -> str:
    """A legal name for a top module, as near to `name` as can be. CIRCT knows the keywords, so it is asked."""
    netlist = Netlist(identifier(name, "net"))
    netlist.circuit(clocked=False).finish()
    kept = re.search(rf"\bmodule {netlist.top}\b", run_circt(translate(netlist.module, None)))
    return netlist.top if kept and not _TAKEN.fullmatch(netlist.top) else f"{netlist.top}_net"
