//! Positions, sets and labels.

use super::Call;
use super::Rule::Direct;
use super::operands::{matrix, routine, vector, whole_numbers};
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Builder, Checked, Mat, Test, Ty, Val, common_dtype};
use crate::ir::{Routine, Size};
use crate::value::DType;

table! {
    /// The positions at which a bool vector is true, as an `i64` column.
    "find(mask)" => Direct(find), "find([3, 0, 5] > 0)";
    /// The distinct entries, sorted, as a column. NaN appears once, last.
    "unique(v)" => Direct(unique), "unique([3, 1, 3, 2])";
    /// For each entry of `A`, whether it equals some entry of `v`; one bool when `A` is a number.
    "isin(A, v)" => Direct(isin), "isin([1, 2; 3, 4], [2, 3])";
    /// For each entry of `A`, how many entries of the ascending vector `sorted` are smaller: the
    /// first place at which it could be inserted. It is `i64`, or one int when `A` is a number.
    "searchsorted(sorted, A)" => Direct(searchsorted), "searchsorted([10, 20, 30], [5, 20, 25])";
    /// The column of `A[i, j[i]]`: one entry from each row. `j` is a vector with an entry for each
    /// row, of integers or of floats that hold whole numbers.
    "pick(A, j)" => Direct(pick), "pick([1, 2; 3, 4], [1; 0])";
    /// For a vector of n labels from 0 to k - 1, the n×k matrix with a 1 at each `[i, labels[i]]`.
    /// Labels may be floats that hold whole numbers; any other label is an error.
    "one_hot(labels, k, *, dtype=f64)" => Direct(one_hot), "one_hot([2; 0], 3)";
    /// Only as an index: `A[at(i, j)]` is the column of `A[i[k], j[k]]`, for two integer vectors of
    /// one length. It can be assigned to.
    "at(i, j)" => Direct(at), "A = [1, 2; 3, 4]\nA[at([0; 1], [1; 0])]";
}

fn find(b: &mut Builder, call: &Call) -> Checked<Val> {
    let mask = matrix(b, call, "mask")?;
    let text = b.quote(mask.span);
    if mask.dtype != DType::Bool {
        let error = b.type_error(&mask, "bools for `find`");
        return b.fail(error.help(format!("compare it: `{text} != 0`")));
    }
    let help = format!("`find(reshape({text}, -1, 1))` counts a matrix's entries row by row");
    let mask = vector(b, call, "mask", &help)?.matrix;
    Ok(b.select_by_mask(&mask, None).val)
}

fn unique(b: &mut Builder, call: &Call) -> Checked<Val> {
    let matrix = matrix(b, call, "v")?;
    let ty = Ty::matrix(matrix.dtype, [Size::UNKNOWN, 1.into()]);
    Ok(routine(b, Routine::Unique, &[&matrix], ty))
}

fn isin(b: &mut Builder, call: &Call) -> Checked<Val> {
    let among = matrix(b, call, "v")?;
    look_up(b, call, &among, ("v", Routine::IsIn))
}

fn searchsorted(b: &mut Builder, call: &Call) -> Checked<Val> {
    let sorted = vector(b, call, "sorted", "the sorted vector comes first")?;
    look_up(b, call, &sorted.matrix, ("sorted", Routine::SearchSorted))
}

/// Looks each entry of `A` up in `table`, which was given as `parameter`.
fn look_up(
    b: &mut Builder,
    call: &Call,
    table: &Mat,
    (parameter, search): (&str, Routine),
) -> Checked<Val> {
    let keys = matrix(b, call, "A")?;
    let given = [b.present(&call["A"])?, b.present(&call[parameter])?];
    // As in a comparison: a float takes an `f32` matrix's type, and an int is never narrowed.
    let common = common_dtype(&given);
    let dtype = if common.is_float() { common } else { keys.dtype.max(table.dtype) };
    let (keys, table) = (b.cast_matrix(&keys, dtype), b.cast_matrix(table, dtype));
    let (args, result) = match search {
        Routine::IsIn => ([&keys.val, &table.val], DType::Bool),
        _ => ([&table.val, &keys.val], DType::I64),
    };
    let found = routine(b, search, &args, Ty::matrix(result, keys.shape()));
    if given[0].ty.is_scalar() { b.need_scalar(&found, "a number") } else { Ok(found) }
}

fn pick(b: &mut Builder, call: &Call) -> Checked<Val> {
    let matrix = matrix(b, call, "A")?;
    let text = b.quote(call["j"].span);
    let help = format!("for one-hot rows, the labels are `argmax({text}, axis=1)`");
    let j = vector(b, call, "j", &help)?;
    b.require(vec![Test::equal(&matrix.rows, &j.len)], |m| {
        m.operand(&matrix);
        m.operand(&j.matrix);
        let (rows, len) = (m.blame(&matrix, 0), m.size(&j.len));
        m.blame(&j.matrix, j.axis);
        m.hint_transpose(vec![Test::equal(&matrix.cols, &j.len)], &matrix);
        let text = format!(
            "`pick` needs one position for each row: the matrix has {rows}, but the vector has {len}"
        );
        m.error(Code::ArgumentShape, text)
    })?;
    let len = b.best_known([&matrix.rows, &j.len]);
    let (rows, cols) = (b.iota(&len), whole_numbers(b, &j.matrix));
    let ty = Ty::matrix(matrix.dtype, [len, 1.into()]);
    Ok(routine(b, Routine::GatherAt, &[&matrix, &rows, &cols], ty))
}

fn one_hot(b: &mut Builder, call: &Call) -> Checked<Val> {
    let labels = vector(b, call, "labels", "it takes one label for each row of the result")?;
    let (k, dtype) = (b.need_count(&call["k"])?, b.need_dtype(&call["dtype"])?);
    let (whole, count) = (whole_numbers(b, &labels.matrix), b.size(&k));
    Ok(routine(b, Routine::OneHot, &[&whole, &count], Ty::matrix(dtype, [labels.len, k])))
}

fn at(b: &mut Builder, call: &Call) -> Checked<Val> {
    let [i, j] = ["i", "j"].map(|parameter| b.quote(call[parameter].span));
    let error =
        Diagnostic::error(Code::IndexForm, "`at` goes only inside `[ ]`, as the only index")
            .label(b.span, "not a value")
            .help(format!("`A[at({i}, {j})]` gives the entries of `A` at those rows and columns"));
    b.fail(error)
}
