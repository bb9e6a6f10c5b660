//! The separator and the number of fields, judged from the first lines.

use super::display::is_formula_error;
use super::kind::{Kind, is_missing};
use super::records::{Cell, Cells, Record, SPACES};
use super::window::{MAX_RECORD_BYTES, Window};
use crate::diagnostic::counted;
use crate::formats::Options;
use crate::formats::error::{Flaw, Problem};
use std::cmp::Reverse;
use std::collections::HashMap;

const SAMPLE_LINES: usize = 1000;
/// Wide tables are judged by fewer lines.
const SAMPLE_BYTES: usize = 1 << 20;
const FEWEST_LINES: usize = 4;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    pub width: usize,
    /// How many empty fields end each row, after its `width` fields.
    pub trailing: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Blank,
    Comment,
    /// Separators and nothing else.
    Empty,
    Row,
}

/// A record of the sample that is neither blank nor a comment.
pub struct Line<'a> {
    pub record: Record<'a>,
    /// Where it starts in the window, and the position and line of what follows it.
    pub start: usize,
    pub end: (usize, usize),
    /// The position and line at which the blank lines just above it start.
    pub blanks_above: (usize, usize),
    pub cells: Vec<(Cell<'a>, Kind)>,
    pub comment_above: Option<Record<'a>>,
    pub blank_below: bool,
}

impl Line<'_> {
    pub fn numbers(&self) -> usize {
        self.cells.iter().filter(|(_, kind)| kind.is_number()).count()
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|(cell, _)| !cell.text.is_empty()).count()
    }

    pub fn has_word(&self) -> bool {
        self.cells.iter().any(|(_, kind)| *kind == Kind::Word)
    }

    pub fn is_empty(&self) -> bool {
        self.cells.iter().all(|(cell, _)| cell.text.is_empty())
    }

    pub fn is_quoted(&self) -> bool {
        self.cells.iter().all(|(cell, _)| cell.quoted)
    }
}

/// Widens the window until it holds enough of the table to judge by.
fn read_sample(window: &mut Window) -> Result<(), Problem> {
    loop {
        let lines = window.text().split(|byte| b"\r\n".contains(byte));
        let count = lines.filter(|line| !matches!(line.trim_ascii(), [] | [b'#', ..])).count();
        let wanted = match window.text().len() {
            ..SAMPLE_BYTES => 64,
            SAMPLE_BYTES..MAX_RECORD_BYTES => FEWEST_LINES,
            _ => 1,
        };
        if window.at_end || count > wanted {
            return Ok(());
        }
        window.grow()?;
    }
}

/// Refuses a sample of long rows whose cells would pass the memory limit.
fn check_room(window: &Window, given: Option<u8>) -> Result<(), Problem> {
    let text = window.text();
    if text.len() <= SAMPLE_BYTES {
        return Ok(());
    }
    let is_space = |byte: u8| byte == b' ' || byte == b'\t';
    let cells = |&separator: &u8| match separator {
        SPACES => text.windows(2).filter(|two| !is_space(two[0]) && is_space(two[1])).count(),
        _ => memchr::memchr_iter(separator, text).count(),
    };
    let tried: &[u8] = if given.is_some() { given.as_slice() } else { b",|;\t " };
    let bytes = tried.iter().map(cells).max().unwrap_or(0) * size_of::<(Cell, Kind)>() + text.len();
    Ok(window.context.memory.check(bytes as u128, || "splitting long rows".into())?)
}

impl Dialect {
    /// Leaves the window on the sample, below the skipped lines and Excel's `sep=;`.
    pub fn read(window: &mut Window, options: &Options) -> Result<Self, Problem> {
        window.skip_lines(options.skip)?;
        read_sample(window)?;
        let mut separator = options.separator;
        if let &[b's', b'e', b'p', b'=', named, b'\r' | b'\n', ..] = window.text() {
            separator.get_or_insert(named);
            window.skip_lines(1)?;
        }
        check_room(window, separator)?;
        Ok(Self::detect(window, separator, options))
    }

