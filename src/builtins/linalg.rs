//! Systems of equations and factorisations. `f32` stays `f32`; other element types become `f64`.

use super::Call;
use super::Rule::Direct;
use super::operands::{matrix, namesake, reduce, routine, square};
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Absent, Builder, Checked, Group, Mat, Test, Ty, Val, common_dtype, float_dtype};
use crate::ir::{Routine, Size};
use crate::ops::{AggregateOp, Axis, BinaryOp, UnaryOp};
use crate::value::DType;
use std::sync::Arc;

table! {
    /// The n×k `X` with `A @ X = B`, for `A` n×n and `B` n×k. A singular `A` is an error, and a
    /// nearly singular one a warning.
    "solve(A, B)" => Direct(solve), "solve([2, 0; 0, 4], [2; 2])";
    /// `solve`, giving `none` when `A` is singular.
    "try_solve(A, B)" => Direct(solve), "try_solve([1, 2; 2, 4], [1; 2]) == none";
    /// `solve` for a triangular `A`. With `lower=true` or `lower=false`, the other triangle is not
    /// read; without it, one of the two must be all zeros.
    "solve_triangular(A, B, *, lower?)" => Direct(solve),
        "solve_triangular([2, 0; 1, 1], [2; 3], lower=true)";
    /// The m×k `X` that makes `norm(A @ X - B)` least, for `A` n×m and `B` n×k. When the rank of
    /// `A` falls short, it is the one of least norm.
    "lstsq(A, B)" => Direct(solve), "lstsq([1, 0; 1, 1; 1, 2], [1; 3; 5])";
    /// The inverse of a square matrix. A singular one is an error, and a nearly singular one a
    /// warning. `solve(A, B)` is faster and more accurate than `inv(A) @ B`.
    "inv(A)" => Direct(of_square), "inv([2, 0; 0, 4])";
    /// The m×n pseudo-inverse of an n×m matrix.
    "pinv(A)" => Direct(of_any), "pinv([1, 1; 1, 1])";
    /// The determinant of a square matrix; 1 for 0×0.
    "det(A)" => Direct(of_square), "det([1, 2; 3, 4])";
    /// `log(det(A))` without overflow: NaN when the determinant is negative, `-inf` when it is 0.
    "logdet(A)" => Direct(of_square), "logdet(10 * eye(400))";
    /// The number of singular values that are not negligible beside the largest, as an int.
    "rank(A)" => Direct(of_any), "rank([1, 2; 2, 4])";
    /// The largest singular value over the smallest.
    "cond(A)" => Direct(of_any), "cond([1, 0; 0, 0.01])";
    /// The matrix exponential of a square matrix.
    "expm(A)" => Direct(of_square), "expm([0, 1; 0, 0])";
    /// The lower triangular `L` with `A = L @ L'`. It is an error unless `A` is symmetric and
    /// positive definite.
    "cholesky(A)" => Direct(of_square), "cholesky([4, 2; 2, 5])";
    /// `cholesky`, giving `none` in place of the error.
    "try_cholesky(A)" => Direct(of_square), "try_cholesky([1, 2; 2, 1]) == none";
    /// `P, L, U` with `A = P @ L @ U`. For n×m and k = min(n, m): the permutation `P` is n×n, `L`
    /// is n×k and lower triangular with ones on its diagonal, and `U` is k×m and upper triangular.
    "lu(A)" => Direct(of_any), "P, L, U = lu([1, 2; 3, 4])\nP @ L @ U";
    /// `Q, R` with `A = Q @ R`. For n×m and k = min(n, m): `Q` is n×k with orthonormal columns, and
    /// `R` is k×m and upper triangular.
    "qr(A)" => Direct(of_any), "Q, R = qr([3, 1; 4, 2])\nR";
    /// `U, s, V` with `A = U @ diag(s) @ V'`. For n×m and k = min(n, m): `U` is n×k, `s` a
    /// descending k×1 column, and `V` m×k. The third is `V`, where NumPy gives its transpose.
    "svd(A)" => Direct(of_any), "U, s, V = svd([3, 0; 0, 4])\ns";
    /// `values, vectors` of a symmetric n×n matrix: an ascending n×1 column, and an n×n matrix with
    /// an eigenvector in each column. A matrix that is clearly not symmetric is an error.
    "eigh(A)" => Direct(of_square), "values, vectors = eigh([2, 1; 1, 2])\nvalues";
    /// `re, im`: the real and imaginary parts of the eigenvalues of an n×n matrix, each n×1.
    "eigvals(A)" => Direct(of_square), "re, im = eigvals([0, -1; 1, 0])\nim";
}

fn of_square(b: &mut Builder, call: &Call) -> Checked<Val> {
    let text = b.quote(call["A"].span);
    let help = match namesake(call) {
        Routine::Inv => Some(format!("`pinv({text})` works for any shape")),
        Routine::Eigh | Routine::Eigvals => Some(format!("`svd({text})` works for any shape")),
        _ => None,
    };
    let (matrix, n) = square(b, call, help)?;
    apply(b, call, &matrix, [n.clone(), n])
}

