import dataclasses
import json
import re
import warnings

import pytest

from earmark.core.errors import EarmarkWarning, LabelError
from earmark.core.segments import Segment
from earmark.io import text as text_files
from earmark.io.labels import LabelWriter, find_recording, read_label_table, read_labels
from earmark.io.labels.reading import read_label_pairs

CLEAN = [Segment(0, 1.5, "speech"), Segment(1.5, 62.5, "music"), Segment(62.5, 1234, "speech")]


@pytest.fixture
def saved(tmp_path):
    def save(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


AS_PEOPLE_SAVE_THEM = {
    "crlf.csv": "\ufeffstart,end,label\r\n0,1.5,speech\r\n1.5,62.5,music\r\n62.5,1234,speech\r\n",
    "old_mac.csv": "start,end,label\r0,1.5,speech\r1.5,62.5,music\r62.5,1234,speech",
    "european.csv": "sep=;\nStart;End;Label\n0;1,5;speech\n1,5;62,5;music\n62,5;1.234;speech\n;;\n",
    "quoted_commas.csv": 'start,end,label\n0,"1,5",speech\n"1,5","62,5",music\n"62,5",1234,speech\n',
    "thousands.csv": 'start,end,label\n0,1.5,speech\n1.5,62.5,music\n62.5,"1,234",speech\n',
    "clock.csv": "start,end,label\n0:00,0:01.5,speech\n0:01.5,1:02.5,music\n1:02.5,00:20:34,speech\n",
    "title.csv": "Start and end, take 2,\n\nstart,end,label\n"
    "0,1.5,speech\n\n1.5,62.5,music\n62.5,1234,speech",
    "shuffled.csv": "Label,Notes,End (s),Start (s)\nSpeech,,1234,62.5\nmusic,x,62.5,1.5\nspeech ,,1.5,0\n",
    "spaced.csv": "start, end, label\n0, 1.5, speech\n1.5, 62.5, music\n# a note\n62.5, 1234, speech\n",
    "ends or lengths.csv": "start,end,duration,label\n0,1.5,NA,speech\n1.5,,61,music\n62.5,1234,NA,speech\n",
    "lengths.csv": "onset_ms,duration_ms,class\n0,1500,speech\n1500,61000,music\n62500,1171500,speech\n",
    "joined.csv": "start,end,label\n0,1.5,speech\n\ufeffstart,end,label\n1.5,62.5,music\n62.5,1234,speech\n",
    "headless.csv": "0,1.5,speech\n1.5,62.5,music\n62.5,1234,speech\n",
    "commas.txt": "My labels\n0,000000\t1,500000\tspeech\n1,5\t62,5\tmusic\t\n62,5\t1234\tSPEECH\n",
    "typed.txt": "0 1.5 speech\n1.5\t\t1:02.5  music\n1:02.5 20:34\tspeech\n",
    "spectral.txt": "0\t1.5\tspeech\n\\\t100.0\t900.0\n1.5\t62.5\tmusic\n\\\t-1\t-1\n62.5\t1234\tspeech\n",
    "units.lab": "0 15000000 speech -310.2\n15000000 625000000 music -3.1 x\n"
    "625000000 12340000000 speech\n///\n0 9 x",
    "seconds.lab": "0 1.5 speech\n1.5 62.5 music\n62.5 1234 speech\n",
    "views.txt": "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tKind of sound\n"
    + "".join(
        f"{n}\t{view} 1\t1\t{s.start}\t{s.end}\t0\t{s.label}\n"
        for n, s in enumerate(CLEAN)
        for view in ("Waveform", "Spectrogram")
    ),
    "nested.json": json.dumps(
        {"segments": [{"Start": s.start, "End": str(s.end), "Label": s.label} for s in CLEAN]}
    ),
    "stray_commas.json": "[" + "".join(json.dumps(dataclasses.asdict(s)) + ",\n" for s in CLEAN) + "]",
    "ragged.csv": 'start,end,label,notes\n0,1.5,speech\n1.5,62.5,"music","a\n1,2,b,c"\n62.5,1234,speech,,,\n',
    "misnamed.txt": ";; note\nSPKR-INFO a 1 <NA> <NA> <NA> unknown music <NA>\n"
    + "".join(f"SPEAKER a 1 {s.start} {s.duration} <NA> <NA> {s.label} <NA>\n" for s in CLEAN),
    "short.TextGrid": 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n-0\n2e3\n<exists>\n1\n'
    '"IntervalTier"\n"a"\n0\n2e3\n4\n-0\n15e-1\n"speech"\n\n'
    '1.5\n62.5 ! 2 "x"\n"music"\n62.5\n1234\n"speech"\n1234\n2e3\n""',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", AS_PEOPLE_SAVE_THEM)
def test_a_file_as_people_save_it_reads_as_the_clean_one(saved, name, encoding):
    assert read_labels(saved(name, AS_PEOPLE_SAVE_THEM[name], encoding)) == CLEAN


GRID = AS_PEOPLE_SAVE_THEM["short.TextGrid"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "0\t1\ta\n\n5\t2\tb\n", "line 3: the end (2.000) is before the start (5.000)"),
        ("a.txt", "-1\t1\ta\n", "line 1: the start (-1) is negative"),
        ("a.txt", "O.5\t1\ta\n1\t2\tb\n", "line 1: the start 'O.5' is not a time"),
        ("a.txt", "#DIV/0!\t1\ta\n1\t2\tb\n", "line 1: the start '#DIV/0!' is not a time"),
        ("a.txt", "Dear diary\n", "line 1: expected start, end, label"),
        ("a.csv", "start,end,label\n0,5,1,5,a\n", "line 2: 5 cells for 3 columns"),
        ("a.csv", 'start,end,label\n0,"1,234",a\n', "line 2: the end '1,234' could be 1.234 or 1234"),
        ("a.csv", 'start,end,label\n0,1,"a\n1,2,b\n', "line 2: a misplaced quote"),
        ("a.csv", 'start,end,label\n0,1,"a\nb"\n1,nan,b\n', "line 4: the end 'nan' is not a time"),
        ("a.csv", "Title\nstart,end,label\n0,1,a\n\n# x\n,,\n1,2,b\n3,2,c\n", "line 8: the end (2.000)"),
        ("a.mlf", '#!MLF!#\n"*/a.lab"\n0 1 x\n///\n5 y\n.\n"*/b.lab"\n0 z x\n', "line 8: the end 'z'"),
        ("a.csv", "start,end,label\n0,1\n", "line 2: no label"),
        ("a.csv", "start,end,label,Label\n0,1,a,b\n", "line 1: two columns are named 'label'"),
        ("a.csv", "first sample,end,label\n0,1,a\n", "line 1: the header has no column 'start'"),
        ("a.json", '[\n{"start":0,"end":1,"label":"a"},\n{"start":1,"label":"b"}]', "line 3: no end time"),
        ("a.json", '[\n{"start":0,"end":1,"label":"a"}', "line 2: the JSON array is cut short"),
        ("a.jsonl", '{"start":0,"end":1,"label":"a"}\n{"start":', "line 2: not valid JSON"),
        ("a.rttm", "SPEAKER a 1 0 1 <NA> <NA> x\nSPEEKER a 1 1 1 <NA> <NA> x\n", "line 2: expected SPEAKER"),
        ("a.lab", "0 5000000 a\nb\n", "line 2: the start 'b' is not a time"),
        ("a.bed", "chr1\t0\t10\nchr1\t1.5\t10\n", "line 2: BED positions are whole numbers"),
        ("a.TextGrid", GRID[: GRID.index('"music"')], "line 18: the TextGrid is cut short"),
        ("a.TextGrid", GRID.replace("\n4\n", "\n3\n"), "line 23: more intervals or tiers"),
    ],
)
def test_a_bad_file_is_named_with_its_line(saved, name, text, message):
    with pytest.raises(LabelError, match=re.escape(f"{name}, {message}")):
        read_labels(saved(name, text))


