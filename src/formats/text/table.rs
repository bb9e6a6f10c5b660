//! A table's rows, counted and cut into blocks that threads can read apart.

use super::dialect::{Dialect, Role};
use super::layout::Layout;
use super::number::is_missing;
use super::records::{Cells, Record, Records};
use super::window::{self, Window};
use crate::backend::Context;
use crate::formats::Options;
use crate::formats::error::{Flaw, Problem};
use crate::formats::source::Source;
use crate::value::Threads;
use std::io::{self, Read};
use std::sync::{Mutex, PoisonError};

/// Fewer blocks than this are not worth starting threads for.
const PARALLEL_BLOCKS: usize = 8;

#[derive(Clone, Copy)]
pub struct Block {
    len: usize,
    line: usize,
    pub rows: usize,
}

pub struct Table<'a> {
    pub layout: Layout,
    pub blocks: Vec<Block>,
    pub rows: usize,
    pub options: &'a Options,
    pub context: &'a Context,
    source: &'a Source,
    threads: &'a Threads,
    /// Where the first block starts in the text.
    start: u64,
}

/// The rows of one block.
pub struct Rows<'a> {
    records: Records<'a>,
    dialect: Dialect,
    left: usize,
}

impl<'a> Iterator for Rows<'a> {
    type Item = Result<Record<'a>, Flaw>;

    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        let dialect = self.dialect;
        let row = self.records.find(|record| match record {
            Ok(record) => is_row(dialect.role(record.text), dialect),
            Err(_) => true,
        });
        Some(row.unwrap_or_else(|| Err(Flaw::new("the file changed while it was being read"))))
    }
}

/// With one column, a blank line is all that an empty cell leaves.
fn is_row(role: Role, dialect: Dialect) -> bool {
    match role {
        Role::Row | Role::Empty => true,
        Role::Blank => dialect.width == 1 && !dialect.trailing,
        Role::Comment => false,
    }
}

impl<'a> Table<'a> {
    /// `wanted` are the column names that the caller will look for.
    pub fn survey(
        source: &'a Source,
        options: &'a Options,
        wanted: &[&str],
        threads: &'a Threads,
        context: &'a Context,
    ) -> Result<Self, Problem> {
        let mut window = Window::open(source, context)?;
        let layout = Layout::read(&mut window, options, wanted)?;
        let start = window.offset;
        let mut count = Count::default();
        let mut blocks = Vec::new();
        loop {
            let mut records = window.records(layout.dialect.separator);
            let before = count.rows;
            for record in &mut records {
                count.add(record?, layout.dialect, options)?;
            }
            let (len, line) = (records.position, records.line);
            if len > 0 {
                blocks.push(Block { len, line: window.line, rows: count.rows - before });
            }
            if window.at_end {
                break;
            }
            window.advance(len, line);
            window.grow()?;
        }
        count.check_totals(options)?;

        let mut left = count.filled;
        for block in &mut blocks {
            block.rows = block.rows.min(left);
            left -= block.rows;
        }
        Ok(Self { layout, blocks, rows: count.filled, options, context, source, threads, start })
    }

    /// Hands each of the first blocks to `work` with its part, for as long as `parts` last.
    /// Gives each thread's state, or the problem nearest to the top of the file.
    pub fn visit<Part: Send, State: Default + Send>(
        &self,
        parts: Vec<Part>,
        work: &(dyn Fn(&mut State, Part, Rows) -> Result<(), Flaw> + Sync),
    ) -> Result<Vec<State>, Problem> {
        let mut reader = window::decoded(self.source)?;
        io::copy(&mut (&mut reader).take(self.start), &mut io::sink())?;
        let large = parts.len() >= PARALLEL_BLOCKS;
        let queue = Mutex::new((reader, self.blocks.iter().zip(parts)));
        let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
        let (dialect, interrupt) = (self.layout.dialect, &self.context.interrupt);

        let worker = || {
            let (mut state, mut text) = (State::default(), Vec::new());
            loop {
                let mut queue = lock();
                let Some((&Block { len, line, rows }, part)) = queue.1.next() else {
                    return Ok(state);
                };
                text.resize(len, 0);
                let read = queue.0.read_exact(&mut text);
                drop(queue);
                let separator = dialect.separator;
                let records = Records { text: &text, at_end: true, separator, position: 0, line };
                let run = || -> Result<(), Problem> {
                    read?;
                    interrupt.check()?;
                    Ok(work(&mut state, part, Rows { records, dialect, left: rows })?)
                };
                if let Err(problem) = run() {
                    lock().1.by_ref().for_each(drop);
                    return Err((line, problem));
                }
            }
        };
        let mut results = self.threads.run(large, |pooled| {
            if pooled { rayon::broadcast(|_| worker()) } else { vec![worker()] }
        });
        results.sort_by_key(|result| result.as_ref().err().map(|(line, _)| *line));
        results.into_iter().map(|result| result.map_err(|(_, problem)| problem)).collect()
    }
}

#[derive(Default)]
struct Count {
    rows: usize,
    /// The rows up to the last that has anything in it; spreadsheets leave empty ones below.
    filled: usize,
    first_blank: Option<usize>,
    /// How many rows are labelled as totals, and the last one's row count, line and label.
    totals: usize,
    last_total: (usize, usize, String),
}

impl Count {
    fn add(&mut self, record: Record, dialect: Dialect, options: &Options) -> Result<(), Flaw> {
        let role = dialect.role(record.text);
        self.rows += usize::from(is_row(role, dialect));
        if role == Role::Blank && is_row(role, dialect) {
            self.first_blank.get_or_insert(record.line);
        }
        if role != Role::Row {
            return Ok(());
        }
        self.filled = self.rows;
        if let Some(line) = self.first_blank.take()
            && !options.missing.iter().any(|marker| marker.is_empty())
        {
            return Err(Flaw::new(
                "in a single column, a blank line could be a missing value or a gap",
            )
            .at(line, 0)
            .help(r#"pass `na=""` to read blank lines as NaN"#));
        }
        if !record.text[0].is_ascii_digit()
            && let Some(label) = Cells::new(record.text, dialect.separator).next()
            && ["total", "totals", "grand total", "sum"]
                .iter()
                .any(|word| label.text.eq_ignore_ascii_case(word.as_bytes()))
        {
            self.totals += 1;
            self.last_total = (self.rows, record.line, label.string().into_owned());
        }
        Ok(())
    }

    /// Leaving out the label's column would otherwise make the totals one more observation.
    fn check_totals(&self, options: &Options) -> Result<(), Flaw> {
        let (row, line, label) = &self.last_total;
        let lone_last = self.totals == 1 && *row == self.filled && *row > 2;
        if !lone_last || is_missing(label.as_bytes(), &options.missing) {
            return Ok(());
        }
        Err(Flaw::new(format!("the last row is labelled {label:?}, so it may not be data"))
            .at(*line, 0)
            .help(format!("pass `na={label:?}` to load it; `[:-1, :]` then leaves it out")))
    }
}
