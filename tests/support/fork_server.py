"""Starts `secondkey` processes by forking one that has already imported the libraries.

Imports are most of a process's start, and the tests start hundreds. A forked process is otherwise a real one: it has
its own environment, directory, session and standard streams, loads Django's settings and `approvals` itself, and exits
through the interpreter's usual shutdown. The one difference is that it hashes new passwords with few iterations.

Run as a script, this file is the process that forks. `multiprocessing`'s fork server is not used, because its children
skip that shutdown, and some tests check that it is clean.
"""

import contextlib
import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import struct
import subprocess
import sys

# None of these reads Django's settings while it is imported. `admission` is loaded too.
_PRELOADED = """
    apprise celery.app.base celery.app.task celery.beat celery.concurrency.thread celery.worker.consumer
    cryptography.hazmat.primitives.serialization django.contrib.auth.hashers django.core.management.commands.migrate
    django.core.wsgi django.db.backends.postgresql.base django.db.backends.sqlite3.base django.forms django.test
    django.views.generic environ filelock httptools kombu.transport.redis prometheus_client psycopg_pool
    pygments.lexers redis.asyncio requests uvicorn uvloop whitenoise.middleware yaml
"""
_NUMBER = struct.Struct("i")


class ForkServer:
    """The test's end of the process that forks, which exits once this is closed."""

    def __init__(self, environment):
        self._socket, theirs = socket.socketpair()
        with theirs:
            # -P keeps this directory off the path, where its modules would shadow others.
            self._popen = subprocess.Popen(
                [sys.executable, "-P", __file__, str(theirs.fileno())],
                env=environment,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def start(self, argv, *, env, cwd, stdin, stdout, stderr):
        """Runs the Python script `argv[0]` in a new session. The three streams are open files."""
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._socket, [b"."], [each.fileno() for each in (stdin, stdout, stderr, theirs)])
        ours.sendall(json.dumps({"argv": [str(each) for each in argv], "env": env, "cwd": str(cwd)}).encode())
        ours.shutdown(socket.SHUT_WR)
        return ForkedProcess(argv, ours)

    def close(self):
        self._socket.close()
        self._popen.wait()


class ForkedProcess:
    """A forked process, with the part of `subprocess.Popen`'s interface that the tests use."""

    def __init__(self, args, channel):
        self.args, self.returncode, self._channel = args, None, channel
        self.pid = self._receive()

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            poll = select.poll()
            poll.register(self._channel, select.POLLIN)
            if not poll.poll(timeout and timeout * 1000):
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._channel:
                self.returncode = self._receive()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _receive(self):
        data = self._channel.recv(_NUMBER.size, socket.MSG_WAITALL)
        assert data, "The fork server crashed; its traceback is on standard error"
        return _NUMBER.unpack(data)[0]


def _preload():
    from django.conf import settings

    import admission

    modules = [each.name for each in pkgutil.walk_packages(admission.__path__, "admission.")]
    for name in [*_PRELOADED.split(), *modules]:
        importlib.import_module(name)
    assert not settings.configured


def _cheapen_password_hashing():
    """A real hash takes 0.4 s, once to add a person and once for each sign-in. Existing hashes are left as they are."""
    from django.contrib.auth.hashers import PBKDF2PasswordHasher

    PBKDF2PasswordHasher.iterations = 1000
    PBKDF2PasswordHasher.must_update = lambda self, encoded: False


def _fork_on_request(control):
    """Returns only in a forked process, with the descriptors of its three streams and of its channel to the test."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The system then reaps the children.
    while descriptors := socket.recv_fds(control, 1, 4)[1]:
        if os.fork() == 0:
            control.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return descriptors
        for each in descriptors:
            os.close(each)
    os._exit(0)


def _become_process(*descriptors):
    """Forks once more, because only a parent can learn an exit code. The child returns its arguments."""
    *streams, channel = descriptors
    with socket.socket(fileno=channel) as test:
        with test.makefile("rb") as received:
            request = json.load(received)
        if pid := os.fork():
            for each in streams:
                os.close(each)
            code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            with contextlib.suppress(OSError):
                test.sendall(_NUMBER.pack(code))
            os._exit(0)
        os.setsid()
        test.sendall(_NUMBER.pack(os.getpid()))
    for number, each in enumerate(streams):
        os.dup2(each, number)
        os.close(each)
    # Python's own stream objects remember what kind of file they were opened on.
    sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    return request["argv"]


if __name__ == "__main__":
    gc.disable()
    _preload()
    _cheapen_password_hashing()
    # A collection in a child would touch, and so copy, every page that it shares with this process.
    gc.freeze()
    gc.enable()
    sys.argv = _become_process(*_fork_on_request(socket.socket(fileno=int(sys.argv[1]))))
    runpy.run_path(sys.argv[0], run_name="__main__")
