//! Arrays of strings, which are padded with NULs to one width.

use super::header::{self, Header, Kind, Stored};
use crate::backend::Context;
use crate::formats::error::{Flaw, Problem};
use crate::value::Value;
use std::io::{Read, Write};

pub fn read_strings(
    reader: &mut dyn Read,
    header: &Header,
    context: &Context,
) -> Result<Vec<Value>, Problem> {
    let (Stored { kind, bytes: width, swapped }, count) = (header.stored, header.numel());
    // The file's length puts no bound on how many of these there are.
    if width == 0 && count > 1 {
        return Err(Flaw::new(format!("the header claims {count} strings of no width")).into());
    }
    let needed = count as u128 * size_of::<Value>() as u128 + 2 * width as u128;
    context.memory.check(needed, || format!("reading {count} strings of {width} bytes"))?;
    let (mut bytes, mut strings) = (vec![0; width], Vec::with_capacity(count));
    for _ in 0..count {
        context.interrupt.check()?;
        reader.read_exact(&mut bytes)?;
        let text = if kind == Kind::Bytes {
            String::from_utf8(bytes.clone()).ok()
        } else {
            let units = bytes.as_chunks().0.iter().map(|&unit| u32::from_ne_bytes(unit));
            units
                .map(|unit| char::from_u32(if swapped { unit.swap_bytes() } else { unit }))
                .collect()
        };
        let text = text.ok_or_else(|| Flaw::new("a string is not valid Unicode"))?;
        let mut string = Value::Str(text.trim_end_matches('\0').into());
        string.count_in(&context.memory)?;
        strings.push(string);
    }
    Ok(strings)
}

/// Writes a 0-D array of UTF-32, which is at least one character wide.
pub fn write_string(out: &mut dyn Write, text: &str, context: &Context) -> Result<(), Problem> {
    const STEP: usize = 1 << 14;
    let text = if text.is_empty() { "\0" } else { text };
    let (count, mut characters) = (text.chars().count(), text.chars().map(u32::from));
    let stored = Stored { kind: Kind::Unicode, bytes: count * size_of::<char>(), swapped: false };
    out.write_all(&header::encode(stored, &[]))?;
    for _ in 0..count.div_ceil(STEP) {
        context.interrupt.check()?;
        out.write_all(bytemuck::cast_slice(&Vec::from_iter(characters.by_ref().take(STEP))))?;
    }
    Ok(())
}
