//! What stands above the first row: titles, comments and the header.

use super::columns::NameIndex;
use super::dialect::{Dialect, Line};
use super::header::{Judge, counts_from, has_value, numeric_fields};
use super::kind::{Kind, Marks};
use super::notes::Notes;
use super::records::{Cell, Cells, SPACES};
use super::window::Window;
use crate::formats::Options;
use crate::formats::error::{Flaw, Problem};
use crate::ir::FileOption;
use std::collections::HashSet;
use std::sync::OnceLock;

pub struct Layout {
    pub dialect: Dialect,
    /// One for each field.
    pub names: Option<Vec<String>>,
    pub label_fields: usize,
    /// For each field, whether the first rows hold mostly numbers in it.
    pub numeric: Vec<bool>,
    /// The line of the last of those rows that holds a number.
    pub last_numbers: Option<usize>,
    /// Built when a column is first asked for by name.
    pub index: OnceLock<NameIndex>,
}

/// The names, and the position and line of the first row.
type Found = (Option<Vec<String>>, (usize, usize));

impl Layout {
    /// Leaves the window at the first row. A line that holds one of `wanted` is the header.
    pub fn read(window: &mut Window, options: &Options, wanted: &[&str]) -> Result<Self, Problem> {
        let dialect = Dialect::read(window, options)?;
        let mut lines = dialect.lines(window, options);
        for line in &mut lines {
            if line.cells.iter().skip(dialect.width).all(|(cell, _)| cell.text.is_empty()) {
                line.cells.truncate(dialect.width);
            }
        }
        let sample =
            Sample { lines: &lines, dialect, options, wanted: wanted.iter().copied().collect() };
        let Some((names, (position, line))) = sample.find_rows()? else {
            window.records(dialect.separator).try_for_each(|record| record.map(drop))?;
            let reason = if options.skip > 0 { " after the skipped lines" } else { "" };
            return Err(Flaw::new(format!("there is no table{reason}: the text is empty")).into());
        };
        let rows = lines.iter().filter(|row| row.start >= position && sample.fits(row));
        let rows = Vec::from_iter(rows);
        let numeric = numeric_fields(&rows, dialect.width);
        let last_numbers = rows.iter().rfind(|row| row.numbers() > 0).map(|row| row.record.line);
        let label_fields = names.as_deref().map_or(0, label_fields);
        let index = OnceLock::new();
        let layout = Self { dialect, names, label_fields, numeric, last_numbers, index };
        // With no header between them, the comment just above the first row may be a row too.
        if let Some(first) = rows.first().filter(|_| layout.names.is_none())
            && let Some(comment) = first.comment_above.filter(|own| own.text.starts_with(b"# "))
        {
            let apart = comment.line + 1 < first.record.line;
            Notes::default().check_comment(comment, apart, &layout)?;
        }
        window.advance(position, line);
        Ok(layout)
    }
}

/// How many leading fields are row labels: unnamed first columns beside named ones.
fn label_fields(names: &[String]) -> usize {
    let unnamed = names.iter().position(|name| !name.is_empty()).unwrap_or(0);
    if unnamed == 0 || names[unnamed..].iter().any(String::is_empty) { 0 } else { unnamed }
}

struct Sample<'a> {
    lines: &'a [Line<'a>],
    dialect: Dialect,
    options: &'a Options,
    wanted: HashSet<&'a str>,
}

