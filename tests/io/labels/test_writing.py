import csv
import io
import json
import random

import numpy as np
import pytest

from earmark.core.errors import LabelError, OptionError
from earmark.core.segments import Segment, label_key
from earmark.io.labels import (
    FORMATS,
    LabelWriter,
    choose_format,
    format_labels,
    read_label_table,
    read_labels,
    write_labels,
)

AWKWARD = [
    *("=1+1", "'=1", "-x", "@a", "</script>", "../x", "wood thrush", 'say "hi"', '"q"', "a,b;c", "#1", "# 2"),
    *("back\\slash", "鳥の声", "007", "1,5", "item [1]", "it's", "|", "[red]"),
]
SEGMENTS = [Segment(0, 1.5, "speech", 0.5), Segment(1.5, 3, "music")]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("format", FORMATS)
def test_random_segments_survive_a_round_trip(tmp_path, format, seed):
    rng, scale = random.Random(seed), 1 if format == "bed" else 10**6
    times = [sorted(rng.randrange(10**10) / scale for _ in range(2)) for _ in range(rng.randrange(12))]
    segments = [
        Segment(start, rng.choice([end, end, start]), rng.choice(AWKWARD)) for start, end in sorted(times)
    ]
    path = tmp_path / f"labels{FORMATS[format].extension}"
    write_labels(path, segments, file="take 1.wav")
    spell = label_key if format == "rttm" else str  # RTTM has no way to write a space
    found = read_labels(path, file="take 1.wav")
    assert [(s.start, s.end, spell(s.label)) for s in found] == [
        (s.start, s.end, spell(s.label)) for s in segments
    ]


@pytest.mark.parametrize("format", ["csv", "json", "jsonl", "raven"])
def test_a_table_keeps_file_names_and_confidences(tmp_path, format):
    with open(tmp_path / "all", "wb") as file, LabelWriter(file, format) as writer:
        for name in AWKWARD:
            for batch in ([], SEGMENTS[:1], SEGMENTS[1:]):
                writer.write(batch, name)
    assert read_label_table(tmp_path / "all") == dict.fromkeys(AWKWARD, SEGMENTS)


def test_known_text_of_each_format():
    first_lines = {
        "csv": "file,start,end,label,confidence\nx/a.wav,0.000,1.500,speech,0.500\n",
        "jsonl": '{"file": "x/a.wav", "start": 0.0, "end": 1.5, "label": "speech", "confidence": 0.5}\n',
        "audacity": "0.000000\t1.500000\tspeech\n",
        "rttm": "SPEAKER a 1 0.000 1.500 <NA> <NA> speech 0.500 <NA>\n",
        "htk": "0 15000000 speech\n",
    }
    assert {name: format_labels(SEGMENTS[:1], name, file="x/a.wav") for name in first_lines} == first_lines
    assert format_labels([Segment(0, 200, "cpg")], "bed", file="chr21") == "chr21\t0\t200\tcpg\t0\n"
    assert json.loads(format_labels([], "json")) == []


def test_praatio_opens_our_textgrid(tmp_path):
    from praatio import textgrid

    write_labels(
        tmp_path / "a.TextGrid", [Segment(np.float32(1), np.float64(2), 'a "b"'), Segment(1.5, 3, "c")]
    )
    tiers = textgrid.openTextgrid(str(tmp_path / "a.TextGrid"), False, "error").tiers
    assert [list(map(tuple, tier.entries)) for tier in tiers] == [[(1, 2, 'a "b"')], [(1.5, 3, "c")]]


@pytest.mark.parametrize(("format", "separator"), [("csv", ","), ("raven", "\t")])
def test_no_cell_is_a_formula(format, separator):
    text = format_labels(
        [Segment(0, 1, label) for label in ("=1+1", "+x", "-x", "@x", " =2")], format, file="=a.wav"
    )
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@"))]


@pytest.mark.parametrize("format", FORMATS)
def test_a_line_break_in_a_label_makes_no_extra_segment(tmp_path, format):
    write_labels(tmp_path / "a", [Segment(0, 1, "a\n2\t3\tb")], format)
    assert len(read_labels(tmp_path / "a", format)) == 1


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "textgrid"])
def test_a_stream_shows_each_segment_at_once(format):
    stream = io.BytesIO()
    LabelWriter(stream, format).write(SEGMENTS[:1])
    assert b"speech" in stream.getvalue()


def test_two_recordings_with_one_name_stay_apart_in_rttm(tmp_path):
    with open(tmp_path / "all.rttm", "wb") as file, LabelWriter(file, "rttm") as writer:
        writer.write(SEGMENTS[:1], "x/a.wav")
        writer.write(SEGMENTS[1:], "y/a.wav")
    assert [read_labels(tmp_path / "all.rttm", file=f"{n}/a.wav") for n in "xy"] == [
        SEGMENTS[:1],
        SEGMENTS[1:],
    ]


def test_a_one_recording_format_refuses_a_second():
    writer = LabelWriter(io.BytesIO(), "audacity")
    writer.write(SEGMENTS, "a.wav")
    with pytest.raises(OptionError, match="holds one recording"):
        writer.write(SEGMENTS, "b.wav")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(LabelError):
        write_labels(tmp_path / "a.txt", [Segment(0, float("nan"), "a")])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_extension_picks_the_format():
    names = ["a.CSV", "a.textgrid", "a.txt", "a.Table.1.selections.txt"]
    assert [choose_format(None, name) for name in names] == ["csv", "textgrid", "audacity", "raven"]
    with pytest.raises(OptionError, match="names no label format"):
        choose_format(None, "a.wav")