def test_other_encodings_binary_and_oversized_files_are_refused(saved, monkeypatch):
    with pytest.raises(LabelError, match="line 2: not UTF-8"):
        read_labels(saved("a.txt", "0\t1\ta\n1\t2\tcafé\n", "latin-1"))
    with pytest.raises(LabelError, match="not a text file"):
        read_labels(saved("a.txt", "RIFF\0\0\0\0WAVE"))
    monkeypatch.setattr(text_files, "MAX_TEXT_BYTES", 2**20)
    with pytest.raises(LabelError, match="limit of 1 MB"):
        read_labels(saved("a.txt", "0\t1\ta\n" * 2**18))


def test_audacity_points_unnamed_regions_and_quotes_are_kept(saved):
    path = saved("a.txt", '1\t1\tclick\n2\t3\t\n3\t4\t"seet" call, far off\n')
    assert read_labels(path) == [
        Segment(1, 1, "click"),
        Segment(2, 3, "unnamed"),
        Segment(3, 4, '"seet" call, far off'),
    ]


def test_raven_times_count_from_the_start_of_each_file(saved):
    header = "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tSpecies\tCall\n"
    path = saved("a.txt", header + '1\t1\t2\ta.wav\t1\twren\t"tsee\n2\t61\t63\tb.wav\t1\trobin\tsong\n')
    assert read_label_table(path) == {"a.wav": [Segment(1, 2, "wren")], "b.wav": [Segment(1, 3, "robin")]}
    assert read_labels(path, file="b.wav", tier="call") == [Segment(1, 3, "song")]
    with pytest.raises(LabelError, match="File Offset"):
        read_label_table(saved("b.txt", path.read_text().replace("File Offset", "Peak Time")))


