#!/usr/bin/env python3
"""Time work on a 2 GB file under a memory limit, and `logistic` on two ranks.

scale.py --mx target/release/mx [--mpiexec mpiexec]
"""

import argparse
import math
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROUNDS = 2
WORKLOADS = Path(__file__).resolve().parent / "workloads"
WRITE = """dir = arg("dir"); X = randn(arg("rows", 1), arg("cols", 1)); save(dir + "/X.npy", X)
save(dir + "/y.npy", f64(X @ randn(cols(X), 1) > 0))"""
LEAST_SQUARES = """X = load(arg("dir") + "/X.npy"); y = load(arg("dir") + "/y.npy")
start = clock()
result = norm(solve(X' @ X, X' @ y))
print(clock() - start, result)"""


class Run(NamedTuple):
    seconds: float
    result: float
    peak_mb: float


def once(command: list[str]) -> Run:
    """The peak is that of the largest process."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    seconds, result = map(float, printed.split())
    return Run(seconds, result, usage.ru_maxrss * 1024 / 1e6)


def compare(name: str, first: list[str], second: list[str]) -> None:
    rounds = [(once(first), once(second)) for _ in range(ROUNDS)]
    a, b = (min(runs) for runs in zip(*rounds, strict=True))
    if not math.isclose(a.result, b.result, rel_tol=1e-9):
        sys.exit(f"{name}: {b.result} is not {a.result}")
    cells = [f"{run.seconds:.2f} | {run.peak_mb:.0f}" for run in (a, b)]
    print(f"| {name} | {' | '.join(cells)} | {a.seconds / b.seconds:.0%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mx", required=True)
    parser.add_argument("--mpiexec", default="mpiexec")
    options = parser.parse_args()
    mx, limit = options.mx, ["--memory-limit", "256M"]
    logistic, kmeans = (str(WORKLOADS / f"{name}.mx") for name in ("logistic", "kmeans"))

    with tempfile.TemporaryDirectory() as folder:
        data = f"dir={folder}"
        print("| 2 GB | in memory, s | peak MB | under 256M, s | peak MB | speed |")
        print("|---" * 6 + "|")
        subprocess.run([mx, "-e", WRITE, data, "rows=12500000", "cols=20"], check=True)
        scripts = {
            "least squares": ["-e", LEAST_SQUARES],
            "logistic regression, 20 steps": [logistic],
            "k-means, 10 steps": [kmeans],
        }
        for name, script in scripts.items():
            compare(name, [mx, *script, data], [mx, *script, data, *limit])

        print("\n| 400 MB | two threads, s | peak MB | two ranks, s | peak MB of one | speed |")
        print("|---" * 6 + "|")
        subprocess.run([mx, "-e", WRITE, data, "rows=500000", "cols=100"], check=True)
        ranks = [*shlex.split(options.mpiexec), "-n", "2", mx, "--distributed", "--threads", "1"]
        compare("logistic", [mx, "--threads", "2", logistic, data], [*ranks, logistic, data])


if __name__ == "__main__":
    main()
