//! A small matrix scripting language that checks shapes before it runs.
#![allow(dead_code, unused_imports)]

mod backend;
mod diagnostic;
mod exec;
mod formats;
mod ir;
mod ops;
mod optimize;
mod syntax;
mod value;
