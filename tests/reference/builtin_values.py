"""Writes builtin_values.txt: what NumPy and SciPy give for calls of mx's built-ins.

Run it with no arguments. In the file, `name = literal` defines an input, `# title` starts a group
that runs as one script, and `call => type [rows cols] entries` is a result, row by row.
"""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy import inf, nan
from numpy.typing import NDArray
from scipy import linalg, special

Array = NDArray[Any]
Cases = Iterator[tuple[str, Any]]

DTYPES = {"float64": "f64", "float32": "f32", "int64": "i64", "int32": "i32", "uint8": "u8"}
TYPED: dict[str, Array] = {
    "A": np.array([[0.5, -1.25], [2.5, 0.75], [-0.375, 7.0]]),
    "F": np.array([[0.25, -3.5], [1.5, 0.875], [1.5, 6.0]], np.float32),
    "I": np.array([[3, -1], [0, 4], [-5, 4]], np.int64),
    "J": np.array([[-2, 7], [1, 1], [6, -3]], np.int32),
    "U": np.array([[20, 1], [3, 0], [9, 17]], np.uint8),
    "B": np.array([[True, False], [True, True], [False, True]]),
    "S": np.array([[nan, inf], [-inf, 0.0], [-1.0, 1.0]]),
}
ALL = TYPED | {
    "N": np.array([[1.0, nan, 4.0], [nan, nan, -2.0], [3.5, nan, 0.5], [8.0, nan, nan]]),
    "E": np.zeros((0, 3)),
    "Z": np.zeros((3, 0)),
}
v, w = np.array([[3.0], [-4.0], [0.5], [3.0]]), np.array([[2.0, 1.0, -7.0, 0.25]])
M = np.array([[4.0, -2.0, 1.0], [3.0, 6.0, -4.0], [2.0, 1.0, 8.0]])
P = np.array([[6.0, 2.0, 1.0], [2.0, 5.0, -1.0], [1.0, -1.0, 4.0]])
INPUTS = ALL | {"v": v, "w": w, "M": M, "P": P, "e": np.zeros((0, 1))}
A = ALL["A"]


def as_float(x: Array) -> Array:
    return x if x.dtype.kind == "f" else x.astype(np.float64)


def as_number(x: Array) -> Array:
    return x.astype(np.int64) if x.dtype.kind == "b" else x


def widened(x: Array) -> Array:
    return x if x.dtype.kind == "f" else x.astype(np.int64)


def promoted(x: Array, y: Array) -> tuple[Array, Array]:
    order = [np.dtype(name) for name in ["bool", "uint8", "int32", "int64", "float32", "float64"]]
    dtype = max(x.dtype, y.dtype, key=order.index)
    return x.astype(dtype), y.astype(dtype)


def column(entries: Any) -> Array:
    return np.reshape(entries, (-1, 1))


def elementwise() -> Cases:
    of_floats = "sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh"
    functions: dict[str, Callable[[Array], Any]] = {
        name: getattr(np, name) for name in [*of_floats.split(), "isnan", "isinf", "isfinite"]
    }
    functions |= {"erf": special.erf, "erfc": special.erfc, "sigmoid": special.expit}
    # SciPy gives -inf at -inf, where C and MATLAB give inf.
    functions["lgamma"] = lambda x: np.where(np.isinf(x), inf, special.gammaln(x))
    functions["softplus"] = lambda x: np.logaddexp(0, x)
    for name, x in (TYPED | {"E": ALL["E"]}).items():
        for function, numpy in functions.items():
            yield f"{function}({name})", numpy(as_float(x))
        for function in ["abs", "sign"]:
            yield f"{function}({name})", getattr(np, function)(as_number(x))
        for function in ["floor", "ceil", "round"]:
            yield f"{function}({name})", getattr(np, function)(as_float(x)).astype(x.dtype)
        yield f"relu({name})", np.maximum(as_number(x), 0)
        yield f"clip({name}, 1, 3)", np.clip(as_number(x), 1, 3)
    for function, numpy in functions.items():
        yield f"{function}(0.75 + zero)", numpy(np.array(0.75))


