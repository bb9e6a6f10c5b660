//! Lists, counted against the memory limit.

use super::{Charge, HEADER_BYTES, Memory, OutOfMemory, Value};
use crate::diagnostic::counted;
use std::sync::Arc;

/// A list's items, or a pack's fields. Changed in place when it has one holder.
#[derive(Clone, Debug, Default)]
pub struct List(Arc<Items>);

#[derive(Debug, Default)]
struct Items(Vec<Value>, Option<Charge>);

impl Clone for Items {
    fn clone(&self) -> Self {
        Self(self.0.clone(), None)
    }
}

impl List {
    pub fn new(items: Vec<Value>) -> Self {
        Self(Arc::new(Items(items, None)))
    }

    pub fn items(&self) -> &[Value] {
        &self.0.0
    }

    pub fn items_mut(&mut self) -> &mut Vec<Value> {
        &mut Arc::make_mut(&mut self.0).0
    }

    /// Whether one more item needs a new allocation.
    pub fn is_full(&self) -> bool {
        Arc::strong_count(&self.0) > 1 || self.0.0.len() == self.0.0.capacity()
    }

    pub(super) fn count_in(&mut self, memory: &Memory) -> Result<(), OutOfMemory> {
        let Some(Items(items, charge)) = Arc::get_mut(&mut self.0) else { return Ok(()) };
        // A matrix counts only its entries, which for a tiny one is the lesser part.
        let header = if let Some(Value::Matrix(_)) = items.first() { HEADER_BYTES } else { 0 };
        let bytes = HEADER_BYTES + items.capacity() * (size_of::<Value>() + header);
        let what = || format!("a list of {}", counted(items.len(), "item"));
        charge.get_or_insert_with(|| memory.charge()).set(bytes, what)
    }
}

impl Drop for Items {
    /// The tape of a recursive call nests as deep as the recursion, so this must not recurse.
    fn drop(&mut self) {
        while let Some(value) = self.0.pop() {
            if let Value::List(List(inner)) = value
                && let Some(mut inner) = Arc::into_inner(inner)
            {
                self.0.append(&mut inner.0);
            }
        }
    }
}
