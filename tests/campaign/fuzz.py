"""Mutated IR, device files and manifests must each get a result or a diagnostic. Run it as `make fuzz`."""

import contextlib
import io
import json
import random
import re
import shlex
import tempfile
import time
import traceback
from functools import cache, lru_cache, partial
from itertools import pairwise
from pathlib import Path

from checkout import ROOT
from graphs import dense_network, random_inputs, residual_cnn

import siloom
from siloom.cli.opt import OptMain
from siloom.dialects.options import set_options
from siloom.pipeline import advance
from siloom.pipeline.levels import LEVELS, parsed
from siloom.pipeline.placement import placement_passes
from siloom.pipeline.prepare import prepare
from siloom.pipeline.runner import Runner
from siloom.support.device_files import device_from, device_names
from siloom.support.guard import LEDGER, MANIFEST
from siloom.support.options import Options
from siloom.verify.samples import random_samples

from . import runs
from .cases import small_case
from .mutations import mutate_data, mutated_text

HANG_SECONDS = 20
TRIALS_A_GRAPH = 150
LONGEST_TEXT = 40_000
PLACE_PASSES = (
    "place-check,place-display",
    "place-infer,place-insert-transfers,place-pick-transfer-kernels,place-check",
)


@lru_cache(maxsize=2)
def texts_of_a_graph(first):
    """A small random graph at each level, as far as its text is short."""
    case = small_case(first, lambda case: {"calibration", "place", "outputs", "input_shapes"}.isdisjoint(case.options))
    module, texts, runner = siloom.import_model(case.model), {}, Runner()
    options = {name: value for name, value in case.options.items() if value is not None} | {"force": True}
    set_options(module, **options)
    texts["onnx"] = str(module)
    with contextlib.suppress(siloom.CompileError):  # Such as a latency that is out of reach.
        prepare(module, Options(**options), runner)
        placed = module.clone()
        for a_pass in placement_passes(placed, Options(**options)):
            runner(a_pass, placed)
        texts["place"] = str(placed)
        for level in list(LEVELS)[1:]:
            runner(parsed("siloom-compile")[0], module) if level == "hw" else advance(module, level)
            texts[level] = str(module)
    return {level: text for level, text in texts.items() if level == "onnx" or len(text) < LONGEST_TEXT}


@cache
def lit_pieces():
    """Each piece of a lit test, with the flags of a command that runs passes on it and needs no other file."""
    pieces = []
    for path in sorted((ROOT / "lit_tests").rglob("*.mlir")):
        commands = map(shlex.split, re.findall(r"RUN: siloom-opt %s ([^|%\n]*) \|", text := path.read_text()))
        flags = [[f"{a}={b}" for a, b in pairwise(words) if a in ("-p", "-t")] for words in commands]
        parts = [re.sub(r"(?m)^\s*//.*\n", "", part) for part in text.split("// -----") if "expected-error" not in part]
        parts = list(filter(str.strip, parts))
        pieces += [(path.parent.name, part, each) for part in parts for each in flags if each]
    return pieces


def _opt(path, *flags):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        OptMain("", [str(path), *flags, "-o", str(path.with_name("out")), "--no-reproducer"]).run()


def _compile_and_run(model, **options):
    design = siloom.compile(model, **options)
    str(design), design.report(), design.run(random_samples(design, 2, 0), clip=True)


def level_text(rng, number, folder):
    """Gives what was mutated, the file, and what to do with it. So do the other targets."""
    level, text = rng.choice(list(texts_of_a_graph(number // TRIALS_A_GRAPH * TRIALS_A_GRAPH).items()))
    (path := folder / "input.mlir").write_text(mutated_text(rng, text))
    use = partial(_opt, path, f"-p={rng.choice(PLACE_PASSES)}") if level == "place" else partial(_compile_and_run, path)
    return level, path, use


def lit_text(rng, number, folder):
    topic, text, flags = rng.choice(lit_pieces())
    (path := folder / "input.mlir").write_text(f"// {shlex.join(flags)}\n{mutated_text(rng, text)}")
    return f"lit {topic}", path, partial(_opt, path, *flags)


def _as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_as_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_toml, value))}]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


