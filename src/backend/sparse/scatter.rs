//! Updates of a sparse matrix through index vectors.

use super::convert::{self, countable, ints};
use super::join::stacked;
use crate::backend::cpu::Cpu;
use crate::backend::routine::indexed::MISFIT;
use crate::backend::routine::{Operands, column};
use crate::backend::{Context, Fault};
use crate::ir::Routine;
use crate::value::{Matrix, Memory, Sparse, Value};
use std::collections::HashMap;
use std::hash::Hash;

/// Operand 1 is the value. The indices have been checked.
pub fn run(
    routine: Routine,
    target: &Sparse,
    [i, j]: [&Matrix; 2],
    args: &Operands,
    dense: &Cpu,
    context: &mut Context,
) -> Result<Sparse, Fault> {
    let memory = &context.memory.clone();
    let is_paired = matches!(routine, Routine::PutAt | Routine::AddAt);
    let (rows, cols) = (ints(i), ints(j));
    let mut value = if is_paired {
        let count = convert::pairs(i, j)?.len();
        stretched(column(&convert::dense(args, 1, memory)?)?, [count, 1], memory)?
    } else {
        let shape = countable([rows.len(), cols.len()])?;
        match &args.0[1] {
            Value::Sparse(value) if value.shape() == shape => value.clone(),
            _ => stretched(convert::dense(args, 1, memory)?, shape, memory)?,
        }
    };
    let landing =
        |[p, q]: [usize; 2]| [rows[p], cols[if is_paired { p } else { q }]].map(|k| k as usize);

    // Writing is clearing the chosen entries, and adding the last value for each.
    let (mut kept, mut working) = (target.clone(), memory.charge());
    let purpose = || "this indexed update".into();
    if routine == Routine::PutAt {
        working.set(table_bytes::<[usize; 2]>(rows.len()), purpose)?;
        let last = last_places(convert::pairs(i, j)?);
        kept = target.filtered(&|at| !last.contains_key(&at), memory)?;
        value = value.filtered(&|at| last[&landing(at)] == at[0], memory)?;
    } else if routine == Routine::PutBlock {
        working.set(table_bytes::<usize>(rows.len() + cols.len()), purpose)?;
        let last = [rows, cols].map(|chosen| last_places(chosen.iter().map(|&k| k as usize)));
        let is_chosen = |at: [usize; 2]| (0..2).all(|axis| last[axis].contains_key(&at[axis]));
        let is_last = |at| (0..2).map(|axis| last[axis][&landing(at)[axis]]).eq(at);
        kept = target.filtered(&|at| !is_chosen(at), memory)?;
        value = value.filtered(&is_last, memory)?;
    }
    let values = stacked([kept.values(), value.values()], dense, context)?;
    working.set(values.numel() * size_of::<[usize; 2]>(), purpose)?;
    let mut positions = Vec::with_capacity(values.numel());
    positions.extend(kept.pattern().positions().chain(value.pattern().positions().map(landing)));
    Ok(Sparse::from_entries(target.shape(), &|k| positions[k], &values, memory)?)
}

fn stretched(value: Matrix, [rows, cols]: [usize; 2], memory: &Memory) -> Result<Sparse, Fault> {
    Ok(Sparse::from_dense(&value.broadcast(rows, cols).ok_or(MISFIT)?, memory)?)
}

/// About what `last_places` takes for `count` keys, in a table that may be half empty.
fn table_bytes<K>(count: usize) -> usize {
    count.saturating_mul(2 * size_of::<(K, usize)>())
}

fn last_places<K: Eq + Hash>(keys: impl Iterator<Item = K>) -> HashMap<K, usize> {
    keys.zip(0..).collect()
}
