//! The sizes of a sweep's values, and from them the size of a block.

use crate::backend::region;
use crate::backend::scale::bytes_read_a_row;
use crate::ir::{Op, Output, Part, Routine, Stage, Sweep};
use crate::ops::Axis;
use crate::value::{DType, Scalar, Value};

/// What a block reads and makes should stay in the L2 cache.
const BLOCK_BYTES: usize = 1 << 19;
/// With more entries than this in what all blocks share, products are bound by arithmetic, and
/// are faster whole.
const MOST_SHARED: usize = 1 << 20;
/// In memory, fewer rows are never cut.
const FEWEST_ROWS: usize = 32;

pub struct Extent {
    pub rows: usize,
    /// Of each slot that holds a matrix.
    pub types: Vec<(DType, [usize; 2])>,
    /// Depends on shapes alone, so the rounding of totals does not depend on the thread count.
    pub block_rows: usize,
    /// What a row takes in a block.
    pub row_bytes: usize,
    /// The entries of the shared operands and of the totals.
    pub shared: usize,
    /// Whether blocks are faster than whole stages.
    pub pays: bool,
}

impl Extent {
    /// `None` for operands that are sparse or do not fit together, and unless `any_size`, for few rows.
    pub fn of(sweep: &Sweep, args: &[Value], any_size: bool) -> Option<Self> {
        let inputs = || args.iter().zip(&sweep.parts);
        let height = |arg: &Value, part| Some(arg.shape()?[usize::from(part == Part::Columns)]);
        let (first, &part) = inputs().find(|(_, part)| part.is_tall())?;
        let rows = height(first, part).filter(|&rows| rows >= FEWEST_ROWS || any_size)?;
        let is = |arg: &Value, int| matches!(*arg, Value::Scalar(Scalar::Int(own)) if own == int);
        let agree = inputs().all(|(arg, &part)| match part {
            _ if arg.is_sparse() => false,
            Part::Rows | Part::Columns => height(arg, part) == Some(rows),
            Part::Positions => arg.shape() == Some([rows, 1]),
            Part::Count => is(arg, rows as i64),
            Part::Exactly(value) => is(arg, value),
            Part::All => true,
        });
        if !agree || rows == 0 {
            return None;
        }
        let type_of = |arg: &Value| arg.dtype().zip(arg.shape()).unwrap_or((DType::F64, [0; 2]));
        let types = args.iter().map(type_of).collect();
        let mut extent = Self { rows, types, block_rows: 0, row_bytes: 0, shared: 0, pays: false };
        sweep.stages.iter().try_for_each(|stage| extent.add_results(stage, sweep, args))?;
        extent.weigh(sweep, args);
        Some(extent)
    }

    fn add_results(&mut self, stage: &Stage, sweep: &Sweep, args: &[Value]) -> Option<()> {
        use Routine::*;
        let shape = |at: usize| self.types[stage.args[at]].1;
        let size = |at: usize| match args.get(stage.args[at])? {
            Value::Scalar(Scalar::Int(size)) => usize::try_from(*size).ok(),
            _ => None,
        };
        let (rows, cols) = (self.rows, shape(0)[1]);
        let tall = stage.args.iter().filter(|&&slot| sweep.parts[slot].is_tall());
        let mut widths = tall.map(|&slot| self.types[slot].1[1]);
        let result = match &stage.op {
            Op::Kernel(kernel) => {
                let cols =
                    widths.next().filter(|&cols| cols > 0 && widths.all(|own| own == cols))?;
                for output in &kernel.outputs {
                    let dtype = kernel.nodes[output.node()].dtype;
                    self.types.push(match *output {
                        Output::Aggregate { op, axis, .. } => match axis {
                            Axis::EachRow => (op.result(dtype)?, [rows, 1]),
                            Axis::EachColumn => (op.result(dtype)?, [1, cols]),
                            Axis::Whole | Axis::Both => (op.result(dtype)?, [1, 1]),
                        },
                        _ => (dtype, [rows, cols]),
                    });
                }
                return Some(());
            }
            Op::Transpose => [cols, shape(0)[0]],
            Op::Broadcast { .. } => [rows, size(2).filter(|&own| cols == 1 || cols == own)?],
            Op::Slice => {
                let bounds = stage.args[1..].iter().map(|&slot| args.get(slot).cloned());
                region(shape(0), &bounds.collect::<Option<Vec<_>>>()?).ok()?.map(|range| range.len)
            }
            Op::Routine(routine) => match routine {
                _ if routine.is_product() => {
                    (cols == shape(1)[0]).then(|| [shape(0)[0], shape(1)[1]])?
                }
                Lstsq => (cols > 0).then(|| [cols, shape(1)[1]])?,
                OneHot => [rows, size(1).filter(|_| cols == 1)?],
                GatherCols => [rows, shape(1)[0].checked_mul(shape(1)[1])?],
                GatherRows => [rows, (shape(1)[1] == 1).then_some(cols)?],
                JoinCols => [rows, widths.try_fold(0, usize::checked_add)?],
                SearchSorted | GatherAlong => shape(1),
                Quantile => [rows, 1],
                GatherAt => (shape(2)[1] == 1).then_some([rows, 1])?,
                AddAt => (shape(1)[1] == 1 && shape(3)[1] == 1).then_some([rows, cols])?,
                _ => [rows, cols],
            },
            _ => return None,
        };
        // Below this, no sum of a sweep's sizes in bytes overflows.
        result[0].checked_mul(result[1]).filter(|&entries| entries as u64 >> 52 == 0)?;
        self.types.push((stage.dtype, result));
        Some(())
    }

