//! Brings matrices to the host, moving as little as their use allows.

use super::device::block_of;
use super::fused::materialize;
use crate::backend::Fault;
use crate::value::{Matrix, Memory, Value};

/// About as many entries could be downloaded in the time that one wait for a device takes.
pub const ENTRIES_A_WAIT: usize = 16_384;

/// Lets the host read a matrix, by downloading its whole buffer unless it has that.
pub fn fetch(matrix: &Matrix, memory: &Memory) -> Result<(), Fault> {
    let Some(block) = block_of(matrix) else { return Ok(()) };
    matrix.fetch_with(memory, |entries| {
        entries.write_bytes(|bytes| block.device().download(&block, 0, bytes))
    })
}

/// The same entries, where the host can read them. A small part of a buffer is downloaded alone,
/// until such parts have cost as much as the whole would.
pub fn host_view(view: &Matrix, memory: &Memory) -> Result<Matrix, Fault> {
    let Some(block) = block_of(view).filter(|_| !view.is_on_host()) else {
        return Ok(view.clone());
    };
    let part = view.stored_part();
    let has_gaps = part.numel() + ENTRIES_A_WAIT < view.span();
    let entries = if has_gaps { part.numel() } else { view.span() };
    if view.count_peek(entries + ENTRIES_A_WAIT) >= view.buffer_len() {
        return fetch(view, memory).map(|()| view.clone());
    }
    if has_gaps {
        let packed = materialize(block.device(), &part)?;
        fetch(&packed, memory)?;
        return Ok(packed.repeated_to(view.shape()));
    }
    let mut entries = memory.matrix(view.dtype(), 1, view.span())?;
    let offset = view.offset() * view.dtype().bytes();
    entries.write_bytes(|bytes| block.device().download(&block, offset, bytes))?;
    Ok(entries.standing_for(view, view.offset()))
}

/// Replaces each matrix that the host cannot read with its `host_view`.
pub fn bring_to_host(values: &mut [Value], memory: &Memory) -> Result<(), Fault> {
    for value in values {
        if let Value::Matrix(matrix) = value
            && !matrix.is_on_host()
        {
            *matrix = host_view(matrix, memory)?;
        } else if let Value::List(list) = value
            && let Some(Value::Matrix(_) | Value::Sparse(_) | Value::List(_)) = list.items().first()
        {
            bring_to_host(list.items_mut(), memory)?;
        }
    }
    Ok(())
}
