"""A signal reaches the program once, whoever it was sent to."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

PASSED_ON = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1]

# Prints each signal that it gets, up to SIGUSR2.
PROGRAM = """
import os, signal, sys
wanted = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
if sys.argv[1:]:
    os.setpgid(0, 0)
print("ready", flush=True)
while (got := signal.sigtimedwait(wanted, 60).si_signo) != signal.SIGUSR2:
    print(got, flush=True)
while late := signal.sigtimedwait(wanted, 0.5):
    print(late.si_signo, flush=True)
"""


def start(command, folder, *arguments):
    words = ["env", "--default-signal", command, "run", "--engine=cpu", sys.executable, "-c", PROGRAM, *arguments]
    recorder = subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, start_new_session=True)
    assert recorder.stdout.readline() == b"ready\n"
    return recorder


def children(recorder):
    def parent(folder):
        try:
            return int((folder / "stat").read_text().rpartition(")")[2].split()[1])
        except OSError:
            return None

    return [int(folder.name) for folder in Path("/proc").glob("[0-9]*") if parent(folder) == recorder.pid]


def remaining(recorder):
    """Ends the program, and gives the signals that it has had and that have not been read."""
    recorder.send_signal(signal.SIGUSR2)
    with recorder:
        signals = [int(line) for line in recorder.stdout]
    assert recorder.returncode == 0
    return signals


@pytest.mark.parametrize("to_whom", ["group", "each process"])
def test_a_signal_to_all_arrives_once(command, tmp_path, to_whom):
    recorder = start(command, tmp_path)
    # Were the recorder quick, its copy of a signal would merge with the one that the program has not yet taken.
    recorder.send_signal(signal.SIGSTOP)
    for number in PASSED_ON:
        for target in [-recorder.pid] if to_whom == "group" else [recorder.pid, *children(recorder)]:
            os.kill(target, number)
        assert int(recorder.stdout.readline()) == number
    recorder.send_signal(signal.SIGCONT)
    assert remaining(recorder) == []


def test_signals_to_the_group_and_to_warpcount_alone_are_told_apart(command, tmp_path):
    recorder = start(command, tmp_path)
    os.killpg(recorder.pid, signal.SIGTERM)
    assert int(recorder.stdout.readline()) == signal.SIGTERM
    for number in [signal.SIGUSR1, signal.SIGHUP, signal.SIGTERM, signal.SIGTERM]:
        recorder.send_signal(number)
        assert int(recorder.stdout.readline()) == number
    assert remaining(recorder) == []


def test_a_program_that_has_left_the_group_still_gets_its_signals(command, tmp_path):
    recorder = start(command, tmp_path, "leave")
    os.killpg(recorder.pid, signal.SIGTERM)
    assert int(recorder.stdout.readline()) == signal.SIGTERM
    assert remaining(recorder) == []
