//! Chooses, at each launch, where work runs: by blocks of rows, sparse, on a device or on the host.

mod far;
mod place;
#[cfg(all(test, feature = "opencl"))]
mod tests;
mod transfer;

use super::choice::Choice;
use super::cpu::Cpu;
use super::cpu::unfinished::{self, Unfinished};
use super::gpu::driver::Settings;
use super::gpu::{self, Device, DeviceError};
use super::{Context, Fault, Traffic, Values, region, sparse};
use crate::ir::{Kernel, Routine};
use crate::value::{DType, Matrix, Threads, Value};
use smallvec::smallvec;
use std::sync::{Arc, OnceLock};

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
            && let Some(results) = far::kernel(self, kernel, args, context)?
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
            && let Some(results) = far::routine(self, routine, dtype, args, context)?
        {
            return Ok(results);
        }
        self.routine_here(routine, dtype, args, context)
    }

    /// With every operand and result in this process's memory, or its device's.
    fn routine_here(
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
}
