//! Checks a kernel's operands against its program, before any entry is touched.

use super::program::Program;
use super::raw::Grid;
use crate::backend::{self, Fault};
use crate::value::{Range, Value};

/// The operand that an update changes, and where.
#[derive(Clone, Copy)]
pub struct Region {
    pub operand: usize,
    pub ranges: [Range; 2],
}

impl Region {
    pub fn of(self, target: Grid) -> Grid {
        target.with_layout(target.layout.slice(self.ranges))
    }
}

pub const BAD_INPUT: Fault = Fault::Malformed("a kernel's operand is missing or of the wrong type");

/// The shape of the pass, and the region that it updates.
pub fn check(program: &Program, args: &[Value]) -> Result<([usize; 2], Option<Region>), Fault> {
    let (mut shape, mut region, mut updated) = (None, None, None);
    for store in &program.stores {
        let Some(operand) = store.target else { continue };
        let Some(Value::Matrix(target)) = args.get(operand) else { return Err(BAD_INPUT) };
        if target.dtype() != store.dtype {
            return Err(BAD_INPUT);
        }
        let ranges = backend::region(target.shape(), &args[operand + 1..])?;
        shape = Some(ranges.map(|range| range.len));
        (region, updated) = (Some(Region { operand, ranges }), Some(store.dtype));
    }
    for load in program.loads.iter().chain(&program.unused) {
        match load.operand.map(|operand| args.get(operand)) {
            None if updated == Some(load.dtype) => {}
            Some(Some(Value::Scalar(_))) => {}
            Some(Some(Value::Matrix(matrix))) if matrix.dtype() == load.dtype => {
                if *shape.get_or_insert(matrix.shape()) != matrix.shape() {
                    return Err(Fault::Malformed("a kernel's matrices differ in shape"));
                }
            }
            _ => return Err(BAD_INPUT),
        }
    }
    Ok((shape.ok_or(Fault::Malformed("a kernel has no matrix"))?, region))
}
