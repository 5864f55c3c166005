"""Joins examples/demo.ogg from Debian recordings that the built-in model never trains on.

python -m recipes.demo WORK_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import soundfile

from earmark import Segment, read_audio
from earmark.io.labels import write_labels
from recipes.effects import unit_level
from recipes.pool import RATE, unpack

EXAMPLES = Path(__file__).parents[1] / "examples"
# Label, package, file name, first second and last second.
PARTS = [
    ("speech", "pocketsphinx-testdata", "*austen_64kb-0870.wav", 0, None),
    ("speech", "pocketsphinx-testdata", "*austen_64kb-0880.wav", 0, None),
    ("music", "singularity-music", "Media Threat.ogg", 60, 76),
    ("speech", "pocketsphinx-testdata", "*austen_64kb-0890.wav", 0, None),
    ("speech", "pocketsphinx-testdata", "*austen_64kb-0920.wav", 0, None),
    ("other", "flare-game", "rain.ogg", 10, 22),
    ("music", "singularity-music", "Orbital Elevator.ogg", 120, 131),
]


def main(work: Path) -> None:
    pieces, segments = [], []
    for label, package, name, first, last in PARTS:
        samples, _ = read_audio(next(unpack(package, work).rglob(name)), RATE, first, last)
        pieces.append(unit_level(samples) * (0.03 if label == "other" else 0.07))
        start = segments[-1].end if segments else 0.0
        end = start + len(samples) / RATE
        if segments and segments[-1].label == label:
            start = segments.pop().start
        segments.append(Segment(start, end, label))

    soundfile.write(EXAMPLES / "demo.ogg", np.concatenate(pieces), RATE, "VORBIS")
    write_labels(EXAMPLES / "demo.txt", segments)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
