//! The register machine that runs an optimised program.
//!
//! Each function becomes flat steps over two register files: unboxed scalars, and everything else.
//! `steps` runs the simple ones in a tight loop that cannot fail. Whatever it cannot finish, an
//! overflow as much as a matrix product, it leaves to `machine`, which runs the instruction in full.
//! `native` compiles the loops that turn out to be hot.

mod code;
mod compile;
mod containers;
mod machine;
mod matrices;
#[cfg(feature = "jit")]
mod native;
mod operate;
mod outside;
mod profile;
mod progress;
mod registers;
mod small;
mod sparse;
mod steps;
mod sweep;
#[cfg(test)]
mod tests;
mod text;

pub use profile::Profile;

use crate::backend::{Context, Dispatcher};
use crate::diagnostic::{Diagnostic, Sources};
use crate::ir::Program;
use crate::value::Value;
use std::io::{Read, Write};
use std::time::Instant;

pub const MAX_CALL_DEPTH: usize = 100_000;

/// A program ready to run, any number of times and from any thread.
pub struct Plan {
    functions: Vec<code::Function>,
    kernels: matrices::Kernels,
}

/// What a run may use of the world.
pub struct Host<'a> {
    pub backend: &'a Dispatcher,
    pub context: &'a mut Context,
    pub sources: &'a Sources,
    pub stdin: &'a mut dyn Read,
    pub stdout: &'a mut dyn Write,
    /// The columns that matrices and plots must fit in, when `stdout` is a terminal.
    pub width: Option<usize>,
    /// Called at most once a run for each place in the user's source.
    pub warn: &'a mut dyn FnMut(Diagnostic),
    /// What `Clock` counts from.
    pub start: Instant,
    pub profile: Option<&'a mut Profile>,
    /// Set when the run failed because nothing reads `stdout` any more.
    pub broken_pipe: bool,
}

impl<'a> Host<'a> {
    /// With no terminal and no profile, and a clock that starts now.
    pub fn new(
        backend: &'a Dispatcher,
        context: &'a mut Context,
        sources: &'a Sources,
        stdin: &'a mut dyn Read,
        stdout: &'a mut dyn Write,
        warn: &'a mut dyn FnMut(Diagnostic),
    ) -> Self {
        let (width, start, profile, broken_pipe) = (None, Instant::now(), None, false);
        Self { backend, context, sources, stdin, stdout, width, warn, start, profile, broken_pipe }
    }
}

impl Plan {
    /// The program must verify. Elementwise, aggregate and update work on matrices fails when
    /// it is reached, unless the optimiser has made it a `Kernel`.
    pub fn new(program: &Program) -> Plan {
        let plan = Plan::interpreted(program);
        #[cfg(feature = "jit")]
        let plan = plan.compiling_after(native::turns_to_repay);
        plan
    }

    /// `patience` gives the turns for which a loop with so many steps is interpreted.
    #[cfg(feature = "jit")]
    fn compiling_after(mut self, patience: fn(usize) -> usize) -> Plan {
        for function in &mut self.functions {
            function.loops = native::Loops::new(&function.steps, patience);
        }
        self
    }

    /// Like `new`, for a plan that never makes native code.
    pub fn interpreted(program: &Program) -> Plan {
        let compile = |function| compile::function(function, program);
        Plan {
            functions: program.functions.iter().map(compile).collect(),
            kernels: matrices::Kernels::new(),
        }
    }

    pub fn run(&self, args: Vec<Value>, host: &mut Host) -> Result<Vec<Value>, Diagnostic> {
        machine::Machine::new(self, args, host).run()
    }
}
