//! Reading a number from its digits, for every format that is text.

mod short;

use super::convert;
use super::source::utf8_or_latin1;
use crate::value::{Element, Scalar};
use short::Short;
use smallvec::SmallVec;

/// Marks that set off thousands and are never decimal.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '’'];

#[derive(Clone, Copy, PartialEq)]
pub struct Notation {
    pub decimal: u8,
    /// Whether the other mark may set off thousands.
    pub grouping: bool,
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

/// The text in ASCII, without padding or [`GROUP_MARKS`], and whether it had any of those marks.
/// `None` if it cannot be a number, or needs no change.
fn untypeset(text: &[u8]) -> Option<(Plain, bool)> {
    if text.first()?.is_ascii_alphabetic()
        || text.iter().all(|&b| b.is_ascii_graphic() && b != b'\'')
    {
        return None;
    }
    let text = utf8_or_latin1(text);
    let text = text.trim().replace('−', "-");
    let mut groups = text.split(GROUP_MARKS);
    let lead = groups.next()?;
    let (mut ascii, mut previous) =
        (Plain::from_slice(lead.as_bytes()), lead.trim_start_matches(['+', '-']));
    for group in groups {
        let leads = matches!(previous.len(), 1..=3) && previous.bytes().all(|b| b.is_ascii_digit());
        let padded = ascii.len() == lead.len() && previous.starts_with('0');
        if !leads || padded || group.bytes().take_while(u8::is_ascii_digit).count() != 3 {
            return None;
        }
        ascii.extend_from_slice(group.as_bytes());
        previous = group;
    }
    let grouped = ascii.len() > lead.len();
    Some((ascii, grouped))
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
