import json

import pytest

from earmark.cli.score_labels import score_label_files


@pytest.fixture
def files(tmp_path):
    (tmp_path / "true.txt").write_text("0\t4\t[red]a\x1b\n4\t10\tmusic\n")
    (tmp_path / "found.csv").write_text("start,end,label,confidence\n0,4.2,[red]a\x1b,0.9\n4.2,10,Music,1\n")
    return tmp_path / "true.txt", tmp_path / "found.csv"


def test_the_report_shows_labels_as_text(files, capsys):
    score_label_files(*files)
    text = capsys.readouterr().out
    assert "Accuracy: 98.0% of 10.0 s" in text and "1 of 1 found, 0 extra" in text
    assert ["[red]a\\x1b", "0.952", "1.000", "0.976", "4.0"] in [line.split() for line in text.splitlines()]


def test_json_has_the_same_figures(files, capsys):
    score_label_files(*files, as_json=True)
    scores = json.loads(capsys.readouterr().out)
    assert scores["accuracy"] == pytest.approx(0.98)
    assert scores["labels"]["music"]["recall"] == pytest.approx(5.8 / 6)