    fn detect(window: &Window, given: Option<u8>, options: &Options) -> Self {
        let trial = |separator| Trial::new(window, separator, options);
        if let Some(separator) = given {
            return trial(separator).dialect;
        }
        let unquoted_commas_are_decimal =
            options.decimal == Some(b',') && !window.text().contains(&b'"');
        let separators = b",|;\t".iter().skip(usize::from(unquoted_commas_are_decimal));
        let trials: Vec<Trial> = separators.map(|&separator| trial(separator)).collect();
        // The last of equals wins, so a comma gives way to a separator that fits as well.
        let best = trials.iter().filter(|trial| trial.splits()).max_by_key(|trial| trial.score());
        let spaces = trial(SPACES);
        // Spaces also stand inside cells, so they need more evidence than the others.
        let aligned = spaces.splits()
            && spaces.number_bytes > 0
            && best.is_none_or(|best| {
                spaces.score() > best.score() && (!spaces.mixed || best.fitting < 2)
            });
        match trials.last() {
            Some(tabs) if aligned && tabs.dialect.has_gaps(spaces.dialect, window, options) => {
                tabs.dialect
            }
            _ if aligned => spaces.dialect,
            _ => best.unwrap_or(&trials[0]).dialect,
        }
    }

    /// Whether a row has an empty cell below a full header that is wider than `spaces` makes the
    /// table. Closing such gaps would move values into other columns.
    fn has_gaps(&self, spaces: Self, window: &Window, options: &Options) -> bool {
        let mut names = 0;
        self.lines(window, options).iter().any(|line| {
            let has_gap = line.cells.iter().any(|(cell, _)| cell.text.is_empty());
            if line.numbers() == 0 && !has_gap {
                names = line.cells.len();
            }
            has_gap && line.numbers() > 0 && line.cells.len() == names && names > spaces.fields()
        })
    }

    /// How many fields a row has in the file.
    pub fn fields(&self) -> usize {
        self.width + self.trailing
    }

    #[inline]
    pub fn role(&self, text: &[u8]) -> Role {
        if text.first().is_some_and(u8::is_ascii_digit) {
            return Role::Row;
        }
        match text.iter().position(|&byte| byte != self.separator && !byte.is_ascii_whitespace()) {
            None if self.separator != SPACES && text.contains(&self.separator) => Role::Empty,
            None => Role::Blank,
            Some(at) if text[at] == b'#' && self.is_comment(text, at) => Role::Comment,
            Some(_) => Role::Row,
        }
    }

    /// Rows start with `#` too: `#N/A,2`, `#ff0000,2` and `# of visits,2` are data.
    fn is_comment(&self, text: &[u8], hash: usize) -> bool {
        let mut cells = Cells::new(text, self.separator).map(|cell| cell.text);
        let Some(first @ [b'#', after @ ..]) = cells.next() else { return false };
        let colour = after.len() == 6 && after.iter().all(u8::is_ascii_hexdigit);
        let is_number = |text: &[u8]| Kind::of(text, &[]).is_number();
        let marked = &text[hash..];
        let is_plain =
            marked.starts_with(b"## ") || marked.starts_with(b"# ") && !first.starts_with(b"# of ");
        let fits = cells.clone().count() + 1 == self.fields();
        let is_value = |text: &[u8]| is_number(text) || !text.is_empty() && is_missing(text, &[]);
        !is_formula_error(first) && (is_plain || !fits || !colour && !cells.any(is_value))
    }

