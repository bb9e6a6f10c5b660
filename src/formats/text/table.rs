//! A table's rows, counted and cut into blocks that threads can read apart.

use super::count::{Count, is_row};
use super::dialect::Dialect;
use super::layout::Layout;
use super::records::{Record, Records};
use super::window::Window;
use crate::backend::Context;
use crate::formats::Options;
use crate::formats::error::{Flaw, Problem};
use crate::formats::source::Source;
use crate::value::{Charge, Threads};
use std::io::{self, Read};
use std::sync::{Mutex, PoisonError};

/// Fewer blocks than this are not worth starting threads for.
const PARALLEL_BLOCKS: usize = 8;
/// What is kept for each field of a narrower table is too little to count against the limit.
const WIDE_FIELDS: usize = 1 << 14;
/// About what a field takes for its name and its place in the plan, and in one thread's census.
const FIELD_BYTES: usize = 96;
const TALLY_BYTES: usize = 144;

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
    _charge: Charge,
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
                count.add(record?, &layout, options)?;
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
        count.notes.check_end()?;

        let mut left = count.filled;
        for block in &mut blocks {
            block.rows = block.rows.min(left);
            left -= block.rows;
        }
        let (width, mut charge) = (layout.dialect.width, context.memory.charge());
        if width > WIDE_FIELDS {
            let workers = if blocks.len() >= PARALLEL_BLOCKS { threads.count() } else { 1 };
            let bytes = width * (FIELD_BYTES + workers * TALLY_BYTES);
            charge.set(bytes, || format!("keeping track of {width} columns"))?;
        }
        let rows = count.filled;
        Ok(Self { layout, blocks, rows, options, context, source, threads, start, _charge: charge })
    }

    /// Hands each of the first blocks to `work` with its part, for as long as `parts` last.
    /// Gives each thread's state, or the problem nearest to the top of the file.
    pub fn visit<Part: Send, State: Default + Send>(
        &self,
        parts: Vec<Part>,
        work: &(dyn Fn(&mut State, Part, Rows) -> Result<(), Flaw> + Sync),
    ) -> Result<Vec<State>, Problem> {
        let mut reader = self.source.decoded()?;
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
