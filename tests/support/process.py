"""Starts background processes, waits for conditions, and finds free ports."""

import contextlib
import functools
import os
import random
import signal
import socket
import subprocess
import time

import psutil

# Seconds. Generous, because it only bounds a failure; nothing waits this long when all is well.
TIMEOUT_SECONDS = 60


def free_port():
    # Below the ephemeral range, so no outgoing connection takes the port while its server restarts.
    for port in random.SystemRandom().sample(range(15000, 32000), 100):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise RuntimeError("No free loopback port")


def accepts_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, description, *, timeout=TIMEOUT_SECONDS, interval=0.05):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout} s for {description}")
        time.sleep(interval)
    return value


class Process:
    """A program and its children, with their output appended to a file. A `fork_server` can start a Python script."""

    def __init__(self, argv, log_path, *, fork_server=None, **popen_options):
        self.argv = [str(part) for part in argv]
        self.log_path = log_path
        start = fork_server.start if fork_server else functools.partial(subprocess.Popen, start_new_session=True)
        with log_path.open("ab") as log, open(os.devnull) as nothing:
            self._popen = start(self.argv, stdin=nothing, stdout=log, stderr=log, **popen_options)
        self.pid = self._popen.pid
        self._ended = False

    @property
    def output(self):
        return self.log_path.read_text(errors="replace")

    @property
    def running(self):
        return self._popen.poll() is None

    def wait_for(self, condition, description, *, timeout=TIMEOUT_SECONDS):
        """Like `wait_until`, but fails at once, with the output, if the program exits."""

        def holds():
            assert self.running, f"{self.argv} exited with {self._popen.returncode}"
            return condition()

        try:
            return wait_until(holds, description, timeout=timeout)
        except AssertionError as failure:
            failure.add_note(self.output)
            raise

    def send_signal(self, number):
        self._popen.send_signal(number)

    def wait(self, timeout=TIMEOUT_SECONDS):
        return self._popen.wait(timeout)

    def stop(self, number=signal.SIGTERM):
        """Asks the program to end, and returns its exit code."""
        try:
            self.send_signal(number)
            return self.wait()
        finally:
            self.kill()

    def kill(self):
        # Only once: afterwards the group's id may belong to someone else.
        if not self._ended:
            self._ended = True
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
            self._popen.wait()


def signal_another_thread(pid, number):
    """Signals a thread other than the main one, as can happen to a process that was suspended.

    Given a thread's id, Linux offers that thread the signal first.
    """
    os.kill(min({each.id for each in psutil.Process(pid).threads()} - {pid}), number)
