//! Numbers and strings, written so that they read back exactly.

use crate::value::{DType, Scalar};
#[cfg(any(test, feature = "cli"))]
use std::fmt::Write;

#[cfg(any(test, feature = "cli"))]
pub fn write_entry(out: &mut String, entry: Scalar, dtype: DType) {
    let _ = match entry {
        Scalar::Bool(value) => write!(out, "{value}"),
        Scalar::Int(value) => write!(out, "{value}"),
        Scalar::Float(value) if value.is_nan() => {
            out.write_str(if value.is_sign_negative() { "-nan" } else { "nan" })
        }
        Scalar::Float(value) if dtype == DType::F32 => write!(out, "{:?}", value as f32),
        Scalar::Float(value) => write!(out, "{value:?}"),
    };
}

/// `None` when `dtype` cannot hold what is written.
pub fn read_entry(text: &str, dtype: DType) -> Option<Scalar> {
    match dtype {
        DType::Bool => text.parse().ok().map(Scalar::Bool),
        DType::F32 => text.parse::<f32>().ok().map(|value| Scalar::Float(value.into())),
        DType::F64 => text.parse().ok().map(Scalar::Float),
        DType::U8 | DType::I32 | DType::I64 => {
            let (low, high) = dtype.integer_range()?;
            text.parse().ok().filter(|value| (low..=high).contains(value)).map(Scalar::Int)
        }
    }
}

#[cfg(any(test, feature = "cli"))]
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(character.escape_default()),
            _ if character.is_control() => quoted.extend(character.escape_unicode()),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// Undoes `quote`; `None` for an unknown escape.
pub fn unquote(quoted: &str) -> Option<String> {
    let mut characters = quoted.strip_prefix('"')?.strip_suffix('"')?.chars();
    let mut text = String::new();
    while let Some(character) = characters.next() {
        if character != '\\' {
            text.push(character);
            continue;
        }
        text.push(match characters.next()? {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            plain @ ('"' | '\\') => plain,
            'u' => {
                let (digits, rest) = characters.as_str().strip_prefix('{')?.split_once('}')?;
                characters = rest.chars();
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
            }
            _ => return None,
        });
    }
    Some(text)
}
