"""Measure how the error of 8-bit recurrent layers changes with the length of the sequence.

    python benchmarks/recurrence.py

Each layer has 16 units with random weights. The error is relative RMS against onnxruntime, over the last eight steps
of 200 sequences that calibration did not see.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from float_models import by_onnxruntime, recurrent, relative_error, samples

import siloom

STEPS = (16, 160)
CELLS = {
    "RNN": ("RNN", 0),
    "GRU": ("GRU", 0),
    "GRU with long memory": ("GRU", 4),
    "LSTM": ("LSTM", 0),
    "LSTM with long memory": ("LSTM", 3),
}


def measure(kind, memory, steps):
    model = recurrent(kind, steps, hidden=16, memory=memory)
    design = siloom.compile(model, calibration=samples(model, 200), cycles=128 * steps, all_fabric=True)
    inputs = samples(model, 200, seed=1)
    error = relative_error(design.run(inputs)["y"][:, -8:], by_onnxruntime(model, inputs)[:, -8:])
    return f"{error:.2%}", f"{design.manifest['estimate']['lut']:,}"


def main():
    print("| Cell |", " | ".join(f"Error, {steps} steps | LUT" for steps in STEPS), "|\n|---|" + "--:|" * 4)
    for name, cell in CELLS.items():
        print(
            "|", name, "|", " | ".join(figure for steps in STEPS for figure in measure(*cell, steps)), "|", flush=True
        )


if __name__ == "__main__":
    main()
