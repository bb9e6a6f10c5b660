//! What a cell holds: nothing, a word, or a number in one notation or another.

use crate::formats::number::{Notation, plain};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Missing,
    Word,
    Number(Marks),
}

/// What a number's points and commas say about the file's notation.
#[derive(Clone, Copy, PartialEq)]
pub enum Marks {
    None,
    /// `1.5`
    Point,
    /// `1,5`
    Comma,
    /// `1,234.5` or `1,234,567`
    GroupedPoint,
    /// `1.234,5` or `1.234.567`
    GroupedComma,
    /// `1.234`
    PointOrGroup,
    /// `1,234`
    CommaOrGroup,
}

impl Marks {
    pub const COUNT: usize = Self::CommaOrGroup as usize + 1;
}

pub fn is_missing(text: &[u8], markers: &[Arc<str>]) -> bool {
    matches!(
        text,
        b"" | b"NA"
            | b"N/A"
            | b"n/a"
            | b"#N/A"
            | b"NaN"
            | b"nan"
            | b"null"
            | b"NULL"
            | b"?"
            | b"<NA>"
    ) || markers.iter().any(|marker| marker.as_bytes() == text)
}

impl Kind {
    pub fn of(text: &[u8], markers: &[Arc<str>]) -> Self {
        if is_missing(text, markers) {
            return Self::Missing;
        }
        let reads = |decimal, grouping| plain(text, Notation { decimal, grouping }).is_some();
        Self::Number(match (reads(b'.', true), reads(b',', true)) {
            (false, false) => return Self::Word,
            (true, true) if text.contains(&b'.') => Marks::PointOrGroup,
            (true, true) if text.contains(&b',') => Marks::CommaOrGroup,
            (true, true) => Marks::None,
            (true, false) if text.contains(&b',') => Marks::GroupedPoint,
            (true, false) => Marks::Point,
            (false, true) if text.contains(&b'.') => Marks::GroupedComma,
            (false, true) => Marks::Comma,
        })
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Number(_))
    }
}
