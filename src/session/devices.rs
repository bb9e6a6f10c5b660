//! Changes a session's device, and keeps its variables.

use super::Session;
use crate::backend::choice::Choice;
use crate::backend::gpu::Device;
use crate::backend::{Context, Dispatcher, Fault};
use crate::diagnostic::Diagnostic;
use crate::ir::deeper;
use crate::value::Value;

impl Session {
    /// If this fails, the session keeps its device.
    pub fn use_device(&mut self, choice: Choice) -> Result<(), Diagnostic> {
        let backend = self.backend.open(choice)?;
        for leaf in self.variables.values_mut().flat_map(|stored| &mut stored.leaves) {
            leave_device(leaf, &self.backend, &self.context)?;
        }
        self.backend = backend;
        Ok(())
    }
}

/// The device that has any of the value's matrices.
pub fn device_of(value: &Value) -> Option<&Device> {
    match value {
        Value::Matrix(matrix) => Device::of(matrix),
        Value::List(list) => deeper(|| list.items().iter().find_map(device_of)),
        _ => None,
    }
}

fn leave_device(value: &mut Value, backend: &Dispatcher, context: &Context) -> Result<(), Fault> {
    if device_of(value).is_none() {
        return Ok(());
    }
    match value {
        Value::Matrix(matrix) => *matrix = backend.to_host(matrix, context)?,
        Value::List(list) => {
            for item in list.items_mut() {
                deeper(|| leave_device(item, backend, context))?;
            }
        }
        _ => {}
    }
    Ok(())
}