    /// The lines of the sample, which ends early at a quote that does not close.
    pub fn lines<'a>(&self, window: &'a Window, options: &Options) -> Vec<Line<'a>> {
        let mut records = window.records(self.separator);
        let (mut lines, mut comment_above, mut start) = (Vec::<Line>::new(), None, 0);
        let mut blanks_above = (0, records.line);
        while lines.len() < SAMPLE_LINES
            && let Some(Ok(record)) = records.next()
        {
            let role = self.role(record.text);
            match role {
                Role::Blank => lines.last_mut().into_iter().for_each(|l| l.blank_below = true),
                Role::Comment => comment_above = Some(record),
                Role::Empty | Role::Row => lines.push(Line {
                    record,
                    start,
                    end: (records.position, records.line),
                    blanks_above,
                    cells: Cells::new(record.text, self.separator)
                        .map(|cell| (cell, Kind::of(cell.text, &options.missing)))
                        .collect(),
                    comment_above: comment_above.take(),
                    blank_below: false,
                }),
            }
            start = records.position;
            if role != Role::Blank {
                blanks_above = (start, records.line);
            }
        }
        lines
    }

    /// Whether `rest` is what follows the last field of a row.
    #[inline]
    pub fn ends_row(&self, mut rest: Cells) -> bool {
        (0..self.trailing).all(|_| rest.next().is_some_and(|cell| cell.text.is_empty()))
            && rest.next().is_none()
    }

    #[cold]
    pub fn ragged(&self, record: Record) -> Flaw {
        let found = Cells::new(record.text, self.separator).count();
        let expected = self.fields();
        let row = Cell { text: record.text, quoted: false }.shown();
        if found == expected {
            return Flaw::new(format!("the row {row} has a value where the others end"))
                .at(record.line, self.width)
                .help("name the last column in a header to keep it");
        }
        let fields = counted(found, "field");
        let flaw = Flaw::new(format!("the row {row} has {fields}, and the table has {expected}"))
            .at(record.line, found.min(expected));
        let mut cells = Cells::new(record.text, self.separator);
        if cells.next().is_some_and(|cell| Kind::of(cell.text, &[]) == Kind::Word) {
            flaw.help("`skip=` passes over lines above the table, and `sep=` names the separator")
                .help("if this line is a note, start it with `#`")
        } else if self.separator == b',' && found > expected {
            flaw.help(r#"if its commas are decimal marks, pass `decimal=","`"#)
        } else {
            let separator = char::from(self.separator).escape_default();
            flaw.help(format!(r#"if fields are not separated by "{separator}", pass `sep=`"#))
        }
    }
}

/// How well a separator explains the sample.
struct Trial {
    dialect: Dialect,
    /// How many lines have the table's width.
    fitting: usize,
    number_bytes: usize,
    /// Whether one of those lines has both words and numbers.
    mixed: bool,
    /// Whether it only splits at the white space beside commas, as in `1, 2`.
    pads_commas: bool,
}

impl Trial {
    fn new(window: &Window, separator: u8, options: &Options) -> Self {
        let mut lines = Dialect { separator, width: 0, trailing: 0 }.lines(window, options);
        lines.retain(|line| !line.is_empty());
        // Numbers weigh more, so that a long preamble does not outvote a short table.
        let mut votes = HashMap::new();
        for (index, line) in lines.iter().enumerate() {
            let numbers = line.numbers();
            let weight =
                1 << (usize::from(numbers > 0) + usize::from(2 * numbers > line.cells.len()));
            votes.entry(line.cells.len()).or_insert((0, Reverse(index))).0 += weight;
        }
        let fields = votes.into_iter().max_by_key(|(_, vote)| *vote).map_or(1, |(count, _)| count);
        lines.retain(|line| line.cells.len() == fields);

        let bare_end = |line: &Line| {
            line.cells.iter().rev().take_while(|(cell, _)| cell.text.is_empty()).count()
        };
        let trailing = lines.iter().map(bare_end).min().unwrap_or(0);
        // `1 234,5` is no evidence that commas separate.
        let is_evidence = |cell: &Cell| separator != b',' || !cell.text.contains(&b' ');
        let numbers = lines
            .iter()
            .flat_map(|line| &line.cells)
            .filter(|(cell, kind)| kind.is_number() && is_evidence(cell));
        let beside_commas = |line: &Line| {
            // In `,5 ,25` and `1,5 ,25` the commas are decimal.
            let may_lead = separator == SPACES && !line.cells[0].0.text.contains(&b',');
            line.cells.windows(2).all(|pair| {
                pair[0].0.text.ends_with(b",") || may_lead && pair[1].0.text.starts_with(b",")
            })
        };
        let titles = lines.iter().position(|line| line.numbers() > 0).unwrap_or(0);
        Self {
            pads_commas: [SPACES, b'\t'].contains(&separator)
                && options.decimal != Some(b',')
                && lines[titles..].iter().all(beside_commas),
            dialect: Dialect { separator, width: fields - trailing, trailing },
            fitting: lines.len(),
            number_bytes: numbers.map(|(cell, _)| cell.text.len()).sum(),
            mixed: lines.iter().any(|line| line.has_word() && line.numbers() > 0),
        }
    }

    fn splits(&self) -> bool {
        self.dialect.fields() > 1 && !self.pads_commas
    }

    fn score(&self) -> (usize, usize) {
        (self.fitting, self.number_bytes)
    }
}