def test_one_rttm_or_master_label_file_covers_many_recordings(saved):
    rttm = saved("all.rttm", "SPEAKER a 1 0 1 <NA> <NA> x <NA> <NA>\nSPEAKER b 1 2 1 <NA> <NA> y <NA> <NA>\n")
    mlf = saved("all.mlf", '#!MLF!#\n"*/a.lab"\n0 10000000 x\n.\n"*/b.lab"\n20000000 30000000 y\n.\n')
    for path in (rttm, mlf):
        assert read_label_table(path) == {"a": [Segment(0, 1, "x")], "b": [Segment(2, 3, "y")]}
        assert read_labels(path, file="sound/b.WAV") == [Segment(2, 3, "y")]
        with pytest.raises(LabelError, match="covers 2 recordings"):
            read_labels(path, file="c.wav")


def test_accents_match_however_they_are_stored(saved):
    path = saved("a.csv", "file,start,end,label\ncafe\u0301.wav,0,1,cre\u0300me\nb\u00e9.wav,0,1,x\n")
    assert read_labels(path, file="caf\u00e9.wav") == [Segment(0, 1, "cr\u00e8me")]
    assert read_labels(path, file="be\u0301.wav") == [Segment(0, 1, "x")]


def test_labels_made_for_another_recording_give_a_warning(saved):
    with pytest.warns(EarmarkWarning, match="was made for 'a.wav'"):
        read_labels(saved("a.csv", "file,start,end,label\na.wav,0,1,x\n"), file="b.wav")


def test_a_bed_name_may_hold_a_space(saved):
    assert read_labels(saved("a.bed", "chr1\t0\t10\tCpG island\n")) == [Segment(0, 10, "CpG island")]


def test_bed_settings_lines_are_skipped(saved):
    path = saved("a.bed", 'track name="x"\nbrowser position chr1:1-9\nchr1\t0\t10\nchr2 5 38,319 cpg 0 +\n')
    assert read_label_table(path) == {"chr1": [Segment(0, 10, "unnamed")], "chr2": [Segment(5, 38319, "cpg")]}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["2020/a.wav", "2021/a.wav"], "2021/a.wav"),
        (["D:\\tapes\\2020\\a.wav", "D:\\tapes\\2021\\a.wav"], "D:\\tapes\\2021\\a.wav"),
        (["a", "2020/a.wav"], "a"),
        (["a.mp3", "a.wav"], "a.wav"),
        (["a.mp3", "ab.wav"], "a.mp3"),
        (["x/a.wav", "y/a.wav"], None),
        (["b.wav", "a.b.wav"], None),
    ],
)
def test_finding_a_recording_among_the_names_of_a_table(names, expected):
    assert find_recording(names, "/archive/2021/a.wav") == expected


