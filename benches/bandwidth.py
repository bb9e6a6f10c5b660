"""How near the memory-bound workloads come to plain threaded loops, and how time follows size."""

import subprocess
import time
from collections.abc import Callable

import numpy as np
from numba import njit, prange
from numpy.typing import NDArray

Array = NDArray[np.float64]
MB = 1e6
# The plain loop that touches memory in the same way, and the bytes that the work must move.
TRAFFIC = {
    "chain": ("update", (10 * 4 + 1) * 80 * MB),
    "adam": ("update", 10 * 7 * 40 * MB),
    "softmax": ("update", (10 * 2 + 1) * 80 * MB),
    "aggregates": ("read", 5 * 2 * 80 * MB),
    "logistic": ("read", 20 * 404 * MB),
    "heat": ("copy", (30 * 2 + 1) * 72 * MB),
}
SCRIPT = """n = arg("n", 1); A = rand(n, 10); B = rand(n, 10); X = rand(n, 10)
start = clock()
for step in 0..arg("steps", 1) { X = 0.5 * A * X + B * (1 - A) - 0.25 * abs(X - B) }
print(clock() - start, sum(X))"""


def read(a: Array, b: Array) -> float:
    total = 0.0
    for i in prange(len(a)):
        total += a[i] * b[i]
    return total


def update(a: Array, b: Array) -> None:
    for i in prange(len(a)):
        a[i] += 0.5 * b[i]


def copy(a: Array, b: Array) -> None:
    for i in prange(len(a)):
        a[i] = 0.5 * b[i]


def best_of(rounds: int, work: Callable[[], object]) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def plain_speed(loop: Callable[[Array, Array], object], streams: int) -> float:
    """In bytes a second, over ten passes through two arrays of 160 MB."""
    compiled = njit(parallel=True, fastmath=True)(loop)
    a, b = np.ones(20_000_000), np.ones(20_000_000)
    return 10 * streams * a.nbytes / best_of(4, lambda: [compiled(a, b) for _ in range(10)])


def report_bandwidth(seconds: dict[str, float]) -> None:
    plain = {"read": plain_speed(read, 2), "update": plain_speed(update, 3)}
    plain["copy"] = plain_speed(copy, 2)
    print("\n| workload | mx GB/s | plain loop | its GB/s | share |\n" + "|---" * 5 + "|")
    for name, (loop, moved) in TRAFFIC.items():
        own = moved / seconds[name]
        cells = f"{own / 1e9:.1f} | {loop} | {plain[loop] / 1e9:.1f} | {own / plain[loop]:.0%}"
        print(f"| {name} | {cells} |", flush=True)


def numpy_chain(entries: int, steps: int) -> float:
    a, b, start = np.random.default_rng(0).random((3, entries // 10, 10))

    def chain() -> None:
        x = start
        for _ in range(steps):
            x = 0.5 * a * x + b * (1 - a) - 0.25 * abs(x - b)

    return best_of(2, chain)


def report_sizes(mx: list[str]) -> None:
    print("\n| entries | NumPy ns an entry | mx ns an entry |\n" + "|---" * 3 + "|")
    for power, steps in ((2, 20_000), (4, 2000), (7, 10), (8, 5)):
        entries = 10**power
        command = [*mx, "-e", SCRIPT, f"n={entries // 10}", f"steps={steps}"]
        outputs = [subprocess.check_output(command, text=True) for _ in range(2)]
        own = 1e9 * min(float(output.split()[0]) for output in outputs) / (entries * steps)
        numpy = f"{1e9 * numpy_chain(entries, steps) / (entries * steps):.2f}" if power < 8 else ""
        print(f"| 10^{power} | {numpy} | {own:.2f} |", flush=True)
