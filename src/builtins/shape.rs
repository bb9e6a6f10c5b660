//! Sizes, and the same entries in another arrangement.

use super::Call;
use super::Rule::Direct;
use super::operands::{along, matrix, namesake, routine, sizes, vector};
use super::sparse::is_sparse;
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Builder, Checked, Mat, Test, Ty, Val};
use crate::ir::{Routine, Size};
use crate::ops::BinaryOp::{FloorDiv, Max, Min, Mul, Or};
use crate::value::DType;

table! {
    /// The number of rows. A number counts as 1×1.
    "rows(A)" => Direct(|b, call| size(b, call, 0)), "rows(zeros(2, 3))";
    /// The number of columns.
    "cols(A)" => Direct(|b, call| size(b, call, 1)), "cols(zeros(2, 3))";
    /// The tuple `(rows(A), cols(A))`.
    "shape(A)" => Direct(shape), "n, d = shape(zeros(2, 3))\nn * d";
    /// The number of entries, `rows(A) * cols(A)`.
    "numel(A)" => Direct(numel), "numel(zeros(2, 3))";
    /// The element type, which `dtype=` accepts. That of an int is `i64`, and of a float `f64`.
    "dtype(A)" => Direct(dtype), "dtype([1, 2] > 1)";
    /// The entries of `A` as an r×c matrix, read and filled row by row, or column by column with
    /// `byrow=false`. The number of entries must stay the same. One size may be written as -1, and
    /// is then worked out from the other.
    "reshape(A, r, c, byrow=true)" => Direct(reshape), "reshape(range(6), 2, -1)";
    /// Repeats a number, a 1×c row or an r×1 column to fill r×c.
    "broadcast(x, r, c)" => Direct(broadcast), "broadcast([1, 2, 3], 2, 3)";
    /// Copies of an n×m matrix, `r` down and `c` across: (r·n)×(c·m).
    "tile(A, r, c)" => Direct(tile), "tile([1, 2], 2, 2)";
    /// Reverses the order of the rows (`axis=0`) or of the columns (`axis=1`). A vector needs no
    /// `axis`.
    "flip(A, *, axis=none)" => Direct(flip), "flip([1, 2; 3, 4], axis=0)";
    /// The n×n matrix with a vector of n entries on its diagonal, and zeros elsewhere. `diagonal`
    /// goes the other way.
    "diag(v)" => Direct(diag), "diag([1, 2, 3])";
    /// The entries `A[i, i]` of an n×m matrix, as a column of min(n, m).
    "diagonal(A)" => Direct(diagonal), "diagonal([1, 2; 3, 4])";
    /// The lower triangle: zeros above the k-th diagonal, where 0 is the main one and 1 the next
    /// above it.
    "tril(A, k=0)" => Direct(triangle), "tril(ones(3, 3))";
    /// The upper triangle: zeros below the k-th diagonal, where 0 is the main one and 1 the next
    /// above it.
    "triu(A, k=0)" => Direct(triangle), "triu(ones(3, 3), 1)";
    /// The Kronecker product of n×m and p×q: the (n·p)×(m·q) matrix of the blocks `A[i, j] * B`.
    "kron(A, B)" => Direct(kron), "kron(eye(2), [1, 2; 3, 4])";
}

fn size(b: &mut Builder, call: &Call, axis: usize) -> Checked<Val> {
    let matrix = matrix(b, call, "A")?;
    Ok(b.size(matrix.size(axis)))
}

fn shape(b: &mut Builder, call: &Call) -> Checked<Val> {
    let sizes = matrix(b, call, "A")?.shape().map(|size| b.size(&size));
    Ok(Val::tuple(sizes.into(), b.span))
}

fn numel(b: &mut Builder, call: &Call) -> Checked<Val> {
    let matrix = matrix(b, call, "A")?;
    let count = b.size_op(Mul, &matrix.rows, &matrix.cols);
    Ok(b.size(&count))
}

fn dtype(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (_, dtype) = b.numeric(&call["A"])?;
    Ok(b.leafless(Ty::DType(dtype)))
}

fn reshape(b: &mut Builder, call: &Call) -> Checked<Val> {
    let matrix = matrix(b, call, "A")?;
    let count = b.size_op(Mul, &matrix.rows, &matrix.cols);
    let given = [&call["r"], &call["c"]];
    let span = given[0].span.to(given[1].span);
    let free = given.map(|size| size.ty.is_scalar() && size.ty.whole_range() == Some((-1, -1)));
    let shape = match free {
        [false, false] => sizes(b, call)?,
        _ => {
            let fixed = usize::from(free[0]);
            if free[fixed] || given[fixed].ty.whole_range() == Some((0, 0)) {
                let message = "`reshape` can work out a -1 only from another size above 0";
                return b.fail(Diagnostic::error(Code::Reshape, message).label(span, "give both"));
            }
            let known = b.need_count(given[fixed])?;
            let mut shape = [known.clone(), known.clone()];
            shape[1 - fixed] = count.exact_div(&known).unwrap_or_else(|| {
                let divisor = b.size_op(Max, &known, &1.into());
                b.size_op(FloorDiv, &count, &divisor)
            });
            shape
        }
    };
    let wanted = b.size_op(Mul, &shape[0], &shape[1]);
    b.require(vec![Test::equal(&count, &wanted)], |m| {
        let (from, count) = (m.operand(&matrix), m.size(&count));
        m.blame(&matrix, 0);
        m.blame(&matrix, 1);
        if let Some(fixed) = free.iter().position(|free| !free).filter(|_| free.contains(&true)) {
            let lanes = format!("{} {}", m.size(&shape[fixed]), ["rows", "columns"][fixed]);
            let text = format!(
                "cannot reshape {from} into {lanes}: its {count} entries do not divide evenly"
            );
            return m.error(Code::Reshape, text).label(span, lanes);
        }
        let (to, wanted) = (m.shape(&shape), m.size(&wanted));
        let text =
            format!("cannot reshape {from} into {to}: that turns {count} entries into {wanted}");
        m.error(Code::Reshape, text)
            .label(span, to)
            .note("a size written as -1 is worked out from the other")
    })?;
    let by_row = b.need_bool(&call["byrow"])?;
    b.choose(&by_row, |b, by_row| Ok(b.reshape(&matrix, shape.clone(), by_row).val))
}

