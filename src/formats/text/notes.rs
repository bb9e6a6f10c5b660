//! Telling the notes below a table from its last rows.

use super::dialect::{Dialect, Role};
use super::kind::Kind;
use super::layout::Layout;
use super::records::{Cell, Cells, Record, SPACES};
use crate::formats::Options;
use crate::formats::error::Flaw;

/// More lines than this, all of the table's width, are rows however they are written.
const NOTE_LINES: usize = 10;

/// Whether a line below `gap` is prose, such as `Source: ONS`, with no value in it.
pub fn is_note(record: Record, dialect: Dialect, gap: Role) -> bool {
    let mut cells = Cells::new(record.text, dialect.separator);
    // Some files have a blank line below every row.
    let set_apart = gap == Role::Empty || cells.clone().count() != dialect.fields();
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
}

/// Follows the rows, to find last ones that are written unlike the rest, such as `Source: ONS, 2024`.
#[derive(Default)]
pub struct Prose {
    /// What the sure rows have, once there is one.
    usual: Option<Punctuation>,
    /// What all the rows have, the doubtful ones too.
    seen: Punctuation,
    /// The line and first cell of each row below the last sure one.
    doubtful: Vec<(usize, String)>,
    /// The line of the first comment that has a value in it.
    comment: Option<usize>,
}

impl Prose {
    pub fn add(
        &mut self,
        record: Record,
        below_gap: bool,
        layout: &Layout,
        options: &Options,
    ) -> Result<(), Flaw> {
        if let Some(line) = self.comment {
            return Err(Flaw::new("this line could be a comment, or a row that starts with `#`")
                .at(line, 0)
                .help("if it is a row, put its first cell in quotes")
                .help("if it is a comment, move it below the table"));
        }
        let is_plain = matches!(record.text[0], b'0'..=b'9' | b'-');
        let mut start = None;
        if !is_plain || below_gap || self.usual.is_none() || !self.doubtful.is_empty() {
            let own = Punctuation::of(record, layout.dialect);
            self.seen = self.seen.with(own);
            // `B, 4` alone may be a slip of the hand.
            let is_phrase = |cell: &Cell| cell.text.iter().any(|byte| b" :".contains(byte));
            start = self.start(record, own, layout, options).filter(|c| below_gap || is_phrase(c));
        }
        match start {
            Some(cell) if self.doubtful.len() < NOTE_LINES => {
                self.doubtful.push((record.line, cell.shown()));
            }
            _ => {
                self.usual = Some(self.seen);
                self.doubtful.clear();
            }
        }
        Ok(())
    }

    /// Its number makes `# Source: ONS, 2024` look like a row, so no row may follow it.
    pub fn takes_comment(&mut self, record: Record, layout: &Layout, options: &Options) -> bool {
        let own = || Punctuation::of(record, layout.dialect);
        let is_comment =
            record.text.starts_with(b"# ") && self.start(record, own(), layout, options).is_some();
        self.comment = self.comment.or(is_comment.then_some(record.line));
        is_comment
    }

    /// The first cell of a line that splits as the rows do but is written unlike them.
    fn start<'a>(
        &self,
        record: Record<'a>,
        own: Punctuation,
        layout: &Layout,
        options: &Options,
    ) -> Option<Cell<'a>> {
        let (usual, mut cells) = (self.usual?, Cells::new(record.text, layout.dialect.separator));
        let first = cells.next().filter(|cell| !cell.quoted)?;
        let unlike_rows = own.colon && !usual.colon
            || own.spaced && !usual.spaced
            || layout.numeric.first() == Some(&true) && first.text.contains(&b' ');
        let is_prose = unlike_rows
            && layout.dialect.width > 1
            && cells.count() + 1 == layout.dialect.fields()
            && Kind::of(first.text, &options.missing) == Kind::Word;
        is_prose.then_some(first)
    }

    /// Leaving out or coding the first column would otherwise make a note one more observation.
    pub fn check(&self) -> Result<(), Flaw> {
        let Some((line, start)) = self.doubtful.first() else { return Ok(()) };
        Err(Flaw::new("this line could be a note below the table, or a row")
            .at(*line, 0)
            .help("if it is a note, start it with `# `")
            .help(format!("if it is a row, put its first cell in quotes, or pass `na={start}`")))
    }
}
