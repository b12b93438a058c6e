"""Take a float ONNX network to a placed and routed Lattice ECP5 design, and check that it meets its clock.

This needs Yosys, and nextpnr from `pip install 'siloom[ecp5]'`.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
from demo import draw_digits, export, train

from siloom.cli import main as siloom


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", dest="folder", type=Path, default=Path("build/ecp5"))
    parser.add_argument("--cycles", default="256")
    parser.add_argument("--clock-mhz", default="100")
    arguments = parser.parse_args()

    random = np.random.default_rng(0)
    images, labels = draw_digits(8000, random)
    model, samples, build = (str(arguments.folder / name) for name in ("digits.onnx", "samples.npz", "design"))
    arguments.folder.mkdir(parents=True, exist_ok=True)
    onnx.save(export(train(images, labels, random)), model)
    np.savez(samples, image=images[:500])

    target = ["--device", "lfe5u-85f", "--cycles", arguments.cycles, "--clock-mhz", arguments.clock_mhz]
    for command in (["compile", model, "-o", build, "--calibration", samples, *target], ["synth", build]):
        print("\n$ siloom", *command, flush=True)
        if status := siloom(command):
            raise SystemExit(status)


if __name__ == "__main__":
    main()
