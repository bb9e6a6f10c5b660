//! Telling notes and comments from rows that are written alike.

use super::dialect::{Dialect, Role};
use super::kind::Kind;
use super::layout::Layout;
use super::records::{Cell, Cells, Record, SPACES};
use crate::formats::Options;
use crate::formats::error::Flaw;

/// More lines than this, all of the table's width, are rows however they are written.
const NOTE_LINES: usize = 10;
/// Words that head a note more often than they label a row.
const HEADINGS: [&str; 11] = [
    "source",
    "sources",
    "note",
    "notes",
    "data",
    "rows",
    "total",
    "updated",
    "revised",
    "generated",
    "exported",
];

/// Whether one of `HEADINGS` comes before any colon.
fn has_heading(text: &[u8]) -> bool {
    let start = text.split(|&byte| byte == b':').next().unwrap_or_default();
    let mut words = start.split(|byte| !byte.is_ascii_alphabetic());
    words.any(|word| HEADINGS.iter().any(|own| word.eq_ignore_ascii_case(own.as_bytes())))
}

/// Whether a line below `gap` is prose, such as `Source: ONS`, with no value in it.
pub fn is_note(record: Record, dialect: Dialect, gap: Role) -> bool {
    let mut cells = Cells::new(record.text, dialect.separator);
    let is_headed = record.text.contains(&b':') && has_heading(record.text);
    // Some files have a blank line below every row.
    let set_apart = gap == Role::Empty || is_headed || cells.clone().count() != dialect.fields();
    let is_word = |text| Kind::of(text, &[]) == Kind::Word;
    let prose = if dialect.separator == SPACES {
        cells.clone().count() > 1 && cells.all(|cell| is_word(cell.text))
    } else {
        cells.next().is_some_and(|cell| {
            cell.text.first().is_some_and(|first| !first.is_ascii_digit())
                && cell.text.contains(&b' ')
                && is_word(cell.text)
        }) && cells.all(|cell| cell.text.is_empty())
    };
    dialect.width > 1 && set_apart && prose
}

/// What sets prose apart from rows that lack it.
#[derive(Clone, Copy, Default)]
struct Punctuation {
    /// `Source: ONS`
    colon: bool,
    /// `May, 2024`
    spaced: bool,
}

impl Punctuation {
    fn of(record: Record, dialect: Dialect) -> Self {
        let mut pieces = record.text.split(|&byte| byte == dialect.separator);
        let first = pieces.find(|piece| !piece.is_empty()).unwrap_or_default();
        Self {
            colon: first.ends_with(b":") || first.windows(2).any(|two| two == b": "),
            spaced: b",;".contains(&dialect.separator)
                && pieces.next().is_some_and(|second| second.starts_with(b" ")),
        }
    }

    fn with(self, other: Self) -> Self {
        Self { colon: self.colon || other.colon, spaced: self.spaced || other.spaced }
    }

    fn without(self, other: Self) -> Self {
        Self { colon: self.colon && !other.colon, spaced: self.spaced && !other.spaced }
    }
}

/// Whether a line that splits as the rows do reads as prose. `unusual` is what they lack.
/// Unless it stands `apart` from them, it takes more: `B, 4`, `over 3` and `Alien: Romulus` are rows.
fn is_prose(first: &[u8], unusual: Punctuation, apart: bool, layout: &Layout) -> bool {
    let words = first.split(|&byte| byte == b' ').count();
    let below_numbers = layout.numeric.first() == Some(&true);
    if apart {
        return unusual.colon || unusual.spaced || below_numbers && words > 1 || has_heading(first);
    }
    unusual.colon && (first.ends_with(b":") || has_heading(first))
        || unusual.spaced && words > 1
        || below_numbers && words > 2
}

/// Follows the rows, to find last ones that are written unlike the rest, such as `Source: ONS, 2024`.
#[derive(Default)]
pub struct Notes {
    /// What the sure rows have, once there is one.
    usual: Option<Punctuation>,
    /// What all the rows have, the doubtful ones too.
    seen: Punctuation,
    /// The lines of the rows below the last sure one.
    doubtful: Vec<usize>,
}

impl Notes {
    pub fn add_row(&mut self, record: Record, below_gap: bool, layout: &Layout, options: &Options) {
        let apart = below_gap || !self.doubtful.is_empty();
        // Most rows start with a number, and must cost little.
        if !apart && self.usual.is_some() && matches!(record.text[0], b'0'..=b'9' | b'-') {
            return;
        }
        let (dialect, own) = (layout.dialect, Punctuation::of(record, layout.dialect));
        let mut cells = Cells::new(record.text, dialect.separator);
        let first = cells.next().filter(|cell| !cell.quoted);
        let is_doubtful = self.usual.zip(first).is_some_and(|(usual, first)| {
            let goes_on = apart && (first.text.contains(&b' ') || has_heading(first.text));
            is_prose(first.text, own.without(usual), below_gap || goes_on, layout)
                && dialect.width > 1
                && cells.count() + 1 == dialect.fields()
                && Kind::of(first.text, &options.missing) == Kind::Word
        });
        self.seen = self.seen.with(own);
        if is_doubtful && self.doubtful.len() < NOTE_LINES {
            self.doubtful.push(record.line);
        } else {
            self.usual = Some(self.seen);
            self.doubtful.clear();
        }
    }

    /// Refuses a comment that may be a row with a label such as `#red` or `# Staff`.
    pub fn check_comment(&self, record: Record, apart: bool, layout: &Layout) -> Result<(), Flaw> {
        let dialect = layout.dialect;
        let cells = || Cells::new(record.text, dialect.separator);
        let among_numbers = || cells().zip(&layout.numeric).filter(|(_, numeric)| **numeric);
        let is_number = |cell: Cell| Kind::of(cell.text, &[]).is_number();
        let marker = match cells().next().map_or(&[][..], |cell| cell.text) {
            _ if cells().count() != dialect.fields() => return Ok(()),
            [b'#', b' ', label @ ..] => {
                let own = Punctuation::of(record, dialect);
                let unusual = own.without(self.usual.unwrap_or_default());
                let like_rows = !(apart || unusual.colon || unusual.spaced)
                    && layout.numeric.first() == Some(&false)
                    && Kind::of(label.trim_ascii(), &[]) == Kind::Word
                    && among_numbers().any(|(cell, _)| is_number(cell));
                like_rows.then_some("## ")
            }
            [b'#', next, ..] if !b"#\t".contains(next) => {
                among_numbers().all(|(cell, _)| cell.text.is_empty()).then_some("# ")
            }
            _ => None,
        };
        let Some(marker) = marker else { return Ok(()) };
        Err(Flaw::new("this line could be a comment, or a row that starts with `#`")
            .at(record.line, 0)
            .help("if it is a row, put its first cell in quotes")
            .help(format!("if it is a comment, start it with `{marker}`")))
    }

    /// Leaving out or coding the first column would otherwise make a note one more observation.
    pub fn check_end(&self) -> Result<(), Flaw> {
        let Some(&line) = self.doubtful.first() else { return Ok(()) };
        Err(Flaw::new("this line could be a note below the table, or a row")
            .at(line, 0)
            .help("if it is a note, start it with `# `")
            .help("if it is a row, put its first cell in quotes, or pass that cell as `na=`"))
    }
}
