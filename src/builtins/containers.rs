//! Lists, and all the leaves of a container as one column.

use super::Call;
use super::Rule::{Direct, Map};
use super::operands::{vector, whole_numbers};
use crate::diagnostic::Code;
use crate::emit::{Bounds, Builder, Checked, Group, Mat, Test, Ty, Val};
use crate::ops::BinaryOp;
use crate::value::DType;

table! {
    /// A list of the items, which have one type and may differ in size. `list()` is empty.
    "list(items...)" => Direct(list), "list(ones(1, 2), ones(2, 3))";
    /// The list with `x` added at its end. `xs = append(xs, x)` takes amortised constant time.
    "append(xs, x)" => Direct(append), "xs = list(1)\nxs = append(xs, 2)\nxs";
    /// The number of items of a list or tuple, or of characters of a constant string. A matrix has
    /// `rows`, `cols` and `numel`.
    "len(xs)" => Direct(len), "len(list(4, 5, 6))";
    /// The tuple or list of `f(x)` for each item `x` of a tuple or list.
    "map(f, xs)" => Map, "map(fn(x) { x * x }, list(1, 2, 3))";
    /// One column of all the entries of a matrix, or of all the leaves of a container, each row by
    /// row. Leaves of one element type keep it; mixed integers give the widest, and any other mix
    /// gives `f64`.
    "flatten(p)" => Direct(flatten), "flatten((W = [1, 2; 3, 4], b = 5.0))";
    /// Undoes `flatten`: the entries of the vector `v` in the structure, shapes and element types
    /// of `p`. `v` must have as many as `flatten(p)`, and whole numbers for an integer leaf.
    "unflatten(v, p)" => Direct(unflatten), "unflatten([1; 2; 3], (W = zeros(1, 2), b = 0.0))";
}

fn list(b: &mut Builder, call: &Call) -> Checked<Val> {
    call.rest.iter().try_fold(b.leafless(Ty::List(None)), |list, item| b.append(&list, item))
}

fn append(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (list, item) = (b.present(&call["xs"])?, &call["x"]);
    if list.ty.as_matrix().is_some() {
        let (matrix, item) = (b.quote(list.span), b.quote(item.span));
        let help = format!(
            "a matrix grows by a row with `[{matrix}; {item}]`; an empty list is `list()`, not `[]`"
        );
        let error = b.type_error(&list, "a list for `append`");
        return b.fail(error.help(help));
    }
    b.append(&list, item)
}

fn len(b: &mut Builder, call: &Call) -> Checked<Val> {
    let val = b.present(&call["xs"])?;
    match &val.ty {
        Ty::List(_) => Ok(b.len(&val)),
        Ty::Group(Group::Tuple, items) => Ok(b.int(items.len() as i64)),
        Ty::Str(_) => {
            let text = b.constant_str(&val, "a string in `len`")?;
            Ok(b.int(text.chars().count() as i64))
        }
        Ty::Matrix(_) => {
            let (error, text) =
                (b.type_error(&val, "a list or tuple for `len`"), b.quote(val.span));
            b.fail(
                error.help(format!("a matrix has `rows({text})` rows and `numel({text})` entries")),
            )
        }
        _ => b.mistyped(&val, "a list or tuple for `len`"),
    }
}

/// An element type from which every leaf can be had back.
fn holding_dtype(ty: &Ty) -> DType {
    let mut found = Vec::new();
    ty.walk(&mut |ty| found.extend(ty.dtype()));
    match (found.iter().min(), found.iter().max()) {
        (Some(narrowest), Some(&widest)) if *narrowest == widest || !widest.is_float() => widest,
        _ => DType::F64,
    }
}

pub fn flatten(b: &mut Builder, call: &Call) -> Checked<Val> {
    let whole = b.present(&call["p"])?;
    let dtype = holding_dtype(&whole.ty);
    let column = |b: &mut Builder, leaf: &Val| {
        let matrix = b.need_matrix(leaf)?;
        let matrix = b.cast_matrix(&matrix, dtype);
        Ok(b.column_of(&matrix))
    };
    if !whole.ty.is_container() {
        return Ok(column(b, &whole)?.val);
    }
    let zero = b.int(0);
    let empty = b.fill(&zero, dtype, [0.into(), 1.into()]);
    b.fold_leaves(&[whole], empty.val, |b, leaves, so_far| {
        let blocks = [b.need_matrix(&so_far)?, column(b, &leaves[0])?];
        Ok(b.join(&blocks, 0)?.val)
    })
}

/// `offset` plus the number of entries of `leaf`.
fn past(b: &mut Builder, leaf: &Val, offset: &Val) -> Checked<Val> {
    let matrix = b.need_matrix(leaf)?;
    let count = b.size_op(BinaryOp::Mul, &matrix.rows, &matrix.cols);
    let count = b.size(&count);
    b.binary(BinaryOp::Add, offset, &count)
}

fn unflatten(b: &mut Builder, call: &Call) -> Checked<Val> {
    let v = vector(b, call, "v", "the vector comes first, and the model for the result second")?;
    let (model, zero) = ([call["p"].clone()], b.int(0));
    let needed =
        b.fold_leaves(&model, zero.clone(), |b, leaves, offset| past(b, &leaves[0], &offset))?;
    let needed = b.need_size(&needed)?;
    b.require(vec![Test::equal(&v.len, &needed)], |m| {
        let (shape, needed) = (m.operand(&v.matrix), m.size(&needed));
        m.blame(&v.matrix, v.axis);
        let text = format!("`unflatten` needs a vector of length {needed}, but this is {shape}");
        m.error(Code::ArgumentShape, text).label(model[0].span, format!("holds {needed} in all"))
    })?;
    let column = b.column_of(&v.matrix);
    let filled = b.scan_leaves(&model, zero, |b, leaves, offset| {
        let next = past(b, &leaves[0], &offset)?;
        let rows = Bounds::new(b.need_size(&offset)?, b.need_size(&next)?);
        let entries = b.slice(&column, &[rows, Bounds::new(0, 1)]);
        Ok((shaped_like(b, entries, &leaves[0])?, next))
    })?;
    Ok(filled.0)
}

fn shaped_like(b: &mut Builder, mut entries: Mat, leaf: &Val) -> Checked<Val> {
    let model = b.need_matrix(leaf)?;
    if model.dtype.is_integer() {
        entries = whole_numbers(b, &entries);
    }
    let entries = b.cast_matrix(&entries, model.dtype);
    let shaped = b.reshape(&entries, model.shape(), true);
    if leaf.ty.is_scalar() { b.need_scalar(&shaped, "a number") } else { Ok(shaped.val) }
}
