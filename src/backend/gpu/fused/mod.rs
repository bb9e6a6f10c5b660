//! Runs a fused kernel on a device.

use super::Device;
use crate::backend::{Context, Fault, Values};
use crate::ir::Kernel;
use crate::value::Value;

/// As `Backend::kernel`. Each matrix is on this device or on the host, and the pass is not empty.
pub fn run(
    _device: &Device,
    _kernel: &Kernel,
    _args: &mut [Value],
    _context: &mut Context,
) -> Result<Values, Fault> {
    Err(Fault::Malformed("no kernel"))
}
