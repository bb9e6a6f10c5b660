//! Chooses, at each launch, between the host and a device.

#[cfg(all(test, feature = "opencl"))]
mod tests;

use super::choice::{Choice, Settings};
use super::cpu::Cpu;
use super::cpu::unfinished::{self, Unfinished};
use super::gpu::{self, Device, DeviceError};
use super::{Context, Fault, Traffic, Values, region, scale, sparse};
use crate::ir::{Kernel, Output, Routine};
use crate::ops::Axis;
use crate::value::{DType, Matrix, Threads, Value};
use smallvec::smallvec;
use std::mem::replace;
use std::sync::{Arc, OnceLock};

/// Small work takes its operands to the host only after this many small launches in a row.
const SMALL_LAUNCHES: usize = 64;
/// Work on fewer entries goes to a device only to save a transfer that is certain.
const TINY: usize = 64;

/// Where work is to run.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub choice: Choice,
    /// Work on fewer entries is small, and costs less on the host than a launch does.
    pub offload: usize,
    pub tf32: bool,
}

impl Default for Placement {
    fn default() -> Self {
        Self { choice: Choice::Cpu, offload: 16_384, tf32: false }
    }
}

/// It may move values out of `args`, and changes in place any buffer that only they hold. The
/// operands' types have been verified; their sizes and values have not, so a wrong one must give
/// a `Fault`. Clones share their threads and their device.
#[derive(Clone, Debug, Default)]
pub struct Dispatcher {
    cpu: Cpu,
    placement: Placement,
    /// Gets all large work when it was chosen, and only its own matrices' when `gpu` opened it.
    device: Arc<OnceLock<Device>>,
    /// Whether `gpu` may open a device that was not chosen.
    pub opens_on_request: bool,
}

impl Dispatcher {
    /// Opens no device until `open`.
    pub fn new(threads: Threads, placement: Placement) -> Self {
        Self { cpu: Cpu::new(threads), placement, ..Self::default() }
    }

    /// The same, with the device of another choice.
    pub fn open(&self, choice: Choice) -> Result<Self, DeviceError> {
        let device = choice.open(self.settings())?.map_or_else(OnceLock::new, OnceLock::from);
        let placement = Placement { choice, ..self.placement };
        Ok(Self { placement, device: device.into(), ..self.clone() })
    }

    fn settings(&self) -> Settings {
        Settings { tf32: self.placement.tf32 }
    }

    pub fn threads(&self) -> &Threads {
        &self.cpu.threads
    }

    pub fn with_threads(&self, threads: Threads) -> Self {
        Self { cpu: Cpu::new(threads), ..self.clone() }
    }

    /// Before a device is opened.
    #[cfg(feature = "cli")]
    pub fn choosing(self, choice: Choice) -> Self {
        Self { placement: Placement { choice, ..self.placement }, ..self }
    }

    #[cfg(feature = "cli")]
    pub fn placement(&self) -> Placement {
        self.placement
    }

    pub fn device(&self) -> Option<&Device> {
        self.device.get()
    }

    /// The name of the device that gets all large work, open or not.
    pub fn chosen(&self) -> Option<String> {
        match (self.placement.choice, self.device()) {
            (Choice::Cpu, _) | (Choice::Auto, None) => None,
            (_, Some(device)) => Some(device.info().id.clone()),
            (choice, None) => Some(choice.to_string()),
        }
    }

