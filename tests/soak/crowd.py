"""Times /health and a listing while a long queue is filled, stands and drains under many waiting clients."""

import contextlib
import multiprocessing
import statistics
import sys
import time

from crowds import crowd
from harness import memory_bytes, wait_until
from rig import MIB, conclude, own_gateway, print_row
from specimens import busy, cancel, current, squares

N_CLIENTS = 1000
JOBS_AT_ONCE = 1000
PATHS = ("/health", "/jobs", "/jobs?state=queued", "/jobs?state=succeeded")
PROBE_INTERVAL_S, STANDING_S = 0.01, 5
MAX_MEDIAN_MS, MAX_MS = 100, 1000


def probe(gateway, is_over, results):
    times = {path: [] for path in PATHS}
    while not is_over.wait(PROBE_INTERVAL_S):
        for path in PATHS:
            started = time.perf_counter()
            gateway.get(path)
            times[path].append(1000 * (time.perf_counter() - started))
    results.put(times)


@contextlib.contextmanager
def probed(gateway, phase, misses):
    """From a process of its own, which the load's client cannot hold up."""
    processes = multiprocessing.get_context("fork")
    is_over, results = processes.Event(), processes.Queue()
    prober = processes.Process(target=probe, args=(gateway, is_over, results), daemon=True)
    prober.start()
    started = time.monotonic()
    yield
    is_over.set()
    times = results.get(timeout=60)
    prober.join()
    figures = {path: (statistics.median(times[path]), max(times[path])) for path in PATHS}
    cells = (f"{median:.1f} / {most:.0f}" for median, most in figures.values())
    print_row(phase, f"{time.monotonic() - started:.1f}", memory_bytes(gateway.process.pid) // MIB, *cells)
    misses += [
        f"{path} while {phase}"
        for path, (median, most) in figures.items()
        if median > MAX_MEDIAN_MS or most > MAX_MS
    ]


def main(n_jobs="100000"):
    misses, jobs = [], []
    print("Median / longest answer in ms\n")
    print_row("The queue is", "Seconds", "Gateway's MiB", *PATHS)
    with own_gateway() as gateway, busy(gateway) as blocker:
        with probed(gateway, "filling", misses):
            for _ in range(int(n_jobs) // JOBS_AT_ONCE):
                jobs += [{"id": job["id"]} for job in gateway.submit([squares()] * JOBS_AT_ONCE)]
        with crowd(gateway, jobs[:: len(jobs) // N_CLIENTS]):
            with probed(gateway, "standing", misses):
                time.sleep(STANDING_S)
            assert gateway.get("/jobs?state=succeeded")["jobs"] == []
            with probed(gateway, "draining", misses):
                cancel(gateway, blocker)
                wait_until(lambda: current(gateway, jobs[-1])["state"] == "succeeded", "the last job", 800)
    conclude(misses)


if __name__ == "__main__":
    main(*sys.argv[1:])
