"""Programmes joined from held-out scenes. They choose the settings; the development set only confirms them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import earmark
from earmark import Segment
from earmark.core.segments import SILENCE, SPEECH, SPEECH_OVER_MUSIC
from earmark.recognition import Segmenter
from recipes.effects import gain
from recipes.pool import RATE
from recipes.scenes import KINDS, LENGTH, SEED, shard_path

_TICKS = 100  # a second


@dataclass(frozen=True)
class Programme:
    samples: np.ndarray
    kinds: np.ndarray  # one a tick

    @classmethod
    def join(cls, shard: int, work: Path) -> "Programme":
        random = np.random.default_rng([SEED, shard, 1])
        with np.load(shard_path(shard, work)) as stored:
            scenes, kinds = stored["scenes"], stored["kinds"]
        ticks = random.integers(5 * _TICKS, LENGTH * _TICKS // RATE, len(scenes))
        pieces = [
            scene[: count * RATE // _TICKS].astype("f") * gain(random.normal(0, 4))
            for scene, count in zip(scenes, ticks, strict=True)
        ]
        return cls(np.concatenate(pieces), np.repeat(kinds, ticks))

    @property
    def labels(self) -> np.ndarray:
        names, indices = np.unique(self.kinds, return_inverse=True)
        return np.array([KINDS[name][0] for name in names])[indices]

    def found(self, segments: list[Segment]) -> np.ndarray:
        """The label of each tick. Silence counts as the label before it."""
        sounds = [segment for segment in segments if segment.label != SILENCE]
        indices = np.searchsorted(
            [sound.start for sound in sounds], (np.arange(len(self.kinds)) + 0.5) / _TICKS
        )
        return np.array([sound.label for sound in sounds])[np.maximum(indices - 1, 0)]


def score(segmenter: Segmenter, programmes: list[Programme]) -> dict[str, float]:
    """The share of time that is right: of four labels, of three, and of three for each kind of scene."""
    found = np.concatenate([p.found(earmark.segment(p.samples, RATE, model=segmenter)) for p in programmes])
    truth, kinds = (
        np.concatenate([p.labels for p in programmes]),
        np.concatenate([p.kinds for p in programmes]),
    )
    merged_found, merged_truth = (np.where(x == SPEECH_OVER_MUSIC, SPEECH, x) for x in (found, truth))
    right = merged_found == merged_truth
    shares = {"four labels": found == truth, "three": right, **{kind: right[kinds == kind] for kind in KINDS}}
    return {name: round(100 * float(share.mean()), 1) for name, share in shares.items()}
