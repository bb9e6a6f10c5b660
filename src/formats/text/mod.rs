//! Delimited text.

use super::error::Problem;
use super::options::{Column, Options};
use super::source::Source;
use crate::backend::Context;
use crate::ir::FileOption;
use crate::value::{DType, Matrix, Threads};
use std::sync::Arc;

pub const READ_OPTIONS: &[FileOption] = &[];
pub const LEVELS_OPTIONS: &[FileOption] = &[];

pub fn check_start(_: &[u8]) -> Result<(), Problem> {
    Err(Problem::Unsupported(".csv".into()))
}

pub fn load(
    _: &Source,
    _: DType,
    _: &Options,
    _: &Threads,
    _: &Context,
) -> Result<Matrix, Problem> {
    Err(Problem::Unsupported(".csv".into()))
}

pub fn levels(
    _: &Source,
    _: &Column,
    _: &Options,
    _: &Threads,
    _: &Context,
) -> Result<Vec<Arc<str>>, Problem> {
    Err(Problem::Unsupported(".csv".into()))
}

pub fn save(
    _: &mut dyn std::io::Write,
    _: &Matrix,
    _: Option<&[Arc<str>]>,
    _: u8,
    _: &Threads,
    _: &Context,
) -> Result<(), Problem> {
    Err(Problem::Unsupported(".csv".into()))
}
