//! Finds memory for a kernel's results: an operand's own where that cannot be seen, else new.

use super::materialize;
use super::pass::{self, Partials, Pass, Sink};
use super::program::{Load, Program, Store};
use super::raw::{Destination, Grid, Source};
use super::results::{empty_results, over_nothing, scalar_result, vector_for, whole_result};
use crate::backend::layout::Layout;
use crate::backend::operands::{self, BAD_INPUT, Region};
use crate::backend::{Context, Fault, Values};
use crate::ops::Axis;
use crate::value::{Matrix, Threads, Value};
use smallvec::SmallVec;

pub struct Launch<'a> {
    args: &'a mut [Value],
    threads: &'a Threads,
    context: &'a Context,
    pass: Pass<'a>,
}

/// An update computed apart from its region, which it was still reading.
struct Staged {
    entries: Matrix,
    region: Grid,
}

impl<'a> Launch<'a> {
    pub fn run(
        program: &'a Program,
        args: &'a mut [Value],
        threads: &'a Threads,
        context: &'a Context,
    ) -> Result<Values, Fault> {
        let (shape, region) = program.signature.check(args)?;
        if shape.contains(&0) {
            return over_nothing(program, args, shape, context);
        }
        let mut launch = Self::new(program, shape, args, threads, context);
        let (mut results, partials) = launch.bind_and_run(region, true)?;
        for (total, state) in program.totals.iter().zip(&partials) {
            if total.axis == Axis::Whole {
                let result = scalar_result(total, Some(state), shape[0] * shape[1]);
                results[total.output] = whole_result(total, result, context)?;
            }
        }
        Ok(results)
    }

    /// Over a shape that is not empty. Gives the states of the whole and by-column aggregates.
    pub fn run_unfinished(
        program: &'a Program,
        args: &'a mut [Value],
        threads: &'a Threads,
        context: &'a Context,
    ) -> Result<(Values, Partials), Fault> {
        match program.signature.check(args)? {
            ([0, _] | [_, 0], _) => Err(BAD_INPUT),
            (shape, region) => {
                Self::new(program, shape, args, threads, context).bind_and_run(region, false)
            }
        }
    }

    fn new(
        program: &'a Program,
        shape: [usize; 2],
        args: &'a mut [Value],
        threads: &'a Threads,
        context: &'a Context,
    ) -> Self {
        let (sources, destinations, sinks) = (SmallVec::new(), SmallVec::new(), SmallVec::new());
        let interrupt = &context.interrupt;
        let pass = Pass { program, interrupt, shape, sources, destinations, sinks };
        Launch { args, threads, context, pass }
    }

    fn bind_and_run(
        &mut self,
        region: Option<Region>,
        finishes_columns: bool,
    ) -> Result<(Values, Partials), Fault> {
        let Pass { program, shape, interrupt, .. } = self.pass;
        for load in &program.loads {
            self.pass.sources.push(
                match (load.operand.map(|operand| &self.args[operand]), region) {
                    (Some(Value::Scalar(value)), _) => Source::Scalar(*value),
                    (Some(Value::Matrix(matrix)), _) => Source::Matrix(Grid::reading(matrix)),
                    (None, Some(region)) => Source::Matrix(
                        Grid::reading(self.matrix(region.operand)).slice(region.ranges),
                    ),
                    _ => return Err(BAD_INPUT),
                },
            );
        }

        let mut results = empty_results(program);
        let mut staged = None;
        // The update goes first, or a store could take its target.
        let mut update = None;
        if let Some(region) = region {
            update = Some(self.place_update(region, &mut staged)?);
        }
        for store in &program.stores {
            let (matrix, grid) = match update.take_if(|_| store.target.is_some()) {
                Some(placed) => placed,
                None => self.place_store(store)?,
            };
            let early = self
                .views(grid)
                .all(|(load, view)| view != grid.layout || load.last_use < store.step);
            self.pass.destinations.push(Destination { grid, early });
            results[store.output] = matrix.into();
        }
        for total in &program.totals {
            let finishes = finishes_columns || total.axis == Axis::EachRow;
            let mut matrix = if finishes { vector_for(total, shape, self.context)? } else { None };
            self.pass
                .sinks
                .push(Sink { axis: total.axis, vector: matrix.as_mut().map(Grid::writing) });
            results[total.output] = matrix.map_or(Value::Empty, Value::Matrix);
        }

        // SAFETY: `check` matched every type and shape, and `args`, `results` and `staged` keep
        // every buffer alive. A destination is new, or claimed with each source in its buffer
        // either apart from it or of its layout.
        let partials = unsafe { self.pass.run(self.threads)? };
        if let Some(Staged { entries, region }) = &staged {
            // SAFETY: `entries` is new and has the region's shape, and the target is claimed.
            unsafe { pass::copy(Grid::reading(entries), *region, shape, self.threads, interrupt)? };
        }
        Ok((results, partials))
    }

