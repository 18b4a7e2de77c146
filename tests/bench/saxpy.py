"""The small job: y + a x, with the arrays in the request."""

import itertools
import time

N_ELEMENTS = 16

PROGRAMS = {
    "OpenCL": (
        {
            "language": "opencl",
            "source": """__kernel void saxpy(int n, float a, __global const float *x, __global float *y)
                         { int i = get_global_id(0); if (i < n) y[i] += a * x[i]; }""",
        },
        {"global": ["len(x)"]},
    ),
    "CUDA": (
        {
            "language": "cuda",
            "source": """extern "C" __global__ void saxpy(int n, float a, const float *x, float *y)
                         { int i = threadIdx.x; if (i < n) y[i] += a * x[i]; }""",
        },
        {"grid": [1], "block": ["len(x)"]},
    ),
    "C": (
        {
            "language": "c",
            "source": """void saxpy(int n, float a, const float *x, float *y)
                         { for (int i = 0; i < n; i++) y[i] += a * x[i]; }""",
        },
        {},
    ),
}


ON_CPUS = ("OpenCL", "C")

case_numbers = itertools.count()


def in_python(a, x, y):
    return [a * xi + yi for xi, yi in zip(x, y, strict=True)]


def case(number):
    """The arguments a, x and y, and the result, which float32 holds exactly."""
    x = [float(number + i) for i in range(N_ELEMENTS)]
    return (2.0, x, [1.0] * N_ELEMENTS), [2 * (number + i) + 1 for i in range(N_ELEMENTS)]


def job(language, device, a, x, y):
    program, launch = PROGRAMS[language]
    return {
        "program": program,
        "device": device,
        "buffers": {"x": {"dtype": "float32", "data": x}, "y": {"dtype": "float32", "data": y}},
        "steps": [{"kernel": "saxpy", "args": ["len(x)", a, "x", "y"], **launch}],
        "outputs": ["y"],
    }


def time_calls(call, n_calls):
    """Each call gets other numbers, and its result is checked."""
    times_ms = []
    for number in itertools.islice(case_numbers, n_calls):
        arguments, expected = case(number)
        started = time.perf_counter()
        result = call(*arguments)
        times_ms.append((time.perf_counter() - started) * 1e3)
        assert list(result) == expected, result
    return times_ms


def over(wire, language, kind="cpu"):
    def call(*arguments):
        wire.send(job(language, {"kind": kind}, *arguments))
        return wire.receive()["outputs"]["y"]["data"]

    return call