    /// Where an instruction will run, for people. `entries` is the size of its work, if known.
    #[cfg(feature = "cli")]
    pub fn place_of(&self, op: &crate::ir::Op, entries: Option<usize>) -> String {
        use crate::ir::Op;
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

    pub fn wait(&self) -> Result<(), Fault> {
        self.device().map_or(Ok(()), Device::wait)
    }

    pub fn traffic(&self) -> Traffic {
        self.device().map(Device::traffic).unwrap_or_default()
    }

    pub fn kernel(
        &self,
        kernel: &Kernel,
        args: &mut [Value],
        context: &mut Context,
    ) -> Result<Values, Fault> {
        if context.scale.is_on()
            && let Some(results) = scale::kernel(self, kernel, args, context)?
        {
            return Ok(results);
        }
        if args.iter().any(Value::is_sparse) {
            return sparse::run_kernel(kernel, args, &self.cpu, context);
        }
        if self.device().is_some() {
            let target = kernel.target().map(|(_, target)| target);
            let work = match target.and_then(|at| Some((args.get(at)?.as_matrix()?, at))) {
                Some((matrix, at)) => {
                    region(matrix.shape(), &args[at + 1..])?.iter().map(|range| range.len).product()
                }
                None => args.iter().find_map(Value::as_matrix).map_or(0, Matrix::numel),
            };
            let needs_f64 = || kernel.nodes.iter().any(|node| node.dtype == DType::F64);
            let work = self.feasible(work, needs_f64, context);
            if let Some(device) =
                self.place(work, args, target, self.may_feed_device(kernel, work), context)?
            {
                return gpu::fused::run(device, kernel, args);
            }
        }
        self.cpu.kernel(kernel, args, context)
    }

    /// On the rows from `first` of dense matrices, of which there are more.
    pub(super) fn kernel_on_rows(
        &self,
        kernel: &Kernel,
        args: &mut [Value],
        first: usize,
        context: &mut Context,
    ) -> Result<(Values, Unfinished), Fault> {
        if self.device().is_none() || !unfinished::can_resume(kernel) {
            gpu::bring_to_host(args, &context.memory)?;
            return unfinished::run(kernel, args, first, self.threads(), context);
        }
        let shape = args.iter().find_map(Value::shape).unwrap_or_default();
        let mut results = self.kernel(kernel, args, context)?;
        let states = unfinished::resume(kernel, &mut results, shape, context)?;
        Ok((results, states))
    }

    /// `dtype` is the element type of the last result, for routines that make a matrix from nothing.
    pub fn routine(
        &self,
        routine: Routine,
        dtype: DType,
        args: &mut [Value],
        context: &mut Context,
    ) -> Result<Values, Fault> {
        if context.scale.is_on()
            && let Some(results) = scale::routine(self, routine, dtype, args, context)?
        {
            return Ok(results);
        }
        self.routine_here(routine, dtype, args, context)
    }

    /// With every operand and result in this process's memory, or its device's.
    pub(super) fn routine_here(
        &self,
        routine: Routine,
        dtype: DType,
        args: &mut [Value],
        context: &mut Context,
    ) -> Result<Values, Fault> {
        if routine.is_about_storage() || args.iter().any(Value::is_sparse) {
            return sparse::run_routine(routine, dtype, args, &self.cpu, context);
        }
        let result = match (routine, args.first().and_then(Value::as_matrix)) {
            (Routine::ToDevice, Some(matrix)) => self.to_device(matrix, context)?.into(),
            (Routine::ToHost, Some(matrix)) if self.device().is_some() => {
                self.to_host(matrix, context)?.into()
            }
            (Routine::DeviceOf, Some(matrix))
                if matrix.is_from_device()
                    && let Some(device) = Device::of(matrix) =>
            {
                Value::Str(device.info().id.as_str().into())
            }
            (Routine::Sync, _) => return self.wait().map(|()| Values::new()),
            _ => return self.compute(routine, dtype, args, context),
        };
        Ok(smallvec![result])
    }

    fn compute(
        &self,
        routine: Routine,
        dtype: DType,
        args: &mut [Value],
        context: &mut Context,
    ) -> Result<Values, Fault> {
        if self.device().is_some() {
            let runs = gpu::routine::runs(routine);
            let work = if runs { gpu::routine::work(routine, args) } else { 0 };
            let needs_f64 = || {
                let mut dtypes = args.iter().filter_map(Value::as_matrix).map(Matrix::dtype);
                // Normal numbers are drawn in `f64`, so that every device gives the same ones.
                routine == Routine::Normal
                    || dtype == DType::F64
                    || dtypes.any(|own| own == DType::F64)
            };
            let work = self.feasible(work, needs_f64, context);
            let target = routine.writes_first_operand().then_some(0);
            if let Some(device) = self.place(work, args, target, false, context)? {
                return gpu::routine::run(device, routine, dtype, args, context);
            }
        }
        self.cpu.routine(routine, dtype, args, context)
    }

    /// Whether a small kernel's results are of the kind that the next large one reads. Made on the
    /// host between two large kernels, they would be uploaded at every turn of a loop.
    fn may_feed_device(&self, kernel: &Kernel, work: usize) -> bool {
        let is_data = |output: &Output| match *output {
            Output::Aggregate { axis: Axis::Whole, .. } | Output::Update { .. } => false,
            Output::Store { node } | Output::Aggregate { node, .. } => {
                kernel.nodes[node].dtype.is_float()
            }
        };
        self.placement.choice != Choice::Cpu && work >= TINY && kernel.outputs.iter().all(is_data)
    }

    /// How much of this work the device can do: none, if it needs `f64` and the device lacks that.
    fn feasible(&self, work: usize, needs_f64: impl Fn() -> bool, context: &mut Context) -> usize {
        let lacking = self.device().filter(|device| !device.info().has_f64 && needs_f64());
        let Some(device) = lacking else { return work };
        if work >= self.placement.offload.max(1) && !replace(&mut context.warned_of_f64, true) {
            context.warnings.push(Fault::HostF64 { device: device.info().id.clone() });
        }
        0
    }

    /// The device for work on this many entries, or `None` once the host can read every operand.
    /// Operand `target` is written.
    fn place(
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

    /// A copy that only the host has.
    pub fn to_host(&self, matrix: &Matrix, context: &Context) -> Result<Matrix, Fault> {
        match gpu::host_view(matrix, &context.memory)? {
            view if view.device_copy().is_none() && view.holders() == 1 => Ok(view),
            view => self.cpu.materialize(&view, context),
        }
    }

    fn to_device(&self, matrix: &Matrix, context: &mut Context) -> Result<Matrix, Fault> {
        if self.device().is_none() && self.placement.choice == Choice::Cpu {
            let opened = self.opens_on_request.then(|| Choice::Auto.open(self.settings()));
            let device = opened.transpose()?.flatten().ok_or(DeviceError::NoneChosen)?;
            self.device.get_or_init(|| device);
        }
        let Some(device) = self.device().filter(|_| !matrix.is_from_device()) else {
            return Ok(matrix.clone());
        };
        context.small_launches = Some(0);
        if matrix.device_copy().is_some() {
            return gpu::fused::materialize(device, matrix);
        }
        let (copy, block) = device.matrix(matrix.dtype(), matrix.shape())?;
        let packed = match matrix.is_contiguous() {
            true => matrix.clone(),
            false => self.cpu.materialize(matrix, context)?,
        };
        device.upload(&block, packed.entry_bytes())?;
        Ok(copy)
    }
}
