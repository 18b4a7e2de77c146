"""A warm 16-element job, one at a time, beside the same task in Ray and in Dask."""

import functools

import numpy as np
import quern
import saxpy
from measure import Figure, cluster, interleave
from peers import running_dask, running_ray
from wire import Wire

N_ROUNDS, N_CALLS = 20, 100


def through_client(client, a, x, y):
    job = saxpy.job("C", {"kind": "cpu"}, a, x, y)
    return client.run(job | {"buffers": {"x": np.float32(x), "y": np.float32(y)}})["y"]


def measure():
    with (
        running_ray() as (ray_name, ray),
        running_dask() as (dask_name, dask),
        cluster(1) as gateway,
        Wire(gateway) as wire,
        quern.Client(gateway.url) as client,
    ):
        task = ray.remote(saxpy.in_python)
        calls = {language: saxpy.over(wire, language) for language in saxpy.ON_CPUS} | {
            "client": functools.partial(through_client, client),
            ray_name: lambda *arguments: ray.get(task.remote(*arguments)),
            dask_name: lambda *arguments: dask.submit(saxpy.in_python, *arguments).result(),
        }
        contenders = {
            name: functools.partial(saxpy.time_calls, call, N_CALLS) for name, call in calls.items()
        }
        times_ms = interleave(contenders, N_ROUNDS)

    ms = {name: np.median(times) for name, times in times_ms.items()}
    for language in saxpy.ON_CPUS:
        yield Figure(f"Tiny job, {language}", ms[language], ray_name, ms[ray_name], 1 / 10)
        yield Figure(f"Tiny job, {language}", ms[language], dask_name, ms[dask_name], 1 / 30)
        yield Figure("Its p99", np.percentile(times_ms[language], 99), "its median", ms[language], 5)
    yield Figure("Tiny job, C, by the Python client", ms["client"], ray_name, ms[ray_name], 1 / 4)
