//! Takes a container apart into named arrays and strings.

use super::{LONE_NAME, NONE_SHAPE, join, scipy};
use crate::backend::Context;
use crate::formats::error::Problem;
use crate::ir::Layout;
use crate::value::{Charge, DType, Element, Matrix, Scalar, Text, Value, with_element};
use std::slice::Iter;

/// About what a part takes besides its name and entries, here and in the writer's directory.
const PART_BYTES: usize = 1024;

pub enum Part {
    /// Its entries row by row, and the shape that the file gives them.
    Array(Matrix, Vec<usize>),
    Text(Text),
}

impl Part {
    pub fn vector(entries: Matrix) -> Self {
        let len = entries.numel();
        Self::Array(entries, vec![len])
    }

    fn empty(dtype: DType, shape: &[usize]) -> Self {
        Self::Array(Matrix::from_scalars(dtype, 0, 0, &[]), shape.into())
    }
}

pub struct Parts {
    pub named: Vec<(String, Part)>,
    charge: Charge,
}

pub fn split(layout: &Layout, leaves: &[Value], context: &Context) -> Result<Parts, Problem> {
    let mut parts = Parts { named: Vec::new(), charge: context.memory.charge() };
    parts.add("", layout, &mut leaves.iter(), context)?;
    Ok(parts)
}

fn mismatch() -> Problem {
    Problem::Option("the values do not fit their layout".into())
}

impl Parts {
    fn push(&mut self, name: &str, part: Part) -> Result<(), Problem> {
        let name = if name.is_empty() { LONE_NAME } else { name };
        if matches!(&part, Part::Text(text) if text.ends_with('\0')) {
            let message = format!("`{name}` ends in a NUL character, which would not read back");
            return Err(Problem::Option(message));
        }
        let bytes = self.charge.bytes() + PART_BYTES + 3 * name.len();
        self.charge.set(bytes, || format!("naming {} arrays", self.named.len() + 1))?;
        self.named.push((name.into(), part));
        Ok(())
    }

    /// Takes the leaves of `layout` from `leaves`.
    fn add(
        &mut self,
        name: &str,
        layout: &Layout,
        leaves: &mut Iter<Value>,
        context: &Context,
    ) -> Result<(), Problem> {
        context.interrupt.check()?;
        let before = self.named.len();
        match layout {
            Layout::Scalar(_) | Layout::Str | Layout::Matrix(..) => {
                self.add_leaf(name, leaves.next().ok_or_else(mismatch)?, context)?;
            }
            Layout::DType(dtype) => self.push(name, Part::Text(dtype.name().into()))?,
            Layout::Optional(inner)
                if let Some(Value::Scalar(Scalar::Bool(true))) = leaves.next() =>
            {
                self.add(name, inner, leaves, context)?;
            }
            Layout::None | Layout::Optional(_) => {
                leaves.take(layout.leaves().len().saturating_sub(1)).for_each(drop);
                self.push(name, Part::empty(DType::Bool, &NONE_SHAPE))?;
            }
            Layout::Record(fields) => {
                for (key, field) in fields {
                    self.add(&join(name, key), field, leaves, context)?;
                }
            }
            Layout::Tuple(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.add(&join(name, index), item, leaves, context)?;
                }
            }
            Layout::List(None) => {}
            Layout::List(Some(item)) => {
                let columns = leaves.take(layout.leaves().len()).map(|leaf| match leaf {
                    Value::List(list) => Ok(list.items()),
                    _ => Err(mismatch()),
                });
                self.add_list(name, item, &columns.collect::<Result<Vec<_>, _>>()?, context)?;
            }
        }
        // An empty container leaves a trace, so that it is not taken for a missing one.
        if self.named.len() == before && !name.is_empty() {
            self.push(name, Part::empty(DType::F64, &[0]))?;
        }
        Ok(())
    }

    fn add_leaf(&mut self, name: &str, leaf: &Value, context: &Context) -> Result<(), Problem> {
        match leaf {
            Value::Scalar(scalar) => {
                let entry = Matrix::from_scalars(scalar.dtype(), 1, 1, &[*scalar]);
                self.push(name, Part::Array(entry, Vec::new()))
            }
            Value::Str(text) => self.push(name, Part::Text(text.clone())),
            Value::Matrix(matrix) => {
                self.push(name, Part::Array(matrix.clone(), matrix.shape().into()))
            }
            Value::Sparse(sparse) => scipy::parts(sparse, &context.memory)?
                .into_iter()
                .try_for_each(|(key, part)| self.push(&join(name, key), part)),
            Value::Empty | Value::List(_) => Err(mismatch()),
        }
    }

    /// There is a column for each leaf of an item.
    fn add_list(
        &mut self,
        name: &str,
        item: &Layout,
        columns: &[&[Value]],
        context: &Context,
    ) -> Result<(), Problem> {
        let len = columns.first().map_or(0, |column| column.len());
        if columns.iter().any(|column| column.len() != len) {
            return Err(mismatch());
        }
        if let (Layout::Scalar(dtype), 1..) = (item, len) {
            let entries = with_element!(*dtype, T => context.memory.build(len, 1, |out: &mut [T]| {
                for (out, number) in out.iter_mut().zip(columns[0]) {
                    let Value::Scalar(number) = number else { return Err(mismatch()) };
                    *out = T::from_scalar(*number);
                }
                Ok(())
            }))?;
            return self.push(name, Part::vector(entries));
        }
        (0..len).try_for_each(|index| {
            let leaves = Vec::from_iter(columns.iter().map(|column| column[index].clone()));
            self.add(&join(name, index), item, &mut leaves.iter(), context)
        })
    }
}
