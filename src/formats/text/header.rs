//! Telling a line of column names from a line of data.

use super::dialect::Line;
use super::kind::Kind;
use super::records::Cell;
use crate::formats::error::Flaw;
use crate::formats::number::whole;
use std::collections::HashSet;

/// Above this many rows with fractions, a line of whole numbers is unlikely to be one more.
const MANY_ROWS: usize = 4;
const YEARS: std::ops::Range<i64> = 1800..2200;

/// What the table's rows say about the line above them.
pub struct Judge {
    numeric: Vec<bool>,
}

impl Judge {
    /// `lines` are those of the table's width.
    pub fn new(lines: &[&Line], width: usize) -> Self {
        let body = lines.iter().copied().skip(1).skip_while(|line| line.numbers() == 0);
        Self { numeric: numeric_fields(&Vec::from_iter(body), width) }
    }

    pub fn has_numbers(&self) -> bool {
        self.numeric.contains(&true)
    }

    /// The words that stand above numbers, with their fields.
    fn strays<'a>(&self, line: &Line<'a>) -> Vec<(usize, Cell<'a>)> {
        let cells = line.cells.iter().enumerate();
        let strays = cells.filter(|(field, (_, kind))| self.numeric[*field] && *kind == Kind::Word);
        strays.map(|(field, (cell, _))| (field, *cell)).collect()
    }

    /// The line most likely to be the header: titles and group names leave cells empty.
    pub fn candidate(&self, lines: &[&Line]) -> usize {
        let is_data = |line: &&Line| has_value(line) && self.strays(line).is_empty();
        let first_data = lines.iter().position(is_data).unwrap_or(lines.len());
        let filled = |index: usize| {
            lines[index].cells.iter().skip(1).filter(|(cell, _)| !cell.text.is_empty()).count()
        };
        let best = (0..first_data).filter(|&index| lines[index].has_word()).reduce(|best, next| {
            let set_apart = self.has_numbers() && lines[best].blank_below;
            if filled(next) + usize::from(set_apart) > filled(best) { next } else { best }
        });
        let padded_title = |index: usize| filled(index) == 0 && self.numeric.len() > 2;
        match best {
            Some(best) if !padded_title(best) || first_data == lines.len() => best,
            _ => first_data.min(lines.len() - 1),
        }
    }

    /// Whether the line cannot be a row with a missing marker or a mistake in it.
    pub fn is_surely_header(&self, line: &Line, below: &[&Line]) -> bool {
        let words: HashSet<_> = self.strays(line).iter().map(|(_, cell)| cell.text).collect();
        words.len() > line.numbers().max(1)
            || self.has_numbers() && has_numbers_for_names(line, below)
    }

    /// Whether the lines `above` look like titles, and not like a header with unnamed columns.
    pub fn are_titles(&self, above: &[&Line], line: &Line, below: &[&Line]) -> bool {
        let gap = |upper: &Line, lower: &Line| upper.end.1 < lower.record.line;
        // Some files have a blank line below every row.
        let set_apart = above.last().is_some_and(|last| gap(last, line))
            && !below.first().is_some_and(|next| gap(line, next));
        let lone_cells = above.iter().all(|title| title.filled() == 1);
        let unlike_rows = line.filled() > 2 && below.iter().all(|row| row.filled() > 1);
        lone_cells && (self.has_numbers() || above.len() == 1 || set_apart || unlike_rows)
            || set_apart && above.iter().all(|title| title.filled() < line.filled())
    }

    /// Refuses a first row that has words in the text columns, and alone has nothing in the others.
    pub fn check_labels_alone(&self, line: &Line, below: &[&Line]) -> Result<(), Flaw> {
        let lacks_values = |line: &Line| {
            let mut cells = line.cells.iter().zip(&self.numeric);
            cells.all(|((cell, _), &numeric)| !numeric || cell.text.is_empty())
        };
        let is_alone = lacks_values(line) && !below.iter().any(|row| lacks_values(row));
        if self.has_numbers() && line.has_word() && is_alone {
            return Err(names_or_data(line));
        }
        Ok(())
    }

    pub fn is_header(&self, line: &Line, below: &[&Line]) -> Result<bool, Flaw> {
        if has_numbers_for_names(line, below) {
            return Ok(true);
        }
        if may_be_axis(line, below) {
            return Err(names_or_data(line));
        }
        if !self.has_numbers() {
            let recurs = |other: &&Line| {
                let mut pairs = line.cells.iter().zip(&other.cells);
                pairs.any(|((own, kind), (cell, _))| *kind == Kind::Word && own.text == cell.text)
            };
            return Ok(line.has_word() && !has_value(line) && !below.iter().any(recurs));
        }
        let strays = self.strays(line);
        let Some(&(field, first)) = strays.first() else { return Ok(false) };
        let holds_first = |other: &&Line| other.cells.iter().any(|(c, _)| c.text == first.text);
        let is_marker = strays.iter().all(|(_, cell)| cell.text == first.text)
            && below.iter().filter(|other| other.numbers() > 0).any(holds_first);
        let names = line.cells.iter().filter(|(cell, kind)| *kind == Kind::Word && is_name(cell));
        // `true` and `inf` are names above a column in which no number is spelt out.
        let spelt = |line: &Line, field: usize| {
            line.cells[field].0.text.first().is_some_and(u8::is_ascii_alphabetic)
        };
        let is_value = |&field: &usize| {
            line.cells[field].1.is_number()
                && (!spelt(line, field) || below.iter().any(|row| spelt(row, field)))
        };
        if !is_marker
            && strays.iter().any(|(_, cell)| is_name(cell))
            && names.count() > (0..line.cells.len()).filter(is_value).count()
        {
            return Ok(true);
        }
        let first = first.shown();
        Err(Flaw::new(format!("{first} is not a number, and this line could be a header or data"))
            .at(line.record.line, field)
            .help("pass `header=true` if the line names the columns")
            .help(format!("pass `na={first}` if that marks a missing value")))
    }
}

