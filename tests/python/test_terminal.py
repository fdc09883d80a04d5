"""`warpcount run` as the leader of a terminal's session, as under `ssh -t`."""

import os
import signal
import subprocess
import sys

import pytest

# Exits with the number of the first signal that it gets, after time for a second one to show.
PROGRAM = """
import signal, sys
wanted = {signal.SIGINT, signal.SIGHUP}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
first = signal.sigtimedwait(wanted, 60)
sys.exit(first.si_signo if first and not signal.sigtimedwait(wanted, 0.5) else 99)
"""


@pytest.fixture
def session(command, tmp_path):
    """The terminal's other end, and the recorder, whose program is ready."""
    terminal, own_end = os.openpty()
    words = ["env", "--default-signal", "setsid", "--ctty", command, "run", "--engine=cpu"]
    recorder = subprocess.Popen(
        [*words, sys.executable, "-c", PROGRAM], cwd=tmp_path, stdin=own_end, stdout=subprocess.PIPE
    )
    with recorder, open(terminal, "wb", buffering=0) as keyboard:
        os.close(own_end)
        assert recorder.stdout.readline() == b"ready\n"
        yield keyboard, recorder


def test_ctrl_c_reaches_the_program_once(session):
    keyboard, recorder = session
    keyboard.write(b"\x03")
    assert recorder.wait() == signal.SIGINT


def test_a_hangup_reaches_the_program_once(session):
    keyboard, recorder = session
    keyboard.close()
    assert recorder.wait() == signal.SIGHUP
