//! Splits a pass into blocks. The cuts never depend on the number of threads, and partial results
//! join in the tree of the cuts, so every run gives the same bits.

use super::program::Program;
use super::raw::{Destination, Grid, LANES, NARROW, Source, finish_rows, run_tiles};
use super::rect::Rect;
use super::reducer::{DEPTH, Fan, States};
use crate::backend::layout::Layout;
use crate::backend::{Fault, Interrupt};
use crate::ops::Axis;
use crate::value::Threads;
use smallvec::SmallVec;

/// The most entries in a tile of 64-bit values, unless some operand is transposed.
pub const TILE: usize = 512;
/// Rows up to this long share a tile even if some operand must be copied for that.
const GATHERED: usize = 128;
/// The most entries in a block.
pub const BLOCK: usize = 1 << 16;
/// A large pass is cut into this many blocks, or more, so that threads finish together.
const BLOCKS: usize = 128;
/// The most rows or columns for which a block keeps states.
const STATES: usize = 4096;
/// A tile's shape when some operand is transposed: whole cache lines both ways.
const PATCH: [usize; 2] = [16, 64];
/// The most columns in a block of such tiles.
const PATCH_BLOCK: usize = 256;
/// Less work than this, in additions, is over before another thread wakes.
const PARALLEL_COST: usize = 1 << 19;

/// Where an aggregate by row or by column goes.
#[derive(Clone, Copy)]
pub struct Sink {
    pub axis: Axis,
    pub vector: Option<Grid>,
}

/// For each aggregate, the states whose results are not written yet.
pub type Partials = SmallVec<[States; 1]>;

/// A program bound to its operands, over a shape that is not empty.
pub struct Pass<'a> {
    pub program: &'a Program,
    pub interrupt: &'a Interrupt,
    pub shape: [usize; 2],
    pub sources: SmallVec<[Source; 16]>,
    pub destinations: SmallVec<[Destination; 4]>,
    pub sinks: SmallVec<[Sink; 2]>,
}

impl Pass<'_> {
    /// Gives the state of each aggregate over the whole.
    ///
    /// # Safety
    /// The sources and destinations must suit `run_tiles` over all of `shape`, and each sink's
    /// vector must be new and of its aggregate's type and length.
    pub unsafe fn run(&mut self, threads: &Threads) -> Result<Partials, Fault> {
        let transposed = self.arrange();
        let [rows, cols] = self.shape;
        let (len, cost) = (rows * cols, self.program.cost.max(1));
        // The tiles of all the matrices, and those being fetched, must share the L1 cache.
        let crowded = self.layouts().count() > 3;
        let most = (TILE * size_of::<u64>() / self.program.widest.max(4)) >> usize::from(crowded);
        let tile = match cols {
            _ if len <= TILE => self.shape,
            _ if transposed => patch(self.shape),
            // Whole groups of rows, for the aggregates that take them side by side.
            _ if cols <= NARROW => [(most / cols / LANES).max(1) * LANES, cols],
            _ if cols <= GATHERED
                || cols <= most / 2 && self.layouts().all(|layout| layout.is_dense([2, cols])) =>
            {
                [most / cols, cols]
            }
            _ => [1, cols.min(most)],
        };
        let large = len.saturating_mul(cost) >= PARALLEL_COST;
        // Costly steps make even a small matrix worth sharing out.
        let block = if large {
            (PARALLEL_COST / 2 / cost).max(len / BLOCKS).clamp(TILE, BLOCK)
        } else {
            BLOCK
        };
        let (pass, whole) = (&*self, Rect::whole(self.shape));
        threads.run(large, |parallel| Walk { pass, tile, block, transposed, parallel }.over(whole))
    }

    fn layouts(&mut self) -> impl Iterator<Item = &mut Layout> {
        let read = self.sources.iter_mut().filter_map(|source| match source {
            Source::Matrix(grid) => Some(&mut grid.layout),
            Source::Scalar(_) => None,
        });
        read.chain(self.destinations.iter_mut().map(|destination| &mut destination.grid.layout))
    }

    /// Makes the rows as long and dense as the layouts allow. Tells whether some operand is still
    /// better read down its columns.
    fn arrange(&mut self) -> bool {
        let [rows, cols] = self.shape;
        let (mut transposed, mut upright, mut flat) = (false, false, true);
        for layout in self.layouts() {
            let [down, across] = layout.strides;
            transposed |= layout.is_transposed();
            upright |= (1..down).contains(&across);
            flat &= down == across * cols;
        }
        let ordered =
            self.program.totals.iter().any(|total| total.ordered && total.axis == Axis::Whole);
        let by_row = self.sinks.iter().any(|sink| sink.axis == Axis::EachRow);
        if cols == 1 && rows > 1 && !by_row || transposed && !upright && !ordered {
            self.shape.reverse();
            self.layouts().for_each(|layout| layout.strides.reverse());
            for sink in &mut self.sinks {
                sink.axis = match sink.axis {
                    Axis::Whole | Axis::Both => Axis::Whole,
                    Axis::EachRow => Axis::EachColumn,
                    Axis::EachColumn => Axis::EachRow,
                };
            }
            return self.arrange();
        }
        if flat && self.sinks.iter().all(|sink| sink.axis == Axis::Whole) {
            self.shape = [1, rows * cols];
        }
        transposed
    }
}

