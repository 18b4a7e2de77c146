"""Runs the named parts of the benchmark, and prints their figures as a Markdown table."""

import importlib
import os
import sys

EXIT_MISSED = 3


def row(figure):
    verdict = "missed" if figure.is_missed else "met"
    target = f"at most {figure.max_ratio:g}: {verdict}" if figure.max_ratio else ""
    times = f"{figure.ours_ms:.3f} | {figure.baseline} | {figure.baseline_ms:.3f}"
    return f"| {figure.what} | {times} | {figure.ratio:.3g} | {target} |"


def main(parts):
    print(f"{len(os.sched_getaffinity(0))} cores, load average {os.getloadavg()[0]:.2f} at the start")
    # Imported on demand, as only one part needs Ray.
    figures = [figure for part in parts for figure in importlib.import_module(part).measure()]
    print("\n| Measure | Quern, ms | Baseline | Baseline, ms | Ratio | Target |\n|---|--:|---|--:|--:|---|")
    print("\n".join(map(row, figures)))
    return EXIT_MISSED if any(figure.is_missed for figure in figures) else 0


if __name__ == "__main__":
    sys.exit(main([part.replace("-", "_") for part in sys.argv[1:]]))
