"""The test bench, as SystemVerilog that both simulators take. It reports on standard output, one fact a line."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from siloom.artifacts.pins import is_fixed, pins
from siloom.artifacts.ports import Port
from siloom.simulation.memory import memory_model
from siloom.support.errors import CompileError
from siloom.support.integers import ceil_div

TOP = "siloom__bench"
"""No design can have this name, since theirs never hold two underscores in a row."""

WAVEFORM, WRITES = "waves.vcd", "writes.hex"

SETTINGS = ("samples", "stall", "seed", "writes", "reads", "resets", "spacing", "cut", "failing")
"""What each run is told: see `Simulation.run`."""

_CHUNK = 1024
"""Words are read and printed in pieces of this many bits: Verilator refuses very wide ones."""

_FRAME = """\
module {top}(input aclk);
  int {settings}, linger = 0, resets_done = 0, writes_done = 0, reads_done = 0;
  longint cycle = 0, quiet = 0, streaming = 0;
  initial begin
{plusargs}{trace}  end
  logic aresetn = 0;

  // The same noise in every simulator: a hash of the time, the seed and the port.
  function automatic int chance(longint moment, int port);
    bit [63:0] x;
    x = (moment + 64'(seed) * 64'd1000003 + 64'(port) * 64'd7919000001) * 64'h9e3779b97f4a7c15;
    x = (x ^ x >> 31) * 64'hbf58476d1ce4e5b9;
    return int'((x >> 33) % 100);
  endfunction
  // Short stalls exercise the handshakes; long ones fill and empty the buffers.
  function automatic bit willing(int port);
    return stall == 0 || chance(cycle, port) >= stall && chance(cycle / 61, port + 1000) >= stall / 2;
  endfunction
{parts}
  always @(posedge aclk) begin
    cycle <= cycle + 1;
    quiet <= {moved} || {done} ? 0 : quiet + 1;
    // Each reset cuts the stream off later than the one before, and everything is then sent again.
    streaming <= aresetn && (streaming != 0 || {moving}) ? streaming + 1 : 0;
    aresetn <= 1;
    if (aresetn && resets_done < resets && streaming == (64'(resets_done) + 1) * 64'(spacing)) begin
      aresetn <= 0;
      resets_done <= resets_done + 1;
    end
    if (!aresetn && resets_done != 0) $display("RESET");
    if (aresetn && resets_done == resets && {done}) linger <= linger + 1;
    if (linger == 16 || quiet > {patience} * (stall == 0 ? 1 : 100 / (100 - stall) + 1)) begin
{reports}      if (linger == 0) $display("HANG %0d", cycle - quiet);
      $display("END");
      $finish;
    end
  end
endmodule
"""

_SOURCE = """
  logic [{msb}:0] {p}_word = 0;
  logic [{padded_msb}:0] {p}_next;
  logic [{chunk_msb}:0] {p}_chunk;
  logic {p}_offering = 0;
  longint {p}_count = 0;
  int {p}_file;
  initial {p}_file = $fopen("source{index}.txt", "r");
  wire {p}_tready;
  wire {p}_tvalid = {p}_offering && aresetn;
  wire [{msb}:0] {p}_tdata = {p}_tvalid ? {p}_word : ~{p}_word;
  wire {p}_cut = cut == {index} && {p}_count == {kept} - 1;
  wire {p}_tlast = {p}_cut || {p}_count % {packet} == {packet} - 1;
  wire {p}_tuser = {p}_count % {beats} == 0;
  wire {p}_moved = {p}_tvalid && {p}_tready;
  wire [63:0] {p}_sent = !{p}_moved ? {p}_count : {p}_cut ? {beats} : {p}_count + 1;
  always @(posedge aclk) if (!aresetn) begin
    {p}_offering <= 0;
    {p}_count <= 0;
    if ($rewind({p}_file) != 0) $stop;
  end else begin
    {p}_count <= {p}_sent;
    if ({p}_moved && {p}_count == 0) $display("START %0d", cycle);
    if (!{p}_tvalid || {p}_tready) begin
      {p}_offering <= 0;
      if ({p}_sent < 64'(samples) * {beats} && writes_done == writes && reads_done == reads && willing({index})) begin
        for (int i = 0; i < {chunks}; i++) begin
          if ($fscanf({p}_file, "%h", {p}_chunk) != 1) $stop;
          {p}_next[i * {chunk} +: {chunk}] = {p}_chunk;
        end
        {p}_word <= {p}_next[{msb}:0];
        {p}_offering <= 1;
      end
    end
  end
"""

_SINK = """
  wire [{msb}:0] {p}_tdata;
  wire {p}_tvalid, {p}_tlast, {p}_tuser;
  logic {p}_tready = 0, {p}_waiting = 0;
  logic [{msb}:0] {p}_held;
  always @(posedge aclk) if (!aresetn) {p}_waiting <= 0; else begin
    // A sink may wait for tvalid before it raises tready, so under stalls this one does for half of its beats.
    {p}_tready <= {eager} || willing(100 + {index}) && (stall == 0 || {p}_tvalid || {watch}_count / 8 % 2 == 1);
    {p}_waiting <= {p}_tvalid && !{p}_tready;
    {p}_held <= {p}_tdata;
    if ({p}_tvalid !== 1'b0 && {p}_tvalid !== 1'b1) $display("FAULT %0d {p}_tvalid is unknown", cycle);
    if ({p}_waiting && (!{p}_tvalid || {p}_tdata !== {p}_held)) $display("FAULT %0d {p} changed while stalled", cycle);
    if ({p}_tvalid && {p}_tlast !== ({watch}_count % {packet} == {packet} - 1))
      $display("FAULT %0d {p} has a misplaced tlast", cycle);
    if ({video} && {p}_tvalid && {p}_tuser !== ({watch}_count % {beats} == 0))
      $display("FAULT %0d {p} has a misplaced tuser", cycle);
  end
"""

_WATCH = """
  wire {watch}_moved = aresetn && {handshake}_tvalid && {ready};
  always @(posedge aclk) if (!aresetn) {watch}_count <= 0; else if ({watch}_moved) begin
    {watch}_count <= {watch}_count + 1;
    $write("BEAT {index} %0d ", cycle);
{writes}    $display;
  end
"""

_PACER = """
  // A sample goes in on all ports at once, no sooner than the interval allows, and its data is gone a cycle later.
  longint pause = 0;
  wire go = pause == 0 && {offered};
  always @(posedge aclk) begin
    pause <= !aresetn ? 0 : go ? {interval} - 1 : pause - 64'(pause != 0);
    if (go) $display("SENT %0d", cycle);
  end
"""

_UNIT = """
  longint {u}_busy = 0, {u}_starved = 0, {u}_blocked = 0, {u}_held = 0, {u}_peak = 0;
  always @(posedge aclk) if (aresetn && linger == 0) begin
    if ({blocked}) {u}_blocked <= {u}_blocked + 1;
    else if ({taking} || {giving}) {u}_busy <= {u}_busy + 1;
    else {u}_starved <= {u}_starved + 1;
    {u}_held <= {u}_held + 64'({taking}) - 64'({giving});
    if ({u}_held > {u}_peak) {u}_peak <= {u}_held;
  end
"""

_CONTROL = """
  logic [31:0] s_axi_address = 0, s_axi_word = 0, s_axi_wdata = 0;
  logic [{msb}:0] s_axi_awaddr = 0;
  logic s_axi_awvalid = 0, s_axi_bready = 0;
  wire s_axi_awready, s_axi_wready, s_axi_bvalid;
  wire [1:0] s_axi_bresp;
  wire s_axi_wvalid = s_axi_awvalid;
  wire [3:0] s_axi_wstrb = 15;
  int writes_file, writes_sent = 0;
  initial writes_file = $fopen("{file}", "r");
  always @(posedge aclk) if (aresetn) begin
    s_axi_bready <= willing(200);
    if (!s_axi_awvalid || s_axi_awready) begin
      s_axi_awvalid <= writes_sent < writes;
      if (writes_sent < writes) begin
        if ($fscanf(writes_file, "%h %h", s_axi_address, s_axi_word) != 2) $stop;
        s_axi_awaddr <= s_axi_address[{msb}:0];
        s_axi_wdata <= s_axi_word;
        writes_sent <= writes_sent + 1;
      end
    end
    if (s_axi_bvalid && s_axi_bready) writes_done <= writes_done + 1;
    if (s_axi_bvalid && s_axi_bresp != 0) $display("FAULT %0d a write to s_axi was refused", cycle);
  end
"""

_READER = """
  logic s_axi_arvalid = 0, s_axi_rready = 0, read_due = 0;
  wire s_axi_arready, s_axi_rvalid;
  wire [1:0] s_axi_rresp;
  wire [31:0] s_axi_rdata;
  // The first address is zero, and the others are strewn over the port's range.
  wire [31:0] read_hash = reads_done * 32'h9e3779b9;
  wire [{msb}:0] s_axi_araddr = {{read_hash[31 -: {msb} - 1], 2'b00}};
  int read_age = 0;
  always @(posedge aclk) if (aresetn) begin
    read_age <= s_axi_arvalid || read_due ? read_age + 1 : 0;
    // Every other answer is kept waiting.
    s_axi_rready <= reads_done % 2 == 0 || read_age > 4 && s_axi_rvalid;
    if (!s_axi_arvalid && !read_due) s_axi_arvalid <= reads_done < reads;
    if (s_axi_arvalid && s_axi_arready) {{s_axi_arvalid, read_due}} <= 2'b01;
    if (read_due && s_axi_rvalid && s_axi_rready) begin
      read_due <= 0;
      reads_done <= reads_done + 1;
    end
    if (read_age == 100) $display("FAULT %0d a read of s_axi has no answer", cycle);
    if (!read_due && s_axi_rvalid !== 1'b0) $display("FAULT %0d s_axi answers a read that was not asked", cycle);
    if (s_axi_rvalid && s_axi_rresp !== 0) $display("FAULT %0d a read of s_axi was refused", cycle);
    if (s_axi_rvalid && s_axi_rdata !== 32'd{signature})
      $display("FAULT %0d a read of s_axi gives %0d, and the signature is {signature}", cycle, s_axi_rdata);
  end
"""

_STATUS = """
  wire {name};
  always @(posedge aclk) if (streaming == 0 && ({moving}) && {name} !== 1'b0 && failing != resets_done + 1)
    $display("FAULT %0d {name} is not low after a reset", cycle);
"""

_STATUS_REPORT = '      $display("STATUS {name} %b", {name});\n'
_UNIT_REPORT = '      $display("UNIT {index} %0d %0d %0d %0d", {u}_busy, {u}_starved, {u}_blocked, {u}_peak);\n'


def _chunk(width: int) -> int:
    return min(width, _CHUNK)


def kept_beats(port: Port) -> int:
    """How many beats are left of a sample that is cut short."""
    return ceil_div(port.beats, 2)


def stimulus(words: Sequence[int], width: int) -> str:
    """The file from which a source reads its beats."""
    chunk = _chunk(width)
    return "".join(f"{word >> low & (1 << chunk) - 1:x}\n" for word in words for low in range(0, width, chunk))


def _path(name: str) -> str:
    """A name from the manifest, which must not bring any Verilog of its own."""
    if not re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", name, re.ASCII):
        raise CompileError(f"the manifest's name {name!r} is not an identifier", remedy="Compile the model again.")
    return name


class Bench:
    def __init__(self, manifest: Mapping[str, Any], probes: Sequence[Port], trace: bool) -> None:
        self.registers = manifest.get("registers")
        self.memory = manifest.get("memory")
        self.status = [_path(name) for name in manifest.get("status", ())]
        self.manifest, self.trace = manifest, trace
        self.combinational: bool = manifest["combinational"]
        self.fixed = is_fixed(manifest)
        self.eager = self.combinational or self.fixed
        """The design cannot be made to wait."""
        self.sources = [Port.from_json(entry) for entry in manifest["inputs"]]
        self.sinks = [Port.from_json(entry) for entry in manifest["outputs"]]
        self.probes = list(probes)
        self.units: Sequence[Mapping[str, Any]] = () if self.eager else manifest.get("units", ())

    def text(self) -> str:
        watched = [*self.sinks, *self.probes]
        parts = [self._source(index, port) for index, port in enumerate(self.sources)]
        # A sink reads its watcher's count, and a watcher its sink's signals: Icarus wants each declared before use.
        for index, port in enumerate(watched):
            parts.append(f"\n  longint watch{index}_count = 0;")
            if index < len(self.sinks):
                parts.append(self._sink(index, port))
            parts.append(self._watch(index, port))
        if self.registers:
            msb, signature = int(self.registers["address_bits"]) - 1, int(self.registers["signature"])
            parts += [_CONTROL.format(msb=msb, file=WRITES), _READER.format(msb=msb, signature=signature)]
        if self.memory:
            parts.append(memory_model(self.memory))
        moving = " || ".join(f"{port.name}_moved === 1'b1" for port in self.sources)
        parts += [_STATUS.format(name=name, moving=moving) for name in self.status]
        parts += [self._instance(), *(self._unit(index, unit) for index, unit in enumerate(self.units))]
        counted = [(port.name, port) for port in self.sources] + [(f"watch{i}", p) for i, p in enumerate(watched)]
        return _FRAME.format(
            top=TOP,
            settings=", ".join(SETTINGS),
            plusargs="".join(f'    if (!$value$plusargs("{name}=%d", {name})) $stop;\n' for name in SETTINGS),
            moving=moving,
            trace=f'    $dumpfile("{WAVEFORM}");\n    $dumpvars(0, dut);\n' if self.trace else "",
            parts="".join(parts),
            moved=" || ".join(
                f"{name}_moved === 1'b1 && {name}_count < 64'(samples) * {p.beats}" for name, p in counted
            )
            + " || s_axi_bvalid && s_axi_bready" * bool(self.registers)
            + " || memory_moved" * bool(self.memory),
            done=" && ".join(f"{name}_count >= 64'(samples) * {port.beats}" for name, port in counted),
            patience=f"64'd{2000 + 2 * int(self.manifest['latency_cycles'] + self.manifest['cycles_per_inference'])}",
            reports="".join(_UNIT_REPORT.format(index=index, u=f"unit{index}") for index in range(len(self.units)))
            + "".join(_STATUS_REPORT.format(name=name) for name in self.status),
        )

    def _source(self, index: int, port: Port) -> str:
        chunk = _chunk(port.width)
        chunks = ceil_div(port.width, chunk)
        text = _SOURCE.format(
            p=_path(port.name),
            index=index,
            msb=port.width - 1,
            beats=port.beats,
            packet=port.packet,
            kept=kept_beats(port),
            chunk=chunk,
            chunk_msb=chunk - 1,
            chunks=chunks,
            padded_msb=chunks * chunk - 1,
        )
        if port.tkeep:
            text += f"  wire [{port.width // 8 - 1}:0] {port.name}_tkeep = {_keep(port, port.name)};\n"
        return text

    def _sink(self, index: int, port: Port) -> str:
        p = _path(port.name)
        text = _SINK.format(
            p=p,
            index=index,
            msb=port.width - 1,
            beats=port.beats,
            watch=f"watch{index}",
            packet=port.packet,
            video=f"1'b{bool(port.line):d}",
            eager=f"1'b{self.eager:d}",
        )
        if port.tkeep:
            text += f"  wire [{port.width // 8 - 1}:0] {p}_tkeep;\n"
            wrong = f"aresetn && {p}_tvalid && {p}_tkeep !== ({_keep(port, f'watch{index}')})"
            text += f'  always @(posedge aclk) if ({wrong}) $display("FAULT %0d {p} has a wrong tkeep", cycle);\n'
        return text

    def _watch(self, index: int, port: Port) -> str:
        outside = index < len(self.sinks)
        path, width = (port.name, port.width) if outside else (f"dut.{_path(port.name)}", port.bits * port.lanes)
        pieces = [f"[{min(low + _CHUNK, width) - 1}:{low}]" for low in reversed(range(0, width, _CHUNK))]
        return _WATCH.format(
            watch=f"watch{index}",
            index=index,
            handshake=self.sinks[0].name if self.combinational else path,
            ready="1'b1" if self.eager else f"{path}_tready",
            writes="".join(f'    $write("%h", {path}_tdata{piece * (width > _CHUNK)});\n' for piece in pieces),
        )

    def _instance(self) -> str:
        glue, nets = "", {pin.name: pin.name for pin in pins(self.manifest)}
        offered = " && ".join(f"{port.name}_tvalid" for port in self.sources)
        if self.combinational:
            # The bench supplies the handshake: a sample passes as soon as every source offers it.
            glue = "".join(f"  assign {port.name}_tready = {offered};\n" for port in self.sources)
            glue += "".join(f"  assign {p.name}_tvalid = {offered}, {p.name}_tlast = 1;\n" for p in self.sinks)
        elif self.fixed:
            glue = _PACER.format(offered=offered, interval=int(self.manifest["cycles_per_inference"]))
            glue += "".join(f"  assign {port.name}_tready = go;\n" for port in self.sources)
            glue += "".join(f"  assign {port.name}_tlast = 1;\n" for port in self.sinks)
            for p in (port.name for port in self.sources):
                nets |= {f"{p}_tvalid": "go", f"{p}_tdata": f"go ? {p}_word : ~{p}_word"}
        wiring = ", ".join(f".{pin}({net})" for pin, net in nets.items())
        return f"\n{glue}  {_path(self.manifest['top'])} dut({wiring});\n"

    def _unit(self, index: int, unit: Mapping[str, Any]) -> str:
        name = _path(unit["instance"])
        inputs, outputs = ([f"dut.{name}.{side}{i}" for i in range(unit[f"{side}puts"])] for side in ("in", "out"))

        def anywhere(streams: list[str], condition: str) -> str:
            return "(" + (" || ".join(condition.format(stream) for stream in streams) or "1'b0") + ")"

        return _UNIT.format(
            u=f"unit{index}",
            blocked=anywhere(outputs, "{0}_tvalid && !{0}_tready"),
            taking=anywhere(inputs, "{0}_tvalid && {0}_tready"),
            giving=anywhere(outputs, "{0}_tvalid && {0}_tready"),
        )


def _keep(port: Port, counter: str) -> str:
    """The `tkeep` that goes with the present beat: only a sample's last one may have empty bytes."""
    total = port.width // 8
    filled = port.bytes - (port.beats - 1) * total
    last = f"{counter}_count % {port.beats} == {port.beats - 1}"
    return f"{last} ? {total}'h{(1 << filled) - 1:x} : {total}'h{(1 << total) - 1:x}"
