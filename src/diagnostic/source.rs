//! Source texts, and positions in them.

use std::sync::{Arc, OnceLock};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceId(u32);

/// A range of bytes in one source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub source: SourceId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(source: SourceId, start: usize, end: usize) -> Self {
        Self { source, start: start as u32, end: end as u32 }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, inner: Span) -> bool {
        self.source == inner.source && self.start <= inner.start && inner.end <= self.end
    }
}

#[derive(Debug)]
struct Source {
    name: String,
    text: Arc<str>,
    is_library: bool,
    line_starts: OnceLock<Vec<usize>>,
}

/// Every text that a span may point into.
#[derive(Clone, Debug, Default)]
pub struct Sources(Vec<Arc<Source>>);

impl Sources {
    /// Adds a text, without its byte order mark.
    pub fn add(&mut self, name: &str, text: &str) -> SourceId {
        self.push(name, text, false)
    }

    /// Adds part of the standard library, into which no message points.
    pub fn add_library(&mut self, name: &str, text: &str) -> SourceId {
        self.push(name, text, true)
    }

    pub fn contains(&self, id: SourceId) -> bool {
        (id.0 as usize) < self.0.len()
    }

    pub fn is_library(&self, id: SourceId) -> bool {
        self.0[id.0 as usize].is_library
    }

    fn push(&mut self, name: &str, text: &str, is_library: bool) -> SourceId {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).into();
        self.0.push(Arc::new(Source {
            name: name.into(),
            text,
            is_library,
            line_starts: OnceLock::new(),
        }));
        SourceId(self.0.len() as u32 - 1)
    }

    /// What the next text to be added will be called.
    pub fn next_id(&self) -> SourceId {
        SourceId(self.0.len() as u32)
    }

    /// Forgets a source and all those added after it.
    pub fn forget_from(&mut self, id: SourceId) {
        self.0.truncate(id.0 as usize);
    }

    pub fn name(&self, id: SourceId) -> &str {
        &self.0[id.0 as usize].name
    }

    pub fn text(&self, id: SourceId) -> &Arc<str> {
        &self.0[id.0 as usize].text
    }

    pub fn snippet(&self, span: Span) -> &str {
        self.text(span.source).get(span.range()).unwrap_or("")
    }

    /// The line and column at which a span starts, both counted from 1.
    pub fn position(&self, span: Span) -> (usize, usize) {
        let source = &self.0[span.source.0 as usize];
        let starts = source.line_starts.get_or_init(|| {
            let after_newlines =
                memchr::memchr_iter(b'\n', source.text.as_bytes()).map(|at| at + 1);
            std::iter::once(0).chain(after_newlines).collect()
        });
        let line = starts.partition_point(|&start| start <= span.start as usize);
        let before = source.text.get(starts[line - 1]..span.start as usize).unwrap_or("");
        (line, before.chars().count() + 1)
    }

    /// `file:line:column`.
    pub fn location(&self, span: Span) -> String {
        let (line, column) = self.position(span);
        format!("{}:{line}:{column}", self.name(span.source))
    }
}
