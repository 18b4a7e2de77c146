"""Runs mixed jobs for long, and holds every process, and the disk, to the level that it had early on."""

import collections
import contextlib
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from harness import descendants, descriptors, memory_bytes, wait_until
from medley import N_JOBS, run_medley
from rig import MIB, conclude, own_gateway, print_row
from specimens import c_job, on, squares

N_SAMPLES = 10
N_CLIENTS = 4
KEEP = "10s"
# Of the last half over the first. Each MiB stands for 10 bytes that a job would have leaked.
MEMORY_SLACK_BYTES, DESCRIPTOR_SLACK, DISK_FACTOR = 2 * MIB, 4, 1.5


def disk_bytes(gateway):
    total = 0
    for path in gateway.data.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            total += 512 * path.stat().st_blocks
    return total


def sample(gateway):
    """{(measure, program): its sum over that program's processes}"""
    figures = collections.Counter({("disk", "--data"): disk_bytes(gateway)})
    for pid, name in {gateway.process.pid: "quern-gateway", **descendants(gateway.process.pid)}.items():
        figures["memory", name] += memory_bytes(pid) + memory_bytes(pid, "RssShmem")
        figures["descriptors", name] += len(descriptors(pid))
    return figures


def run_stretch(gateway, n_jobs):
    """Crashes are for local1 alone, so that a new worker cannot hide what local0's has gathered."""
    with ThreadPoolExecutor(N_CLIENTS) as clients:
        list(clients.map(run_medley, [gateway] * (n_jobs // N_JOBS)))
    assert gateway.finish(c_job("abort();", device=on("local1")))["error"]["code"] == "kernel_fault"
    gateway.run(squares(device=on("local1")))


def judge(samples):
    print_row("Measure", "Of", *(f"{100 * (i + 1) // N_SAMPLES}%" for i in range(N_SAMPLES)))
    for measure, name in sorted(samples[-1]):
        values = [figures[measure, name] for figures in samples]
        print_row(measure, name, *(v if measure == "descriptors" else f"{v / MIB:.1f}" for v in values))
        early, late = max(values[: N_SAMPLES // 2]), max(values[N_SAMPLES // 2 :])
        slack = {
            "memory": MEMORY_SLACK_BYTES,
            "descriptors": DESCRIPTOR_SLACK,
            "disk": early * (DISK_FACTOR - 1),
        }
        if late > early + slack[measure]:
            yield f"the {measure} of {name} grew from {early} to {late}"


def main(n_jobs="200000"):
    with own_gateway("--nodes", 2, "--keep", KEEP) as gateway:
        started, samples = time.monotonic(), []
        for _ in range(N_SAMPLES):
            run_stretch(gateway, int(n_jobs) // N_SAMPLES)
            samples.append(sample(gateway))
            if len(samples) == 1:
                first_workers = set(gateway.processes("quern-worker"))
        print(f"{n_jobs} jobs in {time.monotonic() - started:.0f} s, with --keep {KEEP}; sizes in MiB\n")
        misses = list(judge(samples))
        if not first_workers & set(gateway.processes("quern-worker")):
            misses.append("no worker lasted, so none shows what a worker gathers")
        wait_until(lambda: not gateway.get("/jobs")["jobs"] and not gateway.files(), "all to be removed", 60)
    conclude(misses)


if __name__ == "__main__":
    main(*sys.argv[1:])
