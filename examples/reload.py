"""Compile one network with --reloadable, retrain it, and load the new weights into the simulated RTL over AXI4-Lite."""

import argparse
from pathlib import Path

import numpy as np
from demo import draw_digits, export, train

import siloom


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", dest="folder", type=Path, default=Path("build/reload"))
    parser.add_argument("--samples", type=int, default=100, help="how many test images to simulate")
    arguments = parser.parse_args()

    random = np.random.default_rng(0)
    images, labels = draw_digits(4000, random)
    test_images, test_labels = draw_digits(arguments.samples, random)
    early, retrained = (export(train(images, labels, random, steps)) for steps in (40, 3000))

    design = siloom.compile(early, calibration=images[:500], cycles=256, reloadable=True)
    design.save(arguments.folder / "first")
    updated = design.updated(retrained, calibration=images[:500])
    updated.save(arguments.folder / "updated")
    writes = updated.files[updated.manifest["registers"]["writes"]].count(b"\n")

    for title, build in (("as compiled", design), (f"after {writes:,} writes", updated)):
        logits = build.run(test_images, engine="rtl")["logits"]
        print(f"accuracy in RTL {title}: {np.mean(logits.argmax(1) == test_labels):.1%}")
    alone = siloom.compile(retrained, calibration=images[:500], cycles=256)
    if not np.array_equal(logits, alone.run(test_images)["logits"]):
        raise SystemExit("The reloaded RTL differs from the retrained model.")
    print("The reloaded RTL equals the retrained model in every bit.")


if __name__ == "__main__":
    main()
