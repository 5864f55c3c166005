import pytest

from benchmarks.fuzz import label_case, model_case

pytestmark = pytest.mark.filterwarnings("ignore")


def test_damaged_label_files_are_read_soundly_or_refused_in_one_line(tmp_path):
    assert {label_case(seed, tmp_path) for seed in range(1500)} == {True, False}


def test_damaged_models_run_soundly_or_are_refused_in_one_line(tmp_path):
    assert {model_case(seed, tmp_path) for seed in range(150)} == {True, False}
