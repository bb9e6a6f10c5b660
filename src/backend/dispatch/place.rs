//! Whether work is worth a launch on the device, given where its operands are.

use super::Dispatcher;
use crate::backend::choice::Choice;
use crate::backend::gpu::{self, Device};
use crate::backend::{Context, Fault};
use crate::ir::{Kernel, Output};
use crate::ops::Axis;
use crate::value::{Matrix, Value};
use std::mem::replace;

/// Small work takes its operands to the host only after this many small launches in a row.
const SMALL_LAUNCHES: usize = 64;
/// Work on fewer entries goes to a device only to save a transfer that is certain.
const TINY: usize = 64;

impl Dispatcher {
    /// Where an instruction will run, for people. `entries` is the size of its work, if known.
    #[cfg(feature = "cli")]
    pub fn place_of(&self, op: &crate::ir::Op, entries: Option<usize>) -> String {
        use crate::ir::{Op, Routine};
        let (device, offload) = (self.chosen(), self.placement.offload);
        let moves = matches!(op, Op::Routine(Routine::ToDevice | Routine::Sync));
        match (op, device, entries) {
            (_, device, _) if moves => format!("on {}", device.as_deref().unwrap_or("the GPU")),
            (Op::Routine(routine), Some(_), _) if !gpu::routine::runs(*routine) => {
                "on the cpu, which downloads its operands".into()
            }
            (_, None, _) => "on the cpu".into(),
            (_, Some(device), Some(entries)) if entries < offload => {
                format!("small, so on the cpu unless an operand is only on {device}")
            }
            (_, Some(device), None) if offload > 0 => format!("on {device} unless it is small"),
            (_, Some(device), _) => format!("on {device}"),
        }
    }

    /// Whether a small kernel's results are of the kind that the next large one reads. Made on the
    /// host between two large kernels, they would be uploaded at every turn of a loop.
    pub(super) fn may_feed_device(&self, kernel: &Kernel, work: usize) -> bool {
        let is_data = |output: &Output| match *output {
            Output::Aggregate { axis: Axis::Whole, .. } | Output::Update { .. } => false,
            Output::Store { node } | Output::Aggregate { node, .. } => {
                kernel.nodes[node].dtype.is_float()
            }
        };
        self.placement.choice != Choice::Cpu && work >= TINY && kernel.outputs.iter().all(is_data)
    }

    /// How much of this work the device can do: none, if it needs `f64` and the device lacks that.
    pub(super) fn feasible(
        &self,
        work: usize,
        needs_f64: impl Fn() -> bool,
        context: &mut Context,
    ) -> usize {
        let lacking = self.device().filter(|device| !device.info().has_f64 && needs_f64());
        let Some(device) = lacking else { return work };
        if work >= self.placement.offload.max(1) && !replace(&mut context.warned_of_f64, true) {
            context.warnings.push(Fault::HostF64 { device: device.info().id.clone() });
        }
        0
    }

    /// The device for work on this many entries, or `None` once the host can read every operand.
    /// Operand `target` is written.
    pub(super) fn place(
        &self,
        work: usize,
        args: &mut [Value],
        target: Option<usize>,
        may_feed_device: bool,
        context: &mut Context,
    ) -> Result<Option<&Device>, Fault> {
        let offload = self.placement.offload;
        let mut matrices = args.iter().filter_map(Value::as_matrix);
        let on_device = if work == 0 {
            false
        } else if work >= offload {
            let has_copy = |matrix: &Matrix| matrix.device_copy().is_some();
            self.placement.choice != Choice::Cpu || matrices.any(has_copy)
        } else {
            // A write on the host would have the whole buffer uploaded again.
            let written = target.and_then(|at| args.get(at)?.as_matrix());
            let written = written
                .filter(|matrix| matrix.device_copy().is_some() && matrix.buffer_len() >= offload);
            let moved = matrices
                .filter(|matrix| !matrix.is_on_host())
                .chain(written)
                .map(Matrix::buffer_len)
                .max();
            // Launches go on until they have cost as much as moving there and back would.
            let patience = SMALL_LAUNCHES + moved.unwrap_or(0) / gpu::ENTRIES_A_WAIT * 2;
            (moved.is_some() || may_feed_device)
                && context.small_launches.is_some_and(|count| count < patience)
        };
        let Some(device) = self.device().filter(|_| on_device) else {
            return gpu::bring_to_host(args, &context.memory).map(|()| None);
        };
        context.small_launches =
            context.small_launches.filter(|_| work < offload).map_or(0, |count| count + 1).into();
        context.interrupt.check()?;
        for (at, arg) in args.iter_mut().enumerate() {
            if let Value::Matrix(view) = arg
                && Some(at) != target
                && !device.takes_whole_buffer(view)
            {
                self.cut_out(view, context)?;
            }
        }
        device.pace(work)?;
        Ok(Some(device))
    }

    /// Gives a view on the host a buffer of its own, so that only its entries are uploaded.
    fn cut_out(&self, view: &mut Matrix, context: &Context) -> Result<(), Fault> {
        let part = view.stored_part();
        if part.numel() <= view.buffer_len() / 2 {
            *view = self.cpu.materialize(&part, context)?.repeated_to(view.shape());
        }
        Ok(())
    }
}