impl Sample<'_> {
    fn fits(&self, line: &Line) -> bool {
        line.cells.len() == self.dialect.width
    }

    /// The lines above `line`, less those of bare separators.
    fn above(&self, line: &Line) -> Vec<&Line<'_>> {
        self.lines.iter().filter(|other| other.start < line.start && !other.is_empty()).collect()
    }

    fn holds_wanted(&self, line: &Line) -> bool {
        line.cells.iter().any(|(cell, _)| self.wanted.contains(&*cell.string()))
    }

    fn find_rows(&self) -> Result<Option<Found>, Flaw> {
        let full: Vec<&Line> = self
            .lines
            .iter()
            .filter(|l| self.fits(l) && !l.is_empty() && !self.is_rule(l))
            .collect();
        let Some(first) = self.lines.iter().find(|line| self.fits(line)) else { return Ok(None) };
        let blanks_are_rows = self.dialect.fields() == 1 && self.options.blank_is_missing();
        let start =
            if blanks_are_rows { first.blanks_above } else { (first.start, first.record.line) };
        if full.is_empty() || self.options.header == Some(false) {
            return self.check_titles(first, Some(&full)).map(|()| Some((None, start)));
        }

        if let Some(short) = self.header_above_labels(first, &full)? {
            self.check_titles(short, None)?;
            let names = [String::new()].into_iter().chain(names(short)).collect();
            return Ok(Some((Some(names), short.end)));
        }
        let judge = Judge::new(&full, self.dialect.width);
        let index = self.likeliest_header(&judge, &full)?;
        let (line, below) = (full[index], &full[index + 1..]);
        let commented = self.commented_names(first);
        let insisted = self.options.header.is_some() && (commented.is_none() || line.has_word());
        let mut is_header = insisted || self.holds_wanted(line) || judge.is_header(line, below)?;
        if let Some(names) = commented.as_deref().filter(|_| is_header && line.start == first.start)
        {
            is_header = self.outranks_comment(names, &judge, line, below)?;
        }
        if is_header {
            self.check_titles(line, None)?;
            if !self.holds_wanted(line) && matches!(judge.is_header(line, below), Ok(false)) {
                self.check_ragged_header(line)?;
            }
            let next = self.lines.iter().find(|next| next.start > line.start);
            let end = next
                .filter(|next| self.is_rule(next) || names_index(line, next, below))
                .unwrap_or(line)
                .end;
            check_levels(line, below)?;
            return Ok(Some((Some(names(line).collect()), end)));
        }
        judge.check_labels_alone(full[0], &full[1..])?;
        self.check_titles(first, Some(&full))?;
        self.check_commas(first, &full)?;
        self.check_spaces(first, &full)?;
        Ok(Some((commented, start)))
    }

    /// The lines above it are dropped if it is the header, so they must surely be titles.
    fn likeliest_header(&self, judge: &Judge, lines: &[&Line]) -> Result<usize, Flaw> {
        let index = judge.candidate(lines);
        let (above, line, below) = (&lines[..index], lines[index], &lines[index + 1..]);
        if above.is_empty() || self.holds_wanted(line) || judge.is_surely_header(line, below) {
            return Ok(index);
        }
        let insisted = self.options.header.is_some();
        let pinned = insisted && self.options.has(FileOption::Skip);
        let is_row = |at: usize| matches!(judge.is_header(lines[at], &lines[at + 1..]), Ok(false));
        if !is_row(index)
            && judge.are_titles(above, line, below)
            && (judge.has_numbers() || !pinned)
        {
            return Ok(index);
        }
        if let Some(named) = above.iter().position(|line| self.holds_wanted(line)) {
            return Ok(named);
        }
        if pinned || insisted && above[0].filled() > 1 && line.numbers() == 0 {
            return Ok(0);
        }
        if !insisted && is_row(index) && (has_value(line) || is_row(0)) {
            return Ok(index);
        }
        let [first, later] = [above[0], line].map(|line| line.record.line);
        let remedy =
            |line: usize| format!("pass `skip={}, header=true` if it is line {line}", line - 1);
        Err(Flaw::new(format!("the header could be line {first}, or line {later} below a title"))
            .on_line(later)
            .help(remedy(first))
            .help(remedy(later))
            .help("pass `header=false` if there is none"))
    }

    /// Whether the line only underlines the header.
    fn is_rule(&self, line: &Line) -> bool {
        let drawn = !self.fits(line) || [SPACES, b'|'].contains(&self.dialect.separator);
        let text = line.record.text;
        drawn
            && text.iter().all(|byte| b"-=+:| \t".contains(byte))
            && text.windows(3).any(|three| three == b"---" || three == b"===")
    }

    /// The names in a comment just above the rows, where `numpy.savetxt` puts them.
    fn commented_names(&self, first: &Line) -> Option<Vec<String>> {
        let comment = first.comment_above?.text.trim_ascii_start().get(1..)?;
        let cells: Vec<Cell> = Cells::new(comment, self.dialect.separator).collect();
        let name =
            |cell: &Cell| if cell.text.is_empty() { "#".into() } else { cell.string().into() };
        let has_number = cells.iter().any(|cell| Kind::of(cell.text, &[]).is_number());
        (cells.len() == self.dialect.width && !has_number).then(|| cells.iter().map(name).collect())
    }

    /// Whether `line` is the header, although the comment just above it has these `names`.
    fn outranks_comment(
        &self,
        names: &[String],
        judge: &Judge,
        line: &Line,
        below: &[&Line],
    ) -> Result<bool, Flaw> {
        let above_numbers =
            judge.has_numbers() && !matches!(judge.is_header(line, below), Ok(false));
        // Any comment has one field.
        if above_numbers || names.len() == 1 || self.holds_wanted(line) {
            return Ok(true);
        }
        if names.iter().any(|name| self.wanted.contains(&**name)) {
            return Ok(false);
        }
        Err(Flaw::new("this line could be the header, or a row below names in a comment")
            .on_line(line.record.line)
            .help(format!("pass `skip={}, header=true` if it is the header", line.record.line - 1))
            .help("pass `header=false` if it is a row"))
    }

    /// R writes no name above its row labels, so the header is one field short, as a title may be.
    fn header_above_labels(&self, first: &Line, rows: &[&Line]) -> Result<Option<&Line<'_>>, Flaw> {
        let Some(&line) = self.above(first).last() else { return Ok(None) };
        let labels = || rows.iter().map(|row| row.cells[0]);
        let distinct = labels().map(|(cell, _)| cell.text).collect::<HashSet<_>>().len();
        if line.cells.len() + 1 != self.dialect.width
            || line.blank_below
            || line.numbers() > 0 && !line.is_quoted()
            || first.numbers() == 0
            || distinct < rows.len()
        {
            return Ok(None);
        }
        let worded = labels().all(|(_, kind)| kind == Kind::Word);
        let counted = counts_from(1, labels().map(|(cell, _)| cell));
        let whole = labels().all(|(_, kind)| kind == Kind::Number(Marks::None));
        let quoted =
            line.is_quoted() && labels().all(|(cell, _)| cell.quoted) && !first.is_quoted();
        let several = line.cells.len() > 1;
        let tabs = self.dialect.separator == b'\t';
        let plausible = worded || counted || tabs && whole;
        let asked = self.options.header.is_some() || self.holds_wanted(line);
        let unlike_title = worded && self.dialect.separator != SPACES || counted && tabs;
        if quoted || asked && plausible || several && unlike_title {
            Ok(Some(line))
        } else if several && plausible {
            Err(Flaw::new("this line could be a title, or a header above unnamed row labels")
                .on_line(line.record.line)
                .help("pass `header=true` if it is a header; the first column is then left out")
                .help(format!("pass `skip={}` if it is a title", line.end.1 - 1)))
        } else {
            Ok(None)
        }
    }

    /// Refuses to drop a line above `first` that may be data. `rows` are given when no header
    /// stands between them and the titles.
    fn check_titles(&self, first: &Line, rows: Option<&[&Line]>) -> Result<(), Flaw> {
        let titles = self.above(first);
        let with_numbers = titles.iter().filter(|line| line.numbers() > 0).count();
        let like_a_row = |line: &Line, rows: &[&Line]| {
            let mut pairs = line.cells.iter().zip(&first.cells);
            let same_kinds = pairs.all(|((_, a), (_, b))| (*a == Kind::Word) == (*b == Kind::Word));
            line.numbers() > 0
                && line.cells.len() > 1
                && (same_kinds
                    || with_numbers > rows.len()
                    || 2 * line.numbers() > line.cells.len())
        };
        let is_data = |l: &&&Line| !l.has_word() || rows.is_some_and(|rows| like_a_row(l, rows));
        titles.iter().find(is_data).map_or(Ok(()), |line| {
            let skip = first.record.line - 1;
            let help = format!("if the table starts on line {}, pass `skip={skip}`", skip + 1);
            Err(self.dialect.ragged(line.record).help(help))
        })
    }

    /// Refuses to take names from `row` when a title may be the header, split in other places.
    fn check_ragged_header(&self, row: &Line) -> Result<(), Flaw> {
        let may_name = |title: &&Line| {
            let pieces = title.record.text.split(|byte| b" \t,;|".contains(byte));
            let words = pieces.filter(|piece| !piece.is_empty()).count();
            !self.fits(title) && words > 1 && 2 * words >= self.dialect.width
        };
        let Some(title) = self.above(row).into_iter().rfind(may_name) else { return Ok(()) };
        let (title, line) = (title.record.line, row.record.line);
        Err(Flaw::new(format!(
            "this line could be the header, or a row below names on line {title} that do not \
             split into one for each column"
        ))
        .on_line(line)
        .help(format!("pass `skip={}, header=false` if it is a row", line - 1))
        .help(format!("pass `skip={}, header=true` if it is the header", line - 1)))
    }

    /// `price` above `1 234` is a header above thousands as well as a title above two columns.
    fn check_spaces(&self, first: &Line, rows: &[&Line]) -> Result<(), Flaw> {
        if self.dialect.separator == SPACES
            && self.options.separator.is_none()
            && self
                .above(first)
                .last()
                .is_some_and(|line| !line.blank_below && line.cells.len() == 1)
            && rows.iter().all(|row| Kind::of(row.record.text, &[]).is_number())
        {
            return Err(Flaw::new("these spaces could be separators, or set off thousands")
                .at(first.record.line, 0)
                .help(r#"pass `sep=" "` if they separate columns, and `sep=";"` if they do not"#));
        }
        Ok(())
    }

    /// `weight` above `70,5` is a header above decimals as well as a title above two columns.
    fn check_commas(&self, first: &Line, rows: &[&Line]) -> Result<(), Flaw> {
        let is_pair = |pair: &[(Cell, Kind)]| {
            matches!(pair, [(_, Kind::Number(Marks::None)), (fraction, Kind::Number(_))]
                if fraction.text.iter().all(u8::is_ascii_digit))
        };
        let all_pairs = |row: &&Line| {
            row.cells.chunks(2).all(is_pair) && !row.record.text.iter().any(|b| b" \"".contains(b))
        };
        let half_as_wide =
            |line: &&Line| !line.blank_below && 2 * line.cells.len() == first.cells.len();
        if self.dialect.separator == b','
            && self.options.separator.is_none()
            && self.above(first).last().is_some_and(half_as_wide)
            && rows.iter().all(all_pairs)
        {
            let row = Cell { text: first.record.text, quoted: false }.shown();
            return Err(Flaw::new(format!(
                "the commas in {row} could be separators or parts of numbers"
            ))
            .at(first.record.line, 0)
            .help(r#"pass `sep=","` if they separate columns"#)
            .help(r#"pass `decimal=","` if they are decimal marks"#)
            .help(r#"pass `sep=";", decimal="."` if they set off thousands"#));
        }
        Ok(())
    }
}

/// Below several levels of column names, pandas gives the index's name a line of its own.
fn names_index(header: &Line, next: &Line, below: &[&Line]) -> bool {
    header.cells[0].0.text.is_empty()
        && below.len() > 1
        && next.cells[0].1 == Kind::Word
        && next.cells[1..].iter().all(|(cell, _)| cell.text.is_empty())
        && below[1..].iter().all(|row| row.cells[0].1.is_number())
}

/// Refuses a first row that alone has no label: pandas writes a second level of names so.
fn check_levels(header: &Line, below: &[&Line]) -> Result<(), Flaw> {
    let unlabelled = |line: &Line| line.cells[0].0.text.is_empty();
    let repeats = names(header).collect::<HashSet<_>>().len() < header.cells.len();
    match below {
        [first, rows @ ..]
            if unlabelled(header)
                && unlabelled(first)
                && repeats
                && rows.first().is_some_and(|row| !unlabelled(row)) =>
        {
            Err(Flaw::new(
                "this line has no row label, so it may be a second level of column names",
            )
            .at(first.record.line, 0)
            .help(format!(
                "pass `skip={}, header=true` to name the columns by it",
                first.record.line - 1
            )))
        }
        _ => Ok(()),
    }
}

fn names<'a>(line: &'a Line) -> impl Iterator<Item = String> + 'a {
    line.cells.iter().map(|(cell, _)| cell.string().into_owned())
}
