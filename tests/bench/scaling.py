"""A compute-bound split job on eight nodes of one core each, beside the same job on one of them."""

import itertools
import os
import statistics
import time
from pathlib import Path

from measure import Figure, Unmeasurable, cluster, interleave, run_job
from wire import Wire

N_NODES, N_ROUNDS, MIN_SPEEDUP = 8, 3, 7.5
SOURCE = """
#include <stdint.h>
void darts(long first, long rows, int64_t *total) {
    for (long row = first; row < first + rows; row++) {
        uint64_t x = row;
        for (int i = 0; i < 200000; i++) {
            x = (x ^ x >> 31) * 0x9e3779b97f4a7c15 + 1;
            *total += (x >> 40) * (x >> 40) + (x >> 16 & 0xffffff) * (x >> 16 & 0xffffff) < 1ul << 48;
        }
    }
}
void mandelbrot(long first, long rows, int64_t *total) {
    for (long i = first * 256; i < (first + rows) * 256; i++) {
        double a = i % 256 / 85.0 - 2, b = i / 256 / 1700.0 - 1.2, x = 0, y = 0, t;
        for (int n = 0; n < 3000 && x * x + y * y <= 4; n++, ++*total)
            t = x * x - y * y + a, y = 2 * x * y + b, x = t;
    }
}"""


def distinct_cores():
    """One hardware thread of each core that this process may use, and then the others."""
    threads = sorted(os.sched_getaffinity(0))
    siblings = {
        n: Path(f"/sys/devices/system/cpu/cpu{n}/topology/thread_siblings").read_text() for n in threads
    }
    firsts = {mask: n for n, mask in reversed(siblings.items())}
    return sorted(firsts.values()) + [n for n in threads if n not in firsts.values()]


def time_job(wire, job, results):
    started = time.perf_counter()
    results.append(run_job(wire, job))
    return [(time.perf_counter() - started) * 1e3]


def compare(wire, kernel):
    job = {
        "program": {"language": "c", "source": SOURCE},
        "buffers": {"total": {"dtype": "int64", "shape": [1]}},
        "steps": [{"kernel": kernel, "args": ["part_first", "part_rows", "total"]}],
        "outputs": ["total"],
        "split": {"rows": 4099, "reduce": {"total": "sum"}},
    }
    results = []
    selectors = {"all": {"kind": "cpu"}, "one": {"id": "local0/cpu0"}}
    (first_ms,) = time_job(wire, job | {"device": selectors["all"]}, results)
    contenders = {
        name: lambda device=device: time_job(wire, job | {"device": device}, results)
        for name, device in selectors.items()
    }
    times_ms = {name: statistics.median(times) for name, times in interleave(contenders, N_ROUNDS).items()}
    assert all(a == b for a, b in itertools.pairwise(results)), results
    what = f"Split {kernel}, {N_NODES} nodes"
    yield Figure(what, times_ms["all"], "one node", times_ms["one"], 1 / MIN_SPEEDUP)
    yield Figure(f"{what}, first run, with compiling", first_ms, "one node", times_ms["one"])


def measure():
    cores = distinct_cores()[:N_NODES]
    if len(cores) < N_NODES:
        raise Unmeasurable(f"it needs {N_NODES} cores")
    launcher = ["taskset", "--cpu-list", ",".join(map(str, cores))]
    with cluster(N_NODES, launcher=launcher) as gateway, Wire(gateway.url) as wire:
        for kernel in ("darts", "mandelbrot"):
            yield from compare(wire, kernel)
