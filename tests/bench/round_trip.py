"""A warm 16-element job, one at a time, beside the same task in Ray."""

import contextlib
import functools
import itertools
import time

import numpy as np
import ray
import saxpy
from measure import Figure, cluster, interleave, run_job

N_ROUNDS, N_CALLS = 20, 100
MAX_RATIO = 1 / 5

case_numbers = itertools.count()


def time_calls(call):
    times_ms = []
    for number in itertools.islice(case_numbers, N_CALLS):
        arguments, expected = saxpy.case(number)
        started = time.perf_counter()
        result = call(*arguments)
        times_ms.append((time.perf_counter() - started) * 1e3)
        assert result == expected, result
    return times_ms


def measure():
    task = ray.remote(lambda a, x, y: [a * xi + yi for xi, yi in zip(x, y, strict=True)])
    with ray.init(), cluster(1) as gateway, contextlib.closing(gateway.connect()) as connection:

        def call_quern(language, *arguments):
            return run_job(connection, saxpy.job(language, {"kind": "cpu"}, *arguments))

        calls = {language: functools.partial(call_quern, language) for language in saxpy.PROGRAMS}
        calls["Ray"] = lambda *arguments: ray.get(task.remote(*arguments))
        contenders = {name: functools.partial(time_calls, call) for name, call in calls.items()}
        times_ms = interleave(contenders, N_ROUNDS)

    for language in saxpy.PROGRAMS:
        for statistic, rank, max_ratio in (("median", 50, MAX_RATIO), ("p99", 99, None)):
            ours_ms, ray_ms = (np.percentile(times_ms[name], rank) for name in (language, "Ray"))
            what = f"Round trip, {language}, {statistic}"
            yield Figure(what, ours_ms, f"Ray {ray.__version__}", ray_ms, max_ratio)
