"""Run a design's SystemVerilog in Verilator or Icarus, knowing only its manifest.

    with Simulation(directory / "rtl", manifest) as simulation:
        free = simulation.run(codes)
        stalled = simulation.run(codes, stall_percent=30)

Every run also checks the ports' handshake, and raises `SimulationFault` if the design breaks it or hangs.
"""

import re
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from siloom.artifacts.ports import Port
from siloom.simulation.bench import WAVEFORM, WRITES, Bench, kept_beats, stimulus
from siloom.simulation.memory import IMAGE
from siloom.simulation.results import Activity, Log, Result, SimulationFault
from siloom.simulation.simulators import SIMULATORS, Simulator, Workload, choose_simulator
from siloom.support.arrays import Array
from siloom.support.errors import CompileError
from siloom.support.files import copy_atomically

__all__ = ["SIMULATORS", "Activity", "Result", "Simulation", "SimulationFault", "simulate"]


class Simulation:
    """A test bench around one design. It is built on the first run, in a temporary folder, and serves any number.

    `probes` are internal streams to record, as port entries whose `port` is the stream's path in the top module.
    If the manifest lists `units`, each result tells how busy they were. `waveform` gets the latest run, as VCD.
    """

    def __init__(
        self,
        rtl: Path,
        manifest: Mapping[str, Any],
        *,
        simulator: str | None = None,
        probes: Sequence[Mapping[str, Any]] = (),
        waveform: Path | None = None,
    ) -> None:
        self._rtl, self._manifest, self._choice, self._waveform = Path(rtl), manifest, simulator, waveform
        self._bench = Bench(manifest, list(map(Port.from_json, probes)), waveform is not None)
        self._folder = tempfile.TemporaryDirectory(prefix="siloom-")
        self._work = Path(self._folder.name)
        self._simulator: Simulator | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def run(
        self,
        codes: Mapping[str, Array],
        *,
        stall_percent: int = 0,
        seed: int = 1,
        writes: bytes = b"",
        reads: int = 0,
        resets: int = 0,
        spacing: int = 1,
        cut: str | None = None,
        failing: int = 0,
        progress: Callable[[int, int], None] | None = None,
    ) -> Result:
        """Send integer codes, by tensor name and with samples on a leading axis, and collect the outputs' codes.

        With `stall_percent`, each source and sink idles for that share of cycles, and now and then for a long while.
        `writes` is an update, which is loaded over AXI4-Lite before the first sample. Meanwhile that port is read
        `reads` times, and must give its signature. Each of `resets` interrupts the stream, `spacing` cycles later than
        the one before, and it then starts again. `cut` names an input whose first sample ends halfway, with `tlast`. An
        external memory stalls too, and answers one read with an error in start number `failing`, counting from 1.
        `progress` hears how many samples are done, and of how many.
        """
        if not 0 <= stall_percent <= 99:
            raise CompileError(f"a stall rate of {stall_percent}% is not possible", remedy="Give 0 to 99.")
        names, samples = [port.tensor.name for port in self._bench.sources], 0
        for index, port in enumerate(self._bench.sources):
            words = port.pack(codes[port.tensor.name])
            samples = len(words) // port.beats
            if port.tensor.name == cut:
                del words[kept_beats(port) : port.beats]
            (self._work / f"source{index}.txt").write_text(stimulus(words, port.width))
        if samples == 0:
            raise CompileError("there are no samples to simulate")
        (self._work / WRITES).write_bytes(writes)
        simulator = self._simulator = self._simulator or self._build(samples)
        log = Log(self._bench, samples, progress)
        settings = {"samples": samples, "stall": stall_percent, "seed": seed % (2**31 - 1) + 1}
        settings |= {"writes": len(writes.split()) // 2, "resets": resets, "spacing": spacing, "failing": failing}
        simulator.run(settings | {"reads": reads, "cut": names.index(cut) if cut else len(names)}, log.read)
        if self._waveform:
            copy_atomically(self._work / WAVEFORM, self._waveform)
        return log.result(simulator.name)

    def _build(self, samples: int) -> Simulator:
        """Work on copies with plain names, since both simulators stumble over unusual paths."""
        sources, size = [], 0
        for index, source in enumerate(self._manifest["sources"]):
            text = self._file(Path(source).name).read_text(errors="replace")
            sources.append(f"design{index}.sv")
            (self._work / sources[-1]).write_text(text)
            size += len(text)
            # A simulator would only warn of a missing image, and read zeros.
            for image in set(re.findall(r'\$readmemh\(\s*"([\w.]+)"', text)):
                shutil.copyfile(self._file(image), self._work / image)
        if memory := self._bench.memory:
            shutil.copyfile(self._file(f"../memory/{Path(memory['image']).name}"), self._work / IMAGE)
        (self._work / "bench.sv").write_text(self._bench.text())
        cycles = self._manifest["latency_cycles"] + samples * self._manifest["cycles_per_inference"]
        memories = self._bench.registers["memories"] if self._bench.registers else ()
        cycles += sum(memory["words"] * memory["stride"] for memory in memories)  # About as many as loading them takes.
        simulator = choose_simulator(self._choice, Workload(size, cycles, samples))(self._work)
        simulator.build(["bench.sv", *sources], cycles, trace=self._waveform is not None)
        return simulator

    def _file(self, name: str) -> Path:
        if not (path := self._rtl / name).is_file():
            raise CompileError(f"{path} is missing", remedy="Compile the model again.")
        return path


def simulate(
    rtl: Path,
    manifest: Mapping[str, Any],
    codes: Mapping[str, Array],
    *,
    stall_percent: int = 0,
    simulator: str | None = None,
) -> Result:
    """Build a test bench and run it once."""
    with Simulation(rtl, manifest, simulator=simulator) as simulation:
        return simulation.run(codes, stall_percent=stall_percent)
