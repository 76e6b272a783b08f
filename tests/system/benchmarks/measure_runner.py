"""`secondkey-agent run` as a whole process: what it adds to a program, and its memory as the output grows."""

import contextlib
import time

import psutil

from tests.client.commands.shell import MATRIX, Shell
from tests.system.benchmarks.figures import resident_mib, spread

RUNS = 20


def peak_mib(shell, size):
    """The runner and all that it starts, sampled after each MiB that it passes on."""
    # The program waits at the end, so that the last sample finds it alive.
    program = f"yes | head -c {size}; until [ -e {size}.read ]; do sleep 0.01; done"
    with shell.start("run", "--", "sh", "-c", program) as process:
        peak, left, family = 0, size, []
        while left and (block := process.stdout.buffer.read(min(left, 1 << 20))):
            left -= len(block)
            family = family or [runner := psutil.Process(process.pid), *runner.children(recursive=True)]
            peak = max(peak, sum(map(_mib_if_alive, family)))
        (shell.cwd / f"{size}.read").touch()
        assert (left, process.stdout.read(), process.wait()) == (0, "", 0)
    return peak


def _mib_if_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return resident_mib([process])
    return 0


def measure(server):
    server.start().apply_matrix(MATRIX)
    shell = Shell(server, server.directory)
    for policy in ("workspace_write", "full_access"):
        seconds = []
        for _ in range(RUNS):
            started = time.perf_counter()
            assert shell.call("run", "--sandbox", policy, "--", "true").returncode == 0
            seconds.append(time.perf_counter() - started)
        yield f"An automatic run of `true`, {policy}", spread(seconds)
    for label, size in (("1 MB", 10**6), ("1 GB", 10**9)):
        started = time.perf_counter()
        peak = peak_mib(shell, size)
        yield f"{label} of output", f"{peak:.0f} MiB at most, {time.perf_counter() - started:.1f} s"