/// For each column, whether it is mostly numbers.
pub fn numeric_fields(rows: &[&Line], width: usize) -> Vec<bool> {
    let is_numeric = |field: usize| {
        let numbers = rows.iter().filter(|line| line.cells[field].1.is_number()).count();
        let words = rows.iter().filter(|line| line.cells[field].1 == Kind::Word).count();
        numbers > 0 && numbers >= words
    };
    (0..width).map(is_numeric).collect()
}

/// Whether the line has a number or a missing marker.
pub fn has_value(line: &Line) -> bool {
    line.cells.iter().any(|(cell, kind)| *kind != Kind::Word && !cell.text.is_empty())
}

/// `6o`, `5%` and `#DIV/0!` are more likely spoilt numbers than names.
fn is_name(cell: &Cell) -> bool {
    let text = cell.string();
    text.contains(char::is_alphabetic)
        && !text.starts_with(|first: char| first.is_numeric() || "+-−.#<>".contains(first))
}

/// Whether the cells count up by one from `first`.
pub fn counts_from<'a>(first: i64, cells: impl Iterator<Item = Cell<'a>>) -> bool {
    cells.zip(first..).all(|(cell, expected)| cell.text == expected.to_string().as_bytes())
}

fn names_or_data(line: &Line) -> Flaw {
    Flaw::new("this line could be the column names, or data")
        .at(line.record.line, 1)
        .help("pass `header=true` if it has the names, and `header=false` if it is data")
}

/// Whether there are several, and they all rise or all fall, by at most `step` at a time.
fn is_run(numbers: &[i64], step: u64) -> bool {
    let ordered = numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b);
    numbers.len() > 1 && ordered && numbers.windows(2).all(|two| two[0].abs_diff(two[1]) <= step)
}

/// Whether the first cell is empty or a word, as above a column of labels.
fn has_corner(line: &Line) -> bool {
    let (corner, kind) = line.cells[0];
    corner.text.is_empty() || kind == Kind::Word
}

/// The cells after the first, if they are all plain numbers of this type.
fn beside_label<T: std::str::FromStr>(line: &Line) -> Option<Vec<T>> {
    line.cells[1..].iter().map(|(cell, _)| str::from_utf8(cell.text).ok()?.parse().ok()).collect()
}

