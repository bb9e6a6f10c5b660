//! Reading and writing the entries that index vectors list.

use super::job::Job;
use super::number::Number;
use super::operands::Matrices;
use super::require;
use super::strided::{Grid, column, entries};
use crate::backend::Fault;
use crate::value::{Matrix, with_element};

/// Indices that are all inside one axis of a matrix.
struct Indices(Matrix);

impl Indices {
    fn new(job: Job, indices: &Matrix, axis: usize, shape: [usize; 2]) -> Result<Self, Fault> {
        let indices = job.contiguous(indices)?;
        let all = entries::<i64>(&indices);
        let outside = job.first(all.len(), &|range| {
            let found = all[range.clone()].iter().position(|&at| at as u64 >= shape[axis] as u64);
            Some(range.start + found?)
        })?;
        match outside {
            Some(position) => Err(Fault::Index { index: all[position], axis, shape }),
            None => Ok(Self(indices)),
        }
    }

    fn vector(job: Job, indices: &Matrix, axis: usize, shape: [usize; 2]) -> Result<Self, Fault> {
        Self::new(job, &column(indices)?, axis, shape)
    }

    fn all(&self) -> &[i64] {
        entries(&self.0)
    }
}

pub fn rows(job: Job, matrix: &Matrix, indices: &Matrix) -> Result<Matrix, Fault> {
    let indices = Indices::vector(job, indices, 0, matrix.shape())?;
    let rows = indices.all();
    with_element!(matrix.dtype(), T => {
        let source = Grid::<T>::of(matrix);
        job.fill_rows([rows.len(), matrix.cols()], move |row, col, out| {
            source.read_row(rows[row] as usize, col, out);
        })
    })
}

pub fn cols(job: Job, matrix: &Matrix, indices: &Matrix) -> Result<Matrix, Fault> {
    let indices = Indices::vector(job, indices, 1, matrix.shape())?;
    let cols = indices.all();
    with_element!(matrix.dtype(), T => {
        let source = Grid::<T>::of(matrix);
        job.tabulate([matrix.rows(), cols.len()], move |row, col| source.at(row, cols[col] as usize))
    })
}

pub fn at(job: Job, matrix: &Matrix, rows: &Matrix, cols: &Matrix) -> Result<Matrix, Fault> {
    let rows = Indices::vector(job, rows, 0, matrix.shape())?;
    let cols = Indices::vector(job, cols, 1, matrix.shape())?;
    let (rows, cols) = (rows.all(), cols.all());
    require(rows.len() == cols.len(), "paired indices differ in length")?;
    with_element!(matrix.dtype(), T => {
        let source = Grid::<T>::of(matrix);
        job.tabulate([rows.len(), 1], move |k, _| source.at(rows[k] as usize, cols[k] as usize))
    })
}

pub fn along(job: Job, matrix: &Matrix, positions: &Matrix, axis: usize) -> Result<Matrix, Fault> {
    let shape = positions.shape();
    require(shape[1 - axis] == matrix.shape()[1 - axis], "the positions have other lanes")?;
    let positions = Indices::new(job, positions, axis, matrix.shape())?;
    let positions = positions.all();
    with_element!(matrix.dtype(), T => {
        let source = Grid::<T>::of(matrix);
        job.tabulate(shape, move |row, col| {
            let position = positions[row * shape[1] + col] as usize;
            if axis == 0 { source.at(position, col) } else { source.at(row, position) }
        })
    })
}

pub fn flip(job: Job, matrix: &Matrix, axis: usize) -> Result<Matrix, Fault> {
    let [rows, cols] = matrix.shape();
    with_element!(matrix.dtype(), T => {
        let source = Grid::<T>::of(matrix);
        job.tabulate([rows, cols], move |row, col| {
            if axis == 0 { source.at(rows - 1 - row, col) } else { source.at(row, cols - 1 - col) }
        })
    })
}

#[derive(Clone, Copy)]
pub enum Write {
    Put,
    Add,
}

impl Write {
    #[inline(always)]
    fn apply<T: Number>(self, entry: &mut T, value: T) {
        *entry = match self {
            Write::Put => value,
            Write::Add => entry.plus(value),
        }
    }
}

/// A writable target, and what to write into it.
struct Scatter {
    target: Matrix,
    value: Matrix,
    rows: Indices,
    cols: Indices,
}

impl Scatter {
    fn new(job: Job, operands: Matrices) -> Result<Self, Fault> {
        let [mut target, mut value, mut rows, mut cols] = operands
            .into_inner()
            .map_err(|_| Fault::Malformed("an indexed update has four operands"))?;
        // Copying a view of the target costs the entries touched; copying the target would not.
        for operand in [&mut value, &mut rows, &mut cols] {
            if operand.shares_buffer(&target) {
                *operand = job.copy(operand)?;
            }
        }
        let rows = Indices::vector(job, &rows, 0, target.shape())?;
        let cols = Indices::vector(job, &cols, 1, target.shape())?;
        if !target.is_writable() {
            target = job.copy(&target)?;
        }
        Ok(Self { target, value, rows, cols })
    }
}

const MISFIT: Fault = Fault::Malformed("an indexed update's value does not fit its indices");

pub fn write_block(job: Job, operands: Matrices, write: Write) -> Result<Matrix, Fault> {
    let Scatter { mut target, value, rows, cols } = Scatter::new(job, operands)?;
    let (rows, cols) = (rows.all(), cols.all());
    let value = value.broadcast(rows.len(), cols.len()).ok_or(MISFIT)?;
    let (offset, [down, across]) = (target.offset(), target.strides());
    with_element!(target.dtype(), T => {
        let (source, out) = (Grid::<T>::of(&value), target.buffer_mut().ok_or(MISFIT)?);
        for (i, &row) in rows.iter().enumerate() {
            job.context.interrupt.check()?;
            let first = offset + row as usize * down;
            for (j, &col) in cols.iter().enumerate() {
                write.apply(&mut out[first + col as usize * across], source.at(i, j));
            }
        }
    });
    Ok(target)
}

pub fn write_at(job: Job, operands: Matrices, write: Write) -> Result<Matrix, Fault> {
    let Scatter { mut target, value, rows, cols } = Scatter::new(job, operands)?;
    let (rows, cols) = (rows.all(), cols.all());
    require(rows.len() == cols.len(), "paired indices differ in length")?;
    let value = column(&value)?.broadcast(rows.len(), 1).ok_or(MISFIT)?;
    let (offset, [down, across]) = (target.offset(), target.strides());
    with_element!(target.dtype(), T => {
        let (source, out) = (Grid::<T>::of(&value), target.buffer_mut().ok_or(MISFIT)?);
        for (k, (&row, &col)) in rows.iter().zip(cols).enumerate() {
            let position = offset + row as usize * down + col as usize * across;
            write.apply(&mut out[position], source.at(k, 0));
        }
    });
    Ok(target)
}
