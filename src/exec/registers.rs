//! Hands out a function's registers as it is compiled.

use super::code::{Kind, Register};
use std::collections::HashMap;

/// A value's register is empty whenever the value is not live, so a call need not clear its frame.
#[derive(Default)]
pub struct Registers {
    /// How many blocks are around the instruction being compiled.
    pub depth: usize,
    pub scalar_count: Register,
    /// By their bits.
    pub scalar_constants: HashMap<u64, Register>,
    /// For each value register, the depth at which it was handed out.
    pub owners: Vec<usize>,
    free: Vec<Register>,
}

impl Registers {
    pub fn fresh(&mut self, kind: Kind) -> Register {
        if kind.is_scalar() {
            self.scalar_count += 1;
            return self.scalar_count - 1;
        }
        let register = self.free.pop().unwrap_or_else(|| {
            self.owners.push(0);
            self.owners.len() as Register - 1
        });
        self.owners[register as usize] = self.depth;
        register
    }

    pub fn constant(&mut self, bits: u64) -> Register {
        *self.scalar_constants.entry(bits).or_insert_with(|| {
            self.scalar_count += 1;
            self.scalar_count - 1
        })
    }

    /// Takes back an emptied value register, unless another branch or turn may still use it.
    pub fn release(&mut self, register: Register) {
        if self.owners[register as usize] == self.depth {
            self.free.push(register);
        }
    }
}
