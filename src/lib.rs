//! A small matrix scripting language that checks shapes before it runs.

mod backend;
mod builtins;
mod check;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod diagnostic;
mod emit;
mod exec;
mod files;
mod formats;
mod grad;
mod ir;
mod ops;
mod optimize;
mod plot;
mod session;
mod syntax;
mod value;
