//! One launch of a kernel from the `.c` files beside this one.

use crate::backend::Fault;
use crate::backend::gpu::driver::MAX_GROUPS;
use crate::backend::gpu::{Arg, Block, Device, fused};
use crate::value::{DType, Matrix};
use smallvec::SmallVec;
use std::fmt::Write;
use std::sync::Arc;

/// Is given its arguments in the order of the kernel's parameters.
pub struct Call<'a> {
    device: &'a Device,
    source: String,
    args: SmallVec<[Arg; 24]>,
}

impl<'a> Call<'a> {
    /// `names` are defined, and choose one kernel of `text`.
    pub fn new(device: &'a Device, text: &str, names: &[&str], dtype: DType) -> Self {
        let kind = match dtype {
            DType::Bool => "IS_BOOL",
            DType::U8 | DType::I32 | DType::I64 => "IS_INTEGER",
            DType::F32 => "IS_F32",
            DType::F64 => "IS_F64",
        };
        let mut source = format!("typedef {} T;\n", fused::c_type(dtype));
        for name in names.iter().chain([&kind]) {
            let _ = writeln!(source, "#define {name}");
        }
        source.extend([include_str!("prelude.c"), text]);
        Self { device, source, args: SmallVec::new() }
    }

    pub fn memory(mut self, block: &Arc<Block>) -> Self {
        self.args.push(block.clone().into());
        self
    }

    pub fn words(mut self, words: impl IntoIterator<Item = impl Into<Arg>>) -> Self {
        self.args.extend(words.into_iter().map(Into::into));
        self
    }

    /// For a `VIEW`.
    pub fn view(self, matrix: &Matrix) -> Result<Self, Fault> {
        let (block, [down, across]) = (self.device.reading(matrix)?, matrix.strides());
        Ok(self.memory(&block).words([matrix.offset(), down, across]))
    }

    /// For a kernel that strides over this many tasks, each for a whole group.
    pub fn groups(self, tasks: usize) -> Result<(), Fault> {
        self.device.launch(&self.source, tasks.min(MAX_GROUPS), &self.args)
    }

    /// For a kernel that goes over `EACH` of this many positions.
    pub fn each(self, count: usize) -> Result<(), Fault> {
        let groups = self.device.groups_for(count);
        self.groups(groups)
    }
}