def test_pairs_of_recordings_are_matched_across_formats(saved):
    reference = saved("r.rttm", "".join(f"SPEAKER {name} 1 0 1 <NA> <NA> {name}\n" for name in "abc"))
    hypothesis = saved("h.csv", "file,start,end,label\nx/b.wav,0,1,b\nx/a.wav,0,1,a\n")
    with pytest.warns(EarmarkWarning, match="lacks 1 of the 3"):
        pairs = read_label_pairs(reference, hypothesis)
    assert pairs == [([Segment(0, 1, name)],) * 2 for name in "ab"]
    assert read_label_pairs(saved("b.txt", "0\t1\tb\n"), hypothesis) == pairs[1:]


def test_every_real_file_has_a_segment_for_each_row(shared_data):
    paths = [path for path in shared_data.glob("formats/labels/*/*") if path.suffix != ".TextGrid"]
    assert paths
    for path in paths:
        rows = [line for line in path.read_text().splitlines() if line.strip() and line[0] != "\\"]
        assert len(read_labels(path)) == len(rows), path
    units, seconds = (
        read_labels(shared_data / f"formats/labels/htk/BASIC5000_0619_head{s}.lab") for s in ("", "_sec")
    )
    assert units == seconds


def test_real_textgrids_agree_with_praatio(shared_data):
    from praatio import textgrid

    paths = list(shared_data.glob("formats/labels/textgrid/*"))
    assert paths
    for path in paths:
        tiers = textgrid.openTextgrid(str(path), False, "silence", "rename").tiers
        for number, tier in enumerate(tiers, 1):
            found = [(s.start, s.end, s.label.replace('"', "")) for s in read_labels(path, tier=str(number))]
            assert found == [(e[0], e[-2], e[-1].replace('"', "")) for e in tier.entries], path
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert read_labels(path) == read_labels(path, tier="1")
        assert len(caught) == (len(tiers) > 1)


@pytest.mark.parametrize(
    ("cell", "label"),
    [
        ('"a\tb"', "a\tb"),
        ('"a, b"', "a, b"),
        ('"a ""b"""', 'a "b"'),
        ('"a", "b"', '"a", "b"'),
        ('"a, b', '"a, b'),
    ],
)
def test_an_audacity_file_saved_by_a_spreadsheet_loses_its_quotes(saved, cell, label):
    segments = read_labels(saved("a.txt", f"0\t1\t{cell}\n1\t2\tc\n"))
    assert [segment.label for segment in segments] == [label, "c"]


def test_a_namesake_in_another_folder_does_not_lend_its_labels(tmp_path, saved):
    for year in ("1987", "1988"):
        (tmp_path / year).mkdir()
        (tmp_path / year / "a.wav").touch()
    table = saved("all.csv", "file,start,end,label\n1987/a.wav,0,1,x\nmoved/b.wav,0,1,y\n")
    assert read_labels(table, file=tmp_path / "1987" / "a.wav")[0].label == "x"
    (tmp_path / "1988" / "a.flac").touch()
    assert read_labels(table, file=tmp_path / "1988" / "a.flac")[0].label == "x"
    assert read_labels(table, file=tmp_path / "1988" / "b.wav")[0].label == "y"
    with pytest.raises(LabelError, match="no one of them is clearly"):
        read_labels(table, file=tmp_path / "1988" / "a.wav")


@pytest.mark.parametrize("format", ["csv", "raven", "json"])
def test_a_file_name_that_is_not_utf8_is_found_again(tmp_path, format):
    name = "caf\udce9.wav"
    with open(tmp_path / "all", "wb") as file, LabelWriter(file, format) as writer:
        writer.write([Segment(0, 1, "x")], name)
        writer.write([Segment(0, 1, "y")], "other.wav")
    assert read_labels(tmp_path / "all", file=name)[0].label == "x"
