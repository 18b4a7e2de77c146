"""The CPU time of a two-node cluster that has run jobs and now has none."""

import os
import time
from pathlib import Path

import saxpy
from measure import Figure, cluster, run_job
from wire import Wire

N_JOBS, IDLE_S = 50, 30
MAX_RATIO = 0.01


def cpu_ms(pids):
    """User and system time of all their threads, and of any children that have ended."""
    ticks = 0
    for pid in pids:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
        ticks += sum(map(int, fields[11:15]))
    return ticks * 1e3 / os.sysconf("SC_CLK_TCK")


def start_every_worker(gateway):
    with Wire(gateway.url) as wire:
        for device in gateway.get("/devices")["devices"]:
            for language in saxpy.ON_CPUS:
                for number in range(N_JOBS if language.lower() in device["languages"] else 0):
                    arguments, expected = saxpy.case(number)
                    result = run_job(wire, saxpy.job(language, {"id": device["id"]}, *arguments))
                    assert result == expected, result


def measure():
    with cluster(2) as gateway:
        start_every_worker(gateway)
        before_ms, started = cpu_ms([gateway.process.pid, *gateway.processes()]), time.monotonic()
        time.sleep(IDLE_S)
        pids = [gateway.process.pid, *gateway.processes()]
        used_ms, elapsed_ms = cpu_ms(pids) - before_ms, (time.monotonic() - started) * 1e3
        assert [node["state"] for node in gateway.get("/nodes")["nodes"]] == ["up", "up"]
    yield Figure(
        f"Idle CPU time, two nodes, {len(pids)} processes", used_ms, "one core", elapsed_ms, MAX_RATIO
    )
