//! Parsing and checking the lines of entries, in parallel.

use super::header::{Header, Symmetry, Values};
use super::lines::{Batches, Fields, whole_lines};
use super::number::{Number, count, unfit};
use crate::formats::error::{Flaw, Problem};
use crate::value::{DType, Threads};
use rayon::prelude::*;

const PIECE_BYTES: usize = 1 << 16;
const PARALLEL_PIECES: usize = 8;

pub struct Entry {
    /// The row and column, from 0. An array has none, and gives `[0, 0]`.
    pub position: [usize; 2],
    pub value: Number,
}

/// The rest of a file whose header has been read.
pub struct Entries<'a> {
    pub batches: Batches<'a>,
    pub parser: Parser<'a>,
    pub threads: &'a Threads,
}

impl Entries<'_> {
    /// Hands the entries to `sink` in the file's order, and never more than the header claims.
    pub fn visit(mut self, sink: &mut dyn FnMut(&[Entry])) -> Result<(), Problem> {
        let (parser, header) = (self.parser, self.parser.header);
        let mut state = State { line: header.line, left: header.entries, triangles: [false; 2] };
        while let text @ [_, ..] = self.batches.peek(state.line)? {
            let (pieces, start) = (pieces(text), state);
            let parse = |piece: &&[u8]| parser.piece(piece, start);
            let parsed: Vec<_> =
                self.threads.run(pieces.len() >= PARALLEL_PIECES, |pooled| match pooled {
                    true => pieces.par_iter().map(parse).collect(),
                    false => pieces.iter().map(parse).collect(),
                });
            for (piece, parsed) in pieces.iter().zip(parsed) {
                let joined =
                    parsed.ok().and_then(|(all, end)| Some((all, state.then(start, end)?)));
                // Only a parse that knows what came before can tell the line of a fault.
                let entries;
                (entries, state) = joined.map_or_else(|| parser.piece(piece, state), Ok)?;
                sink(&entries);
            }
            let len = text.len();
            self.batches.pass(len);
        }
        if state.left == 0 {
            return Ok(());
        }
        let held = header.entries - state.left;
        Err(Flaw::new(format!("{}, and the file holds {held}", parser.claim()))
            .on_line(header.line)
            .help("the file may have been cut short")
            .into())
    }
}

fn pieces(mut text: &[u8]) -> Vec<&[u8]> {
    let next = || {
        let len = text.get(..PIECE_BYTES).and_then(whole_lines).unwrap_or(text).len();
        text.split_off(..len).filter(|piece| !piece.is_empty())
    };
    std::iter::from_fn(next).collect()
}

/// What the lines so far mean for those that follow.
#[derive(Clone, Copy)]
struct State {
    line: usize,
    left: usize,
    /// Whether a file with a symmetry has had entries below the diagonal, and above it.
    triangles: [bool; 2],
}

impl State {
    /// After a piece that led from `start` to `end`; `None` if that piece cannot follow.
    fn then(self, start: Self, end: Self) -> Option<Self> {
        let triangles = [0, 1].map(|side| self.triangles[side] || end.triangles[side]);
        let left = self.left.checked_sub(start.left - end.left)?;
        let line = self.line + (end.line - start.line);
        (triangles != [true; 2]).then_some(Self { line, left, triangles })
    }
}

#[derive(Clone, Copy)]
pub struct Parser<'a> {
    pub header: &'a Header,
    pub dtype: DType,
}

impl Parser<'_> {
    fn piece(self, text: &[u8], mut state: State) -> Result<(Vec<Entry>, State), Flaw> {
        let (mut fields, mut entries) = (Fields::new(text, state.line), Vec::new());
        let banner = self.header.banner;
        let content = match (banner.coordinate, banner.values) {
            (false, _) => "one value",
            (true, Values::Pattern) => "a position, since the banner says `pattern`",
            (true, _) => "a position and a value",
        };
        while fields.seek() {
            let too_many = || fields.here(format!("{}, and here is another", self.claim()));
            state.left = state.left.checked_sub(1).ok_or_else(too_many)?;
            let entry = self.entry(&mut fields)?;
            if banner.symmetry != Symmetry::General {
                self.check_mirror(&entry, &fields, &mut state.triangles)?;
            }
            fields.finish(content)?;
            entries.push(entry);
        }
        Ok((entries, State { line: fields.line, ..state }))
    }

    #[inline]
    fn entry(self, fields: &mut Fields) -> Result<Entry, Flaw> {
        let Header { banner, shape, .. } = *self.header;
        let mut position = [0, 0];
        if banner.coordinate {
            position[0] = index(fields, "the row", shape[0])?;
            if !banner.vector {
                position[1] = index(fields, "the column", shape[1])?;
            }
        }
        let value = match banner.values {
            Values::Pattern => Number::one(self.dtype),
            values => Number::read(fields, values == Values::Integer, self.dtype)?,
        };
        Ok(Entry { position, value })
    }

    fn check_mirror(
        self,
        entry: &Entry,
        fields: &Fields,
        seen: &mut [bool; 2],
    ) -> Result<(), Flaw> {
        let (&Entry { position: [row, col], value }, dtype) = (entry, self.dtype);
        let misplaced = |message: String| {
            Flaw::new(message)
                .at(fields.line, 0)
                .help("write `general` in the banner if the file lists every entry")
        };
        if row != col {
            seen[usize::from(row < col)] = true;
            if *seen == [true; 2] {
                let side = if row < col { "above" } else { "below" };
                return Err(misplaced(format!(
                    "the file lists both triangles, and its symmetry allows one: \
                     this is the first entry {side} the diagonal"
                )));
            }
        }
        let banner = self.header.banner;
        if banner.symmetry != Symmetry::Skew || value.is_zero(dtype) {
            Ok(())
        } else if banner.coordinate && row == col {
            Err(misplaced("a skew-symmetric matrix has only zeros on its diagonal".into()))
        } else if value.negated(dtype).is_none() {
            let message =
                format!("the matrix also has this value negated, which {dtype} cannot hold");
            Err(unfit(fields.here(message)))
        } else {
            Ok(())
        }
    }

    fn claim(self) -> String {
        let entries = self.header.entries;
        format!("the header claims {entries} {}", if entries == 1 { "entry" } else { "entries" })
    }
}

#[inline]
fn index(fields: &mut Fields, what: &str, size: usize) -> Result<usize, Flaw> {
    match count(fields, what)? {
        0 => Err(fields.here(format!("{what} is 0, and Matrix Market counts from 1"))),
        index if index > size => {
            Err(fields.here(format!("{what} is {index}, and the matrix has only {size}")))
        }
        index => Ok(index - 1),
    }
}
