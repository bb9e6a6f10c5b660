//! Checks a routine against its signature.

use super::Checked;
use super::operands::{Operand, Operands, count};
use super::rules::undefined_on;
use crate::ir::{Routine, Type};
use crate::value::DType;

impl Operands<'_> {
    pub fn routine(&self, routine: Routine) -> Checked {
        let (takes, gives) = routine.signature().split_once("->").unwrap_or_default();
        let (args, results) = (self.all_args(), self.all_results());
        let mut shared = None;
        match_letters(takes, &args, "operand", &mut shared)?;
        match_letters(gives, &results, "result", &mut shared)?;
        match routine {
            Routine::JoinRows | Routine::JoinCols => self.leading::<1>().map(drop),
            Routine::CumSum | Routine::CumProd if shared < Some(DType::I64) => {
                Err(undefined_on(args[0].ty))
            }
            Routine::MatMul => {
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
fn match_letters(
    letters: &str,
    values: &[Operand],
    noun: &str,
    shared: &mut Option<DType>,
) -> Checked {
    let mut letters: Vec<_> = letters.split_whitespace().collect();
    if let Some(repeated) = letters.pop_if(|letter| letter.ends_with('*')) {
        letters.resize(values.len().max(letters.len()), repeated.trim_end_matches('*'));
    }
    count(values, noun, letters.len())?;
    letters.into_iter().zip(values).try_for_each(|(letter, value)| match letter {
        "i" => value.is(&Type::Int),
        "f" => value.is(&Type::Float),
        "b" => value.is(&Type::Bool),
        "s" => value.scalar(),
        "X" => value.is(&Type::matrix(DType::I64)),
        "B" => value.is(&Type::matrix(DType::Bool)),
        _ => {
            let dtype = value.matrix()?;
            value.expect(letter == "T" || dtype.is_float(), "a float matrix")?;
            value.is(&Type::matrix(*shared.get_or_insert(dtype)))
        }
    })
}
