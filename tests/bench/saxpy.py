"""The small job: y + a x, with the arrays in the request."""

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
    "C": (
        {
            "language": "c",
            "source": """void saxpy(int n, float a, const float *x, float *y)
                         { for (int i = 0; i < n; i++) y[i] += a * x[i]; }""",
        },
        {},
    ),
}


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