    fn weigh(&mut self, sweep: &Sweep, args: &[Value]) {
        let mut widths = vec![0; self.types.len()];
        let (mut read, mut made, mut moved) = (0usize, 0usize, 0usize);
        for (slot, (arg, &part)) in args.iter().zip(&sweep.parts).enumerate() {
            let Some(matrix) = arg.as_matrix().filter(|_| part.is_tall()) else { continue };
            widths[slot] = bytes_read_a_row(&super::upright(matrix.clone(), part));
            let mut earlier = args[..slot].iter().filter_map(Value::as_matrix);
            if !earlier.any(|other| other.shares_buffer(matrix) && other.numel() == matrix.numel())
            {
                read = read.saturating_add(widths[slot]);
            }
        }
        for stage in &sweep.stages {
            for slot in stage.results.clone().filter(|&slot| sweep.parts[slot].is_tall()) {
                let own = self.bytes(slot, 1);
                widths[slot] = if stage.is_view() { widths[stage.args[0]].min(own) } else { own };
                made = made.saturating_add(if stage.is_view() { 0 } else { own });
            }
            let values = stage.args.iter().copied().chain(stage.results.clone());
            for slot in values.filter(|_| !stage.is_view()) {
                let [rows, cols] = self.types[slot].1;
                let is_product =
                    matches!(stage.op, Op::Routine(_)) && sweep.parts[slot] == Part::All;
                self.shared = self.shared.saturating_add(if is_product { rows * cols } else { 0 });
                moved = moved.saturating_add(widths[slot]);
            }
        }
        self.row_bytes = read.saturating_add(made).max(1);
        // A block repeats the work on what is shared, so it needs rows in proportion to its side.
        let is_fit = matches!(sweep.stages[0].op, Op::Routine(Routine::Lstsq));
        let least = if is_fit { 8 * self.types[0].1[1] } else { self.shared.isqrt() / 4 };
        let room = BLOCK_BYTES.saturating_sub(self.shared.saturating_mul(size_of::<f64>()));
        let rows = (room / self.row_bytes).max(least).max(1);
        self.block_rows = if rows >= 16 { rows / 16 * 16 } else { rows };
        // A stored result is written twice: in the block, and then in its place.
        let stored = sweep.stored().map(|slot| widths[slot]).fold(0, usize::saturating_add);
        let saved = moved.saturating_sub(read).saturating_sub(stored.saturating_mul(3) / 2);
        self.pays = sweep.stages.len() > 1
            && self.rows / 2 >= self.block_rows
            && self.shared <= MOST_SHARED
            && saved >= self.row_bytes / 8;
    }

    /// Of this many rows of a tall value.
    fn bytes(&self, slot: usize, rows: usize) -> usize {
        let (dtype, shape) = self.types[slot];
        (shape[0] * shape[1] / self.rows * rows).saturating_mul(dtype.bytes())
    }

    /// Of this many rows of every tall result.
    pub fn result_bytes(&self, sweep: &Sweep, rows: usize) -> usize {
        let work = sweep.stages.iter().filter(|stage| !stage.is_view());
        let tall = work.flat_map(|at| at.results.clone()).filter(|&at| sweep.parts[at].is_tall());
        tall.map(|slot| self.bytes(slot, rows)).fold(0, usize::saturating_add)
    }

    /// The shape of the widest result that is stored.
    pub fn widest_result(&self, sweep: &Sweep) -> Option<[usize; 2]> {
        sweep.stored().map(|slot| self.types[slot].1).max()
    }
}
