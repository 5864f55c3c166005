import pytest

from earmark.io.times import format_clock, format_seconds, parse_seconds


@pytest.mark.parametrize(
    "text",
    ["62.5", "62,5", " +62.50 ", "6.25E+01", "1:02.5", "01:02,500", "0:01:02.5", "1m 2.5s", "62500 ms"],
)
def test_spellings_of_one_time(text):
    assert parse_seconds(text) == 62.5


@pytest.mark.parametrize(
    "text", ["3,723.5", "3.723,5", "3 723,5", "3'723.5", "1:02:03.5", "62:03.5", "1h2m3.5s"]
)
def test_spellings_of_a_long_time(text):
    assert parse_seconds(text) == 3723.5


@pytest.mark.parametrize(
    "text", ["", "nan", "inf", "1e999", "1_0", "1:75", "0:01:02:12", "1:02:03 AM", "1,2,3", "s"]
)
def test_what_is_no_time(text):
    assert parse_seconds(text) is None


def test_the_rest_of_the_file_settles_a_lone_separator():
    assert [parse_seconds("1,234", mark) for mark in (".", ",")] == [1234, 1.234]
    assert [parse_seconds("1.234", mark) for mark in (".", ",")] == [1.234, 1234]


def test_formatting():
    assert [format_seconds(s) for s in (1, 0.0625, 1 / 3)] == ["1.000", "0.0625", "0.333333"]
    assert [format_clock(s) for s in (2.5, 59.97, 3725)] == ["0:02.5", "1:00.0", "1:02:05.0"]
