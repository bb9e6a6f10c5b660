//! The format of an f-string field, as in `{x:>8.3f}`. It follows Python.

#[cfg(test)]
mod tests;

use super::print::{self, LINE_WIDTH};
use super::{DType, Element, Scalar, Value};
use std::fmt::{self, Write};

/// The largest width or precision.
const MAX_COUNT: usize = 1000;
const DEFAULT_PRECISION: usize = 6;

/// `[[fill]align][sign][0][width][grouping][.precision][style]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Format {
    fill: Option<char>,
    align: Option<char>,
    sign: Option<char>,
    zero: bool,
    width: Option<usize>,
    grouping: Option<char>,
    precision: Option<usize>,
    style: Option<char>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    #[error("`{0}` is not a format")]
    Unknown(String),
    #[error("a format's `.` needs the number of digits after it")]
    MissingPrecision,
    #[error("a format's width and precision can be at most {MAX_COUNT}")]
    TooLarge,
    #[error("a whole number's format takes no precision")]
    IntegerPrecision,
    #[error("the format `d` is for ints, and this is a float")]
    FloatAsInteger,
    #[error("the format `s` is for strings, and this is a number")]
    NumberAsText,
    #[error("`{0}` in a format is for numbers, and this is a {1}")]
    TextAsNumber(char, &'static str),
}

impl FormatError {
    pub fn help(&self) -> &'static str {
        match self {
            Self::Unknown(_) | Self::MissingPrecision | Self::TooLarge => {
                "formats look like `.3f`, `>8` or `+10.2e`, and may end in `d`, `e`, `f`, `g`, `%` or `s`"
            }
            Self::IntegerPrecision => "use `f` for decimal places, as in `.2f`",
            Self::FloatAsInteger => "use `.0f` to round it to a whole number",
            Self::NumberAsText => "leave out the `s`",
            Self::TextAsNumber(..) => "text takes a width and an alignment, as in `>8`",
        }
    }
}

fn take(rest: &mut &str, choices: &str) -> Option<char> {
    let next = rest.chars().next().filter(|&next| choices.contains(next))?;
    *rest = &rest[next.len_utf8()..];
    Some(next)
}

fn take_count(rest: &mut &str) -> Result<Option<usize>, FormatError> {
    let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    *rest = after;
    if digits.is_empty() {
        return Ok(None);
    }
    digits.parse().ok().filter(|&count| count <= MAX_COUNT).map(Some).ok_or(FormatError::TooLarge)
}

impl Format {
    pub fn parse(text: &str) -> Result<Format, FormatError> {
        const ALIGNMENTS: &str = "<>^=";
        let (mut format, mut rest) = (Format::default(), text);
        let mut chars = text.chars();
        if let Some(fill) = chars.next()
            && chars.as_str().starts_with(|next| ALIGNMENTS.contains(next))
        {
            (format.fill, rest) = (Some(fill), chars.as_str());
        }
        format.align = take(&mut rest, ALIGNMENTS);
        format.sign = take(&mut rest, "+- ");
        format.zero = take(&mut rest, "0").is_some();
        format.width = take_count(&mut rest)?;
        format.grouping = take(&mut rest, ",_");
        if take(&mut rest, ".").is_some() {
            format.precision = Some(take_count(&mut rest)?.ok_or(FormatError::MissingPrecision)?);
        }
        format.style = take(&mut rest, "defg%s");
        if !rest.is_empty() {
            return Err(FormatError::Unknown(text.chars().take(40).collect()));
        }
        if format.style == Some('d') && format.precision.is_some() {
            return Err(FormatError::IntegerPrecision);
        }
        Ok(format)
    }

    /// Whether this fits a string (`None`), or a scalar or matrix of an element type.
    pub fn accepts(&self, kind: Option<DType>) -> Result<(), FormatError> {
        let as_text = |noun| {
            let (style, align) =
                (self.style.filter(|&c| c != 's'), self.align.filter(|&c| c == '='));
            let numeric = style.or(self.sign).or(self.grouping).or(align);
            numeric.map_or(Ok(()), |part| Err(FormatError::TextAsNumber(part, noun)))
        };
        match (kind, self.style) {
            (None, _) => as_text("string"),
            (Some(DType::Bool), None | Some('s')) => as_text("bool"),
            (_, Some('s')) => Err(FormatError::NumberAsText),
            (Some(dtype), Some('d')) if dtype.is_float() => Err(FormatError::FloatAsInteger),
            (Some(dtype), None) if dtype.is_integer() && self.precision.is_some() => {
                Err(FormatError::IntegerPrecision)
            }
            _ => Ok(()),
        }
    }

