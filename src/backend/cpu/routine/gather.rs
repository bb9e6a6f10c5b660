//! Reading and writing the entries that index vectors list.

use super::job::Job;
use super::strided::{Grid, entries};
use crate::backend::Fault;
use crate::backend::routine::Matrices;
use crate::backend::routine::indexed::{self, Scatter, Write};
use crate::value::{Element, Matrix, with_element};

pub fn rows(job: Job, matrix: &Matrix, indices: &Matrix) -> Result<Matrix, Fault> {
    let indices = indexed::vector(job, matrix, indices, 0)?;
    let rows = entries::<i64>(&indices);
    with_element!(matrix.dtype(), T => {
        let source = Grid::<T>::of(matrix);
        job.fill_rows([rows.len(), matrix.cols()], move |row, col, out| {
            source.read_row(rows[row] as usize, col, out);
        })
    })
}

pub fn cols(job: Job, matrix: &Matrix, indices: &Matrix) -> Result<Matrix, Fault> {
    let indices = indexed::vector(job, matrix, indices, 1)?;
    let cols = entries::<i64>(&indices);
    with_element!(matrix.dtype(), T => {
        let source = Grid::<T>::of(matrix);
        job.tabulate([matrix.rows(), cols.len()], move |row, col| source.at(row, cols[col] as usize))
    })
}

pub fn at(job: Job, matrix: &Matrix, rows: &Matrix, cols: &Matrix) -> Result<Matrix, Fault> {
    let [rows, cols] = indexed::pairs(job, matrix, [rows, cols])?;
    let (rows, cols) = (entries::<i64>(&rows), entries::<i64>(&cols));
    with_element!(matrix.dtype(), T => {
        let source = Grid::<T>::of(matrix);
        job.tabulate([rows.len(), 1], move |k, _| source.at(rows[k] as usize, cols[k] as usize))
    })
}

pub fn along(job: Job, matrix: &Matrix, positions: &Matrix, axis: usize) -> Result<Matrix, Fault> {
    let shape = positions.shape();
    let positions = indexed::along(job, matrix, positions, axis)?;
    let positions = entries::<i64>(&positions);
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

impl Write {
    #[inline(always)]
    fn apply<T: Element>(self, entry: &mut T, value: T) {
        *entry = match self {
            Write::Put => value,
            Write::Add => entry.plus(value),
        }
    }
}

pub fn write_block(job: Job, operands: Matrices, write: Write) -> Result<Matrix, Fault> {
    let Scatter { mut target, value, rows, cols } = Scatter::block(job, operands)?;
    let (rows, cols) = (entries::<i64>(&rows), entries::<i64>(&cols));
    let (offset, [down, across]) = (target.offset(), target.strides());
    with_element!(target.dtype(), T => {
        let (source, out) = (Grid::<T>::of(&value), target.buffer_mut().expect("it is writable"));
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
    let Scatter { mut target, value, rows, cols } = Scatter::at(job, operands)?;
    let (rows, cols) = (entries::<i64>(&rows), entries::<i64>(&cols));
    let (offset, [down, across]) = (target.offset(), target.strides());
    with_element!(target.dtype(), T => {
        let (source, out) = (Grid::<T>::of(&value), target.buffer_mut().expect("it is writable"));
        for (k, (&row, &col)) in rows.iter().zip(cols).enumerate() {
            let position = offset + row as usize * down + col as usize * across;
            write.apply(&mut out[position], source.at(k, 0));
        }
    });
    Ok(target)
}
