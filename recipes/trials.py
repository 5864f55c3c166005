"""Programmes joined from held-out scenes, on which the decoder's settings are chosen."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

import earmark
from earmark import Segment
from earmark.core.segments import SILENCE, SPEECH, SPEECH_OVER_MUSIC
from earmark.recognition import NetworkDetector, Segmenter, SilenceGate
from recipes.effects import gain
from recipes.pool import RATE
from recipes.scenes import KINDS, LABELS, LENGTH, SEED, shard_path

_TICKS = 100  # a second
# These programmes have no short segments, and so favour still higher costs, which would hide a jingle.
_SWITCH_COSTS = (10.0, 15.0, 20.0, 30.0, 45.0)
_BED_BIASES = (0.0, 0.5, 1.0)


@dataclass(frozen=True)
class Programme:
    samples: np.ndarray
    kinds: np.ndarray  # one a tick

    @classmethod
    def join(cls, shard: int, work: Path) -> "Programme":
        random = np.random.default_rng([SEED, shard, 1])
        with np.load(shard_path(shard, work)) as stored:
            scenes, kinds = stored["scenes"], stored["kinds"]
        # A label lasts for three scenes or so, as in a magazine programme.
        order = np.argsort([KINDS[kind][0] for kind in kinds], kind="stable")
        runs = np.split(order, np.flatnonzero(random.random(len(order)) < 1 / 3))
        order = np.concatenate([runs[index] for index in random.permutation(len(runs))])
        scenes, kinds = scenes[order], kinds[order]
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
    shares = {
        "four labels": found == truth,
        "three": right,
        **{kind: right[kinds == kind] for kind in np.unique(kinds).tolist()},
    }
    return {name: round(100 * float(share.mean()), 1) for name, share in shares.items()}


def favour_beds(detector: NetworkDetector, bias: float) -> NetworkDetector:
    """With `bias` added to the score of speech over music. A bed is plain only in the pauses of the talk."""
    *layers, last = detector.network.layers
    biases = last.bias.copy()
    biases[LABELS.index(SPEECH_OVER_MUSIC)] += bias
    return replace(detector, network=replace(detector.network, layers=(*layers, replace(last, bias=biases))))


def tune(detector: NetworkDetector, programmes: list[Programme]) -> tuple[float, Segmenter]:
    """The bias for beds and the switching cost that label the most time rightly. Confidence is calibrated."""
    candidates = [
        (bias, Segmenter(SilenceGate(favour_beds(detector, bias), "other"), cost, min_duration=1.0))
        for bias, cost in itertools.product(_BED_BIASES, _SWITCH_COSTS)
    ]
    scores = [score(candidate, programmes) for _, candidate in candidates]
    for (bias, candidate), shares in zip(candidates, scores, strict=True):
        print(f"bias {bias:g}, switching cost {candidate.switch_cost:g}: {shares}", flush=True)
    bias, best = candidates[np.argmax([shares["four labels"] for shares in scores])]

    confidences, ticks = [], []
    for programme in programmes:
        labels = programme.labels
        for segment in earmark.segment(programme.samples, RATE, model=best):
            if segment.label != SILENCE:
                right = labels[round(segment.start * _TICKS) : round(segment.end * _TICKS)] == segment.label
                confidences += [segment.confidence] * 2
                ticks += [right.sum(), (~right).sum()]
    evidence = logit(np.clip(confidences, 1e-3, 1 - 1e-3))[:, None]
    fitted = LogisticRegression().fit(evidence, np.resize([True, False], len(ticks)), ticks)
    return bias, replace(best, slope=round(fitted.coef_.item(), 3), offset=round(fitted.intercept_.item(), 3))
