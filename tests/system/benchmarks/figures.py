"""How figures are taken and told."""

import statistics


def spread(seconds):
    p95 = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return (
        f"median {statistics.median(seconds) * 1000:.1f} ms, p95 {p95 * 1000:.1f} ms, most {max(seconds) * 1000:.1f} ms"
    )


def cpu_seconds(processes):
    return sum(process.cpu_times().user + process.cpu_times().system for process in processes)


def resident_mib(processes):
    return sum(process.memory_info().rss for process in processes) / 2**20


def resident_mb(processes):
    return resident_mib(processes) * 2**20 / 10**6
