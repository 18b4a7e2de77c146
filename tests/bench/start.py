"""From nothing running to a first result, and the memory held from then on, beside Ray."""

import multiprocessing
import os
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import saxpy
from harness import Gateway, descendants
from measure import Figure, interleave
from peers import ray_at_home
from wire import Wire

N_ROUNDS, SETTLE_S = 3, 3


def idle_mib(pids):
    """Proportional set sizes, which count a shared page once."""
    lines = (line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def start_quern(folder, language):
    started = time.perf_counter()
    gateway = Gateway(folder).start()
    try:
        with Wire(gateway.url) as wire:
            saxpy.time_calls(saxpy.over(wire, language), 1)
        elapsed_ms = (time.perf_counter() - started) * 1e3
        time.sleep(SETTLE_S)
        return elapsed_ms, idle_mib([gateway.process.pid, *gateway.processes()])
    finally:
        gateway.stop()


def start_ray():
    """Neither the import nor the caller's own process counts."""
    with ray_at_home() as ray:
        started = time.perf_counter()
        ray.init()
        task = ray.remote(saxpy.in_python)
        saxpy.time_calls(lambda *arguments: ray.get(task.remote(*arguments)), 1)
        elapsed_ms = (time.perf_counter() - started) * 1e3
        time.sleep(SETTLE_S)
        return elapsed_ms, idle_mib(descendants(os.getpid()))


def in_new_process(function):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function).result()


def measure():
    with ray_at_home() as ray:
        ray_name = f"Ray {ray.__version__}"
    with tempfile.TemporaryDirectory(prefix="quern-bench-") as folder:
        contenders = {name: lambda name=name: [start_quern(folder, name)] for name in saxpy.ON_CPUS}
        runs = interleave(contenders | {"ray": lambda: [in_new_process(start_ray)]}, N_ROUNDS)
    ms, mib = ({name: statistics.median(run[i] for run in runs[name]) for name in runs} for i in (0, 1))
    for name in saxpy.ON_CPUS:
        yield Figure(f"Start to first result, {name}", ms[name], ray_name, ms["ray"], 1 / 3)
        yield Figure("Memory then held", mib[name], ray_name, mib["ray"], 1 / 5, "MiB")
