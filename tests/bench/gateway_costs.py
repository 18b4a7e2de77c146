"""What the gateway's host spends on each node, job, part and byte. It prints a table of its own."""

import time
from pathlib import Path

import numpy as np
from harness import descendants, descriptors, memory_bytes
from measure import cluster

N_NODES, IDLE_S, N_JOBS, N_PARTS, ARRAY_BYTES = 4, 5, 5000, 5000, 1 << 29
TINY = {"buffers": {"x": {"dtype": "int32", "shape": [4]}}, "outputs": ["x"], "device": {"kind": "cpu"}}


def cpu_s(pids):
    """By the scheduler's statistics, over the threads that are alive."""
    stats = (path.read_text() for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(text.split()[0]) for text in stats) / 1e9


class Meter:
    """The gateway, and what it keeps on its own host for each node: an mpirun and a link."""

    def __init__(self, gateway):
        self.gateway = [gateway.process.pid]
        names = descendants(gateway.process.pid)
        self.helpers = [pid for pid, name in names.items() if name in ("mpirun", "prterun", "quern-link")]

    def row(self, what, action, scale):
        before = cpu_s(self.gateway), cpu_s(self.helpers)
        action()
        own, helpers = (
            scale * (cpu_s(pids) - was)
            for pids, was in zip((self.gateway, self.helpers), before, strict=True)
        )
        print(f"| {what} | {own:.3g} | {helpers:.3g} |")


def run_all(gateway, jobs):
    accepted = gateway.submit(jobs)
    assert gateway.wait(accepted[-1])["state"] == "succeeded"


def measure():
    with cluster(N_NODES) as gateway:
        meter, pid = Meter(gateway), gateway.process.pid
        run_all(gateway, [TINY] * 100)
        print("\n| CPU time | Gateway | mpirun and link |\n|---|--:|--:|")
        meter.row("An idle node, µs a second", lambda: time.sleep(IDLE_S), 1e6 / IDLE_S / N_NODES)
        meter.row("A tiny job in a batch, µs", lambda: run_all(gateway, [TINY] * N_JOBS), 1e6 / N_JOBS)
        parts = TINY | {"split": {"rows": N_PARTS, "parts": N_PARTS, "reduce": {"x": "sum"}}}
        meter.row("A tiny part, µs", lambda: gateway.run(parts), 1e6 / N_PARTS)

        gateway.put("rows", np.ones(ARRAY_BYTES, np.uint8))
        sliced = {"device": {"kind": "cpu"}, "split": {"slice": ["x"]}}
        inward = sliced | {"buffers": {"x": {"dataset": "rows"}}, "steps": [{"let": {"first": "x[0]"}}]}
        outward = sliced | {"buffers": {"x": {"dtype": "uint8", "shape": [ARRAY_BYTES]}}, "outputs": ["x"]}
        meter.row("A GB of slices, checked and sent, ms", lambda: gateway.run(inward), 1e12 / ARRAY_BYTES)
        meter.row("A GB of results, joined and synced, ms", lambda: gateway.run(outward), 1e12 / ARRAY_BYTES)

        helper_bytes = sum(memory_bytes(helper) for helper in meter.helpers) / N_NODES
        print(f"\nFor each node: {helper_bytes / 1e6:.1f} MB in its mpirun and link")
        print(f"The gateway has {len(descriptors(pid))} descriptors open")
    with cluster(1) as gateway:
        gateway.request("POST", "/nodes/local0/drain")
        before = memory_bytes(gateway.process.pid)
        for _ in range(N_JOBS // 100):
            gateway.submit([TINY] * 100)
        print(f"For each queued job: {(memory_bytes(gateway.process.pid) - before) / N_JOBS / 1e3:.1f} kB")
    return []
