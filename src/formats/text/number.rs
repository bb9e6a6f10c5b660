//! What a cell holds: nothing, a word, or a number in one notation or another.

use super::display::untypeset;
use super::short::{self, Short};
use crate::formats::convert;
use crate::value::{Element, Scalar};
use smallvec::SmallVec;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub struct Notation {
    pub decimal: u8,
    /// Whether the other mark may set off thousands.
    pub grouping: bool,
}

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

/// A number with no thousands marks, a point for its decimal mark, and `e` before its exponent.
pub type Plain = SmallVec<[u8; 64]>;

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

fn split_sign(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(usize::from(matches!(text, [b'+' | b'-', ..])))
}

/// `None` unless `text` is a number in this notation.
pub fn plain(text: &[u8], notation: Notation) -> Option<Plain> {
    from_ascii(text, notation).or_else(|| {
        let (ascii, grouped) = untypeset(text)?;
        from_ascii(&ascii, Notation { grouping: notation.grouping && !grouped, ..notation })
    })
}

fn from_ascii(text: &[u8], notation: Notation) -> Option<Plain> {
    let (sign, unsigned) = split_sign(text);
    if unsigned.first()?.is_ascii_alphabetic() {
        let is = |text: &[u8], word: &str| text.eq_ignore_ascii_case(word.as_bytes());
        let truth = ["false", "true"].iter().position(|word| is(text, word));
        let special = ["inf", "infinity", "nan"].iter().any(|word| is(unsigned, word));
        return match truth {
            Some(truth) => Some(Plain::from_elem(b'0' + truth as u8, 1)),
            None => special.then(|| Plain::from_slice(text)),
        };
    }

    let (lead, mut rest) = split_digits(unsigned);
    let mut plain = Plain::from_slice(&text[..sign.len() + lead.len()]);
    let group_mark = if notation.decimal == b'.' { b',' } else { b'.' };
    let grouped = notation.grouping && rest.first() == Some(&group_mark);
    while grouped && let Some(after) = rest.strip_prefix(&[group_mark]) {
        let group;
        (group, rest) = split_digits(after);
        if group.len() != 3 || lead.len() > 3 || matches!(lead, [] | [b'0', ..]) {
            return None;
        }
        plain.extend_from_slice(group);
    }

    let mut fraction: Option<&[u8]> = None;
    if let Some(after) = rest.strip_prefix(&[notation.decimal]) {
        let digits;
        (digits, rest) = split_digits(after);
        plain.push(b'.');
        plain.extend_from_slice(digits);
        fraction = Some(digits);
    }
    if lead.is_empty() && fraction.is_none_or(<[u8]>::is_empty) {
        return None;
    }

    let [letter, exponent @ ..] = rest else { return Some(plain) };
    let (sign, digits) = split_sign(exponent);
    // Fortran's `1.0D+03` is a number, and `1D3` more likely a label.
    let fortran = matches!(letter, b'd' | b'D') && (fraction.is_some() || !sign.is_empty());
    let valid = !grouped && !digits.is_empty() && digits.iter().all(u8::is_ascii_digit);
    (valid && (fortran || matches!(letter, b'e' | b'E'))).then(|| {
        plain.push(b'e');
        plain.extend_from_slice(exponent);
        plain
    })
}

/// A plain number's exact value, when that is a whole number that fits.
pub fn whole(plain: &[u8]) -> Option<i64> {
    let (sign, unsigned) = split_sign(plain);
    let (lead, rest) = split_digits(unsigned);
    let (fraction, rest) = split_digits(rest.strip_prefix(b".").unwrap_or(rest));
    let exponent: i32 = match rest {
        [] if !lead.is_empty() || !fraction.is_empty() => 0,
        [b'e', exponent @ ..] => str::from_utf8(exponent).ok()?.parse().ok()?,
        _ => return None,
    };
    let mut places = lead.len() as i64 + i64::from(exponent);
    let mut value = 0u64;
    for digit in lead.iter().chain(fraction).map(|digit| u64::from(digit - b'0')) {
        if places > 0 {
            value = value.checked_mul(10)?.checked_add(digit)?;
        } else if digit != 0 {
            return None;
        }
        places -= 1;
    }
    if places > 0 && value > 0 {
        value = value.checked_mul(10u64.checked_pow(places.try_into().ok()?)?)?;
    }
    i64::try_from(if sign == b"-" { -i128::from(value) } else { value.into() }).ok()
}

/// An element type, read straight from decimal digits so that nothing is rounded twice.
pub trait FromText: Element {
    /// The commonest spellings of a number at the start of `text`, and the length used.
    #[inline]
    fn from_prefix(text: &[u8]) -> Option<(Self, usize)> {
        let (sign, unsigned) = split_sign(text);
        let digits = Some(split_digits(unsigned).0).filter(|d| (1..=18).contains(&d.len()))?;
        let value = digits.iter().fold(0, |value, digit| value * 10 + i64::from(digit - b'0'));
        let value = convert(Scalar::Int(if sign == b"-" { -value } else { value }))?;
        Some((value, sign.len() + digits.len()))
    }

    fn from_plain(plain: &[u8]) -> Option<Self> {
        convert(Scalar::Int(whole(plain)?))
    }
}

impl FromText for bool {}
impl FromText for u8 {}
impl FromText for i32 {}
impl FromText for i64 {}

macro_rules! float_from_text {
    ($($type:ty: $bits:ty),*) => {$(
        impl FromText for $type {
            #[inline(always)]
            fn from_prefix(text: &[u8]) -> Option<(Self, usize)> {
                let exact = |short: &Short| short.digits >> Self::MANTISSA_DIGITS == 0;
                let Some(Short { negative, digits, divisor, len }) = short::prefix(text).filter(exact)
                else {
                    return fast_float2::parse_partial(text).ok();
                };
                let size = digits as i64 as Self / divisor as i64 as Self;
                // A branch on the sign would be mispredicted half of the time.
                let sign = <$bits>::from(negative).rotate_right(1);
                Some((Self::from_bits(size.to_bits() | sign), len))
            }

            fn from_plain(plain: &[u8]) -> Option<Self> {
                fast_float2::parse(plain).ok()
            }
        }
    )*};
}

float_from_text!(f32: u32, f64: u64);
