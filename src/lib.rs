//! A small matrix scripting language that checks shapes before it runs.
//!
#![doc = include_str!("../docs/embedding.md")]
#![warn(missing_docs)]

mod api;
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
#[cfg(any(test, fuzzing))]
mod fuzz;
mod grad;
mod ir;
mod ops;
mod optimize;
mod plot;
mod session;
mod syntax;
mod value;

pub use api::{
    Arguments, Cancel, Element, Error, FromValue, Location, Message, Options, Outputs, Program,
    Session, Transcript, Value,
};
pub use ndarray;
