"""A dataset's way to a node over TCP, and from there to a GPU, each beside a plain copy."""

import multiprocessing
import socket
import statistics
import time

import numpy as np
from measure import Figure, cluster, interleave

SIZE_BYTES, PIECE_BYTES, N_ROUNDS = 1 << 30, 1 << 20, 7
MAX_RATIO = 1 / 0.85
OVER_TCP = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}


def last_byte_job(step, **device):
    buffers = {"x": {"dataset": "x", "read_only": True}, "y": {"dtype": "uint8", "shape": [1]}}
    return {"buffers": buffers, "steps": [step], "outputs": ["y"], "device": device}


def send_on_request(address):
    source = np.full(SIZE_BYTES, 7, np.uint8)
    with socket.create_connection(address) as connection:
        while connection.recv(1):
            connection.sendall(source)


def time_tcp_copy(connection, target):
    """Into memory that has been used before, which is the best case."""
    target[-1], view, started = 0, memoryview(target), time.perf_counter()
    connection.sendall(b"!")
    while view:
        view = view[connection.recv_into(view[:PIECE_BYTES]) :]
    assert target[-1] == 7
    return [(time.perf_counter() - started) * 1e3]


def time_to_node(gateway):
    """The node has too little memory to keep an idle copy, and drops it for the next job."""
    job = last_byte_job({"fill": "y", "value": "x[len(x) - 1]"}, kind="cpu")
    started = time.perf_counter()
    result = gateway.run(job)
    elapsed_ms = (time.perf_counter() - started) * 1e3
    assert (result["outputs"]["y"]["data"], result["staged"]["network_bytes"]) == ([7], SIZE_BYTES)
    gateway.run({"buffers": {"y": job["buffers"]["y"]}, "outputs": ["y"]})
    time.sleep(0.5)  # in which the copy is freed
    return [elapsed_ms]


def gateway_to_node():
    with (
        cluster(1, "--node-memory", "1.2G", env=OVER_TCP) as gateway,
        socket.create_server(("127.0.0.1", 0)) as server,
    ):
        gateway.put("x", b"\7" * SIZE_BYTES)
        sender = multiprocessing.Process(target=send_on_request, args=[server.getsockname()])
        sender.start()
        target = np.ones(SIZE_BYTES, np.uint8)
        with server.accept()[0] as connection:
            contenders = {
                "ours": lambda: time_to_node(gateway),
                "tcp": lambda: time_tcp_copy(connection, target),
            }
            times_ms = {name: statistics.median(ms) for name, ms in interleave(contenders, N_ROUNDS).items()}
        sender.join()
    return Figure("1 GiB, gateway to node", times_ms["ours"], "a TCP copy", times_ms["tcp"], MAX_RATIO)


def time_to_gpu(gateway, backend):
    """A version that was saved on the CPU is on the node, and new to the GPU."""
    filled = {"dtype": "uint8", "shape": [SIZE_BYTES], "fill": 7}
    gateway.run({"buffers": {"x": filled}, "save": {"x": "x"}, "device": {"kind": "cpu"}})
    time.sleep(0.5)  # in which the last version is freed
    step = {"copy": "x", "to": "y", "offset": SIZE_BYTES - 1, "count": 1}
    result = gateway.run(last_byte_job(step, kind="gpu", backend=backend))
    assert (result["outputs"]["y"]["data"], result["staged"]["network_bytes"]) == ([7], 0)
    assert result["staged"]["to_device_bytes"] == SIZE_BYTES
    return [result["timing"]["stage_in_ms"]]


def pinned_copy():
    import cupy  # which only a host with an NVIDIA GPU has

    source = np.frombuffer(cupy.cuda.alloc_pinned_memory(SIZE_BYTES), np.uint8, SIZE_BYTES)
    source[:] = 7
    target = cupy.zeros(SIZE_BYTES, np.uint8)

    def time_copy():
        started = time.perf_counter()
        target.data.copy_from_host(source.ctypes.data, SIZE_BYTES)
        cupy.cuda.runtime.deviceSynchronize()
        elapsed_ms = (time.perf_counter() - started) * 1e3
        assert int(target[-1]) == 7
        return [elapsed_ms]

    return time_copy


def node_to_gpu():
    with cluster(1) as gateway:
        devices = gateway.get("/devices")["devices"]
        backends = next((device["backends"] for device in devices if "cuda" in device["backends"]), [])
        if not backends:
            print("No NVIDIA GPU: the way from node to GPU is not measured.")
            return
        contenders = {backend: lambda backend=backend: time_to_gpu(gateway, backend) for backend in backends}
        times_ms = interleave(contenders | {"pinned": pinned_copy()}, N_ROUNDS)
    for backend in backends:
        ours_ms, pinned_ms = statistics.median(times_ms[backend]), statistics.median(times_ms["pinned"])
        yield Figure(f"1 GiB, node to GPU, {backend}", ours_ms, "a pinned copy", pinned_ms, MAX_RATIO)


def measure():
    yield gateway_to_node()
    yield from node_to_gpu()
