//! Matrices that store only their entries that are not 0.

use super::Call;
use super::Rule::Direct;
use super::linalg::tuple;
use super::operands::{matrix, routine, sizes, vector, whole_numbers};
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Builder, Checked, Mat, SymbolKind, Test, Ty, Val, Vector};
use crate::ir::{Op, Routine, Size};
use crate::value::DType;

table! {
    /// `sparse(A)` is `A`, storing only the entries that are not 0. `sparse(i, j, v, r, c)` is the
    /// r×c sparse matrix with `v[k]` at `[i[k], j[k]]`; repeats add up. `i` and `j` hold integers, or
    /// floats that are whole numbers, and `v` may be one number, which gives `f64`, or `bool` for a
    /// bool. Results equal the dense ones, except that in `*` and `@` an absent entry gives 0 even
    /// against NaN or infinity.
    "sparse(i, j?, v?, r?, c?)" => Direct(sparse), "sparse([0; 2], [1; 0], [5; 7], 3, 3)";
    /// The n×n identity matrix, stored sparsely.
    "speye(n, *, dtype=f64)" => Direct(speye), "speye(3)";
    /// `A`, storing every entry.
    "dense(A)" => Direct(|b, call| stored(b, call, "A", Routine::ToDense)), "dense(speye(2))";
    /// How many entries are not 0, in a sparse or a dense matrix.
    "nnz(A)" => Direct(nnz), "nnz([1, 0; 0, 2])";
    /// Whether `A` is stored sparsely.
    "issparse(A)" => Direct(issparse), "issparse(speye(2) * 3)";
    /// `i, j, v = entries(A)`: columns with the row, the column and the value of each entry that is
    /// not 0, row by row, in a sparse or a dense matrix.
    "entries(A)" => Direct(entries), "i, j, v = entries([0, 5; 7, 0])\n[i, j, v]";
}

fn stored(b: &mut Builder, call: &Call, parameter: &str, storage: Routine) -> Checked<Val> {
    let matrix = matrix(b, call, parameter)?;
    Ok(routine(b, storage, &[&matrix], Ty::matrix(matrix.dtype, matrix.shape())))
}

fn sparse(b: &mut Builder, call: &Call) -> Checked<Val> {
    match ["j", "v", "r", "c"].iter().filter(|name| call.get(name).is_some()).count() {
        0 => stored(b, call, "i", Routine::ToSparse),
        4 => from_entries(b, call),
        _ => b.fail(
            Diagnostic::error(Code::Arguments, "`sparse` takes one argument or five")
                .label(b.span, "neither")
                .note("it is `sparse(A)` or `sparse(i, j, v, r, c)`")
                .help("`sparse([], [], [], r, c)` is an r×c matrix of zeros"),
        ),
    }
}

fn from_entries(b: &mut Builder, call: &Call) -> Checked<Val> {
    let help = "`sparse(i, j, v, r, c)` takes a row, a column and a value for each entry";
    let (i, j) = (vector(b, call, "i", help)?, vector(b, call, "j", help)?);
    same_length(b, &i, &j, "j")?;
    let given = b.present(&call["v"])?;
    let values = if given.ty.is_scalar() {
        let dtype = if matches!(given.ty, Ty::Bool(_)) { DType::Bool } else { DType::F64 };
        b.fill(&given, dtype, [i.len.clone(), 1.into()])
    } else {
        let v = vector(b, call, "v", help)?;
        same_length(b, &i, &v, "v")?;
        v.matrix
    };
    let shape = sizes(b, call)?;
    let (i, j, [r, c]) = (indices(b, &i.matrix)?, indices(b, &j.matrix)?, b.size_ids(&shape));
    let args = [values.id(), i.id(), j.id(), r, c];
    Ok(b.emit_matrix(Op::Routine(Routine::FromEntries), &args, values.dtype, shape).val)
}

fn indices(b: &mut Builder, vector: &Mat) -> Checked<Mat> {
    if vector.dtype == DType::Bool {
        let help = format!("`find({})` gives the positions where it holds", b.quote(vector.span));
        let error = b.type_error(vector, "whole numbers as positions for `sparse`");
        return b.fail(error.help(help));
    }
    Ok(whole_numbers(b, vector))
}

fn same_length(b: &mut Builder, i: &Vector, other: &Vector, name: &str) -> Checked<()> {
    b.require(vec![Test::equal(&i.len, &other.len)], |m| {
        m.operand(&i.matrix);
        m.operand(&other.matrix);
        let (wanted, got) = (m.size(&i.len), m.size(&other.len));
        let text = format!(
            "`sparse` needs vectors of one length, but `i` has {wanted} and `{name}` has {got}"
        );
        m.error(Code::ArgumentShape, text)
    })
}

fn speye(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (n, dtype, one) = (b.need_count(&call["n"])?, b.need_dtype(&call["dtype"])?, b.int(1));
    let ones = b.fill(&one, dtype, [n.clone(), 1.into()]);
    let ones = routine(b, Routine::ToSparse, &[&ones], ones.ty.clone());
    Ok(routine(b, Routine::Diag, &[&ones], Ty::matrix(dtype, [n.clone(), n])))
}

fn nnz(b: &mut Builder, call: &Call) -> Checked<Val> {
    let matrix = matrix(b, call, "A")?;
    Ok(count(b, &matrix))
}

fn count(b: &mut Builder, matrix: &Mat) -> Val {
    let count = routine(b, Routine::CountNonzero, &[matrix], Ty::Int(Size::UNKNOWN));
    let name = format!("nnz({})", b.quote(matrix.span));
    let symbol = b.symbol_mut(count.id());
    symbol.kind = SymbolKind::Size;
    symbol.name.get_or_insert(name.into());
    count
}

fn issparse(b: &mut Builder, call: &Call) -> Checked<Val> {
    let matrix = matrix(b, call, "A")?;
    Ok(is_sparse(b, &matrix))
}

pub fn is_sparse(b: &mut Builder, matrix: &Mat) -> Val {
    routine(b, Routine::IsSparse, &[matrix], Ty::Bool(None))
}

fn entries(b: &mut Builder, call: &Call) -> Checked<Val> {
    let matrix = matrix(b, call, "A")?;
    let count = count(b, &matrix);
    let shape = [b.need_size(&count)?, 1.into()];
    let types =
        [DType::I64, DType::I64, matrix.dtype].map(|dtype| Ty::matrix(dtype, shape.clone()));
    Ok(b.emit(Op::Routine(Routine::Entries), &matrix.ids, tuple(types)))
}
