//! Matrices in one or two bytes an entry. They are elementwise mx, so every backend fuses them.

use super::Rule::Source;
use super::{Call, PreludeCall, operands};
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Builder, Checked, Val};
use crate::value::DType;

table! {
    /// `A` in 1 or 2 bytes an entry, as a record of plain matrices: `bytes`, a tuple of one `u8`
    /// matrix for each byte, and `bounds`, the least and greatest finite value it can hold.
    /// `bits=8` rounds to 256 even steps from `min(A)` to `max(A)`, and NaN or infinity is an error.
    /// `bits=16` is IEEE half precision, high byte first: it rounds as NumPy's `float16` does, and
    /// gives infinity from 65520 up. `bits` is a constant.
    "quantize(A, bits=8)" => Source(quantize), "quantize([0, 0.2, 1]).bytes[0]";
    /// The matrix that a result of `quantize` stands for, in the shape of the original: `f32` if
    /// that was, and otherwise `f64`.
    "dequantize(q)" => Source(dequantize), "dequantize(quantize([0.1, 1e5], bits=16))";
}

fn quantize(b: &mut Builder, call: &Call) -> Checked<PreludeCall> {
    let matrix = operands::matrix(b, call, "A")?;
    let function = match b.constant_int(&call["bits"], "`bits`")? {
        8 => "quantize8",
        16 => "quantize16",
        bits => {
            let message = format!("`bits` must be 8 or 16, but this is {bits}");
            let (error, span) = (Diagnostic::error(Code::BadValue, message), call["bits"].span);
            return b.fail(error.at(span).label(span, bits.to_string()));
        }
    };
    Ok((function, vec![b.need_float_matrix(&matrix)?.val]))
}

fn dequantize(b: &mut Builder, call: &Call) -> Checked<PreludeCall> {
    let record = b.present(&call["q"])?;
    decoding(&record).map_or_else(|| b.mistyped(&record, "a result of `quantize`"), Ok)
}

fn decoding(record: &Val) -> Option<PreludeCall> {
    let bounds = record.field("bounds")?.mat().filter(|bounds| bounds.dtype.is_float())?;
    let plane = |(_, val): (_, Val)| val.mat().filter(|plane| plane.dtype == DType::U8);
    let planes =
        record.field("bytes")?.fields().into_iter().map(plane).collect::<Option<Vec<_>>>()?;
    let function = match planes.len() {
        1 => "dequantize8",
        2 => "dequantize16",
        _ => return None,
    };
    Some((function, planes.into_iter().chain([bounds]).map(|matrix| matrix.val).collect()))
}
