//! Runs the instructions of a sweep by blocks, or leaves them to run one after another.

use super::code::{Function, Operation};
use super::machine::{Machine, Outcome};
use crate::backend::sweep::{self, Failure};
use crate::ir::Sweep;

impl Machine<'_, '_> {
    /// Its step is followed by a jump over the members.
    pub fn sweep(&mut self, sweep: &Sweep, operation: &Operation) -> Outcome {
        self.gather(&operation.args);
        for (index, operand) in operation.args.iter().enumerate() {
            if operand.moves && sweep.parts[index].is_tall() && sweep.stored().next().is_some() {
                self.detach_small_views(index)?;
            }
        }
        match sweep::run(self.host.backend, sweep, &mut self.args, self.host.context) {
            Ok(Some(results)) => {
                self.count_launch();
                self.args.clear();
                self.args.extend(results);
                self.scatter(&operation.results)
            }
            Ok(None) => {
                self.move_on(|_, step| step + 1);
                self.scatter(&operation.args)
            }
            Err(Failure { stage, fault }) => {
                self.move_on(|function, step| member_step(function, step, stage));
                Err(fault.into())
            }
        }
    }
}

/// The members' operations follow the sweep's own.
fn member_step(function: &Function, sweep: usize, member: usize) -> usize {
    let origin = function.origins[sweep].map(|own| own + 1 + member as u32);
    (sweep..function.steps.len()).find(|&step| function.origins[step] == origin).unwrap_or(sweep)
}