struct Walk<'a> {
    pass: &'a Pass<'a>,
    tile: [usize; 2],
    block: usize,
    transposed: bool,
    parallel: bool,
}

impl Walk<'_> {
    fn over(&self, rect: Rect) -> Result<Partials, Fault> {
        let Pass { program, interrupt, sinks, shape, .. } = self.pass;
        // At every level, since `join` runs its second half even when the first has failed.
        interrupt.check()?;
        let mut partials = match self.cut(rect) {
            None => self.block(rect),
            Some(axis) => self.halves(rect, axis)?,
        };
        for ((states, sink), total) in partials.iter_mut().zip(sinks).zip(&program.totals) {
            let reduced = usize::from(sink.axis == Axis::EachRow);
            if let Some(vector) = sink.vector
                && rect.shape[reduced] == shape[reduced]
                && !states.is_empty()
            {
                total.reducer.finish(states, shape[reduced]);
                let layout = Layout { offset: rect.start[1 - reduced], strides: [0, 1] };
                // SAFETY: these rows or columns lie wholly in `rect`, so no other call has them.
                unsafe { total.narrow.apply(states, vector.with_layout(layout)) };
                *states = States::new();
            }
        }
        Ok(partials)
    }

    /// The axis to halve, unless `rect` is one block. Cutting long rows first keeps the states
    /// few: an unfinished row then stands for thousands of entries.
    fn cut(&self, rect: Rect) -> Option<usize> {
        let ([rows, cols], large) = (rect.shape, rect.len() > self.block);
        let keeps = |axis| self.pass.sinks.iter().any(|sink| sink.axis == axis);
        let widest = if self.transposed { PATCH_BLOCK } else { STATES };
        if cols > widest && (large || keeps(Axis::EachColumn)) || large && rows == 1 {
            Some(1)
        } else {
            (large || rows > STATES && keeps(Axis::EachRow)).then_some(0)
        }
    }

    fn halves(&self, rect: Rect, axis: usize) -> Result<Partials, Fault> {
        let (first, second) = rect.halves(axis, self.tile[axis]);
        let (mut partials, later) = both(self.parallel, || self.over(first), || self.over(second))?;
        let side_by_side = [Axis::EachRow, Axis::EachColumn][axis];
        for (index, (states, later)) in partials.iter_mut().zip(later).enumerate() {
            if self.pass.sinks[index].axis == side_by_side {
                states.extend_from_slice(&later);
            } else {
                self.pass.program.totals[index].reducer.merge(states, &later);
            }
        }
        Ok(partials)
    }

    fn block(&self, block: Rect) -> Partials {
        let Pass { program, shape, sources, destinations, sinks, .. } = self.pass;
        let [rows, cols] = block.shape;
        let tile = [self.tile[0].min(rows), self.tile[1].min(cols)];
        let layers = if tile[1] == cols && tile[0] < rows { (tile[0] / DEPTH).max(1) } else { 1 };
        let fan = |index: usize| Fan { axis: sinks[index].axis, block, cols: shape[1], layers };
        let reducer = |index: usize| program.totals[index].reducer;

        let mut partials = Partials::new();
        // A narrow row is never cut, so it goes straight to its result and needs no state.
        let direct = |index: usize| {
            sinks[index].vector.filter(|_| sinks[index].axis == Axis::EachRow && shape[1] <= NARROW)
        };
        for index in 0..sinks.len() {
            partials.push(
                direct(index).map_or_else(|| reducer(index).start(&fan(index)), |_| States::new()),
            );
        }
        let absorb = |index, tile: Rect, entries: &[u8]| {
            let Some(vector) = direct(index) else {
                return reducer(index).absorb(&mut partials[index], &fan(index), tile, entries);
            };
            let vector = vector.with_layout(Layout { offset: tile.start[0], strides: [1, 0] });
            // SAFETY: these rows lie in this block alone.
            unsafe { finish_rows(&program.totals[index], entries, cols, vector) };
        };
        // SAFETY: the contract of `Pass::run`; blocks do not overlap.
        unsafe { run_tiles(program, sources, destinations, block, tile, absorb) };
        for (index, states) in partials.iter_mut().enumerate() {
            if layers > 1 && sinks[index].axis == Axis::EachColumn {
                reducer(index).join_layers(states, &fan(index));
            }
        }
        partials
    }
}

