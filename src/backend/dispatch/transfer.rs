//! The copies that a script asks for with `cpu` and `gpu`.

use super::Dispatcher;
use crate::backend::choice::Choice;
use crate::backend::gpu::{self, DeviceError};
use crate::backend::{Context, Fault};
use crate::value::Matrix;

impl Dispatcher {
    /// A copy that only the host has.
    pub fn to_host(&self, matrix: &Matrix, context: &Context) -> Result<Matrix, Fault> {
        match gpu::host_view(matrix, &context.memory)? {
            view if view.device_copy().is_none() && view.holders() == 1 => Ok(view),
            view => self.cpu.materialize(&view, context),
        }
    }

    pub(super) fn to_device(
        &self,
        matrix: &Matrix,
        context: &mut Context,
    ) -> Result<Matrix, Fault> {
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
