//! Reverse-mode derivatives, from instruction list to instruction list.

use crate::diagnostic::{Code, Diagnostic, Sources};
use crate::ir::{Op, Program};

/// Replaces every `Forward` and `Backward` with an ordinary call. `sources` tells which spans lie
/// in the standard library.
pub fn expand(program: &mut Program, _sources: &Sources) -> Result<(), Vec<Diagnostic>> {
    let mut errors = Vec::new();
    for function in &program.functions {
        function.body.walk(&mut |instruction| {
            if let Op::Forward(_) = instruction.op {
                let error = Diagnostic::error(Code::NoDerivative, "no derivative rules exist yet");
                errors.push(error.at(instruction.site.span));
            }
        });
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}