fn broadcast(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (matrix, shape) = (matrix(b, call, "x")?, sizes(b, call)?);
    let target = ("the result of `broadcast`", call["r"].span.to(call["c"].span));
    Ok(b.broadcast_into(&matrix, &shape, Code::Broadcast, target)?.val)
}

#[derive(Clone, Copy, PartialEq)]
enum Repeat {
    /// `a b a b`
    Whole,
    /// `a a b b`
    EachEntry,
}

/// Along each axis: flattens, broadcasts, and reshapes in the order that interleaves the copies
/// as asked.
fn repeat(b: &mut Builder, matrix: &Mat, times: &[Size; 2], how: Repeat) -> Mat {
    let mut matrix = matrix.clone();
    for axis in [1, 0].into_iter().filter(|&axis| !times[axis].is_one()) {
        let mut shape = matrix.shape();
        shape[axis] = b.size_op(Mul, &shape[axis], &times[axis]);
        if matrix.size(axis).is_one() {
            matrix = b.stretch(&matrix, &shape);
            continue;
        }
        let by_row = (axis == 0) == (how == Repeat::Whole);
        let mut flat = [Size::from(1), Size::from(1)];
        flat[1 - axis] = b.size_op(Mul, &matrix.rows, &matrix.cols);
        let line = b.reshape(&matrix, flat.clone(), by_row);
        flat[axis] = times[axis].clone();
        let copies = b.stretch(&line, &flat);
        matrix = b.reshape(&copies, shape, by_row);
    }
    matrix
}

fn tile(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (matrix, times) = (matrix(b, call, "A")?, sizes(b, call)?);
    let dense = |b: &mut Builder| Ok(repeat(b, &matrix, &times, Repeat::Whole).val);
    if (0..2).all(|axis| times[axis].is_one() || matrix.size(axis).is_one()) {
        return dense(b);
    }
    let shape = [0, 1].map(|axis| b.size_op(Mul, matrix.size(axis), &times[axis]));
    let is_sparse = is_sparse(b, &matrix);
    b.choose(&is_sparse, |b, is_sparse| {
        if !is_sparse {
            return dense(b);
        }
        let one = b.int(1);
        let ones = b.fill(&one, matrix.dtype, times.clone());
        Ok(sparse_kron(b, [&ones, &matrix], matrix.dtype, &shape))
    })
}

fn kron(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (left, right) = (matrix(b, call, "A")?, matrix(b, call, "B")?);
    let shape = [0, 1].map(|axis| b.size_op(Mul, left.size(axis), right.size(axis)));
    let [first, second] = [&left, &right].map(|factor| is_sparse(b, factor));
    let is_sparse = b.binary(Or, &first, &second)?;
    b.choose(&is_sparse, |b, is_sparse| {
        if is_sparse {
            return Ok(sparse_kron(b, [&left, &right], left.dtype.max(right.dtype), &shape));
        }
        let scales = repeat(b, &left, &right.shape(), Repeat::EachEntry);
        let blocks = repeat(b, &right, &left.shape(), Repeat::Whole);
        b.binary(Mul, &scales, &blocks)
    })
}

fn sparse_kron(b: &mut Builder, factors: [&Mat; 2], dtype: DType, shape: &[Size; 2]) -> Val {
    let [left, right] = factors.map(|factor| b.cast_matrix(factor, dtype));
    routine(b, Routine::Kron, &[&left, &right], Ty::matrix(dtype, shape.clone()))
}

fn flip(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (matrix, axis) = along(b, call)?;
    let axis = b.int(axis as i64);
    Ok(routine(b, Routine::Flip, &[&matrix, &axis], Ty::matrix(matrix.dtype, matrix.shape())))
}

fn diag(b: &mut Builder, call: &Call) -> Checked<Val> {
    let help = format!("the diagonal of a matrix is `diagonal({})`", b.quote(call["v"].span));
    let v = vector(b, call, "v", &help)?;
    let ty = Ty::matrix(v.matrix.dtype, [v.len.clone(), v.len]);
    Ok(routine(b, Routine::Diag, &[&v.matrix], ty))
}

pub fn diagonal(b: &mut Builder, call: &Call) -> Checked<Val> {
    let matrix = matrix(b, call, "A")?;
    let len = b.size_op(Min, &matrix.rows, &matrix.cols);
    Ok(routine(b, Routine::Diagonal, &[&matrix], Ty::matrix(matrix.dtype, [len, 1.into()])))
}

fn triangle(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (matrix, k) = (matrix(b, call, "A")?, b.need_int(&call["k"])?);
    Ok(routine(b, namesake(call), &[&matrix, &k], Ty::matrix(matrix.dtype, matrix.shape())))
}
