"""256 MiB up, one kernel, and 256 MiB back, beside Dask and beside a socket that only sends them back."""

import contextlib
import multiprocessing
import socket
import time

import numpy as np
import quern
from measure import Figure, cluster, medians
from peers import running_dask

COUNT, N_ROUNDS = (256 << 20) // 4, 7
SOURCE = """void twice(long n, float *x) {
    #pragma omp parallel for
    for (long i = 0; i < n; i++) x[i] *= 2;
}"""
JOB = {
    "program": {"language": "c", "source": SOURCE},
    "steps": [{"kernel": "twice", "args": ["len(x)", "x"]}],
    "outputs": ["x"],
}


def serve_echo(address):
    """Takes in all before it sends any, as a service with a kernel to run must."""
    held = np.ones(COUNT, np.float32)
    with socket.create_connection(address) as connection:
        while connection.recv_into(held, held.nbytes, socket.MSG_WAITALL):
            connection.sendall(held)


@contextlib.contextmanager
def echo():
    def call(x):
        connection.sendall(x)
        back = np.empty_like(x)
        connection.recv_into(back, back.nbytes, socket.MSG_WAITALL)
        return back

    with socket.create_server(("127.0.0.1", 0)) as server:
        process = multiprocessing.get_context("spawn").Process(target=serve_echo, args=[server.getsockname()])
        process.start()
        with server.accept()[0] as connection:
            yield call
        process.join()


def timed(call, x, factor, forget=lambda: None):
    def times_ms():
        x[:] += 1  # so that no side has seen it
        started = time.perf_counter()
        result = call(x)
        elapsed_ms = (time.perf_counter() - started) * 1e3
        assert np.array_equal(result, factor * x)
        forget()
        time.sleep(0.5)  # in which the contender frees its copies
        return [elapsed_ms]

    return times_ms


def delete_jobs(client):
    """As Dask drops a result once its future has gone."""
    for job in list(client.jobs()):
        client.job(job["id"]).delete()


def measure():
    x = np.random.default_rng(0).random(COUNT, np.float32)
    with (
        running_dask() as (dask_name, dask),
        cluster(1) as gateway,
        quern.Client(gateway.url) as client,
        echo() as echoed,
    ):
        contenders = {
            "ours": timed(
                lambda x: client.run(JOB | {"buffers": {"x": x}})["x"], x, 2, lambda: delete_jobs(client)
            ),
            "dask": timed(lambda x: dask.submit(np.multiply, dask.scatter(x), 2).result(), x, 2),
            "echo": timed(echoed, x, 1),
        }
        ms = medians(contenders, N_ROUNDS)
    yield Figure("256 MiB up, a kernel, and back", ms["ours"], dask_name, ms["dask"], 1)
    yield Figure("256 MiB up, a kernel, and back", ms["ours"], "a socket's echo", ms["echo"], 2)
