//! The checked operands of gathers and indexed updates.

use super::{Matrices, Worker, column, require};
use crate::backend::Fault;
use crate::value::Matrix;

/// A column of indices that are all inside one axis of `matrix`.
pub fn vector(
    worker: impl Worker,
    matrix: &Matrix,
    indices: &Matrix,
    axis: usize,
) -> Result<Matrix, Fault> {
    worker.indices(&column(indices)?, axis, matrix.shape())
}

/// The row and the column of each of several entries.
pub fn pairs(
    worker: impl Worker,
    matrix: &Matrix,
    [rows, cols]: [&Matrix; 2],
) -> Result<[Matrix; 2], Fault> {
    let (rows, cols) = (vector(worker, matrix, rows, 0)?, vector(worker, matrix, cols, 1)?);
    require(rows.numel() == cols.numel(), UNPAIRED)?;
    Ok([rows, cols])
}

/// Positions in each lane of `matrix`.
pub fn along(
    worker: impl Worker,
    matrix: &Matrix,
    positions: &Matrix,
    axis: usize,
) -> Result<Matrix, Fault> {
    let same_lanes = positions.shape()[1 - axis] == matrix.shape()[1 - axis];
    require(same_lanes, "the positions have other lanes")?;
    worker.indices(positions, axis, matrix.shape())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Write {
    Put,
    Add,
}

/// A writable target, and what to write into it.
pub struct Scatter {
    pub target: Matrix,
    pub value: Matrix,
    pub rows: Matrix,
    pub cols: Matrix,
}

pub const UNPAIRED: &str = "paired indices differ in length";
pub const MISFIT: Fault = Fault::Malformed("an indexed update's value does not fit its indices");

impl Scatter {
    /// The value has a row for each row index, and a column for each column index.
    pub fn block(worker: impl Worker, operands: Matrices) -> Result<Self, Fault> {
        let Self { target, value, rows, cols } = Self::new(worker, operands)?;
        let value = value.broadcast(rows.numel(), cols.numel()).ok_or(MISFIT)?;
        Ok(Self { target, value, rows, cols })
    }

    /// The value is a column, with an entry for each pair of indices.
    pub fn at(worker: impl Worker, operands: Matrices) -> Result<Self, Fault> {
        let Self { target, value, rows, cols } = Self::new(worker, operands)?;
        require(rows.numel() == cols.numel(), UNPAIRED)?;
        let value = column(&value)?.broadcast(rows.numel(), 1).ok_or(MISFIT)?;
        Ok(Self { target, value, rows, cols })
    }

    fn new(worker: impl Worker, operands: Matrices) -> Result<Self, Fault> {
        let [mut target, mut value, mut rows, mut cols] = operands
            .into_inner()
            .map_err(|_| Fault::Malformed("an indexed update has four operands"))?;
        // Copying a view of the target costs the entries touched; copying the target would not.
        for operand in [&mut value, &mut rows, &mut cols] {
            if operand.shares_buffer(&target) {
                *operand = worker.copy(operand)?;
            }
        }
        let (rows, cols) = (vector(worker, &target, &rows, 0)?, vector(worker, &target, &cols, 1)?);
        if !target.is_writable() {
            target = worker.copy(&target)?;
        }
        Ok(Self { target, value, rows, cols })
    }
}
