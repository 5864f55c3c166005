"""Reading, writing and scoring label files."""

import csv
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas
from praatio import textgrid
from sklearn.metrics import precision_recall_fscore_support

import earmark
from benchmarks.editing import PAGE, alternating
from benchmarks.harness import Table, duration, in_turns, options
from earmark import Segment
from earmark.io.labels import FORMATS

# The separator, whether there is a header, the columns of the start, end and label, and those of the rest.
LAYOUTS = {
    "csv": (",", True, [1, 2, 3], [0, 4]),
    "audacity": ("\t", False, [0, 1, 2], []),
    "rttm": (" ", False, [3, 4, 7], [1, 8]),
    "raven": ("\t", True, [3, 4, 9], [7, 8, 10]),
    "htk": (" ", False, [0, 1, 2], []),
    "bed": ("\t", False, [1, 2, 3], [0]),
}


def with_pandas(path: Path, format: str) -> list:
    """A named tuple for each label, with a start and an end in seconds."""
    if format in ("json", "jsonl"):
        return list(pandas.read_json(path, lines=format == "jsonl").itertuples(index=False))
    separator, has_header, main, rest = LAYOUTS[format]
    frame = pandas.read_csv(path, sep=separator, header=0 if has_header else None, usecols=main + rest)
    if format == "rttm":
        frame[4] += frame[3]
    elif format == "htk":
        frame[[0, 1]] /= 1e7
    return list(frame.itertuples(index=False))


def unchecked_loop(path: Path, format: str) -> list[Segment]:
    with open(path, newline="") as file:
        if format in ("json", "jsonl"):
            records = json.load(file) if format == "json" else map(json.loads, file)
            return [Segment(record["start"], record["end"], record["label"]) for record in records]
        separator, has_header, (start, end, label), _ = LAYOUTS[format]
        if has_header:
            next(file)
        rows = csv.reader(file, delimiter=separator)
        return [Segment(float(row[start]), float(row[end]), row[label]) for row in rows]


def compare(table: Table, name: str, ours, peer_name: str, peer, floor=None) -> None:
    times = in_turns({"ours": ours, "peer": peer} | ({"floor": floor} if floor else {}), rounds=7, budget=1)
    beside = [duration(times["floor"]) if floor else "", peer_name, duration(times["peer"])]
    table.add(name, duration(times["ours"]), *beside, f"{times['peer'] / times['ours']:.2f}x", 1)


def reading(table: Table, folder: Path, wants) -> None:
    jobs = [(20_000, format) for format in (*LAYOUTS, "json", "jsonl", "textgrid")]
    for count, format in [*jobs, (200, "csv"), (200, "audacity"), (200_000, "csv")]:
        if not wants(name := f"read {count:,} labels, {format}"):
            continue
        path = folder / f"labels{FORMATS[format].extension}"
        earmark.write_labels(path, alternating(12 * count)[:count], file="a.wav")
        ours = partial(earmark.read_labels, path)
        if format == "textgrid":
            compare(table, name, ours, "praatio", partial(textgrid.openTextgrid, str(path), False))
        else:
            peer, floor = partial(with_pandas, path, format), partial(unchecked_loop, path, format)
            compare(table, name, ours, "pandas", peer, floor)


def writing(table: Table, folder: Path, wants) -> None:
    segments, path = alternating(210_000)[:20_000], folder / "written.csv"

    def rows() -> list[tuple]:
        return [("a.wav", s.start, s.end, s.label, s.confidence) for s in segments]

    def floor() -> None:
        with open(path, "w", newline="") as file:
            csv.writer(file).writerows(rows())

    if wants(name := f"write {len(segments):,} labels, csv"):
        ours = partial(earmark.write_labels, path, segments, file="a.wav")
        compare(
            table, name, ours, "pandas", lambda: pandas.DataFrame(rows()).to_csv(path, index=False), floor
        )


def scoring(table: Table, _folder: Path, wants) -> None:
    sides = alternating(36_000), alternating(36_000, seed=1)

    def by_frames() -> None:
        frames = [
            np.repeat([s.label == "speech" for s in side], [round(100 * s.duration) for s in side])
            for side in sides
        ]
        precision_recall_fscore_support(*frames)

    if wants(name := "score two segmentations of 10 hours"):
        compare(
            table, name, partial(earmark.score_segments, *sides), "scikit-learn on 10 ms frames", by_frames
        )


def main() -> None:
    chosen = options(__doc__)
    table = Table("labels", ["Job", "Earmark", "Unchecked loop", "Peer", "Its time", "Ratio", "Target"], PAGE)
    with tempfile.TemporaryDirectory() as folder:
        for part in (reading, writing, scoring):
            part(table, Path(folder), chosen.wants)
    table.finish(chosen.record)


if __name__ == "__main__":
    main()
