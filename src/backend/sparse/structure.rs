//! The same entries of a sparse matrix in other places, or a choice of them.

use super::convert::{self, countable, indices, ints, listed};
use super::{join, scatter};
use crate::backend::cpu::Cpu;
use crate::backend::cpu::routine::job::Job;
use crate::backend::routine::{Operands, require};
use crate::backend::{Context, Fault};
use crate::ir::Routine;
use crate::value::{Element, Matrix, Memory, Pattern, Sparse, Value, with_element};

/// `None` for what has no sparse form.
pub fn run(
    routine: Routine,
    args: &Operands,
    dense: &Cpu,
    context: &mut Context,
) -> Result<Option<Value>, Fault> {
    use Routine::*;
    let memory = &context.memory.clone();
    let operand = |index| convert::sparse(args, index, memory);
    let sparse = match (routine, args.0.first()) {
        (JoinRows | JoinCols, _) => {
            let blocks = (0..args.0.len()).map(operand).collect::<Result<_, _>>()?;
            let axis = usize::from(routine == JoinCols);
            return Ok(Some(join::blocks(blocks, axis, dense, context)?.into()));
        }
        (Kron, _) => return Ok(Some(kron(&operand(0)?, &operand(1)?, memory)?.into())),
        (Compress, Some(matrix)) => {
            return Ok(Some(compress(matrix, &operand(1)?, memory)?.into()));
        }
        (_, Some(Value::Sparse(sparse))) => sparse,
        _ => return Ok(None),
    };
    let shape @ [rows, cols] = sparse.shape();
    let job = Job { threads: &dense.threads, context };
    let along = |index, axis| indices(job, args, index, (shape, axis));
    let offset = |[row, col]: [usize; 2]| col as i64 - row as i64;
    Ok(Some(match routine {
        Diag => diag(sparse, memory)?.into(),
        Diagonal => diagonal(sparse, memory)?.into(),
        Tril => {
            let last = args.int(1)?;
            sparse.filtered(&|at| offset(at) <= last, memory)?.into()
        }
        Triu => {
            let first = args.int(1)?;
            sparse.filtered(&|at| offset(at) >= first, memory)?.into()
        }
        Flip => match args.axis(1)? {
            0 => sparse.moved(shape, |[row, col]| [rows - 1 - row, col], memory)?.into(),
            _ => sparse.moved(shape, |[row, col]| [row, cols - 1 - col], memory)?.into(),
        },
        GatherRows => gather_rows(sparse, ints(&along(1, 0)?), memory)?.into(),
        GatherCols => {
            let chosen = along(1, 1)?;
            let rows = gather_rows(&sparse.transposed(memory)?, ints(&chosen), memory)?;
            rows.transposed(memory)?.into()
        }
        GatherAt => {
            let (i, j) = (along(1, 0)?, along(2, 1)?);
            let mut positions = convert::pairs(&i, &j)?;
            entries_at(sparse, i.numel(), &mut positions, memory)?.into()
        }
        Find => listed(sparse, |[row, col]| row * cols + col, memory)?.into(),
        PutAt | AddAt | PutBlock | AddBlock => {
            let chosen = [&along(2, 0)?, &along(3, 1)?];
            scatter::run(routine, sparse, chosen, args, dense, context)?.into()
        }
        _ => return Ok(None),
    }))
}

fn diag(vector: &Sparse, memory: &Memory) -> Result<Sparse, Fault> {
    let [rows, cols] = vector.shape();
    require(rows.min(cols) <= 1, "a vector is needed")?;
    let shape = countable([rows * cols; 2])?;
    let mut pattern = Pattern::new(shape, vector.pattern().len(), memory)?;
    vector.pattern().positions().for_each(|[row, col]| pattern.push(row + col, row + col));
    Ok(Sparse::new(pattern.into(), vector.values().clone(), memory)?)
}

fn diagonal(sparse: &Sparse, memory: &Memory) -> Result<Sparse, Fault> {
    let ([rows, cols], pattern) = (sparse.shape(), sparse.pattern());
    let most = pattern.filled_rows().len();
    Ok(Sparse::picked([rows.min(cols), 1], most, sparse.values(), memory, |picks| {
        for (row, lane) in pattern.lanes() {
            if let Ok(found) = pattern.columns()[lane.clone()].binary_search(&row) {
                picks.push([row, 0], lane.start + found);
            }
        }
    })?)
}

fn gather_rows(sparse: &Sparse, rows: &[i64], memory: &Memory) -> Result<Sparse, Fault> {
    let (shape, pattern) = (countable([rows.len(), sparse.shape()[1]])?, sparse.pattern());
    let lanes = rows.iter().map(|&row| pattern.lane(row as usize));
    let count = lanes.clone().map(|lane| lane.len()).sum();
    Ok(Sparse::picked(shape, count, sparse.values(), memory, |picks| {
        for (row, lane) in lanes.enumerate() {
            lane.for_each(|place| picks.push([row, pattern.columns()[place]], place));
        }
    })?)
}

/// A dense column.
fn entries_at(
    sparse: &Sparse,
    count: usize,
    positions: &mut dyn Iterator<Item = [usize; 2]>,
    memory: &Memory,
) -> Result<Matrix, Fault> {
    with_element!(sparse.dtype(), T => memory.build(count, 1, |out: &mut [T]| {
        let values = sparse.values().as_slice::<T>().unwrap_or_default();
        for (out, [row, col]) in out.iter_mut().zip(positions) {
            *out = sparse.pattern().place(row, col).map_or(T::default(), |place| values[place]);
        }
        Ok(())
    }))
}

fn compress(matrix: &Value, mask: &Sparse, memory: &Memory) -> Result<Matrix, Fault> {
    require(matrix.shape() == Some(mask.shape()), "a mask has another shape")?;
    let (count, mut positions) = (mask.pattern().len(), mask.pattern().positions());
    match matrix {
        Value::Sparse(sparse) => entries_at(sparse, count, &mut positions, memory),
        _ => {
            let matrix = matrix.as_matrix().expect("it has a shape");
            with_element!(matrix.dtype(), T => memory.build(count, 1, |out: &mut [T]| {
                let view = matrix.view::<T>();
                out.iter_mut().zip(positions).for_each(|(out, at)| *out = view[at]);
                Ok(())
            }))
        }
    }
}

fn kron(a: &Sparse, b: &Sparse, memory: &Memory) -> Result<Sparse, Fault> {
    let (left, right, [height, width]) = (a.pattern(), b.pattern(), b.shape());
    let shape = countable([0, 1].map(|axis| a.shape()[axis].saturating_mul(b.shape()[axis])))?;
    let count = left.len() * right.len();
    let mut pattern = Pattern::new(shape, count, memory)?;
    let values = with_element!(a.dtype(), T => memory.build::<T, Fault>(count, 1, |out| {
        let [x, y] = [a, b].map(|factor| factor.values().as_slice::<T>().unwrap_or_default());
        for (band, scales) in left.lanes() {
            for (row, lane) in right.lanes() {
                for (p, q) in scales.clone().flat_map(|p| lane.clone().map(move |q| (p, q))) {
                    out[pattern.len()] = x[p].times(y[q]);
                    pattern.push(band * height + row, left.columns()[p] * width + right.columns()[q]);
                }
            }
        }
        Ok(())
    })?);
    Ok(Sparse::new(pattern.into(), values, memory)?)
}