def pairs() -> Cases:
    for left, right in map(list, ["AF", "AS", "SA", "FI", "IJ", "JU", "UB", "UU"]):
        x, y = promoted(ALL[left], ALL[right])
        both = f"{left}, {right}"
        yield f"min({both})", np.minimum(x, y)
        yield f"max({both})", np.maximum(x, y)
        yield f"atan2({both})", np.atan2(as_float(x), as_float(y))
        yield f"squared_diff({both})", (x - y) ** 2
        yield f"first({both})", x
        yield f"second({both})", y
        yield f"add_scaled({both}, 2, 3)", np.add(*promoted(2 * ALL[left], 3 * ALL[right]))
        yield f"classification_error({both})", ((x > 0.5) != (y > 0.5)).astype(x.dtype)
        yield f"where(B, {both})", np.where(ALL["B"], x, y)
        yield f"kron({both}[:2, :]')", np.kron(x, y[:2].T)
        yield f"allclose({both})", np.allclose(x, y, 1e-9, 1e-12)
        yield f"dot({left}[:, 1], {right}[:, 1]')", widened(x[:, 1]) @ widened(y[:, 1])
        yield f"isin({both})", np.isin(x, y)
    yield "clip(A, [0, 1], 2)", np.clip(A, [0, 1], 2)
    yield "classification_error(A, 1, threshold=0.8)", (A <= 0.8) * 1.0
    for a, b in [(inf, inf), (1.0, inf), (inf, 1.0), (nan, nan), (1 + 1e-10, 1.0), (1e-11, 0.0)]:
        yield f"allclose([{a}], [{b}])", np.allclose(a, b, 1e-9, 1e-12)


def aggregates() -> Cases:
    for name, x in ALL.items():
        for axis in [None, 0, 1]:
            args = name if axis is None else f"{name}, axis={axis}"
            for call, result in lane_aggregates(x, {"axis": axis, "keepdims": axis is not None}):
                if "skipnan" not in call or name in "FISNE":
                    yield call.format(args), result


def lane_aggregates(x: Array, over: dict[str, Any]) -> Cases:
    real, wide = as_float(x), widened(x)
    some = (x.size if over["axis"] is None else x.shape[over["axis"]]) > 0
    nans = np.sum(real, **over) * nan
    for prefix, skip in [("", ""), ("nan", ", skipnan=true")]:
        for name, operand in {"sum": wide, "prod": wide, "mean": real}.items():
            yield f"{name}({{}}{skip})", getattr(np, prefix + name)(operand, **over)
        for name, ddof in [("var", 1), ("std", 1), ("var", 0), ("std", 3)]:
            result = getattr(np, prefix + name)(real, ddof=ddof, **over)
            count = np.sum(~np.isnan(real) | (not skip), **over)
            option = "" if ddof == 1 else f", ddof={ddof}"
            yield f"{name}({{}}{option}{skip})", np.where(count > ddof, result, nans)
        for name in ["min", "max"] if some else []:
            yield f"{name}({{}}{skip})", getattr(np, prefix + name)(x, **over)
        # NumPy's interpolation gives NaN beside an infinity.
        if not np.isinf(real).any():
            for name, option, q in [("median", "", 0.5), ("quantile", ", q=0.3", 0.3)]:
                result = getattr(np, prefix + "quantile")(real, q, **over) if x.size else nans
                yield f"{name}({{}}{option}{skip})", result
    for name in ["argmin", "argmax"] if some else []:
        yield f"{name}({{}})", getattr(np, name)(x, **over)
    for name in ["any", "all"] if x.dtype.kind == "b" or not x.size else []:
        yield f"{name}(0 != {{}})", getattr(np, name)(x != 0, **over)
    yield "logsumexp({})", np.log(np.sum(np.exp(real), **over))
    yield "norm({})", np.linalg.vector_norm(real, **over)
    for p in [1, 3, 0.5, inf] if over["keepdims"] else []:
        yield f"norm({{}}, p={p})", np.linalg.vector_norm(real, ord=p, **over).astype(real.dtype)


def along() -> Cases:
    for name, x in ALL.items():
        for axis in [0, 1]:
            args, real = f"{name}, axis={axis}", as_float(x)
            yield f"cumsum({args})", np.cumsum(widened(x), axis)
            yield f"cumprod({args})", np.cumprod(widened(x), axis)
            yield f"diff({args})", np.diff(as_number(x), axis=axis)
            yield f"flip({args})", np.flip(x, axis)
            for option, key in [("", x), (", descending=true", -real)]:
                order = np.argsort(key, axis, kind="stable")
                yield f"argsort({args}{option})", order
                yield f"sort({args}{option})", np.take_along_axis(x, order, axis)
            softmax = special.softmax(real, axis) if x.size else x
            yield f"softmax({args})", softmax
            yield f"log_softmax({args})", np.log(softmax)
    for name, axis in [("v", 0), ("w", 1), ("e", 0)]:
        x = INPUTS[name]
        yield f"cumsum({name})", np.cumsum(x, axis)
        yield f"diff({name})", np.diff(x, axis=axis)
        yield f"sort({name})", np.sort(x, axis)
        for p in [1, 2, 2.5, inf]:
            yield f"norm({name}, {p} + zero)", np.linalg.vector_norm(x, ord=p)
    yield "norm(1e200 * v, 3)", 1e200 * np.linalg.vector_norm(v, ord=3)
    yield "log_softmax(f32([5e8, 5e8, 5e8]))", special.log_softmax(np.full((1, 3), 5e8, "f"))
    yield "log_softmax([0, -1000])", special.log_softmax([[0.0, -1000.0]])
    yield "std(f32([1e30, -1e30]), axis=1)", np.full((1, 1), np.std([1e30, -1e30], ddof=1), "f")


