"""How figures are taken and told."""

import ctypes
import statistics
import time


def spread(seconds):
    p95 = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return (
        f"median {statistics.median(seconds) * 1000:.1f} ms, p95 {p95 * 1000:.1f} ms, most {max(seconds) * 1000:.1f} ms"
    )


def cpu_seconds(processes):
    """By each process's own clock. psutil counts in hundredths of a second, which is too coarse for an idle server."""
    total, clock = 0, ctypes.c_int()
    for process in processes:
        assert ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock)) == 0
        total += time.clock_gettime(clock.value)
    return total


def resident_mib(processes):
    return sum(process.memory_info().rss for process in processes) / 2**20


def resident_mb(processes):
    return resident_mib(processes) * 2**20 / 10**6
