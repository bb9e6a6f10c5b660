//! What each elementwise and aggregate operation means.

pub mod aggregate;
mod coefficients;
pub mod elementwise;
mod names;
pub mod number;
mod quick;
mod range;
pub mod scalar;
mod special;
#[cfg(test)]
mod tests;

pub(crate) use names::named_enum;
pub use names::{AggregateOp, Axis, BinaryOp, UnaryOp, UpdateOp};
pub use number::is_nan;
pub use range::range_count;
