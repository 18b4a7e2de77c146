"""Arrays far larger than the gateway's heap stream through it."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from harness import is_sanitized, memory_bytes, multipart, wait_until
from specimens import SQUARES, c_job, cancel, echo, on, squares

PIECE_BYTES, N_PIECES = 8 << 20, 40
COUNT = N_PIECES * PIECE_BYTES // 4


def pieces():
    base = np.random.default_rng(7).integers(0, 1 << 32, PIECE_BYTES // 4, np.uint32)
    return (base + np.uint32(i) for i in range(N_PIECES))


def upload(gateway, job, midway):
    """Streams the pieces as the part `y`, and calls `midway` with half of them sent."""
    body, headers = multipart({"job": json.dumps(job), "y": b"<array>"})
    head, tail = body.split(b"<array>")

    def chunks():
        yield head
        for i, piece in enumerate(pieces()):
            if i == N_PIECES // 2:
                midway()
            yield piece.tobytes()
        yield tail

    reply = gateway.request("POST", "/jobs", chunks(), headers)
    assert reply.status == 202, reply.body
    return reply.json()


def test_large_array_goes_up_and_back_while_small_jobs_pass(start_gateway):
    gateway = start_gateway("--nodes", 2)

    def run_small_job():
        assert gateway.run(squares(device=on("local1")))["outputs"]["y"]["data"] == SQUARES

    buffers = {"y": {"dtype": "uint32", "shape": [COUNT]}}
    invert = c_job(f"for (long i = 0; i < {COUNT}; i++) y[i] = ~y[i];", buffers=buffers, device=on("local0"))
    job = upload(gateway, invert, midway=run_small_job)
    run_small_job()
    job = gateway.wait(job)
    assert (job["error"], job["staged"]["network_bytes"]) == (None, 4 * COUNT)

    with gateway.open("GET", f"/jobs/{job['id']}/outputs/y.bin") as response:
        for piece in pieces():
            assert np.array_equal(np.frombuffer(response.read(PIECE_BYTES), np.uint32), ~piece)
            run_small_job()
        assert response.read() == b""
    if not is_sanitized():
        for pid in (gateway.process.pid, *gateway.processes("quern-link")):
            assert memory_bytes(pid, "VmHWM") < 64 << 20
    assert gateway.request("DELETE", f"/jobs/{job['id']}").status == 204


def test_job_cancelled_on_its_way_to_the_node_frees_the_device(gateway):
    before = gateway.files()
    job = gateway.submit(echo(device=on("local0")), {"x": np.zeros(64 << 20, np.uint8)})
    cancel(gateway, job)
    assert gateway.request("DELETE", f"/jobs/{job['id']}").status == 204
    gateway.run(squares(device=on("local0")))
    wait_until(lambda: gateway.files() <= before, "its files to go")


def test_concurrent_transfers_keep_their_own_bytes(gateway):
    def round_trip(seed):
        x = np.random.default_rng(seed).integers(0, 256, (5 << 20) + seed, np.uint8)
        return np.array_equal(gateway.output(gateway.run(echo(), {"x": x}), "x"), x)

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(round_trip, range(6)))
