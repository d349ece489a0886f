"""Sends a signal to a program that is under way."""

import signal
import subprocess


def _hear_ctrl_c():
    """A shell's background jobs inherit that it is ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def stop(command, cue, how=signal.SIGINT, **options):
    """At the first line of stderr that starts with `cue`. Returns the exit status and stdout."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    words = list(map(str, command))
    with subprocess.Popen(words, preexec_fn=_hear_ctrl_c, **pipes, **options) as child:
        try:
            assert any(line.startswith(cue) for line in child.stderr)
            child.send_signal(how)
            printed, _ = child.communicate(timeout=120)
        finally:
            child.kill()
    return child.returncode, printed