    /// The updated matrix, and where the pass writes.
    fn place_update(
        &mut self,
        region: Region,
        staged: &mut Option<Staged>,
    ) -> Result<(Matrix, Grid), Fault> {
        let target = self.matrix(region.operand);
        if !operands::may_overwrite(self.args, target) {
            return self.replace(region);
        }
        let (written, [rows, cols]) = (Grid::reading(target).slice(region.ranges), self.pass.shape);
        let (dtype, nearly_all) = (target.dtype(), region.is_nearly_all_of(target));
        let overlapping = self.detach_broadcasts(written)?;
        if overlapping && nearly_all {
            return self.replace(region);
        }
        let (target, grid) = self.claim(region.operand);
        if !overlapping {
            return Ok((target, grid.slice(region.ranges)));
        }
        let entries = self.context.memory.matrix(dtype, rows, cols)?;
        let staged = staged.insert(Staged { entries, region: grid.slice(region.ranges) });
        Ok((target, Grid::writing(&mut staged.entries)))
    }

    /// Copies each broadcast row or column that the update would overwrite, as in `A -= A[0, :]`.
    /// Tells whether any other source overlaps `written`.
    fn detach_broadcasts(&mut self, written: Grid) -> Result<bool, Fault> {
        let (shape, mut overlapping) = (self.pass.shape, false);
        for (load, source) in self.pass.program.loads.iter().zip(&mut self.pass.sources) {
            let (Some(operand), Source::Matrix(grid)) = (load.operand, source) else { continue };
            let harmless =
                !grid.shares_buffer(written) || !written.layout.disturbs(grid.layout, shape);
            match &mut self.args[operand] {
                _ if harmless => {}
                Value::Matrix(matrix) if matrix.is_broadcast() => {
                    // Another load of the same operand may have copied it already.
                    if Grid::reading(matrix).shares_buffer(written) {
                        let copy = materialize(&matrix.stored_part(), self.threads, self.context)?;
                        *matrix = copy.broadcast(shape[0], shape[1]).ok_or(BAD_INPUT)?;
                    }
                    *grid = Grid::reading(matrix);
                }
                _ => overlapping = true,
            }
        }
        Ok(overlapping)
    }

    /// A new matrix in the target's place, with the entries that the pass will not write.
    fn replace(&self, region: Region) -> Result<(Matrix, Grid), Fault> {
        let old = self.matrix(region.operand);
        let [height, width] = old.shape();
        let mut new = self.context.memory.matrix(old.dtype(), height, width)?;
        let (from, to) = (Grid::reading(old), Grid::writing(&mut new));
        for ranges in region.surroundings(old.shape()) {
            let (start, shape) = (ranges.map(|range| range.start), ranges.map(|range| range.len));
            // SAFETY: the rectangle lies in both matrices, of which one is new.
            unsafe {
                pass::copy(from.at(start), to.at(start), shape, self.threads, self.pass.interrupt)?
            };
        }
        Ok((new, to.slice(region.ranges)))
    }

    fn place_store(&mut self, store: &Store) -> Result<(Matrix, Grid), Fault> {
        let reusable = |&operand: &usize| {
            let Value::Matrix(matrix) = &self.args[operand] else { return false };
            operands::may_hold_result(self.args, matrix, store.dtype)
                && self.views(Grid::reading(matrix)).all(|(_, view)| view == Layout::of(matrix))
        };
        if let Some(operand) = self.pass.program.signature.operands().find(reusable) {
            return Ok(self.claim(operand));
        }
        let mut matrix =
            self.context.memory.matrix(store.dtype, self.pass.shape[0], self.pass.shape[1])?;
        let grid = Grid::writing(&mut matrix);
        Ok((matrix, grid))
    }

    /// Takes an operand that `args` alone hold, and drops its other views so that it can be written.
    fn claim(&mut self, operand: usize) -> (Matrix, Grid) {
        let mut matrix = operands::claim(self.args, operand);
        let grid = Grid::writing(&mut matrix);
        // Writing ends the validity of pointers that were taken only to read.
        for source in &mut self.pass.sources {
            if let Source::Matrix(view) = source
                && view.shares_buffer(grid)
            {
                *view = grid.with_layout(view.layout);
            }
        }
        (matrix, grid)
    }

    fn matrix(&self, operand: usize) -> &Matrix {
        operands::matrix(self.args, operand)
    }

    /// The loads that read `grid`'s buffer.
    fn views(&self, grid: Grid) -> impl Iterator<Item = (&Load, Layout)> {
        self.pass.program.loads.iter().zip(&self.pass.sources).filter_map(move |(load, source)| {
            match source {
                Source::Matrix(view) if view.shares_buffer(grid) => Some((load, view.layout)),
                _ => None,
            }
        })
    }
}