    /// A matrix keeps its usual layout, and the format goes to each entry.
    pub fn apply(&self, value: &Value) -> String {
        match value {
            Value::Scalar(scalar) => self.scalar(*scalar, &|scalar| scalar.to_string()),
            Value::Matrix(matrix) if *self != Format::default() => {
                print::table(matrix, LINE_WIDTH, &|entry| self.scalar(entry, &print::rounded))
            }
            Value::Sparse(sparse) if *self != Format::default() => {
                print::listing(sparse, &|entry| self.scalar(entry, &print::rounded))
            }
            other => self.text(&other.to_string(), '<'),
        }
    }

    fn text(&self, text: &str, default_align: char) -> String {
        let kept: String = text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        self.pad("", &kept, self.align.unwrap_or(default_align))
    }

    /// `plain` writes a number when the format names neither a style nor a precision.
    fn scalar(&self, value: Scalar, plain: &dyn Fn(Scalar) -> String) -> String {
        let (number, precision) =
            (f64::from_scalar(value), self.precision.unwrap_or(DEFAULT_PRECISION));
        let written = match (value, self.style) {
            (Scalar::Bool(_), None | Some('s')) => return self.text(&value.to_string(), '>'),
            (Scalar::Bool(_) | Scalar::Int(_), Some('d')) => i64::from_scalar(value).to_string(),
            (_, Some('f')) => fixed(number, precision),
            (_, Some('%')) => fixed(number * 100.0, precision) + "%",
            _ if !number.is_finite() => value.to_string(),
            (_, Some('e')) => {
                let (digits, exponent) = print::scientific(number, precision);
                format!("{digits}e{exponent:+03}")
            }
            (_, style) if style == Some('g') || self.precision.is_some() => {
                general(number, precision.max(1))
            }
            _ => plain(value),
        };
        let (sign, unsigned) = match (written.strip_prefix('-'), self.sign) {
            (Some(unsigned), _) => ("-", unsigned),
            (None, Some('+')) => ("+", &*written),
            (None, Some(' ')) => (" ", &*written),
            (None, _) => ("", &*written),
        };
        let align = self.align.unwrap_or(if self.zero { '=' } else { '>' });
        let (whole, rest) =
            unsigned.split_at(unsigned.bytes().take_while(u8::is_ascii_digit).count());
        let Some(separator) = self.grouping.filter(|_| !whole.is_empty()) else {
            return self.pad(sign, unsigned, align);
        };
        // Zeros that pad a number are grouped like its own digits.
        let padded = self.width.filter(|_| align == '=' && self.fill() == '0').unwrap_or(0);
        let least = padded.saturating_sub(sign.len() + rest.len());
        self.pad(sign, &(grouped(whole, separator, least) + rest), align)
    }

    fn fill(&self) -> char {
        self.fill.unwrap_or(if self.zero { '0' } else { ' ' })
    }

    fn pad(&self, sign: &str, body: &str, align: char) -> String {
        let room = self.width.unwrap_or(0).saturating_sub(sign.len() + body.chars().count());
        let fill = |count| self.fill().to_string().repeat(count);
        match align {
            '<' => format!("{sign}{body}{}", fill(room)),
            '^' => format!("{}{sign}{body}{}", fill(room / 2), fill(room - room / 2)),
            '=' => format!("{sign}{}{body}", fill(room)),
            _ => format!("{}{sign}{body}", fill(room)),
        }
    }
}

fn fixed(number: f64, decimals: usize) -> String {
    if number.is_nan() { "nan".into() } else { format!("{number:.decimals$}") }
}

fn general(number: f64, significant: usize) -> String {
    let (digits, exponent) = print::scientific(number, significant - 1);
    if (-4..significant as i32).contains(&exponent) {
        print::trimmed(&fixed(number, (significant as i32 - 1 - exponent) as usize)).into()
    } else {
        format!("{}e{exponent:+03}", print::trimmed(&digits))
    }
}

/// `digits` in threes, with leading zeros up to a length of `least`.
fn grouped(digits: &str, separator: char, least: usize) -> String {
    let count = digits.len().max(least - least.saturating_sub(1) / 4);
    let mut text = String::new();
    for (index, digit) in format!("{digits:0>count$}").chars().enumerate() {
        if index > 0 && (count - index).is_multiple_of(3) {
            text.push(separator);
        }
        text.push(digit);
    }
    text
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flags = [self.fill, self.align, self.sign, self.zero.then_some('0')];
        flags.into_iter().flatten().try_for_each(|flag| f.write_char(flag))?;
        self.width.map_or(Ok(()), |width| write!(f, "{width}"))?;
        self.grouping.map_or(Ok(()), |separator| f.write_char(separator))?;
        self.precision.map_or(Ok(()), |precision| write!(f, ".{precision}"))?;
        self.style.map_or(Ok(()), |style| f.write_char(style))
    }
}
