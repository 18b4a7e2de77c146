"""Runs the named parts of the benchmark, and prints their figures as a Markdown table."""

import fcntl
import importlib
import multiprocessing
import os
import socket
import struct
import sys
from concurrent.futures import ProcessPoolExecutor

from measure import Unmeasurable

EXIT_MISSED = 3
PEERS = ("ray", "distributed", "cupy")


def bring_up_loopback():
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sH22x", b"lo", up))


def figures_of(part):
    """A list of figures, or why there are none."""
    try:
        return list(importlib.import_module(part.replace("-", "_")).measure())
    except Unmeasurable as reason:
        return str(reason)
    except ModuleNotFoundError as error:
        if error.name not in PEERS:
            raise
        return f"it needs the module {error.name}"


def row(part, figure):
    verdict = "**missed**" if figure.is_missed else "met"
    target = f"{ratio_text(figure.max_ratio)}: {verdict}" if figure.max_ratio else ""
    ours, theirs = (f"{float(f'{value:.3g}'):,g} {figure.unit}" for value in (figure.ours, figure.theirs))
    cells = f"`{part}`", figure.what, ours, figure.baseline, theirs, ratio_text(figure.ratio), target
    return f"| {' | '.join(cells)} |"


def ratio_text(ratio):
    return f"1 / {1 / ratio:.3g}" if ratio < 0.5 else f"{ratio:.2f}"


def main(parts):
    bring_up_loopback()
    print(f"{len(os.sched_getaffinity(0))} cores, load average {os.getloadavg()[0]:.2f} at the start")
    outcomes = {}
    for part in parts:
        print(f"Measuring {part}", flush=True)
        # A process for each, so that no peer's threads or driver's state reach the next.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            outcomes[part] = pool.submit(figures_of, part).result()
    rows = [
        (part, figure)
        for part, figures in outcomes.items()
        if isinstance(figures, list)
        for figure in figures
    ]
    print("\n| Part | Measure | Quern | Beside | | Ratio | At most |\n|---|---|--:|---|--:|--:|---|")
    print("\n".join(row(*entry) for entry in rows))
    for part, reason in outcomes.items():
        if isinstance(reason, str):
            print(f"Not measured: {part}, since {reason}.")
    return EXIT_MISSED if any(figure.is_missed for _, figure in rows) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
