#!/usr/bin/env python3
"""Measure what compare.py does not: start-up, checking, peak memory, and whole-matrix routines.

measure.py --mx target/release/mx
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 5
# Each is mx and NumPy source over two columns `x` and `y` of ten million floats.
ROUTINES = {
    "sort": ("sort(x)", "np.sort(x)"),
    "stable argsort": ("argsort(x)", "np.argsort(x, kind='stable')"),
    "select by mask": ("x[x > 0.5]", "x[x > 0.5]"),
    "median": ("median(x)", "np.median(x)"),
    "unique": ("unique(floor(1e6 * x))", "np.unique(np.floor(1e6 * x))"),
    "join rows": ("[x; y]", "np.concatenate([x, y])"),
    "join columns": ("[x, y]", "np.column_stack([x, y])"),
    "cumsum": ("cumsum(x)", "np.cumsum(x)"),
}
MX_ROUTINE = """x = rand(1e7, 1); y = rand(1e7, 1)
start = clock(); r = {}; seconds = clock() - start
print(seconds, sum(r))"""
NUMPY_ROUTINE = """import time, numpy as np
x, y = np.random.default_rng(0).random((2, 10**7))
start = time.perf_counter(); r = {}; print(time.perf_counter() - start)"""
UPDATE = """A = rand(10_000, 10_000); B = rand(10_000, 10_000)
A -= 0.1 * (A - B)^2 + tanh(B)
print(sum(A))"""
LONG_SCRIPT_PART = """fn layer{k}(A: [r, c], scale) {{
    tanh(A @ ones(c, c)) * scale
}}
a{k} = layer{k}(a{previous}, {k}.5) - mean(a{previous}, axis=0)
t{k} = 0
for j in 0..n {{
    if a{k}[j, 0] > 0 {{ t{k} += a{k}[j, 1] }} else {{ continue }}
    a{k}[j, :] -= t{k}
}}
print(f"{{t{k}:.2f}}", sum(a{k}' @ a0))
"""
TREE_LEVEL = "fn f{k}(x) {{ f{previous}([x; x]) + f{previous}([x, ones(rows(x), 1)]) }}\n"


def repeated(part: str, count: int) -> str:
    return "".join(part.format(k=k, previous=k - 1) for k in range(1, count + 1))


def wall_ms(command: list[str], rounds: int) -> float:
    """The best time of a whole process."""
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def reported_ms(command: list[str]) -> float:
    """The best of the times that a command prints first."""
    outputs = [subprocess.check_output(command, text=True) for _ in range(3)]
    return 1000 * min(float(output.split()[0]) for output in outputs)


def peak_mb(command: list[str]) -> float:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mx", required=True)
    mx = parser.parse_args().mx

    print(f"mx -e 1+1: {wall_ms([mx, '-e', '1+1'], 10 * ROUNDS):.1f} ms")
    scripts = {
        "2,000 lines": 'a0: [n, d] = load("x.csv")\n' + repeated(LONG_SCRIPT_PART, 200),
        "a call tree 40 deep": "fn f0(x) { sum(x @ x') }\n"
        + repeated(TREE_LEVEL, 40)
        + 'f40(load("x.csv"))',
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, script in scripts.items():
            path = Path(folder, "script.mx")
            path.write_text(script)
            print(f"mx check, {name}: {wall_ms([mx, 'check', str(path)], ROUNDS):.0f} ms")
    print(f"peak of an update with 1600 MB of operands: {peak_mb([mx, '-e', UPDATE]):.0f} MB")

    print("\n| ten million entries | NumPy ms | mx ms |\n|---|---|---|")
    for name, (ours, theirs) in ROUTINES.items():
        numpy = reported_ms([sys.executable, "-c", NUMPY_ROUTINE.format(theirs)])
        own = reported_ms([mx, "-e", MX_ROUTINE.format(ours)])
        print(f"| {name} | {numpy:.0f} | {own:.0f} |", flush=True)


if __name__ == "__main__":
    main()
