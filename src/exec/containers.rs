//! Lists and packs.

use super::code::from_bits;
use super::machine::{Machine, Outcome, malformed};
use crate::backend::{Fault, Values};
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::ir::deeper;
use crate::value::{List, Scalar, Sparse, Value};
use smallvec::smallvec;
use std::mem::{replace, take};

impl Machine<'_, '_> {
    pub fn collect(&mut self) -> Outcome<Value> {
        let mut items = Vec::with_capacity(self.args.len());
        for index in 0..self.args.len() {
            items.push(self.new_item(index)?);
        }
        Ok(Value::List(List::new(items)))
    }

    pub fn append(&mut self) -> Outcome<Value> {
        let (mut list, item) = (self.list(0)?, self.new_item(1)?);
        if list.is_full() {
            self.check_items(list.items().len() + 1)?;
        }
        list.items_mut().push(item);
        Ok(Value::List(list))
    }

    pub fn pop(&mut self) -> Outcome<Values> {
        let mut list = self.list(0)?;
        let Some(item) = list.items_mut().pop() else { return malformed("the list is empty") };
        Ok(smallvec![Value::List(list), item])
    }

    pub fn item(&mut self) -> Outcome<Value> {
        let list = self.list(0)?;
        Ok(list.items()[item_position(&list, self.int(1)?)?].clone())
    }

    pub fn swap(&mut self) -> Outcome<Values> {
        let (mut list, new) = (self.list(0)?, self.new_item(2)?);
        let position = item_position(&list, self.int(1)?)?;
        let old = replace(&mut list.items_mut()[position], new);
        Ok(smallvec![Value::List(list), old])
    }

    pub fn zeros_like(&self, value: &Value) -> Outcome<Value> {
        self.counted(match value {
            Value::Scalar(scalar) => Value::Scalar(from_bits(0, scalar.dtype())),
            Value::Matrix(matrix) => {
                self.fill(matrix.dtype(), Scalar::Int(0), matrix.shape())?.into()
            }
            Value::Sparse(sparse) => {
                let memory = &self.host.context.memory;
                Sparse::zeros(sparse.dtype(), sparse.shape(), memory).map_err(Fault::from)?.into()
            }
            Value::List(list) => {
                self.check_items(list.items().len())?;
                let items = list.items().iter().map(|item| self.zeros_like(item));
                Value::List(List::new(deeper(|| items.collect::<Outcome<_>>())?))
            }
            Value::Str(_) | Value::Empty => value.clone(),
        })
    }

    pub fn accumulate(&mut self, a: Value, b: Value) -> Outcome<Value> {
        let sum = match (a, b) {
            (a, b) if is_placeholder(&b) => a,
            (a, b) if is_placeholder(&a) => b,
            (Value::Scalar(Scalar::Float(a)), Value::Scalar(Scalar::Float(b))) => (a + b).into(),
            (a, b) if let Some(dtype) = a.dtype().filter(|&dtype| b.dtype() == Some(dtype)) => {
                if dtype.is_float() {
                    self.add(dtype, a, b)?
                } else {
                    a
                }
            }
            (Value::List(mut a), Value::List(mut b)) if a.items().len() == b.items().len() => {
                self.check_items(a.items().len())?;
                for (total, more) in a.items_mut().iter_mut().zip(take(b.items_mut())) {
                    *total = deeper(|| self.accumulate(take(total), more))?;
                }
                Value::List(a)
            }
            (a @ (Value::Str(_) | Value::Scalar(Scalar::Bool(_) | Scalar::Int(_))), _) => a,
            _ => return malformed("the values to add differ in structure"),
        };
        self.counted(sum)
    }

    fn new_item(&mut self, index: usize) -> Outcome<Value> {
        let value = self.take(index);
        self.for_storage(value)
    }

    fn check_items(&self, count: usize) -> Outcome {
        self.host.context.interrupt.check()?;
        let what = || format!("a list of {}", counted(count, "item"));
        self.check_memory(count * size_of::<Value>(), what)
    }
}

fn is_placeholder(value: &Value) -> bool {
    match value {
        Value::Matrix(matrix) => matrix.shape() == [0, 0],
        Value::List(list) => list.items().is_empty(),
        _ => false,
    }
}

fn item_position(list: &List, index: i64) -> Outcome<usize> {
    let len = list.items().len();
    usize::try_from(index).ok().filter(|&position| position < len).ok_or_else(|| {
        let message =
            format!("index {index} is out of range: this list has {}", counted(len, "item"));
        let error = Diagnostic::error(Code::OutOfRange, message);
        if len > 0 && index == len as i64 { error.help("indices start at 0") } else { error }
    })
}
