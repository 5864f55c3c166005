import os
import subprocess
import sys
from pathlib import Path

import pytest

import earmark
from earmark.cli.main import COMMANDS, run
from earmark.cli.terminal import printable

DEMO = str(Path(__file__).parents[2] / "examples" / "demo.ogg")


def modules_after(*arguments):
    script = "import sys; from earmark.cli.main import run; run(sys.argv[1:]); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    return set(printed.splitlines()[-1].split())


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_a_terminated_command_leaves_no_draft(tmp_path):
    os.mkfifo(tmp_path / "in.wav")  # The command waits on it, with its draft open.
    command = [sys.executable, "-m", "earmark", "segment", "in.wav", "-f", "audacity", "-o", "out.txt"]
    with subprocess.Popen(command, cwd=tmp_path) as process, open(tmp_path / "in.wav", "wb"):
        assert list(tmp_path.glob(".earmark-*.part"))
        process.terminate()
        assert process.wait(60) == 143
    assert os.listdir(tmp_path) == ["in.wav"]


def test_version(capsys):
    assert run(["--version"]) == 0
    assert capsys.readouterr().out == f"earmark {earmark.__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_is_listed_and_has_help(command, capsys):
    assert run(["--help"]) == 0
    assert f"\n  {command} " in capsys.readouterr().out
    assert run([command, "-h"]) == 0
    assert capsys.readouterr().out.startswith(f"Usage: earmark {command}")


@pytest.mark.parametrize("arguments", [["nonsense"], ["segment", "--nonsense"], ["segment", DEMO, "-j", "0"]])
def test_wrong_usage_exits_with_2(arguments):
    assert run(arguments) == 2


def test_help_imports_nothing_heavy():
    assert not modules_after("--help") & {"numpy", "numba", "av"}


def test_segmenting_imports_nothing_that_it_does_not_need():
    unneeded = {"scipy.signal", "sklearn", "praatio", "dask", "matplotlib", "rich.console"}
    assert not modules_after("segment", DEMO) & unneeded


@pytest.mark.parametrize("inputs", [[DEMO], [DEMO, "copy.ogg"], ["-"]])
def test_a_closed_pipe_ends_quietly(inputs, tmp_path):
    (tmp_path / "copy.ogg").write_bytes(Path(DEMO).read_bytes())
    reading, writing = os.pipe()
    os.close(reading)
    with open(DEMO, "rb") as sound, open(writing, "wb") as closed:
        command = [sys.executable, "-m", "earmark", "segment", *inputs]
        done = subprocess.run(command, stdin=sound, stdout=closed, stderr=subprocess.PIPE, cwd=tmp_path)
    assert done.returncode == 0
    assert not [line for line in done.stderr.splitlines() if not line.startswith(b"Compiling")]


def test_a_closed_pipe_ends_a_table_quietly_too():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as closed:
        done = subprocess.run(
            [sys.executable, "-m", "earmark", "info"], stdout=closed, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (0, b"")


def test_control_characters_are_spelled_out():
    assert printable("été 鳥\x1b[2J\n\u202e\udce9") == r"été 鳥\x1b[2J\n\u202e\udce9"