def shapes() -> Cases:
    for name, x in ALL.items():
        yield f"tile({name}, 2, 3)", np.tile(x, (2, 3))
        yield f"tile({name}, 0, 1)", np.tile(x, (0, 1))
        yield f"reshape({name}, 2, -1)", x.reshape(2, -1)
        yield f"reshape({name}, -1, 2, byrow=false)", x.reshape(-1, 2, order="F")
        yield f"flatten({name})", column(x)
        yield f"diagonal({name})", column(np.diagonal(x))
        yield f"diag(diagonal({name}))", np.diag(np.diagonal(x))
        yield f"tril({name})", np.tril(x)
        yield f"triu({name}, -1)", np.triu(x, -1)
        yield f"unique({name})", column(np.unique(x))
        yield f"zeros_like({name})", np.zeros_like(x)
        yield f"numel({name})", x.size
        yield f"f32({name})", x.astype(np.float32)
        yield f"bool({name})", x.astype(bool)
        yield f"u8({name})", np.clip(np.nan_to_num(as_float(x)), 0, 255).astype(np.uint8)
    for name, x in TYPED.items():
        yield f"pick({name}, [1, 0, 1 + zero])", column(x[[0, 1, 2], [1, 0, 1]])
        yield f"trace({name}[1:, :])", np.trace(widened(x[1:]))
        yield f"searchsorted(sort(v), {name})", np.searchsorted(np.sort(v[:, 0]), x)
    for left, right in map(list, ["vw", "wv", "vv", "ww", "EA", "AZ"]):
        yield f"kron({left}, {right})", np.kron(INPUTS[left], INPUTS[right])
    yield "tile(w, 2, 2)", np.tile(w, (2, 2))
    yield "broadcast(w, 2, 4)", np.broadcast_to(w, (2, 4))
    yield "broadcast(v, 4, 0)", np.broadcast_to(v, (4, 0))
    yield "find(w > 0.5)", column(np.flatnonzero(w > 0.5))
    yield "one_hot([2, 0, 2] + zero, 4, dtype=u8)", np.eye(4, dtype=np.uint8)[[2, 0, 2]]
    yield "one_hot(e, 2)", np.zeros((0, 2))
    yield "searchsorted(sort(v), 3)", np.searchsorted(np.sort(v[:, 0]), 3)
    yield "isin(-4, v)", np.isin(-4, v)


def making() -> Cases:
    ranges: list[tuple[float, ...]] = [(4,), (0,), (-2,), (2, 9, 3), (2, 8, 3), (9, 2, -3), (5, 2)]
    ranges += [(2, 5, -1), (3.0,), (0, 1, 0.1), (1, -1, -0.75), (0.5, 3), (1.5, 1)]
    yield "linspace(0, inf, 3)", column([0, inf, inf])
    for shift in ["", " + zero"]:
        for args in ranges:
            yield f"range({', '.join(f'{x}{shift}' for x in args)})", column(np.arange(*args))
        for a, b, n in [(0, 1, 5), (2, -1.1, 4), (3, 4, 1), (3, 4, 0), (1, 1, 3)]:
            yield f"linspace({a}, {b}, {n}{shift})", column(np.linspace(a, b, n))
        for n in [0, 1, 3]:
            yield f"eye({n}{shift}, dtype=i32)", np.eye(n, dtype=np.int32)
            yield f"full({n}{shift}, 2, 1.5)", np.full((n, 2), 1.5)
            yield f"ones(2, {n}{shift}, dtype=bool)", np.ones((2, n), bool)
        yield f"u8(300{shift})", 255
        yield f"i32(-2.7{shift})", -2
        yield f"i64(nan{shift})", 0
        yield f"f32(0.1{shift})", float(np.float32(0.1))
        yield f"int(-2.7{shift})", -2


