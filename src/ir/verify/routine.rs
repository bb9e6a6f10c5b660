//! Checks a routine against its signature.

use super::Checked;
use super::operands::{Operand, Operands, count};
use super::rules::undefined_on;
use crate::ir::{Routine, Slot, Type};
use crate::value::DType;

impl Operands<'_> {
    pub fn routine(&self, routine: Routine) -> Checked {
        let (args, results) = (self.all_args(), self.all_results());
        let [takes, gives] = routine.slots(args.len());
        let mut shared = None;
        match_slots(takes, &args, "operand", &mut shared)?;
        match_slots(gives, &results, "result", &mut shared)?;
        match routine {
            Routine::JoinRows | Routine::JoinCols => self.leading::<1>().map(drop),
            Routine::CumSum | Routine::CumProd if shared < Some(DType::I64) => {
                Err(undefined_on(args[0].ty))
            }
            _ if routine.is_product() => {
                args[1].has_shape([args[0].shape[1], None])?;
                results[0].has_shape([args[0].shape[0], args[1].shape[1]])
            }
            Routine::Solve | Routine::TrySolve | Routine::SolveTriangular | Routine::Lstsq => {
                args[1].has_shape([args[0].shape[0], None])
            }
            _ => Ok(()),
        }
    }
}

/// `shared` is the element type that `T` or `F` stands for, once a value has settled it.
fn match_slots(
    slots: Vec<Slot>,
    values: &[Operand],
    noun: &str,
    shared: &mut Option<DType>,
) -> Checked {
    count(values, noun, slots.len())?;
    slots.into_iter().zip(values).try_for_each(|(slot, value)| match slot {
        Slot::Exactly(ty) => value.is(&ty),
        Slot::AnyScalar => value.scalar(),
        Slot::Shared { float } => {
            let dtype = value.matrix()?;
            value.expect(!float || dtype.is_float(), "a float matrix")?;
            value.is(&Type::matrix(*shared.get_or_insert(dtype)))
        }
    })
}
