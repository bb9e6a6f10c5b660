//! The banner and the line of sizes.

use super::lines::{Batches, Fields};
use super::number::count;
use crate::formats::error::{Flaw, Problem};

const EXAMPLE: &str = "a banner is a line such as `%%MatrixMarket matrix coordinate real general`";

#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    Real,
    Integer,
    /// None are written, and each is 1.
    Pattern,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Symmetry {
    General,
    Symmetric,
    Skew,
}

#[derive(Clone, Copy)]
pub struct Banner {
    /// A column, written with no number of columns and no column indices.
    pub vector: bool,
    pub coordinate: bool,
    pub values: Values,
    pub symmetry: Symmetry,
}

pub struct Header {
    pub banner: Banner,
    pub shape: [usize; 2],
    /// How many the file should list.
    pub entries: usize,
    /// That of the sizes.
    pub line: usize,
}

impl Header {
    /// Leaves `batches` just after the last size.
    pub fn read(batches: &mut Batches) -> Result<Self, Problem> {
        let text = batches.peek(1)?;
        let (mut fields, mut len) = (Fields::new(text, 1), text.len());
        let banner = Banner::read(&mut fields)?;
        while !fields.seek() {
            let line = fields.line;
            batches.pass(len);
            let text = batches.peek(line)?;
            if text.is_empty() {
                return Err(Flaw::new("the file ends before the line of sizes")
                    .on_line(line)
                    .into());
            }
            (fields, len) = (Fields::new(text, line), text.len());
        }
        let header = Self::read_sizes(banner, &mut fields)?;
        len -= fields.rest.len();
        batches.pass(len);
        Ok(header)
    }

    fn read_sizes(banner: Banner, fields: &mut Fields) -> Result<Self, Flaw> {
        let rows = count(fields, "the number of rows")?;
        let cols = if banner.vector { 1 } else { count(fields, "the number of columns")? };
        if banner.symmetry != Symmetry::General && rows != cols {
            return Err(fields
                .here(format!("the matrix is {rows}×{cols}, and only a square one has a symmetry"))
                .help("write `general` in the banner if the file lists every entry"));
        }
        let all = rows.checked_mul(cols).filter(|&all| all <= isize::MAX as usize);
        let all = all.ok_or_else(|| {
            fields.here(format!("a {rows}×{cols} matrix has more positions than can be counted"))
        })?;
        let entries = match banner.symmetry {
            _ if banner.coordinate => count(fields, "the number of entries")?,
            Symmetry::General => all,
            Symmetry::Symmetric => (all + rows) / 2,
            Symmetry::Skew => (all - rows) / 2,
        };
        fields.finish(match banner.coordinate {
            true => "the shape and the number of entries",
            false => "the shape of the array",
        })?;
        Ok(Self { banner, shape: [rows, cols], entries, line: fields.line })
    }
}

impl Banner {
    fn read(fields: &mut Fields) -> Result<Self, Flaw> {
        // Some collections write one `%`.
        let mark = |text: &[u8]| {
            let is_start = |mark: &&str| {
                text.get(..mark.len())
                    .is_some_and(|text| text.eq_ignore_ascii_case(mark.as_bytes()))
            };
            ["%%MatrixMarket", "%MatrixMarket"].into_iter().find(is_start).map(|m| ((), m.len()))
        };
        fields.pass_blanks();
        if fields.next_if(mark).is_none() {
            return Err(fields.here("the Matrix Market banner is missing".into()).help(EXAMPLE));
        }
        let vector = word(fields, "the object", &[("matrix", false), ("vector", true)])?;
        let coordinate = word(fields, "the format", &[("coordinate", true), ("array", false)])?;
        let kinds = [
            ("real", Some(Values::Real)),
            ("double", Some(Values::Real)),
            ("integer", Some(Values::Integer)),
            ("unsigned-integer", Some(Values::Integer)),
            ("pattern", Some(Values::Pattern)),
            ("complex", None),
        ];
        let values = word(fields, "the kind of value", &kinds)?.ok_or_else(|| {
            fields
                .here("the file holds complex numbers, which mx does not have".into())
                .help("save the real and the imaginary parts as two files")
        })?;
        if values == Values::Pattern && !coordinate {
            return Err(fields.here("an array lists values, so it cannot be a pattern".into()));
        }
        let symmetries = [
            ("general", Symmetry::General),
            ("symmetric", Symmetry::Symmetric),
            ("skew-symmetric", Symmetry::Skew),
            ("hermitian", Symmetry::Symmetric),
        ];
        let symmetry = word(fields, "the symmetry", &symmetries)?;
        fields.finish("the five words of the banner")?;
        Ok(Self { vector, coordinate, values, symmetry })
    }
}

fn word<T: Copy>(fields: &mut Fields, what: &str, choices: &[(&str, T)]) -> Result<T, Flaw> {
    let field = fields.next(what).map_err(|flaw| flaw.help(EXAMPLE))?;
    let found = choices.iter().find(|(name, _)| field.eq_ignore_ascii_case(name.as_bytes()));
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|(name, _)| format!("`{name}`")));
        let flaw = fields.flaw(field, &format!("cannot be {what}"));
        flaw.help(format!("the format has {}", names.join(", ")))
    })
}