def device_file(rng, number, folder):
    entries = json.loads(device_from({"base": rng.choice(device_names())}).source)
    for _ in range(changes := rng.choice([0, 1, 1, 1, 2])):
        mutate_data(rng, entries)
    text = "".join(f"{key} = {_as_toml(value)}\n" for key, value in entries.items())
    (path := folder / "device.toml").write_text(text if changes else mutated_text(rng, text))
    model = residual_cnn(2, 1, 2) if rng.random() < 0.15 else dense_network((rng.choice([2, 3, 40]), 2))
    options = {"cycles": rng.choice([None, 4, 100]), "force": rng.random() < 0.5}
    return "device", path, partial(_compile_and_run, model, device=path, external_memory=rng.random() < 0.2, **options)


@cache
def _design():
    return siloom.compile(dense_network((3, 2)), cycles=6, reloadable=True)


def manifest_file(rng, number, folder):
    """A compile that writes over the build reads its list of files, from the manifest if the ledger is lost."""
    _design().save(build := folder / "build", report=False)
    path = build / rng.choice([MANIFEST, MANIFEST, MANIFEST, LEDGER])
    if rng.random() < 0.3:
        path.write_text(mutated_text(rng, path.read_text()))
    else:
        data = json.loads(path.read_text())
        mutate_data(rng, data.get("files", data) if rng.random() < 0.3 else data)
        path.write_text(json.dumps(data))
    if path.name == MANIFEST and rng.random() < 0.5:
        (build / LEDGER).unlink()

    def run():
        siloom.load(build).run(random_inputs(dense_network((3, 2)), 2))

    return "manifest", path, rng.choice([run, partial(_design().save, build, report=False, force=rng.random() < 0.5)])


TARGETS = (*[level_text] * 10, *[lit_text] * 8, device_file, manifest_file)


def trial(failures, number, targets=TARGETS):
    """The input of a failure is kept in that folder, beside its traceback."""
    rng = random.Random(number)
    with tempfile.TemporaryDirectory(prefix="siloom-fuzz-") as folder, contextlib.chdir(folder):
        target, path, use = rng.choice(targets)(rng, number, Path(folder))
        data = path.read_bytes()
        try:
            runs.limit_time(HANG_SECONDS)
            use()
        except (siloom.CompileError, MemoryError) as error:
            verdict = "out of memory" if isinstance(error, MemoryError) else "diagnosed"
            return {"target": target, "verdict": verdict}
        except (Exception, runs.Hang) as error:
            runs.limit_time(0)
            (kept := failures / f"{number}{path.suffix}").write_bytes(data)
            error.__notes__ = []
            kept.with_suffix(".log").write_text("".join(traceback.format_exception(error)))
            return {"target": target, "verdict": runs.FAILED, "kind": f"{runs.kind_of(error)}; see {kept}"}
        finally:
            runs.limit_time(0)
    return {"target": target, "verdict": "accepted"}


def main():
    parser = runs.parser(__doc__, "build/fuzz")
    parser.add_argument("--count", type=int, default=10**9, help="the most inputs to try")
    parser.set_defaults(minutes=5)
    options = parser.parse_args()
    numbers, deadline = range(options.seed, options.seed + options.count), time.monotonic() + 60 * options.minutes
    entries = runs.run("fuzz", partial(trial, options.folder.absolute()), numbers, options, deadline, 15 * HANG_SECONDS)
    for target in sorted({entry.get("target", "?").split()[0] for entry in entries}):
        print(f"  {target}: {runs.tally(x['verdict'] for x in entries if x.get('target', '?').split()[0] == target)}")
    return any(entry["verdict"] == runs.FAILED for entry in entries)


if __name__ == "__main__":
    runs.start(main)
