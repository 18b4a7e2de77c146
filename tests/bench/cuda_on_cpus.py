"""CUDA kernels on the CPU, against the same work in OpenMP and on PoCL. Times are of the fastest launch."""

import numpy as np
from measure import Figure, cluster, interleave

SIDE, ORDER, N_LAUNCHES, N_ROUNDS = 2048, 512, 20, 3

BODIES = {
    "SAXPY": "int at = j * n + i; if (at < n * n) y[at] += 2 * x[at];",
    "5-point stencil": """if (i > 0 && i < n - 1 && j > 0 && j < n - 1)
        y[j * n + i] = x[j * n + i - 1] + x[j * n + i + 1] + x[(j - 1) * n + i] + x[(j + 1) * n + i];""",
}
INDICES = {
    "SAXPY": ("int i = blockIdx.x * blockDim.x + threadIdx.x, j = 0;", [SIDE * SIDE // 256, 1], [256, 1]),
    "5-point stencil": (
        "int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;",
        [SIDE // 64, SIDE // 4],
        [64, 4],
    ),
}
BY_HAND = {
    "SAXPY": "for (int i = 0; i < n * n; i++) y[i] += 2 * x[i];",
    "5-point stencil": """for (int j = 1; j < n - 1; j++) for (int i = 1; i < n - 1; i++)
        y[j * n + i] = x[j * n + i - 1] + x[j * n + i + 1] + x[(j - 1) * n + i] + x[(j + 1) * n + i];""",
}
PARAMETERS = "int n, const float *x, float *y"
FLAT = """typedef struct {{ unsigned x, y; }} Index;
void run({parameters}, unsigned grid_x, unsigned grid_y, unsigned block_x, unsigned block_y) {{
    #pragma omp parallel for
    for (unsigned t = 0; t < grid_x * grid_y * block_x * block_y; t++) {{
        unsigned block = t / (block_x * block_y), thread = t % (block_x * block_y);
        Index blockDim = {{block_x, block_y}}, blockIdx = {{block % grid_x, block / grid_x}};
        Index threadIdx = {{thread % block_x, thread / block_x}};
        {kernel}
    }}
}}"""
TILED = """KERNEL void run(int n, GLOBAL const float *x, GLOBAL float *y) {
    SHARED float a[16][16], b[16][16];
    int i = LANE_X, j = LANE_Y, row = BLOCK_Y * 16 + j, column = BLOCK_X * 16 + i;
    float sum = 0;
    for (int first = 0; first < n; first += 16) {
        a[j][i] = x[row * n + first + i];
        b[j][i] = x[(first + j) * n + column];
        BARRIER;
        for (int k = 0; k < 16; k++)
            sum += a[j][k] * b[k][i];
        BARRIER;
    }
    y[row * n + column] = sum;
}"""
DIALECTS = {
    "KERNEL": ("__global__", "__kernel"),
    "GLOBAL": ("", "__global"),
    "SHARED": ("__shared__", "__local"),
    "LANE_X": ("threadIdx.x", "get_local_id(0)"),
    "LANE_Y": ("threadIdx.y", "get_local_id(1)"),
    "BLOCK_X": ("blockIdx.x", "get_group_id(0)"),
    "BLOCK_Y": ("blockIdx.y", "get_group_id(1)"),
    "BARRIER": ("__syncthreads()", "barrier(CLK_LOCAL_MEM_FENCE)"),
}


def job(language, source, side, more_args=(), defines=None, **sizes):
    step = {"kernel": "run", "args": [side, "x", "y", *more_args], **sizes}
    buffer = {"dtype": "float32", "shape": [side, side]}
    return {
        "program": {"language": language, "source": source, "defines": defines or {}},
        "device": {"kind": "cpu", "backend": "opencl" if language == "opencl" else "host"},
        "buffers": {"x": buffer | {"random": {"seed": 1, "low": 0, "high": 1}}, "y": buffer},
        "steps": [{"for": "launch", "to": N_LAUNCHES, "steps": [step]}],
        "outputs": ["y"],
    }


def compare(gateway, jobs):
    """The time of each, once all are seen to give the same answer."""
    answers = [gateway.output(gateway.run(one), "y") for one in jobs.values()]
    for answer in answers[1:]:
        np.testing.assert_allclose(answers[0], answer, rtol=1e-5)

    def timer(one):
        return lambda: [gateway.run(one | {"outputs": []})["steps"][-1]["min_ms"]]

    times_ms = interleave({name: timer(one) for name, one in jobs.items()}, N_ROUNDS)
    return {name: min(times) for name, times in times_ms.items()}


def without_barriers(gateway, name):
    indices, grid, block = INDICES[name]
    kernel = indices + BODIES[name]
    jobs = {
        "cuda": job(
            "cuda", f"__global__ void run({PARAMETERS}) {{ {kernel} }}", SIDE, grid=grid, block=block
        ),
        "flat": job("c", FLAT.format(parameters=PARAMETERS, kernel=kernel), SIDE, grid + block),
        "hand": job("c", f"void run({PARAMETERS}) {{\n#pragma omp parallel for\n{BY_HAND[name]} }}", SIDE),
    }
    ms, what = compare(gateway, jobs), f"CUDA on the CPU, {name} of {SIDE}² floats"
    yield Figure(what, ms["cuda"], "a flat OpenMP loop that works out indices", ms["flat"], 0.25)
    yield Figure(what, ms["cuda"], "a hand-written OpenMP loop", ms["hand"], 1.5)


def with_barriers(gateway):
    jobs = {}
    for i, language in enumerate(["cuda", "opencl"]):
        defines = {name: texts[i] for name, texts in DIALECTS.items()}
        jobs[language] = job(language, TILED, ORDER, (), defines, grid=[ORDER // 16] * 2, block=[16, 16])
    ms = compare(gateway, jobs)
    return Figure(f"CUDA on the CPU, tiled product of order {ORDER}", ms["cuda"], "PoCL", ms["opencl"], 1)


def measure():
    with cluster(1) as gateway:
        return [
            *(figure for name in BODIES for figure in without_barriers(gateway, name)),
            with_barriers(gateway),
        ]
