"""Runs many `secondkey` commands in one process, so that set-up pays for Django's start only once.

Run as a script, this file is that process: it answers each JSON line on standard input with one on standard output.
"""

import contextlib
import io
import json
import socket
import subprocess
import sys

# Not `sys.stderr`, which a test may have replaced with an object that has no descriptor.
_STANDARD_ERROR = io.FileIO(2, "w", closefd=False)


class Console:
    def __init__(self, python, *, fork_server=None, **popen_options):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self._channel = ours.makefile("rw")
            options = {"stdin": theirs, "stdout": theirs, "stderr": _STANDARD_ERROR} | popen_options
            if fork_server:
                self._popen = fork_server.start([__file__], **options)
            else:
                # -P keeps this directory off the path, where its modules would shadow others.
                self._popen = subprocess.Popen([python, "-P", __file__], **options)

    def run(self, *args, stdin=""):
        """Returns the command's standard output, and fails if the command does."""
        print(json.dumps({"args": [str(arg) for arg in args], "stdin": stdin}), file=self._channel, flush=True)
        line = self._channel.readline()
        assert line, f"secondkey {args} crashed; its traceback is on standard error"
        answer = json.loads(line)
        assert not answer["exit"], f"secondkey {args} exited with {answer['exit']}: {answer['stderr']}"
        return answer["stdout"]

    def close(self):
        self._popen.kill()
        self._popen.wait()
        self._channel.close()


def _run_command(args, stdin):
    from approvals.cli import main

    sys.argv, sys.stdin = ["secondkey", *args], io.StringIO(stdin)
    with contextlib.redirect_stdout(io.StringIO()) as stdout, contextlib.redirect_stderr(io.StringIO()) as stderr:
        try:
            exit_code = main()
        except SystemExit as stop:
            exit_code = stop.code
    return {"exit": exit_code, "stdout": stdout.getvalue(), "stderr": stderr.getvalue()}


if __name__ == "__main__":
    for request in sys.stdin:
        print(json.dumps(_run_command(**json.loads(request))), flush=True)
