//! Cumulative sums and products: the totals of short runs are scanned, and then each run.

use super::call::Call;
use super::contiguous;
use crate::backend::Fault;
use crate::backend::gpu::{Block, Device};
use crate::backend::routine::{NO_SCAN, Scan};
use crate::value::{DType, Matrix};
use std::sync::Arc;

/// The items that one thread takes.
const RUN: usize = 8;
const TOTAL_BYTES: usize = 24;

pub fn run(device: &Device, matrix: &Matrix, axis: usize, scan: Scan) -> Result<Matrix, Fault> {
    if matrix.dtype() < DType::I64 {
        return Err(NO_SCAN);
    }
    let (result, out) = device.matrix(matrix.dtype(), matrix.shape())?;
    if result.numel() > 0 {
        let matrix = contiguous(device, matrix)?;
        // A contiguous column is a row too.
        let (shape, axis) = match matrix.shape() {
            [rows, 1] if axis == 0 => ([1, rows], 1),
            shape => (shape, axis),
        };
        let scanner = Scanner { device, dtype: matrix.dtype(), axis, scan };
        scanner.level("ENTRIES", &device.reading(&matrix)?, matrix.offset(), shape, &out)?;
    }
    Ok(result)
}

struct Scanner<'a> {
    device: &'a Device,
    dtype: DType,
    axis: usize,
    scan: Scan,
}

impl Scanner<'_> {
    fn level(
        &self,
        items: &str,
        buffer: &Arc<Block>,
        first: usize,
        shape: [usize; 2],
        out: &Arc<Block>,
    ) -> Result<(), Fault> {
        let Self { device, dtype, axis, scan } = *self;
        let mut runs = shape;
        runs[axis] = shape[axis].div_ceil(RUN);
        let (tasks, has_carries) = (runs[0] * runs[1], runs[axis] > 1);
        let totals = device.scratch(if has_carries { tasks * TOTAL_BYTES } else { 0 })?;
        let operation = if let Scan::Sum = scan { "SUM" } else { "PRODUCT" };
        let names = [items, operation, ["DOWN", "ACROSS"][axis], &format!("RUN {RUN}")];
        let pass = |finish: bool| {
            let call = Call::new(device, include_str!("scan.c"), &names, dtype);
            let call = call.memory(out).memory(&totals).memory(buffer);
            call.words([first, shape[0], shape[1], finish.into()]).each(tasks)
        };
        if has_carries {
            pass(false)?;
            self.level("TOTALS", &totals, 0, runs, &totals)?;
        }
        pass(true)
    }
}
