"""Prints coefficients.rs, which `cargo fmt` then lays out. Needs mpmath."""

import struct
from collections.abc import Callable
from typing import Any

import mpmath as mp

mp.mp.dps = 120
NODES = 300

Real = Any  # an mpmath number
Function = Callable[[Real], Real]


def solve(
    points: list[tuple[list[Real], Real]], weights: list[Real], count: int, fixed: list[Real]
) -> list[Real]:
    """Weighted least squares for the coefficients that follow the `fixed` ones."""
    moments = [mp.fdot(weights, (powers[k] for powers, _ in points)) for k in range(2 * count)]
    free = range(len(fixed), count)
    right = [
        mp.fdot(weights, (powers[i] * y for powers, y in points)) - mp.fdot(fixed, moments[i:])
        for i in free
    ]
    return fixed + list(mp.lu_solve([[moments[i + j] for j in free] for i in free], right))


def fit(
    target: Function, weight: Function, low: Real, high: Real, count: int, rounded: Function
) -> tuple[list[Real], Real]:
    """Near-minimax by Lawson's iteration. Each coefficient is rounded, then the rest refitted."""
    xs = [low + (high - low) * (1 - mp.cospi((k + 0.5) / mp.mpf(NODES))) / 2 for k in range(NODES)]
    points = [([x**k for k in range(2 * count)], target(x)) for x in xs]
    scales = [weight(x) for x in xs]

    def errors(c: list[Real]) -> list[Real]:
        return [abs(mp.fdot(c, powers) - y) * s for (powers, y), s in zip(points, scales)]

    weights = [s * s for s in scales]
    for _ in range(8):
        missed = errors(solve(points, weights, count, []))
        worst = max(missed)
        weights = [w * (e / worst + 0.05) for w, e in zip(weights, missed)]
    fixed: list[Real] = []
    while len(fixed) < count:
        fixed.append(mp.mpf(rounded(solve(points, weights, count, fixed)[len(fixed)])))
    return fixed, max(errors(fixed))


def single(x: Real) -> float:
    return float(struct.unpack("f", struct.pack("f", float(x)))[0])


def shortest(x: Real, rounded: Function) -> str:
    texts = (f"{float(x):.{digits}e}" for digits in range(17))
    return next(text for text in texts if rounded(float(text)) == x)


HALF_LN2 = mp.log(2) / 2 + 0.001
# name: what it approximates, that function, the effect of its error on the result, its interval
# for f32 and for f64, and its length for each.
TABLE: dict[str, tuple[str, Function, Function, list[tuple[Real, Real]], tuple[int, int]]] = {
    "EXP": (
        "(exp(r) - 1 - r) / r², in r",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / abs(mp.expm1(r)),
        [(-HALF_LN2, HALF_LN2)] * 2,
        (5, 10),
    ),
    "LOG": (
        "(2 atanh(s) - 2s) / s³, in s²",
        lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z / 2,
        [(0, 0.02944)] * 2,
        (3, 7),
    ),
    "TANH": (
        "(tanh(x) - x) / x³, in x²",
        lambda z: (mp.tanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z,
        [(0, 0.625**2)] * 2,
        (5, 11),
    ),
    "ERF": (
        "-log(erfc(x)) / x - 1, in x",
        lambda x: -mp.log(mp.erfc(x)) / x - 1,
        lambda x: x * mp.erfc(x) / mp.erf(x),
        [(0, 4), (0, 6)],
        (10, 25),
    ),
}

print("//! Polynomials, lowest power first. Written by `fit.py`.\n")
print("pub struct Coefficients<T: 'static> {")
for name, (meaning, *_) in TABLE.items():
    print(f"/// {meaning}.\npub {name.lower()}: &'static [T],")
print("}")
ROUNDINGS: dict[str, Function] = {"f32": single, "f64": float}
for index, (kind, rounded) in enumerate(ROUNDINGS.items()):
    print(f"\npub const {kind.upper()}: Coefficients<{kind}> = Coefficients {{")
    for name, (meaning, target, weight, intervals, counts) in TABLE.items():
        fitted, error = fit(target, weight, *intervals[index], counts[index], rounded)
        print(f"// Relative error of the result: {float(error):.1e}.")
        print(f"{name.lower()}: &[{', '.join(shortest(c, rounded) for c in fitted)}],")
    print("};")
