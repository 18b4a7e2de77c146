"""Split jobs that may use a GPU and the CPUs together, beside the same jobs on the GPU alone."""

import collections
import statistics
import time

from measure import Figure, cluster, interleave, need_gpu

N_ROUNDS, MAX_RATIO = 12, 1.05
SOURCE = """
kernel void orbit(int first, int limit, global uint *total) {
    uint x = first * 1024 + get_global_id(0);
    for (int i = 0; i < limit; i++)
        x = (x ^ x >> 15) * 0x2c1b3c6d + 1;
    if (x % 1024 == 0)
        atomic_inc(total);
}"""


def orbit(limit):
    return {
        "program": {"language": "opencl", "source": SOURCE},
        "buffers": {"total": {"dtype": "uint32", "shape": [1]}},
        "steps": [
            {
                "kernel": "orbit",
                "global": ["1024 * part_rows"],
                "local": [256],
                "args": ["part_first", limit, "total"],
            }
        ],
        "outputs": ["total"],
        "split": {"rows": 16384, "reduce": {"total": "sum"}},
    }


def gemm(order):
    matrix = {"dtype": "float32", "shape": [order, order]}
    return {
        "buffers": {
            "a": matrix | {"fill": 1},
            "b": matrix | {"fill": 2},
            "c": matrix,
            "total": {"dtype": "float32", "shape": [1]},
        },
        "steps": [
            {"blas": "gemm", "args": {"A": "a", "B": "b", "C": "c"}},
            {"copy": "c", "to": "total", "count": 1},
        ],
        "outputs": ["total"],
        "split": {"slice": ["a", "c"], "reduce": {"total": "max"}},
    }


def compare(gateway, what, job):
    totals, rows = set(), collections.Counter()

    def time_on(device):
        started = time.perf_counter()
        result = gateway.run(job | {"device": device})
        elapsed_ms = (time.perf_counter() - started) * 1e3
        totals.add(result["outputs"]["total"]["data"][0])
        for part in [] if device else result["placement"]:
            rows[part["kind"]] += part["rows"]
        return [elapsed_ms]

    time_on({"kind": "gpu"})
    times_ms = interleave({"both": lambda: time_on({}), "gpu": lambda: time_on({"kind": "gpu"})}, N_ROUNDS)
    assert len(totals) == 1, totals
    print(f"{what}: the CPUs did {rows['cpu'] / rows.total():.2%} of the rows")
    for name, statistic in (("median", statistics.median), ("slowest", max)):
        ours_ms, gpu_ms = (statistic(times_ms[side]) for side in ("both", "gpu"))
        yield Figure(f"{what}, GPU and CPUs, {name}", ours_ms, "GPU alone", gpu_ms, MAX_RATIO)


def measure():
    jobs = {
        "Short OpenCL kernel": orbit(4000),
        "Long OpenCL kernel": orbit(100000),
        "SGEMM of order 16384": gemm(16384),
    }
    with cluster(1) as gateway:
        need_gpu(gateway)
        for what, job in jobs.items():
            yield from compare(gateway, what, job)
