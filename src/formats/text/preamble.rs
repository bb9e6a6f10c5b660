//! Finding the `skip=` that passes over a preamble which was taken for part of the table.

use super::dialect::{Dialect, Line};
use super::window::Window;
use crate::backend::Context;
use crate::formats::Options;
use crate::formats::error::Problem;
use crate::formats::source::Source;

/// Adds that `skip=` to the help, if the problem lies above the first numbers.
pub fn advise(problem: Problem, source: &Source, options: &Options, context: &Context) -> Problem {
    let Problem::Content(flaw) = problem else { return problem };
    match flaw.line().and_then(|line| table_start(line, source, options, context)) {
        Some(start) => flaw
            .first_help(format!("if the table starts on line {start}, pass `skip={}`", start - 1))
            .into(),
        None => Problem::Content(flaw),
    }
}

/// Where the longest run of numeric rows starts, with its header, if that is below `flawed`.
fn table_start(
    flawed: usize,
    source: &Source,
    options: &Options,
    context: &Context,
) -> Option<usize> {
    let mut window = Window::open(source, context).ok()?;
    let dialect = Dialect::read(&mut window, options).ok()?;
    let lines = dialect.lines(&window, options);
    let fits = |line: &Line| line.cells.len() == dialect.fields();
    let numeric = |line: &Line| fits(line) && line.numbers() > 0 && !line.has_word();
    let runs = lines.chunk_by(|a, b| numeric(a) && numeric(b));
    let first = &runs.rev().max_by_key(|run| run.len()).filter(|run| run.len() > 1)?[0];
    let above = &lines[..lines.partition_point(|line| line.start < first.start)];
    let last = above.last().filter(|line| line.numbers() == 0 || line.blank_below)?;
    let named = last.numbers() == 0 && last.record.text.iter().any(u8::is_ascii_alphabetic);
    let start = if fits(last) && named { last } else { first }.record.line;
    let below_data = above.iter().any(|line| line.record.line < flawed && numeric(line));
    // A flaw in the line just above has a better remedy of its own.
    (flawed + 1 < start && !below_data).then_some(start)
}
