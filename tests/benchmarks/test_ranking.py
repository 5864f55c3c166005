import pytest

from benchmarks import __main__ as everything
from benchmarks import harness
from benchmarks.ranking import timed_rows, without_timed_rows, worst_first

PAGE = """# An area

| Work | Earmark | Peer | Its time | Ratio | Target |
| --- | --- | --- | --- | --- | --- |
| quick | 2 ms | SciPy | 2.4 s | 1,200x | 5 |
| slow | 2 s | faiss | 1 s | 0.5 | 1 |
| alone | 3 s | none | | | |

| Job | Earmark | librosa | Times as fast |
| --- | --- | --- | --- |
| fair | 10 µs | 90 µs | 9.00 |

| Cost | Calibration |
| --- | --- |
| memory | 0.1 |
"""


def test_rows_of_unlike_tables_are_sorted_by_ratio():
    assert worst_first(timed_rows(PAGE, "a")) == [
        ("0.5", "1", "a", "slow", "2 s", "faiss, 1 s"),
        ("9.00", "", "a", "fair", "10 µs", "librosa: 90 µs"),
        ("1,200", "5", "a", "quick", "2 ms", "SciPy, 2.4 s"),
    ]


def test_an_area_keeps_only_the_rows_that_are_not_sorted():
    rest = without_timed_rows(PAGE)
    first_cells = [line.split()[1] for line in rest.splitlines() if line.startswith("|")]
    assert first_cells == ["Work", "---", "alone", "Cost", "---", "memory"]


def test_a_ratio_that_is_upside_down_is_refused():
    with pytest.raises(ValueError, match="slow"):
        list(timed_rows(PAGE.replace("| 0.5 |", "| 2.0 |"), "a"))


def test_collecting_sorts_the_recorded_rows_into_the_page(tmp_path, monkeypatch):
    (pages := tmp_path / "docs" / "benchmarks").mkdir(parents=True)
    (pages / "area.md").write_text(PAGE, encoding="utf-8")
    (page := pages.with_suffix(".md")).write_text("<!-- table: ranking -->\nold\n<!-- end -->\nafter")
    monkeypatch.setattr(harness, "ROOT", tmp_path)
    monkeypatch.setattr(everything, "PAGES", pages)
    everything.main(["--collect"])
    text = page.read_text(encoding="utf-8")
    assert text.index("slow") < text.index("fair") < text.index("quick") < text.index("after")
    assert "old" not in text


def test_a_time_in_a_peers_name_is_not_its_time():
    table = (
        "| Job | Earmark | Peer | Its time | Ratio |\n| score | 30 ms | on 10 ms frames | 600 ms | 20x |\n"
    )
    assert [row.ratio for row in timed_rows(table, "area")] == [20]
