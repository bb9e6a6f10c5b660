//! What each elementwise and aggregate operation means.

mod names;

pub(crate) use names::named_enum;
pub use names::{AggregateOp, Axis, BinaryOp, UnaryOp, UpdateOp};
