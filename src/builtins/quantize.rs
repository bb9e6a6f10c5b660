//! Matrices in one or two bytes an entry. They are elementwise mx, so every backend fuses them.

use super::Rule::Source;

table! {
    /// `A` in 1 or 2 bytes an entry, as a record of plain matrices: `bytes`, a tuple of one `u8`
    /// matrix for each byte, and `bounds`, the least and greatest finite value it can hold.
    /// `bits=8` rounds to 256 even steps from `min(A)` to `max(A)`, and NaN or infinity is an error.
    /// `bits=16` is IEEE half precision, high byte first: it rounds as NumPy's `float16` does, and
    /// gives infinity from 65520 up. `bits` is a constant.
    "quantize(A, bits=8)" => Source, "quantize([0, 0.2, 1]).bytes[0]";
    /// The matrix that a result of `quantize` stands for, in the shape of the original: `f32` if
    /// that was, and otherwise `f64`.
    "dequantize(q)" => Source, "dequantize(quantize([0.1, 1e5], bits=16))";
}