/// Whether three or more numbers beside the label grow by one step, or by one factor.
fn is_progression(line: &Line) -> bool {
    beside_label::<f64>(line).is_some_and(|numbers| {
        let close = |a: f64, b: f64| (a - b).abs() <= 1e-9 * a.abs();
        let threes = || numbers.windows(3);
        numbers.len() > 2
            && numbers.windows(2).all(|two| two[0] != two[1])
            && (threes().all(|w| close(w[1] - w[0], w[2] - w[1]))
                || threes().all(|w| close(w[1] * w[1], w[0] * w[2])))
    })
}

/// The numbers beside the line's label, if they are all years, and how many rows have years there too.
fn years_above(line: &Line, below: &[&Line]) -> Option<(Vec<i64>, usize)> {
    let years = |row: &Line| -> Option<Vec<i64>> {
        let pairs = row.cells.iter().zip(&line.cells);
        let numbers = pairs.filter(|((_, kind), (_, above))| kind.is_number() && above.is_number());
        let years = numbers.map(|((cell, _), _)| whole(cell.text).filter(|y| YEARS.contains(y)));
        years.collect::<Option<Vec<_>>>().filter(|years| !years.is_empty())
    };
    let own = years(line).filter(|_| has_corner(line))?;
    Some((own, below.iter().filter_map(|row| years(row)).count()))
}

/// Whether the line is like the top of a cross table, such as wavelengths above spectra.
fn may_be_axis(line: &Line, below: &[&Line]) -> bool {
    if below.len() < 2 || line.numbers() == 0 || !has_corner(line) {
        return false;
    }
    let labels = || below.iter().map(|row| row.cells[0]);
    let worded = labels().all(|(_, kind)| kind == Kind::Word);
    let wholes = beside_label::<i64>(line).unwrap_or_default();
    let fractions = below.iter().all(|row| {
        beside_label::<i64>(row).is_none() && row.cells[1..].iter().all(|(_, k)| k.is_number())
    });
    let progresses = is_progression(line)
        && (fractions && !wholes.is_empty() || !below.iter().any(|row| is_progression(row)));
    if line.cells[0].0.text.is_empty() {
        let counted = (0..2).any(|first| counts_from(first, labels().map(|(cell, _)| cell)));
        let positions = counts_from(0, line.cells[1..].iter().map(|(cell, _)| *cell));
        let numbered =
            is_run(&wholes, u64::MAX) && (counted || positions) || progresses && fractions;
        return worded && line.numbers() + 1 == line.cells.len()
            || numbered && labels().all(|(cell, _)| !cell.text.is_empty());
    }
    let yearly = years_above(line, below).is_some_and(|(own, like)| {
        let is_like = |row: &&Line| beside_label(row).is_some_and(|numbers| is_run(&numbers, 1));
        2 * like < below.len() || is_run(&own, 1) && !below.iter().any(is_like)
    });
    let distinct = wholes.len() > 1 && wholes.iter().collect::<HashSet<_>>().len() == wholes.len();
    let alone_whole = distinct && fractions && below.len() >= MANY_ROWS;
    yearly || worded && (progresses || alone_whole)
}

/// Numbers are names when only they are quoted, when they are a run of years above other values,
/// and when they count the columns beside a pandas index.
fn has_numbers_for_names(line: &Line, below: &[&Line]) -> bool {
    let Some(next) = below.first() else { return line.is_quoted() && line.has_word() };
    let bare_value = |(cell, kind): &(Cell, Kind)| !cell.quoted && *kind != Kind::Word;
    let quoted = line.is_quoted()
        && !line.is_empty()
        && below.iter().all(|row| row.cells.iter().any(bare_value));

    let unnamed = line.cells[0].0.text.is_empty();
    // Beside a label, `1950,2000` may as well be two amounts.
    let step = if unnamed { u64::MAX } else { 10 };
    let yearly =
        years_above(line, below).is_some_and(|(own, like)| like == 0 && is_run(&own, step));

    let labels = || below.iter().map(|row| row.cells[0]);
    let indexed = unnamed
        && line.cells.len() > 1
        && counts_from(0, line.cells[1..].iter().map(|(cell, _)| *cell))
        && (next.cells[0].1 == Kind::Word || counts_from(0, labels().map(|(cell, _)| cell)));
    quoted || yearly || indexed
}
