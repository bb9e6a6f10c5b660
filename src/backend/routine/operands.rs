//! Typed access to a routine's operands.

use crate::backend::Fault;
use crate::value::{Matrix, Scalar, Value};
use smallvec::SmallVec;

pub type Matrices = SmallVec<[Matrix; 4]>;

pub struct Operands<'a>(pub &'a mut [Value]);

const WRONG_KIND: Fault = Fault::Malformed("an operand is missing or of the wrong kind");

impl Operands<'_> {
    pub fn matrix(&self, index: usize) -> Result<&Matrix, Fault> {
        let Some(Value::Matrix(matrix)) = self.0.get(index) else { return Err(WRONG_KIND) };
        Ok(matrix)
    }

    /// Moves every operand out, so that a buffer that only they held can be written.
    pub fn take_all(&mut self) -> Result<Matrices, Fault> {
        let take = |value: &mut Value| match std::mem::take(value) {
            Value::Matrix(matrix) => Ok(matrix),
            _ => Err(WRONG_KIND),
        };
        self.0.iter_mut().map(take).collect()
    }

    pub fn after(&self, count: usize) -> &[Value] {
        self.0.get(count..).unwrap_or_default()
    }

    pub fn int(&self, index: usize) -> Result<i64, Fault> {
        let Scalar::Int(value) = self.scalar(index)? else { return Err(WRONG_KIND) };
        Ok(value)
    }

    pub fn float(&self, index: usize) -> Result<f64, Fault> {
        let Scalar::Float(value) = self.scalar(index)? else { return Err(WRONG_KIND) };
        Ok(value)
    }

    pub fn flag(&self, index: usize) -> Result<bool, Fault> {
        let Scalar::Bool(value) = self.scalar(index)? else { return Err(WRONG_KIND) };
        Ok(value)
    }

    pub fn size(&self, index: usize) -> Result<usize, Fault> {
        let size = self.int(index)?;
        usize::try_from(size).map_err(|_| Fault::NegativeSize(size))
    }

    /// The first two operands, as rows and columns.
    pub fn shape(&self) -> Result<[usize; 2], Fault> {
        Ok([self.size(0)?, self.size(1)?])
    }

    pub fn axis(&self, index: usize) -> Result<usize, Fault> {
        match self.int(index)? {
            axis @ (0 | 1) => Ok(axis as usize),
            _ => Err(Fault::Malformed("an axis is 0 or 1")),
        }
    }

    fn scalar(&self, index: usize) -> Result<Scalar, Fault> {
        let Some(&Value::Scalar(scalar)) = self.0.get(index) else { return Err(WRONG_KIND) };
        Ok(scalar)
    }
}