/// `PATCH`, stretched along one axis when the shape is short along the other.
fn patch([rows, cols]: [usize; 2]) -> [usize; 2] {
    let len = PATCH[0] * PATCH[1];
    let width = cols.min(len / rows.min(PATCH[0]));
    [len / width, width]
}

fn both<R: Send>(
    parallel: bool,
    first: impl FnOnce() -> Result<R, Fault> + Send,
    second: impl FnOnce() -> Result<R, Fault> + Send,
) -> Result<(R, R), Fault> {
    if !parallel {
        return Ok((first()?, second()?));
    }
    let (first, second) = rayon::join(first, second);
    Ok((first?, second?))
}

/// # Safety
/// As for `Grid::copy_to`.
pub unsafe fn copy(
    from: Grid,
    to: Grid,
    shape: [usize; 2],
    threads: &Threads,
    interrupt: &Interrupt,
) -> Result<(), Fault> {
    let len = shape[0] * shape[1];
    if len == 0 {
        return Ok(());
    }
    if len <= GATHERED {
        // SAFETY: the caller's promise.
        unsafe { from.copy_few(to, shape) };
        return Ok(());
    }
    let crossing = from.layout.is_transposed() != to.layout.is_transposed();
    threads.run(len >= PARALLEL_COST / 2, |parallel| {
        Copy { from, to, crossing, parallel, interrupt }.over(Rect::whole(shape))
    })
}

struct Copy<'a> {
    from: Grid,
    to: Grid,
    /// Whether one side is transposed, so that only small patches are near in both.
    crossing: bool,
    parallel: bool,
    interrupt: &'a Interrupt,
}

impl Copy<'_> {
    fn over(&self, rect: Rect) -> Result<(), Fault> {
        self.interrupt.check()?;
        let [rows, cols] = rect.shape;
        if rect.len() > BLOCK {
            let axis = usize::from(if self.crossing { cols > rows } else { rows == 1 });
            let (first, second) = rect.halves(axis, PATCH[axis]);
            return both(self.parallel, || self.over(first), || self.over(second)).map(drop);
        }
        let tile = if self.crossing { patch(rect.shape) } else { rect.shape };
        for tile in rect.tiles(tile) {
            // SAFETY: the contract of `copy`; tiles do not overlap.
            unsafe { self.from.at(tile.start).copy_to(self.to.at(tile.start), tile.shape) };
        }
        Ok(())
    }
}
