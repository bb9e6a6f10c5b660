//! Whole-matrix operations on a device, a file for each family.

use super::Device;
use crate::backend::{Context, Fault, Values};
use crate::ir::Routine;
use crate::value::{DType, Value};

/// Whether a device runs this routine. The others go to the host.
pub fn runs(_routine: Routine) -> bool {
    false
}

/// About how many entries it reads or writes, which is what makes a launch worthwhile.
pub fn work(_routine: Routine, _args: &[Value]) -> usize {
    0
}

/// As `Backend::routine`. Each matrix is on this device or on the host, and `work` is not 0.
pub fn run(
    _device: &Device,
    _routine: Routine,
    _dtype: DType,
    _args: &mut [Value],
    _context: &mut Context,
) -> Result<Values, Fault> {
    Err(Fault::Malformed("no routine"))
}
