//! Finds memory for a launch's aggregates, and joins their partial states.

use super::cut::{Cut, UNROLL};
use super::fold::SLOT;
use super::pass::Arguments;
use super::program::{Program, Total};
use crate::backend::Fault;
use crate::backend::gpu::driver::MAX_GROUPS;
use crate::backend::gpu::{Arg, Block, Device};
use crate::ops::Axis;
use crate::value::{Matrix, Value};
use std::sync::Arc;

/// Where a kernel puts an aggregate.
#[derive(Clone)]
struct Sink {
    block: Arc<Block>,
    /// In bytes.
    offset: usize,
    /// The entries in each result, or 0 to leave the states unfinished.
    count: usize,
}

struct Placed<'a> {
    total: &'a Total,
    /// `None` for a scalar.
    matrix: Option<Matrix>,
    sink: Sink,
    lines: usize,
    /// The states that the launch leaves for each result, and their place if there are several.
    parts: usize,
    partial: Option<Arc<Block>>,
}

pub struct Totals<'a> {
    device: &'a Device,
    entries: usize,
    placed: Vec<Placed<'a>>,
    /// A slot for each aggregate, so that one transfer brings every scalar.
    scalars: Option<Arc<Block>>,
}

impl<'a> Totals<'a> {
    pub fn place(
        device: &'a Device,
        program: &'a Program,
        [rows, cols]: [usize; 2],
        cut: Cut,
    ) -> Result<Self, Fault> {
        let mut totals = Self { device, entries: rows * cols, placed: Vec::new(), scalars: None };
        if program.totals.iter().any(|total| total.axis == Axis::Whole) {
            totals.scalars = Some(device.scratch(program.totals.len() * SLOT)?);
        }
        for (index, total) in program.totals.iter().enumerate() {
            let (shape, count, parts) = match total.axis {
                Axis::Whole | Axis::Both => ([1, 1], rows * cols, cut.groups),
                Axis::EachRow => ([rows, 1], cols, cut.segments()),
                Axis::EachColumn => ([1, cols], rows, cut.segments()),
            };
            let (matrix, sink) = match &totals.scalars {
                Some(block) if total.axis == Axis::Whole => {
                    let count = if total.fold.is_finished_on_host() { 0 } else { count };
                    (None, Sink { block: block.clone(), offset: index * SLOT, count })
                }
                _ => {
                    let (matrix, block) = device.matrix(total.fold.result(), shape)?;
                    (Some(matrix), Sink { block, offset: 0, count })
                }
            };
            let lines = shape[0] * shape[1];
            let bytes = lines.saturating_mul(parts).saturating_mul(total.fold.state_bytes());
            let partial = (parts > 1).then(|| device.scratch(bytes)).transpose()?;
            totals.placed.push(Placed { total, matrix, sink, lines, parts, partial });
        }
        Ok(totals)
    }

    pub fn bind(&self, arguments: &mut Arguments) {
        for placed in &self.placed {
            let unfinished = |block| Sink { block, offset: 0, count: 0 };
            let sink = placed.partial.clone().map_or_else(|| placed.sink.clone(), unfinished);
            arguments.memory.push(sink.block.into());
            arguments.words.extend([sink.offset as u64, sink.count as u64]);
        }
    }

    /// After the launch.
    pub fn finish(self, results: &mut [Value]) -> Result<(), Fault> {
        let group = self.device.info().group_size;
        for Placed { total, sink, lines, parts, partial, .. } in &self.placed {
            let Some(partial) = partial else { continue };
            let lanes = parts.div_ceil(UNROLL).next_power_of_two().min(group);
            let mut args = vec![partial.clone().into(), sink.block.clone().into()];
            args.extend([sink.offset, sink.count, *lines, *parts, lanes].map(Arg::from));
            self.device.launch(
                &total.join,
                lines.div_ceil(group / lanes).min(MAX_GROUPS),
                &args,
            )?;
        }
        let mut slots = vec![0; self.placed.len() * SLOT];
        if let Some(block) = &self.scalars {
            self.device.download(block, 0, &mut slots)?;
        }
        for (Placed { total, matrix, .. }, slot) in self.placed.into_iter().zip(slots.chunks(SLOT))
        {
            let scalar = || Value::Scalar(total.fold.scalar(slot, self.entries));
            results[total.output] = matrix.map_or_else(scalar, Value::Matrix);
        }
        Ok(())
    }
}
