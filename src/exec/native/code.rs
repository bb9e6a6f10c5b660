//! One loop's executable memory, and the way into it.

use super::callbacks::{Call, View, Viewed};
use super::flow::Flow;
use super::translate::translate;
use crate::backend::Interrupt;
use crate::exec::code::Function;
use crate::exec::steps::Window;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use std::sync::Mutex;

/// Takes the scalars, the views, the interrupt's flag, and what callbacks need. Gives a step.
type Entry = unsafe extern "C" fn(*mut u64, *const View, *const bool, *mut Call) -> usize;

/// What Cranelift may need when it is not optimised itself.
const STACK_BYTES: usize = 2 << 20;

pub struct Code {
    entry: Entry,
    viewed: Vec<Viewed>,
    /// Never locked: the mutex only lets threads share it.
    _memory: Mutex<Executable>,
}

/// A module leaks its memory unless it is told otherwise.
struct Executable(Option<JITModule>);

impl Drop for Executable {
    fn drop(&mut self) {
        if let Some(module) = self.0.take() {
            // SAFETY: only the `Code` that owns this points into it, and a run borrows that.
            unsafe { module.free_memory() }
        }
    }
}

impl Code {
    /// `None` when the system gives no executable memory.
    pub fn new(flow: &Flow) -> Option<Code> {
        stacker::maybe_grow(STACK_BYTES, STACK_BYTES, || Self::compile(flow))
    }

    fn compile(flow: &Flow) -> Option<Code> {
        let verify = if cfg!(debug_assertions) { "true" } else { "false" };
        let flags = [("opt_level", "speed"), ("enable_verifier", verify), ("unwind_info", "false")];
        let builder = JITBuilder::with_flags(&flags, default_libcall_names()).ok()?;
        let mut memory = Executable(None);
        let module = memory.0.insert(JITModule::new(builder));
        let mut context = module.make_context();
        let viewed = flow.viewed();
        translate(flow, &viewed, &mut context.func, module.target_config());
        let id = module.declare_anonymous_function(&context.func.signature).ok()?;
        module.define_function(id, &mut context).ok()?;
        module.finalize_definitions().ok()?;
        let address = module.get_finalized_function(id);
        // SAFETY: `translate` gives the function this signature, in the system's convention.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(address) };
        Some(Code { entry, viewed, _memory: Mutex::new(memory) })
    }

    /// `function` is the one that was compiled, and `window` is at the top of a turn.
    pub fn run(&self, function: &Function, window: Window, interrupt: &Interrupt) -> usize {
        let scalars = window.scalars[..function.scalar_count].as_mut_ptr();
        let mut call = Call::new(function, window.values, &self.viewed, interrupt);
        let call = &raw mut call;
        // SAFETY: the code touches the function's scalars, reads the flag atomically, and tests
        // each index against a view, whose element type the verifier has matched. It reads the
        // views again after each callback that may change a value.
        unsafe { (self.entry)(scalars, (*call).views(), interrupt.as_ptr(), call) }
    }
}
