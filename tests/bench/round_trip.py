"""A warm 16-element job, one at a time, beside the same task in Ray and in Dask."""

import contextlib
import functools
import importlib.util
import subprocess

import numpy as np
import quern
import saxpy
from harness import BUILD
from measure import Figure, cluster, interleave
from peers import running_dask, running_ray
from wire import Wire

N_ROUNDS, N_CALLS = 20, 100


def through_client(client, a, x, y):
    job = saxpy.job("C", {"kind": "cpu"}, a, x, y)
    return client.run(job | {"buffers": {"x": np.float32(x), "y": np.float32(y)}})["y"]


@contextlib.contextmanager
def bare_relay():
    """Yields a call that sends the job there and back, and does its arithmetic here."""

    def call(a, x, y):
        wire.send(saxpy.job("C", {"kind": "cpu"}, a, x, y))
        return saxpy.in_python(a, wire.receive()["buffers"]["x"]["data"], y)

    with (
        subprocess.Popen([BUILD / "libexec/quern-direct-relay"], stdout=subprocess.PIPE, text=True) as relay,
        Wire(f"http://127.0.0.1:{int(relay.stdout.readline())}") as wire,
    ):
        yield call


def start_peers(stack):
    """Yields the name of each, a call, and the targets for a job and for one by the Python client."""
    if importlib.util.find_spec("ray"):
        name, ray = stack.enter_context(running_ray())
        task = ray.remote(saxpy.in_python)
        yield name, lambda *arguments: ray.get(task.remote(*arguments)), 1 / 10, 1 / 4
    else:
        print("Ray is not installed: the round trip is not measured beside it.")
    name, dask = stack.enter_context(running_dask())
    yield name, lambda *arguments: dask.submit(saxpy.in_python, *arguments).result(), 1 / 30, None


def measure():
    with contextlib.ExitStack() as stack:
        peers = list(start_peers(stack))
        gateway = stack.enter_context(cluster(1))
        wire = stack.enter_context(Wire(gateway.url))
        calls = {language: saxpy.over(wire, language) for language in saxpy.ON_CPUS}
        calls["client"] = functools.partial(through_client, stack.enter_context(quern.Client(gateway.url)))
        calls["relay"] = stack.enter_context(bare_relay())
        calls |= {name: call for name, call, *_ in peers}
        contenders = {
            name: functools.partial(saxpy.time_calls, call, N_CALLS) for name, call in calls.items()
        }
        times_ms = interleave(contenders, N_ROUNDS)

    ms = {name: np.median(times) for name, times in times_ms.items()}
    for language in saxpy.ON_CPUS:
        for name, _, max_ratio, _ in peers:
            yield Figure(f"Tiny job, {language}", ms[language], name, ms[name], max_ratio)
        yield Figure("Its p99", np.percentile(times_ms[language], 99), "its median", ms[language], 5)
    name, _, _, max_ratio = peers[0]
    yield Figure("Tiny job, C, by the Python client", ms["client"], name, ms[name], max_ratio)
    yield Figure("Tiny job, C", ms["C"], "a bare relay", ms["relay"])
