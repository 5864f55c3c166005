"""Rebuilds the built-in model. It needs the `recipe` extra, and Debian's apt-get and dpkg-deb.

python -m recipes.builtin DATA_FOLDER WORK_FOLDER
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from earmark.recognition import SilenceGate
from earmark.recognition.builtin import BUILTIN_PATH
from recipes import training, trials
from recipes.examples import Scenes
from recipes.pool import decode_source
from recipes.scenes import HARD_SHARDS, USUAL_SHARDS, is_held_out, render_shard
from recipes.sources import SOURCES

SHARDS = [*USUAL_SHARDS, *HARD_SHARDS]
STEPS_WITHOUT_HELD_OUT, STEPS_WITH_ALL = 6000, 18000


def main(data: Path, work: Path) -> None:
    with ProcessPoolExecutor() as workers:
        list(workers.map(partial(decode_source, data=data, work=work), SOURCES))
        list(workers.map(partial(render_shard, work=work), SHARDS))

    torch.set_num_threads(1)  # The result would depend on the number of threads.
    model = training.new_model()
    training.train(
        model, Scenes.load([s for s in USUAL_SHARDS if not is_held_out(s)], work), STEPS_WITHOUT_HELD_OUT
    )
    programmes = [trials.Programme.join(s, work) for s in USUAL_SHARDS if is_held_out(s)]
    bed_bias, tuned = trials.tune(training.export(model), programmes)
    tuned.save(work / "trial.earmark")

    training.train(model, Scenes.load(SHARDS, work), STEPS_WITH_ALL)
    detector = trials.favour_beds(training.export(model), bed_bias)
    replace(tuned, detector=SilenceGate(detector, "other")).save(BUILTIN_PATH)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