fn of_any(b: &mut Builder, call: &Call) -> Checked<Val> {
    let matrix = matrix(b, call, "A")?;
    apply(b, call, &matrix, matrix.shape())
}

fn apply(b: &mut Builder, call: &Call, matrix: &Mat, [n, m]: [Size; 2]) -> Checked<Val> {
    use Routine::*;
    let matrix = b.need_float_matrix(matrix)?;
    let (k, one) = (b.size_op(BinaryOp::Min, &n, &m), Size::from(1));
    let of = |rows: &Size, cols: &Size| Ty::matrix(matrix.dtype, [rows.clone(), cols.clone()]);
    let ty = match namesake(call) {
        Det | LogDet | Cond => Ty::Float(None),
        Rank => Ty::Int(Size::UNKNOWN),
        TryCholesky => or_none(of(&n, &n)),
        Lu => tuple([of(&n, &n), of(&n, &k), of(&k, &m)]),
        Qr => tuple([of(&n, &k), of(&k, &m)]),
        Svd => tuple([of(&n, &k), of(&k, &one), of(&m, &k)]),
        Eigh => tuple([of(&n, &one), of(&n, &n)]),
        Eigvals => tuple([of(&n, &one), of(&n, &one)]),
        _ => of(&m, &n),
    };
    Ok(routine(b, namesake(call), &[&matrix], ty))
}

pub fn tuple<const N: usize>(items: [Ty; N]) -> Ty {
    let fields = items.into_iter().enumerate().map(|(index, ty)| (index.to_string().into(), ty));
    Ty::Group(Group::Tuple, fields.collect())
}

fn or_none(ty: Ty) -> Ty {
    Ty::Optional(Absent::None, Arc::new(ty))
}

/// Every function of a matrix `A` and a right side `B`.
fn solve(b: &mut Builder, call: &Call) -> Checked<Val> {
    let solver = namesake(call);
    let [a_text, b_text] = ["A", "B"].map(|parameter| b.quote(call[parameter].span));
    let (left, unknowns) = if solver == Routine::Lstsq {
        matrix(b, call, "A").map(|left| (left.clone(), left.cols))?
    } else {
        let help = format!("for the least-squares solution, use `lstsq({a_text}, {b_text})`");
        square(b, call, Some(help))?
    };
    let right = matrix(b, call, "B")?;
    b.require(vec![Test::equal(&left.rows, &right.rows)], |m| {
        let (x, y) = (m.operand(&left), m.operand(&right));
        let (equations, given) = (m.blame(&left, 0), m.blame(&right, 0));
        m.hint_transpose(vec![Test::equal(&left.rows, &right.cols)], &right);
        m.hint_transpose(vec![Test::equal(&left.cols, &right.rows)], &left);
        let text = format!(
            "`{}` cannot pair {x} with {y}: the matrix has {equations}, but the right side has {given}",
            call.name
        );
        m.error(Code::ArgumentShape, text).note("each row of the two is one equation")
    })?;
    let dtype = float_dtype(common_dtype([&left.val, &right.val]));
    let (left, right) = (b.cast_matrix(&left, dtype), b.cast_matrix(&right, dtype));
    let ty = Ty::matrix(dtype, [unknowns, right.cols.clone()]);
    Ok(match solver {
        Routine::TrySolve => routine(b, solver, &[&left, &right], or_none(ty)),
        Routine::SolveTriangular => {
            let lower = match call.get("lower") {
                Some(lower) => b.need_bool(lower)?,
                None => is_lower(b, &left)?,
            };
            routine(b, solver, &[&left, &right, &lower], ty)
        }
        _ => routine(b, solver, &[&left, &right], ty),
    })
}

/// Tells a triangular matrix's side from its zeros, since either default would silently solve
/// half of all systems wrongly.
fn is_lower(b: &mut Builder, matrix: &Mat) -> Checked<Val> {
    let nonzero = b.cast_matrix(matrix, DType::Bool);
    let mut is_empty = |side, k| {
        let (k, ty) = (b.int(k), Ty::matrix(DType::Bool, matrix.shape()));
        let triangle = routine(b, side, &[&nonzero, &k], ty);
        let used = reduce(b, AggregateOp::Any, &triangle, Axis::Whole)?;
        b.unary(UnaryOp::Not, &used)
    };
    let (lower, upper) = (is_empty(Routine::Triu, 1)?, is_empty(Routine::Tril, -1)?);
    let triangular = b.binary(BinaryOp::Or, &lower, &upper)?;
    let error = Diagnostic::error(Code::BadValue, "`solve_triangular` needs a triangular matrix")
        .label(matrix.span, "has entries on both sides of its diagonal")
        .help("`lower=true` or `lower=false` reads only that triangle; `solve` reads both");
    b.require_true(&triangular, &[], error);
    Ok(lower)
}
