//! Between dense matrices, sparse ones and lists of entries.

use super::densify;
use crate::backend::cpu::routine::job::Job;
use crate::backend::routine::indexed::UNPAIRED;
use crate::backend::routine::{Operands, Worker, column, require};
use crate::backend::{Fault, Values};
use crate::ir::Routine;
use crate::value::{Matrix, Memory, Sparse, Value};
use smallvec::smallvec;

pub fn run(job: Job, routine: Routine, args: &Operands) -> Result<Option<Values>, Fault> {
    let memory = &job.context.memory;
    let result = match routine {
        Routine::ToSparse => sparse(args, 0, memory)?.into(),
        Routine::ToDense => dense(args, 0, memory)?.into(),
        Routine::FromEntries => from_entries(job, args)?.into(),
        Routine::CountNonzero => match args.0.first() {
            Some(Value::Sparse(sparse)) => sparse.pattern().len() as i64,
            _ => args.matrix(0)?.count_nonzero() as i64,
        }
        .into(),
        Routine::Entries => {
            let sparse = sparse(args, 0, memory)?;
            let rows = listed(&sparse, |[row, _]| row, memory)?;
            let cols = listed(&sparse, |[_, col]| col, memory)?;
            return Ok(Some(smallvec![rows.into(), cols.into(), sparse.values().clone().into()]));
        }
        _ => return Ok(None),
    };
    Ok(Some(smallvec![result]))
}

/// An operand, however it is stored.
pub fn sparse(args: &Operands, index: usize, memory: &Memory) -> Result<Sparse, Fault> {
    match args.0.get(index) {
        Some(Value::Sparse(sparse)) => Ok(sparse.clone()),
        _ => Ok(Sparse::from_dense(args.matrix(index)?, memory)?),
    }
}

pub fn dense(args: &Operands, index: usize, memory: &Memory) -> Result<Matrix, Fault> {
    match args.0.get(index) {
        Some(Value::Sparse(sparse)) => densify(sparse, memory),
        _ => args.matrix(index).cloned(),
    }
}

/// Of what `indices` gave.
pub fn ints(vector: &Matrix) -> &[i64] {
    vector.as_slice().expect("the vector is contiguous")
}

/// A vector operand whose entries all lie inside one axis of `shape`, as a contiguous column.
pub fn indices(
    job: Job,
    args: &Operands,
    index: usize,
    (shape, axis): ([usize; 2], usize),
) -> Result<Matrix, Fault> {
    job.indices(&column(&dense(args, index, &job.context.memory)?)?, axis, shape)
}

/// The positions that two vectors of `indices` give.
pub fn pairs<'a>(
    rows: &'a Matrix,
    cols: &'a Matrix,
) -> Result<impl ExactSizeIterator<Item = [usize; 2]> + 'a, Fault> {
    require(rows.numel() == cols.numel(), UNPAIRED)?;
    Ok(ints(rows).iter().zip(ints(cols)).map(|(&row, &col)| [row as usize, col as usize]))
}

/// Refuses a shape with more entries than an int can count.
pub fn countable(shape: [usize; 2]) -> Result<[usize; 2], Fault> {
    Sparse::is_countable(shape).then_some(shape).ok_or(Fault::Uncountable { shape })
}

/// An `i64` column with a number for each position.
pub fn listed(
    sparse: &Sparse,
    number: impl Fn([usize; 2]) -> usize,
    memory: &Memory,
) -> Result<Matrix, Fault> {
    memory.build(sparse.pattern().len(), 1, |out: &mut [i64]| {
        let positions = sparse.pattern().positions().enumerate();
        positions.for_each(|(place, position)| out[place] = number(position) as i64);
        Ok(())
    })
}

fn from_entries(job: Job, args: &Operands) -> Result<Sparse, Fault> {
    let (shape, memory) = (countable([args.size(3)?, args.size(4)?])?, &job.context.memory);
    let values = job.contiguous(&column(&dense(args, 0, memory)?)?)?;
    let rows = indices(job, args, 1, (shape, 0))?;
    let cols = indices(job, args, 2, (shape, 1))?;
    let (rows, cols) = (ints(&rows), ints(&cols));
    require([rows.len(), cols.len()] == [values.numel(); 2], "lists of entries differ in length")?;
    Ok(Sparse::from_entries(shape, &|k| [rows[k] as usize, cols[k] as usize], &values, memory)?)
}
