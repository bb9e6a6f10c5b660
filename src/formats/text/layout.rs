//! What stands above the first row: titles, comments and the header.

use super::dialect::{self, Dialect, Line};
use super::header::{Judge, counts_from};
use super::number::{Kind, Marks};
use super::records::{Cell, Cells, SPACES};
use super::window::Window;
use crate::formats::Options;
use crate::formats::error::{Flaw, Problem};
use std::collections::HashSet;

pub struct Layout {
    pub dialect: Dialect,
    /// One for each field.
    pub names: Option<Vec<String>>,
}

/// The names, and the position and line of the first row.
type Found = (Option<Vec<String>>, (usize, usize));

impl Layout {
    /// Leaves the window at the first row. A line that holds one of `wanted` is the header.
    pub fn read(window: &mut Window, options: &Options, wanted: &[&str]) -> Result<Self, Problem> {
        window.skip_lines(options.skip)?;
        dialect::read_sample(window)?;
        let mut separator = options.separator;
        // Excel's way of naming the separator.
        if let &[b's', b'e', b'p', b'=', named, b'\r' | b'\n', ..] = window.text() {
            separator.get_or_insert(named);
            window.skip_lines(1)?;
        }
        let dialect = Dialect::detect(window, separator, options);
        let mut lines = dialect.lines(window, options);
        for line in &mut lines {
            if line.cells.iter().skip(dialect.width).all(|(cell, _)| cell.text.is_empty()) {
                line.cells.truncate(dialect.width);
            }
        }
        let sample = Sample { lines: &lines, dialect, options, wanted };
        let Some((names, (position, line))) = sample.find_rows()? else {
            window.records(dialect.separator).try_for_each(|record| record.map(drop))?;
            let reason = if options.skip > 0 { " after the skipped lines" } else { "" };
            return Err(Flaw::new(format!("there is no table{reason}: the text is empty")).into());
        };
        window.advance(position, line);
        Ok(Self { dialect, names })
    }

    /// How many leading fields are row labels: an unnamed first column beside named ones.
    pub fn label_fields(&self) -> usize {
        let labelled = matches!(self.names.as_deref(), Some([first, others @ ..])
            if first.is_empty() && !others.is_empty() && others.iter().all(|name| !name.is_empty()));
        labelled.into()
    }
}

struct Sample<'a> {
    lines: &'a [Line<'a>],
    dialect: Dialect,
    options: &'a Options,
    wanted: &'a [&'a str],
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
        line.cells.iter().any(|(cell, _)| self.wanted.contains(&&*cell.string()))
    }

    fn find_rows(&self) -> Result<Option<Found>, Flaw> {
        let full: Vec<&Line> = self
            .lines
            .iter()
            .filter(|l| self.fits(l) && !l.is_empty() && !self.is_rule(l))
            .collect();
        let Some(first) = self.lines.iter().find(|line| self.fits(line)) else { return Ok(None) };
        let start = (first.start, first.record.line);
        if full.is_empty() || self.options.header == Some(false) {
            return self.check_titles(first, Some(&full)).map(|()| Some((None, start)));
        }

        let judge = Judge::new(&full, self.dialect.width);
        let index = judge.candidate(&full);
        let (line, below) = (full[index], &full[index + 1..]);
        if let Some(short) = self.header_above_labels(first, &full)? {
            self.check_titles(short, None)?;
            let names = [String::new()].into_iter().chain(names(short)).collect();
            return Ok(Some((Some(names), short.end)));
        }
        let commented = self.commented_names(first);
        let insisted = self.options.header.is_some() && (commented.is_none() || line.has_word());
        if insisted || self.holds_wanted(line) || judge.is_header(line, below)? {
            self.check_titles(line, None)?;
            let next = self.lines.iter().find(|next| next.start > line.start);
            let end = next.filter(|next| self.is_rule(next)).unwrap_or(line).end;
            return Ok(Some((Some(names(line).collect()), end)));
        }
        self.check_titles(first, Some(&full))?;
        self.check_commas(first, &full)?;
        Ok(Some((commented, start)))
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
        let comment = first.comment_above?.trim_ascii_start().get(1..)?;
        let cells: Vec<Cell> = Cells::new(comment, self.dialect.separator).collect();
        let name =
            |cell: &Cell| if cell.text.is_empty() { "#".into() } else { cell.string().into() };
        let has_number = cells.iter().any(|cell| Kind::of(cell.text, &[]).is_number());
        (cells.len() == self.dialect.width && !has_number).then(|| cells.iter().map(name).collect())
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

fn names<'a>(line: &'a Line) -> impl Iterator<Item = String> + 'a {
    line.cells.iter().map(|(cell, _)| cell.string().into_owned())
}
