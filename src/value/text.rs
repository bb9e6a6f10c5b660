//! Strings, counted against the memory limit.

use super::{Bytes, Charge, HEADER_BYTES, Memory, OutOfMemory};
use std::sync::Arc;

/// A string. Appended to in place when it has one holder.
#[derive(Clone, Debug)]
pub struct Text(Arc<(String, Option<Charge>)>);

impl Text {
    /// The string to append to, when this is its only holder.
    pub fn get_mut(&mut self) -> Option<&mut String> {
        Arc::get_mut(&mut self.0).map(|(text, _)| text)
    }

    /// What stops counting when it is dropped.
    pub(super) fn sole_bytes(&self) -> usize {
        let charge = self.0.1.as_ref().filter(|_| Arc::strong_count(&self.0) == 1);
        charge.map_or(0, Charge::bytes)
    }

    /// One that is shared already is a constant, and belongs to its program.
    pub(super) fn count_in(&mut self, memory: &Memory) -> Result<(), OutOfMemory> {
        let Some((text, charge)) = Arc::get_mut(&mut self.0) else { return Ok(()) };
        let what = || format!("a string of {}", Bytes(text.len() as u128));
        charge.get_or_insert_with(|| memory.charge()).set(text.capacity() + HEADER_BYTES, what)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(Arc::new((text, None)))
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_string().into()
    }
}

impl std::ops::Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0.0
    }
}
