"""Damage label and model files at random. Each must be read soundly, or refused with one clear line.

The tests run a few seeds of the same cases.
"""

import argparse
import functools
import itertools
import json
import random
import re
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

import earmark
from earmark.core.segments import Segment
from earmark.io import model_file
from earmark.io.labels import FORMATS, format_labels, read_label_table
from earmark.recognition.builtin import BUILTIN_PATH

SEGMENTS = [
    Segment(0, 1.5, "speech", 0.5),
    Segment(1.5, 62.25, 'a "b"'),
    Segment(70, 70, "=é"),
    Segment(3, 4e3, "x"),
]
TOKENS = [
    *(bytes([byte]) for byte in b"\"',;\t\n\r \\#[]{}:.-0!|\0\xff"),
    *(
        b"nan",
        b"1e308",
        b"-1",
        b"9" * 400,
        b"<NA>",
        b"null",
        b"///",
        b"\xef\xbb\xbf",
        "²٣\u2028".encode(),
        b"\\ud800",
    ),
]
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    3,
    10**4,
    10**12,
    0.0,
    -0.5,
    1e-12,
    1e30,
    float("nan"),
    "",
    "x",
    [],
    {},
    [1],
]


def damaged(content: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.choice([1, 1, 2, 5])):
        parts = re.split(rb"([\s,])", content) if rng.random() < 0.5 else [bytes([byte]) for byte in content]
        at, span = rng.randrange(len(parts) + 1), rng.choice([1, 1, 2, 10, len(parts)])
        changes = [
            [],
            [rng.choice(TOKENS)],
            parts[at : at + span] * 2,
            [rng.choice(TOKENS), *parts[at : at + span]],
        ]
        parts[at : at + span] = rng.choice(changes)
        content = b"".join(parts)
    return content


def label_case(seed: int, folder: Path) -> bool:
    """Whether the damaged file was read."""
    rng = random.Random(seed)
    format = rng.choice(list(FORMATS))
    path = folder / f"case{FORMATS[format].extension}"
    path.write_bytes(damaged(format_labels(SEGMENTS, format, file="a.wav").encode(), rng))
    try:
        table = read_label_table(path)
    except earmark.EarmarkError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error), error
        return False
    for file, segments in table.items():
        assert all(
            0 <= s.start <= s.end <= 1e15 and s.label and 0 <= (s.confidence or 0) <= 1 for s in segments
        )
        format_labels(segments, rng.choice(list(FORMATS)), file=file)
    return True


@functools.cache
def _model_parts(path: Path) -> tuple[str, dict[str, np.ndarray]]:
    with safetensors.safe_open(path, "numpy") as tensors:
        return tensors.metadata()["earmark"], safetensors.numpy.load_file(path)


def _places(node: Any) -> Iterator[tuple[Any, Any]]:
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from _places(node[key])


def _odd_array(array: np.ndarray, rng: random.Random) -> np.ndarray:
    array = np.atleast_1d(array)
    spoilt = array.astype(np.result_type(array, np.float16))
    spoilt.flat[:1] = rng.choice([np.nan, np.inf, -1, 0, 6e4])
    shapes = [
        array[:-1],
        array[..., :-1],
        array[:0],
        array[None],
        array.T,
        array.ravel(),
        np.r_[array, array],
    ]
    values = [
        spoilt,
        array * 0,
        -array.astype(float),
        array.astype(np.int32),
        array.astype(np.float64),
        array[::-1],
    ]
    return np.ascontiguousarray(rng.choice(shapes + values))


def model_case(seed: int, folder: Path, original: Path = BUILTIN_PATH) -> bool:
    """Whether the damaged model loaded. Most get a fresh checksum, so that they reach the later checks."""
    rng, path = random.Random(seed), folder / "case.earmark"
    if rng.random() < 0.15:
        content = original.read_bytes()
        path.write_bytes(damaged(content[:3000], rng) + content[3000 : rng.choice([None, None, -1])])
    else:
        text, arrays = _model_parts(original)
        header, arrays = json.loads(text), dict(arrays)
        if rng.random() < 0.4:
            name = rng.choice(sorted(arrays))
            arrays[name] = _odd_array(arrays[name], rng)
        else:
            places = list(_places(header["model"]))
            (node, key), (other, other_key) = rng.choice(places), rng.choice(places)
            node[key] = rng.choice([*ODD_VALUES, json.loads(json.dumps(other[other_key]))])
            if rng.random() < 0.1:
                del node[key]
        header["sha256"] = model_file._digest(json.dumps(header["model"]), arrays)
        safetensors.numpy.save_file(arrays, path, {"earmark": json.dumps(header)})
    try:
        noise = np.random.default_rng(0).normal(0, 0.1, 24_000)
        segments = earmark.segment(noise, 16_000, model=earmark.load_model(path))
    except earmark.EarmarkError as error:
        assert "\n" not in str(error), error
        return False
    assert segments[0].start == 0 and segments[-1].end == 1.5, segments
    assert all(isinstance(s.label, str) and 0 <= s.confidence <= 1 for s in segments), segments
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="for each kind of file")
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    parser.add_argument("--model", type=Path, action="append", default=[], help="damage this model too")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    cases: dict[str, Any] = {"labels": label_case}
    cases |= {
        path.name: functools.partial(model_case, original=path) for path in [BUILTIN_PATH, *options.model]
    }
    faults = 0
    with tempfile.TemporaryDirectory() as folder:
        for name, case in cases.items():
            deadline, outcomes = time.monotonic() + options.seconds, []
            for seed in itertools.takewhile(
                lambda _, end=deadline: time.monotonic() < end, itertools.count(options.seed)
            ):
                try:
                    outcomes.append(case(seed, Path(folder)))
                except Exception as error:
                    faults += 1
                    print(f"{name}, seed {seed}: {error!r:.200}", flush=True)
            print(f"{name}: {sum(outcomes):,} read, {outcomes.count(False):,} refused", flush=True)
    sys.exit(f"{faults} faults" if faults else 0)


if __name__ == "__main__":
    main()
