"""A warm 16-element job, one at a time, beside the same task in Ray."""

import contextlib
import functools
import itertools
import json
import socket
import time

import numpy as np
import ray
import saxpy
from measure import Figure, cluster, interleave, only_output, run_job

N_ROUNDS, N_CALLS = 20, 100
MAX_RATIO = 1 / 5
STANDARD = "OpenCL through http.client"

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


def run_job_on_socket(stream, job):
    """As `run_job`, without http.client, whose reading of headers takes about as long as the service does."""
    body = json.dumps(job).encode()
    stream.write(
        b"POST /jobs?wait=120 HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    )
    stream.flush()
    while (line := stream.readline()).strip():
        if line.startswith(b"Content-Length:"):
            length = int(line.partition(b":")[2])
    return only_output(job, json.loads(stream.read(length)))


def measure():
    task = ray.remote(lambda a, x, y: [a * xi + yi for xi, yi in zip(x, y, strict=True)])
    with (
        ray.init(),
        cluster(1) as gateway,
        contextlib.closing(gateway.connect()) as connection,
        socket.create_connection((connection.host, connection.port)) as plain,
        plain.makefile("rwb") as stream,
    ):

        def call_quern(run, over, language, *arguments):
            return run(over, saxpy.job(language, {"kind": "cpu"}, *arguments))

        calls = {
            name: functools.partial(call_quern, run_job_on_socket, stream, name) for name in saxpy.PROGRAMS
        }
        calls[STANDARD] = functools.partial(call_quern, run_job, connection, "OpenCL")
        calls["Ray"] = lambda *arguments: ray.get(task.remote(*arguments))
        contenders = {name: functools.partial(time_calls, call) for name, call in calls.items()}
        times_ms = interleave(contenders, N_ROUNDS)

    rows = [(name, *row) for name in saxpy.PROGRAMS for row in (("median", 50, MAX_RATIO), ("p99", 99, None))]
    for name, statistic, rank, max_ratio in [*rows, (STANDARD, "median", 50, None)]:
        ours_ms, ray_ms = (np.percentile(times_ms[side], rank) for side in (name, "Ray"))
        yield Figure(f"Round trip, {name}, {statistic}", ours_ms, f"Ray {ray.__version__}", ray_ms, max_ratio)
