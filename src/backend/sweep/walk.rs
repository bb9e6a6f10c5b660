//! Cuts a sweep's rows into blocks. The cuts never depend on the number of threads, and totals
//! join in the tree of the cuts, so every run gives the same bits.

use super::sink::Sink;
use super::totals::Totals;
use super::{Failure, Launch, block};
use crate::backend::operands::{claim, may_hold_result};
use crate::backend::scale::{Reader, rows_of};
use crate::backend::{Context, Dispatcher, Fault, Placement};
use crate::value::{Matrix, Threads, Value};
use std::mem::take;
use std::ops::Range;

/// The blocks are shared out in about this many runs, so that threads finish together.
const RUNS: usize = 256;
/// Less work than this, in additions, is over before another thread wakes.
const PARALLEL_COST: usize = 1 << 19;
/// In multiplications: a block with more shares out its own work too.
const HEAVY_BLOCK: usize = 1 << 25;
/// Like a kernel's tiles, blocks of up to this size do not count against the memory limit.
const UNCOUNTED_BYTES: usize = 1 << 20;

enum Source {
    Shared(Value),
    Rows(Matrix),
    /// The rows that this sink had before.
    Overwritten(usize),
}

struct Walk<'a> {
    launch: Launch<'a>,
    rows: Range<usize>,
    sources: Vec<Source>,
    sinks: Vec<Sink>,
    backend: Dispatcher,
    context: &'a Context,
}

/// `args` hold only these rows, upright, and on the host or on disk.
pub fn run(
    launch: Launch,
    rows: Range<usize>,
    args: &mut [Value],
    threads: &Threads,
    context: &Context,
) -> Result<(Vec<Matrix>, Totals), Failure> {
    let Launch { sweep, extent } = launch;
    let mut overwritten = vec![None; args.len()];
    let mut sinks = Vec::new();
    for slot in sweep.stored() {
        let (dtype, [_, cols]) = extent.types[slot];
        let shape = [rows.len(), cols];
        sinks.push(Sink::new(match (0..args.len()).find(|&at| may_take(launch, args, at, slot)) {
            None => context.scale.room_for(dtype, shape, &context.memory)?,
            Some(at) => take_over(args, at, &mut overwritten, sinks.len()),
        }));
    }
    let source = |(at, arg): (usize, &mut Value)| match (take(arg), overwritten[at]) {
        (_, Some(sink)) => Source::Overwritten(sink),
        (Value::Matrix(matrix), _) if sweep.parts[at].is_tall() => Source::Rows(matrix),
        (shared, _) => Source::Shared(shared),
    };
    let sources = args.iter_mut().enumerate().map(source).collect();

    let block_rows = extent.block_rows.min(rows.len());
    let block_bytes = block_rows.saturating_mul(extent.row_bytes).saturating_add(extent.shared);
    let counted = block_bytes.saturating_sub(UNCOUNTED_BYTES) as u128;
    context.memory.check(counted, || format!("a block of {block_rows} rows of this step"))?;
    let cost = rows.len().saturating_mul(extent.row_bytes / 2 + extent.shared / 8);
    let totals = extent.shared.saturating_mul(size_of::<f64>()).saturating_sub(UNCOUNTED_BYTES);
    let a_thread = counted + totals as u128;
    let has_room = a_thread * threads.count() as u128 <= context.memory.available() as u128;
    let is_heavy = block_rows.saturating_mul(extent.shared) > HEAVY_BLOCK;
    let inner = if is_heavy { threads.clone() } else { Threads::one() };
    let backend = Dispatcher::new(inner, Placement::default());
    let blocks = 0..rows.len().div_ceil(extent.block_rows);
    let walk = Walk { launch, rows, sources, sinks, backend, context };
    let totals = match blocks.is_empty() {
        true => Totals::default(),
        false => threads.run(cost >= PARALLEL_COST && has_room, |parallel| {
            let run = if parallel { blocks.len().div_ceil(RUNS) } else { blocks.len() };
            walk.share_out(blocks, run)
        })?,
    };
    Ok((walk.sinks.into_iter().map(Sink::finish).collect(), totals))
}

