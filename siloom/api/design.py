"""A compiled model: its manifest and its files, whether fresh from the compiler or read from a build directory."""

import html
import warnings
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from siloom.artifacts import directory, manifest
from siloom.artifacts.data import load_samples
from siloom.artifacts.manifest import COMPILE_AGAIN
from siloom.artifacts.ports import Tensor
from siloom.artifacts.summary import summarise
from siloom.runtime.build import Build
from siloom.runtime.ranges import RangeCheck
from siloom.support.arrays import Array, Samples
from siloom.support.errors import CompileError
from siloom.support.guard import MANIFEST, check_outputs, digest, guarding, holds
from siloom.support.options import Options
from siloom.targets import Engine

if TYPE_CHECKING:
    from siloom.pipeline.prepare import Model
    from siloom.tools.prove.proof import Proof
    from siloom.verify import Verification

REPORT = "report.html"


class Design(Build):
    """A build, with all that can be done with it."""

    def __str__(self) -> str:
        return summarise(self.manifest)

    def __repr__(self) -> str:
        figures = (f"{key}={self.manifest[key]!r}" for key in ("top", "cycles_per_inference", "latency_cycles"))
        return f"<siloom.Design {' '.join(figures)}>"

    def _repr_html_(self) -> str:
        """For a notebook. A frame keeps the report's style and the notebook's apart."""
        page = html.escape(self.report())
        return f'<iframe sandbox srcdoc="{page}" title="Report" style="width: 100%; height: 40em; border: 0"></iframe>'

    def run(
        self,
        inputs: Samples,
        engine: str = "model",
        *,
        clip: bool = False,
        notify: Callable[[str], None] | None = None,
        **settings: Any,
    ) -> dict[str, Array]:
        """The model's outputs by name, with samples along the first axis.

        `engine` is "model", the bit-exact software model, "cpp", its emulator, or "rtl", which simulates the hardware.
        That one takes the settings `simulator`, `stall_percent` and `waveform`. "board" takes `port` and `timeout`.
        Data outside the design's range is refused, unless `clip` lets it saturate. `notify` is told what was clipped.
        With neither, what is clipped by too little to be refused gives a warning.
        """
        if settings.get("waveform") is not None:
            settings["waveform"] = Path(settings["waveform"])
        how, check = Engine(engine, **settings), RangeCheck(self, clip=clip)
        with guarding(inputs):
            check_outputs(*self.program.waveforms(how))
            results = self.program.run(list(load_samples(inputs, self.inputs).values()), how, check=check)
        for notice in check.notices:
            if notify:
                notify(notice)
            elif not clip:
                warnings.warn(notice, stacklevel=2)
        return {tensor.name: _as_given(array, tensor) for tensor, array in zip(self.outputs, results, strict=True)}

    def verify(self, inputs: Samples | None = None, **settings: Any) -> "Verification":
        """Check the RTL against the software model, and that against the source model. See `siloom.verify.verify`."""
        from siloom.verify import verify

        return verify(self, inputs, **settings)

    def prove(self, *, progress: Callable[[str], None] | None = None) -> "Proof":
        """Check the design for every input. The result is true only if each of its obligations is proved."""
        from siloom.tools.prove.build import prove

        return prove(self, progress)

    def updated(
        self,
        model: "Model | Any",
        *,
        example_inputs: Any = None,
        calibration: Samples | None = None,
        force: bool = False,
        progress: Callable[[str], None] | None = None,
    ) -> "Design":
        """The same hardware with a retrained model loaded into it. It must have been compiled as `reloadable`."""
        from siloom.api.update import updated
        from siloom.frontends.frameworks import exported

        return Design.of(updated(self, exported(model, example_inputs), calibration, force, progress))

    def report(self) -> str:
        """The report, as one self-contained HTML page."""
        from siloom.tools.report import render

        return render(self.manifest)

    def save(
        self,
        path: str | PathLike[str],
        *,
        report: bool = True,
        integration: bool = False,
        vectors: Samples | None = None,
        force: bool = False,
    ) -> None:
        """Write the build directory. If this fails, an earlier build there stays whole.

        `integration` adds a test bench, a C header and scripts. So do `vectors`, which are that bench's inputs.
        `force` writes over files of an earlier build that were edited.
        """
        files = {name: data for name, data in self.files.items() if name != REPORT}
        if report:
            files[REPORT] = self.report().encode()
        if integration or vectors is not None:
            from siloom.tools.integration import integration_files

            files |= integration_files(self, vectors)
        digests = {name: self.edits.get(code := digest(data), code) for name, data in files.items()}
        files[MANIFEST] = manifest.sealed(self.manifest, digests)
        directory.write_build(Path(path), files, force=force, digests=digests)


def _as_given(array: Array, tensor: Tensor) -> Array:
    """Samples of an output as the model itself gives them: in its type, with the samples in place of its batch axis."""
    array = array.astype(str if tensor.dtype.kind == "O" else tensor.dtype)
    return array[:, 0] if array.shape[1:2] == (1,) else array


def compile(
    model: "Model | Any", *, example_inputs: Any = None, progress: Callable[[str], None] | None = None, **options: Any
) -> Design:
    """Compile a model file, a `ModelProto`, or IR at any level: a `.mlir` file, its text, or a module, which is copied.

    A model of PyTorch, Keras or scikit-learn is exported first, with `example_inputs`: one array, or a tuple.
    The keywords are the fields of `siloom.support.options.Options`. `passes` may also map levels to pass objects.
    """
    from siloom.api.compiler import compile_with, split_passes, with_its_options  # Running a build needs none of these.
    from siloom.frontends.frameworks import exported
    from siloom.pipeline.levels import with_passes
    from siloom.pipeline.requirements import check_requirements

    options["passes"], objects = split_passes(options.get("passes", ()))
    with guarding(), with_passes(objects):
        model, options = with_its_options(exported(model, example_inputs), options)
        wishes = Options(**options)
        build = compile_with(model, wishes, progress)
        check_requirements(build.manifest, wishes, options, lambda other: compile_with(model, other, progress).manifest)
    return Design.of(build)


def load(path: str | PathLike[str]) -> Design:
    """Read a build directory. Its RTL is taken as it stands, so that `verify` can judge an edit."""
    folder = Path(path)
    if not folder.is_dir():
        what = "is not a directory" if folder.exists() else "does not exist"
        raise CompileError(f"{folder} {what}", remedy="Give the directory that `siloom compile -o` wrote.")
    try:
        with directory.reading(folder):
            described = manifest.read(folder / MANIFEST)
            files = {name: (folder / name).read_bytes() for name in described["files"] if (folder / name).is_file()}
    except OSError as error:
        raise CompileError(
            f"cannot read {error.filename or folder}: {error.strerror}", remedy="Check its permissions."
        ) from None
    edits = {}
    for name, expected in described["files"].items():
        intact = name in files and holds(files[name], expected)
        if name.startswith("model/") and not intact:
            cause = f"{folder / name} {'has changed' if name in files else 'is missing'}"
            raise CompileError(cause, remedy=COMPILE_AGAIN)
        if intact and digest(files[name]) != expected:
            files[name] = files[name].replace(b"\r\n", b"\n")
        elif name in files and not intact:
            edits[digest(files[name])] = expected
    design = Design(described, files)
    design.edits = edits
    return design
