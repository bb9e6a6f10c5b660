//! Checked values, and the builder that turns operations on them into instructions.
//!
//! The checker walks the syntax tree and the built-ins describe their rules; both speak to a
//! [`Builder`], which knows types, symbolic sizes and the four rules of shape checking.

mod aggregate;
mod arguments;
mod blocks;
mod broadcast;
mod builder;
mod chain;
mod container;
mod convert;
mod elementwise;
mod equality;
mod hoist;
mod join;
mod list;
mod matrix;
mod meet;
mod message;
mod require;
mod show;
mod sizes;
mod symbols;
mod text;
mod ty;
mod update;
mod val;

pub use arguments::{Argument, Parameter};
pub use blocks::{Entry, Frame};
pub use builder::{Builder, Checked, Failed, ScriptArguments};
pub use chain::Chain;
pub use convert::whole_number;
pub use elementwise::{common_dtype, float_dtype};
pub use matrix::{Bounds, Vector};
pub use meet::Conflict;
pub use message::{Binding, Message, Report, Template};
pub use require::{Requirement, Test};
pub use symbols::{Origin, Symbol, SymbolKind};
pub use ty::{Absent, Callee, Closure, Derived, Field, Group, MatrixTy, ModuleId, Ty};
pub use val::{Mat, Val, Written};
