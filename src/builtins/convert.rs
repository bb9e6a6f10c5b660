//! Conversions between element types, and to scalars.

use super::Call;
use super::Rule::Direct;
use crate::emit::{Builder, Checked, Ty, Val};
use crate::ir::Size;
use crate::value::{DType, Matrix};

table! {
    /// Converts to 64-bit floats, the default element type. Like the other five, it keeps a
    /// matrix's shape, goes leaf by leaf through containers, turns a number into the number that
    /// such an entry would hold, and is itself a value for `dtype=`.
    "f64(x)" => Direct(entries), "f64([1, 2] > 1)";
    /// Converts to 32-bit floats, rounding to the nearest.
    "f32(x)" => Direct(entries), "f32([0.1, 0.2])";
    /// Converts to 64-bit integers. It truncates and saturates, and NaN gives 0. `i64([…])` builds
    /// a literal without passing through floats.
    "i64(x)" => Direct(entries), "i64([2.7, -2.7])";
    /// Converts to 32-bit integers. It truncates and saturates, and NaN gives 0.
    "i32(x)" => Direct(entries), "i32([1.5, 1e12])";
    /// Converts to integers from 0 to 255. It truncates and saturates, and NaN gives 0.
    "u8(x)" => Direct(entries), "u8([-5, 3.9, 300])";
    /// Converts to bools: everything but 0 is `true`, NaN included.
    "bool(x)" => Direct(entries), "bool([0, 2])";
    /// A number, bool or 1×1 matrix as an int, truncated towards 0. NaN, and a value too large for
    /// 64 bits, are errors.
    "int(x)" => Direct(|b, call| scalar(b, call, DType::I64)), "int(2.7)";
    /// A number, bool or 1×1 matrix as a float.
    "float(x)" => Direct(|b, call| scalar(b, call, DType::F64)), "float(3)";
    /// Any value as the string that `print` shows.
    "str(x)" => Direct(|b, call| b.printed(&call["x"])), "\"run \" + str(3)";
}

fn entries(b: &mut Builder, call: &Call) -> Checked<Val> {
    let dtype = DType::from_name(call.name).expect("the table gives this rule to element types");
    b.map_leaves(&[call["x"].clone()], |b, leaves| {
        let (leaf, own) = b.numeric(&leaves[0])?;
        let only_widens = dtype == dtype.widened() && (dtype != DType::I64 || !own.is_float());
        if only_widens || !leaf.ty.is_scalar() {
            return Ok(b.cast(&leaf, dtype));
        }
        let convert = |constant| Matrix::from_scalars(dtype, 1, 1, &[constant]).scalars().next();
        if let Some(constant) = leaf.ty.constant().and_then(convert) {
            return Ok(b.scalar(constant));
        }
        let entry = b.fill(&leaf, dtype, [1.into(), 1.into()]);
        b.need_scalar(&entry, "a number")
    })
}

fn scalar(b: &mut Builder, call: &Call, dtype: DType) -> Checked<Val> {
    let val = b.present(&call["x"])?;
    let wanted = format!("a number for `{}`", call.name);
    let is_larger = |size: &Size| size.constant().is_some_and(|size| size != 1);
    let help = match &val.ty {
        Ty::Str(_) => {
            "mx does not read numbers from strings; `arg(\"k\", 3)` reads an argument as \
                       its default's type, and `load` reads numbers from files"
                .to_string()
        }
        Ty::Matrix(matrix) if matrix.shape.iter().any(is_larger) => {
            format!("to convert every entry, write `{dtype}({})`", b.quote(val.span))
        }
        _ => {
            let number = b.need_scalar(&val, &wanted)?;
            return Ok(b.cast(&number, dtype));
        }
    };
    let error = b.type_error(&val, &wanted);
    b.fail(error.help(help))
}
