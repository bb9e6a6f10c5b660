//! Random matrices, from the same streams as on the CPU.

use super::call::Call;
use crate::backend::gpu::Device;
use crate::backend::routine::interval_len;
use crate::backend::{Fault, RandomState};
use crate::value::{DType, Matrix};

pub struct Stream<'a>(pub &'a Device, pub &'a mut RandomState);

impl Stream<'_> {
    pub fn uniform(self, dtype: DType, shape: [usize; 2]) -> Result<Matrix, Fault> {
        self.draw("UNIFORM", dtype, shape, &[])
    }

    /// The device needs `f64`, of which an `f32` entry is the rounding.
    pub fn normal(self, dtype: DType, shape: [usize; 2]) -> Result<Matrix, Fault> {
        self.draw("NORMAL", dtype, shape, &[])
    }

    pub fn integers(self, shape: [usize; 2], low: i64, high: i64) -> Result<Matrix, Fault> {
        self.draw("INTEGERS", DType::I64, shape, &[low, interval_len(low, high)? as i64])
    }

    fn draw(
        self,
        name: &str,
        dtype: DType,
        shape: [usize; 2],
        operands: &[i64],
    ) -> Result<Matrix, Fault> {
        let Self(device, state) = self;
        let (matrix, out) = device.matrix(dtype, shape)?;
        let call = Call::new(device, include_str!("random.c"), &[name], dtype).memory(&out);
        let call = call.words([matrix.numel()]).words([state.seed as i64, state.drawn as i64]);
        call.words(operands.iter().copied()).each(matrix.numel().div_ceil(2))?;
        state.advance(matrix.numel());
        Ok(matrix)
    }
}