/// Whether a result may be written over an operand: each block has then read its rows for good.
fn may_take(launch: Launch, args: &[Value], at: usize, slot: usize) -> bool {
    let Some(matrix) = args[at].as_matrix() else { return false };
    let (dtype, [_, cols]) = launch.extent.types[slot];
    let layout = |view: &Matrix| (view.offset(), view.shape(), view.is_contiguous());
    matrix.cols() == cols
        && matrix.numel() > 0
        && matrix.disk().is_none_or(|disk| disk.is_temporary())
        && may_hold_result(args, matrix, dtype)
        && args.iter().zip(&launch.sweep.parts).all(|(arg, part)| {
            let view = arg.as_matrix().filter(|view| view.shares_buffer(matrix));
            view.is_none_or(|view| part.is_tall() && layout(view) == layout(matrix))
        })
}

fn take_over(
    args: &mut [Value],
    at: usize,
    overwritten: &mut [Option<usize>],
    sink: usize,
) -> Matrix {
    let matrix = crate::backend::operands::matrix(args, at);
    if matrix.is_far() {
        // With this second holder, no other result takes it.
        return matrix.clone();
    }
    for (arg, source) in args.iter().zip(overwritten) {
        if arg.as_matrix().is_some_and(|view| view.shares_buffer(matrix)) {
            *source = Some(sink);
        }
    }
    claim(args, at)
}

impl Walk<'_> {
    /// Runs of up to `run` blocks stay on one thread.
    fn share_out(&self, blocks: Range<usize>, run: usize) -> Result<Totals, Failure> {
        if blocks.len() <= run {
            return self.context.with_scratch(|context| self.in_turn(blocks, context));
        }
        let (first, second) = halves(blocks);
        let both = rayon::join(|| self.share_out(first, run), || self.share_out(second, run));
        self.context.with_scratch(|context| self.joined(both, context))
    }

    fn in_turn(&self, blocks: Range<usize>, context: &mut Context) -> Result<Totals, Failure> {
        context.interrupt.check()?;
        if blocks.len() == 1 {
            return self.block(blocks.start, context);
        }
        let (first, second) = halves(blocks);
        let first = match self.in_turn(first, context) {
            Err(failure) if failure.stage == 0 => return Err(failure),
            first => first,
        };
        let second = self.in_turn(second, context);
        self.joined((first, second), context)
    }

    /// Of two failures, the one that whole stages would have met first.
    fn joined(
        &self,
        both: (Result<Totals, Failure>, Result<Totals, Failure>),
        context: &Context,
    ) -> Result<Totals, Failure> {
        match both {
            (Ok(first), Ok(second)) => Ok(first.merge(second, self.launch, context)?),
            (Err(first), Err(second)) if second.stage < first.stage => Err(second),
            (Err(failure), _) | (_, Err(failure)) => Err(failure),
        }
    }

    fn block(&self, number: usize, context: &mut Context) -> Result<Totals, Failure> {
        let start = number * self.launch.extent.block_rows;
        let own = start..self.rows.len().min(start + self.launch.extent.block_rows);
        let mut reader = Reader::default();
        let input = |source: &Source| -> Result<Value, Fault> {
            Ok(match source {
                Source::Shared(value) => value.clone(),
                Source::Rows(matrix) => {
                    reader.read(&rows_of(matrix, own.clone()), &context.memory)?.into()
                }
                // SAFETY: these rows are this block's alone, and it writes them only at its end,
                // when nothing lent is left.
                Source::Overwritten(sink) => unsafe { self.sinks[*sink].lend(own.clone()) }.into(),
            })
        };
        let inputs = self.sources.iter().map(input).collect::<Result<Vec<_>, _>>()?;
        drop(reader);
        let rows = self.rows.start + own.start..self.rows.start + own.end;
        let (mut stored, totals) =
            block::run(self.launch, &self.backend, rows, inputs.into_iter(), context)?;
        for result in &mut stored {
            result.end_loan(&context.memory)?;
        }
        for (sink, result) in self.sinks.iter().zip(&stored) {
            // SAFETY: these rows are this block's alone, and no result is lent any more.
            unsafe { sink.write(own.start, result, context)? };
        }
        Ok(totals)
    }
}

fn halves(blocks: Range<usize>) -> (Range<usize>, Range<usize>) {
    let middle = blocks.start.midpoint(blocks.end);
    (blocks.start..middle, middle..blocks.end)
}