def linear_algebra() -> Cases:
    for call, m in [("M", M), ("f32(M)", M.astype("f")), ("i32(M)", M)]:
        rhs = ALL["F"].astype(m.dtype)
        side = "F" if m.dtype == "f" else "f64(F)"
        for solver in ["solve", "try_solve", "lstsq"]:
            yield f"{solver}({call}, {side})", linalg.solve(m, rhs)
        for name in ["inv", "pinv", "det"]:
            yield f"{name}({call})", getattr(np.linalg, name)(m)
        yield f"expm({call})", linalg.expm(m.astype("d")).astype(m.dtype)
        yield f"logdet({call})", np.linalg.slogdet(m).logabsdet
        yield f"cond({call})", np.linalg.cond(m)
        yield f"rank({call})", np.linalg.matrix_rank(m)
        for index, part in enumerate([np.real, np.imag]):
            yield f"sort(eigvals({call})[{index}])", column(np.sort(part(linalg.eigvals(m))))
    for lower, triangle in [(True, "tril"), (False, "triu")]:
        solution = linalg.solve_triangular(M, A, lower=lower)
        yield f"solve_triangular(M, A, lower={str(lower).lower()})", solution
        yield f"solve_triangular({triangle}(M), A)", solution
    for call, x in [("A", A), ("A'", A.T), ("I", as_float(ALL["I"])), ("M", M)]:
        for index, factor in enumerate(linalg.lu(x)):
            yield f"lu({call})[{index}]", factor
        # The signs of these factors' vectors are arbitrary.
        for index, factor in enumerate(np.linalg.qr(x)):
            yield f"abs(qr({call})[{index}])", abs(factor)
        u, s, vt = np.linalg.svd(x, full_matrices=False)
        for index, factor in enumerate([u, column(s), vt.T]):
            yield f"abs(svd({call})[{index}])", abs(factor)
        yield f"pinv({call})", linalg.pinv(x)
        yield f"lstsq({call}, v[:{len(x)}])", linalg.lstsq(x, v[: len(x)])[0]
    yield "cholesky(P)", np.linalg.cholesky(P)
    yield "try_cholesky(P)", np.linalg.cholesky(P)
    yield "eigh(P)[0]", column(np.linalg.eigh(P).eigenvalues)
    yield "abs(eigh(P)[1])", abs(np.linalg.eigh(P).eigenvectors)
    for name in ["det", "inv", "cholesky"]:
        yield f"{name}(E[:, :0])", getattr(np.linalg, name)(np.zeros((0, 0)))
    yield "solve(M, Z)", np.linalg.solve(M, ALL["Z"])
    yield "lstsq(E, e)", np.linalg.lstsq(ALL["E"], INPUTS["e"])[0]
    yield "pinv(E)", np.linalg.pinv(ALL["E"])
    yield "svd(E)[2]", np.linalg.svd(ALL["E"], full_matrices=False).Vh.T
    yield "det(S[:2, :])", np.linalg.det(ALL["S"][:2])


def containers() -> Cases:
    whole = np.concatenate([A.ravel(), [2.0], v.ravel(), w.ravel()])
    p = "(W = A, b = 2.0, rest = list(v, w))"
    yield f"flatten({p})", column(whole)
    yield "flatten((F, list(F')))", column([ALL["F"].ravel(), ALL["F"].T.ravel()])
    yield "flatten((U, J))", column([ALL["U"].ravel(), ALL["J"].ravel()])
    yield f"norm({p})", np.linalg.norm(whole)
    yield "norm(([3e200], 4e200))", np.hypot(3e200, 4e200)
    yield f"dot({p}, {p})", whole @ whole
    yield f"flatten(tanh({p}))", column(np.tanh(whole))
    yield f"flatten(clip({p}, 0, 1))", column(np.clip(whole, 0, 1))
    yield f"allclose({p}, unflatten(flatten({p}), zeros_like({p})))", True
    yield f"allclose({p}, 2 * {p})", False
    yield f"unflatten(range(15)', {p}).rest[1]", np.arange(11.0, 15).reshape(1, 4)
    yield f"unflatten(range(15), {p}).b", 6.0
    yield "unflatten(f64(range(7)), (1, J))[1]", np.arange(1, 7, dtype=np.int32).reshape(3, 2)


def type_name(x: Array) -> str:
    return DTYPES.get(x.dtype.name, "bool")


def literal(x: Array) -> str:
    if not x.size:
        return f"zeros({x.shape[0]}, {x.shape[1]})"
    rows = "; ".join(", ".join(f"{entry:g}" for entry in row) for row in x.astype(float))
    return f"{type_name(x)}([{rows}])"


def result_text(result: Any) -> str:
    x = np.asarray(result)
    digits = 7 if x.dtype == np.float32 else 13
    entries = [f"{entry:.{digits}g}" for entry in x.astype(float).ravel()]
    shape = [f"[{x.shape[0]} {x.shape[1]}]"] if x.ndim else []
    return " ".join([type_name(x), *shape, *entries])


def main() -> None:
    warnings.simplefilter("ignore")
    lines = [f"{name} = {literal(x)}" for name, x in INPUTS.items()]
    groups = [elementwise, pairs, aggregates, along, shapes, making, linear_algebra, containers]
    for group in groups:
        lines.append(f"# {group.__name__}")
        lines += [f"{call} => {result_text(result)}" for call, result in group()]
    Path(__file__).with_suffix(".txt").write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main()
