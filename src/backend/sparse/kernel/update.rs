//! Reads and writes the region of an update. A target keeps its kind of storage.

use super::Pass;
use super::term::{Term, nonzeros, scatter, spread};
use crate::backend::Fault;
use crate::backend::operands::{BAD_INPUT, Region};
use crate::ir::{Kernel, Node, NodeOp, Output};
use crate::value::{Matrix, Pattern, Range, Sparse, Value, with_element};

/// Where a position of the target lies in the region, if it does.
fn within([rows, cols]: [Range; 2], [row, col]: [usize; 2]) -> Option<[usize; 2]> {
    let along = |range: Range, at: usize| {
        let offset = at.checked_sub(range.start)?;
        (offset / range.step < range.len && offset % range.step == 0).then(|| offset / range.step)
    };
    Some([along(rows, row)?, along(cols, col)?])
}

/// A position, and the source and place of the value that goes there.
type Entry = ([usize; 2], usize, usize);

impl Pass<'_> {
    pub fn target(&self, args: &[Value], region: Region) -> Result<Term, Fault> {
        let [rows, cols] = region.ranges;
        match &args[region.operand] {
            Value::Matrix(matrix) => self.plain(&matrix.clone().slice(rows, cols)),
            Value::Sparse(sparse) if sparse.shape() == self.shape => Ok(sparse.clone().into()),
            Value::Sparse(sparse) => {
                let inside = || {
                    let places = sparse.pattern().positions().enumerate();
                    places.filter_map(|(place, at)| Some((within(region.ranges, at)?, 0, place)))
                };
                let count = inside().count();
                Ok(self.assemble(self.shape, count, &mut inside(), &[sparse.values()])?.into())
            }
            _ => Err(BAD_INPUT),
        }
    }

    pub fn update(
        &mut self,
        args: &mut [Value],
        region: Region,
        term: Term,
    ) -> Result<Value, Fault> {
        match &args[region.operand] {
            Value::Sparse(old) => Ok(self.splice(old, region, self.compressed(term)?)?.into()),
            _ => Ok(self.overwrite(args, region, term)?.into()),
        }
    }

    fn overwrite(
        &mut self,
        args: &mut [Value],
        region: Region,
        term: Term,
    ) -> Result<Matrix, Fault> {
        let Term { pattern, values, rest, .. } = term;
        let place = |view: &Matrix| (view.offset(), view.shape(), view.strides());
        let old = self.target(args, region)?.rest;
        let unchanged = old.shares_buffer(&rest) && place(&old) == place(&rest);
        let new_rest = if unchanged { None } else { Some(spread(&rest, self.shape)?) };
        drop((old, rest));

        let mut target = match new_rest {
            None => std::mem::take(&mut args[region.operand]),
            Some(rest) => {
                let nodes = vec![Node { dtype: rest.dtype(), op: NodeOp::Input(7) }];
                let outputs = vec![Output::Update { node: 0, target: 0 }];
                let own = args[region.operand..][..7].iter_mut().map(std::mem::take);
                let mut own = Vec::from_iter(own.chain([rest.into()]));
                let kernel = Kernel { nodes, outputs, ..Kernel::default() };
                self.dense.kernel(&kernel, &mut own, self.context)?.pop().unwrap_or_default()
            }
        };
        let Value::Matrix(target) = &mut target else { return Err(BAD_INPUT) };
        if !target.is_writable() {
            *target = self.dense.materialize(target, self.context)?;
        }
        scatter(&pattern, &values, target, region.ranges)?;
        Ok(target.clone())
    }

    fn compressed(&self, term: Term) -> Result<Sparse, Fault> {
        let memory = &self.context.memory;
        if nonzeros(&term.rest, 1) == 0 {
            return Ok(Sparse::new(term.pattern, term.values, memory)?);
        }
        Ok(Sparse::from_dense(&self.written_out(term)?, memory)?)
    }

    /// `old` with `new` in place of its region.
    fn splice(&self, old: &Sparse, region: Region, new: Sparse) -> Result<Sparse, Fault> {
        if old.shape() == self.shape {
            return Ok(new);
        }
        let [rows, cols] = region.ranges;
        let kept = old.pattern().positions().enumerate().map(|(place, at)| (at, 0, place));
        let kept = kept.filter(|entry| within(region.ranges, entry.0).is_none());
        let added = new.pattern().positions().enumerate().map(|(place, [row, col])| {
            ([rows.start + row * rows.step, cols.start + col * cols.step], 1, place)
        });
        let count = kept.clone().count() + new.pattern().len();
        let (mut kept, mut added) = (kept.peekable(), added.peekable());
        let mut merged = std::iter::from_fn(|| {
            let next = added.peek().copied();
            kept.next_if(|&entry| next.is_none_or(|next| entry < next)).or_else(|| added.next())
        });
        self.assemble(old.shape(), count, &mut merged, &[old.values(), new.values()])
    }

    /// From `count` entries in row-major order.
    fn assemble(
        &self,
        shape: [usize; 2],
        count: usize,
        entries: &mut dyn Iterator<Item = Entry>,
        sources: &[&Matrix],
    ) -> Result<Sparse, Fault> {
        let memory = &self.context.memory;
        let mut pattern = Pattern::new(shape, count, memory)?;
        let values = with_element!(sources[0].dtype(), T => memory.build::<T, Fault>(count, 1, |out| {
            let sources = Vec::from_iter(sources.iter().filter_map(|source| source.as_slice::<T>()));
            for (out, ([row, col], source, place)) in out.iter_mut().zip(entries) {
                pattern.push(row, col);
                *out = sources[source][place];
            }
            Ok(())
        }))?;
        Ok(Sparse::new(pattern.into(), values, memory)?)
    }
}
