//! Draws a diagnostic. Ariadne draws each source line with its underlines and labels. It gets one
//! cropped line at a time, so that the size of the source costs nothing; since it then cannot know
//! the true line and column, the frame around the lines is drawn here.

#[cfg(test)]
mod tests;

use super::{Diagnostic, Severity, SourceId, Sources, Span};
use ariadne::{Color, Config, Fmt, Label, Report, ReportKind, Source};
use std::collections::BTreeMap;
use std::ops::Range;

/// A source line of more bytes than this shows only `CONTEXT` bytes around the ends of each mark.
const LONG_LINE: usize = 160;
const CONTEXT: usize = 24;
/// The most characters in a line of a message, which may quote the source.
const LONG_PROSE: usize = 600;
const FRAME: Color = Color::Fixed(246);

struct Mark<'a> {
    span: Span,
    text: Option<&'a str>,
    color: Color,
}

/// The marks on each line: the primary source first, then by source and line number.
type Lines<'a> = BTreeMap<(bool, SourceId, usize), Vec<Mark<'a>>>;

impl Diagnostic {
    /// Ends with a newline.
    pub fn render(&self, sources: &Sources, color: bool) -> String {
        let paint = |text: &str, shade: Color| text.fg(color.then_some(shade)).to_string();
        let (kind, shade) = match self.severity {
            Severity::Error => ("error", Color::Red),
            Severity::Warning => ("warning", Color::Yellow),
        };
        let title = paint(&format!("{kind}[{}]", self.code.number()), shade);
        let mut out = vec![format!("{title}: {}", prose(&self.message).join("\n  "))];

        let lines = self.marks(sources, shade);
        let width = lines.keys().map(|(.., line)| line.to_string().len()).max().unwrap_or(0);
        let frame = |number: &str, bar: &str| paint(&format!(" {number:>width$} {bar}"), FRAME);
        let mut previous = None;
        for (&(_, source, line), marks) in &lines {
            match previous.replace((source, line)) {
                Some(last) if last == (source, line - 1) => {}
                Some((last, _)) if last == source => out.push(frame("", "┆")),
                last => {
                    let span = self.span.filter(|span| span.source == source);
                    let location = prose(&sources.location(span.unwrap_or(marks[0].span))).concat();
                    let corner = frame("", if last.is_none() { "╭─[" } else { "├─[" });
                    out.push(format!("{corner} {location} {}", paint("]", FRAME)));
                }
            }
            let mut number = line.to_string();
            for row in draw_line(sources.text(source), marks, color) {
                out.push(format!("{} {row}", frame(&std::mem::take(&mut number), "│")));
            }
        }

        let margin = if lines.is_empty() { " ".into() } else { frame("", "│") };
        if !lines.is_empty() && self.notes.len() + self.help.len() > 0 {
            out.push(margin.clone());
        }
        let notes = self.notes.iter().map(|note| ("note", note));
        for (heading, text) in notes.chain(self.help.iter().map(|help| ("help", help))) {
            let text = prose(text).join(&format!("\n{margin}       "));
            out.push(format!("{margin} {}: {text}", paint(heading, Color::Cyan)));
        }
        if !lines.is_empty() {
            out.push(frame("", "╰─"));
        }
        out.iter().flat_map(|row| [row.trim_end(), "\n"]).collect()
    }

    fn marks(&self, sources: &Sources, primary_color: Color) -> Lines<'_> {
        let labelled = self.labels.iter().map(|label| (label.span, Some(&*label.text)));
        // A label inside the primary span, on its first line, already points there.
        let line = |span: Span| sources.contains(span.source).then(|| sources.position(span).0);
        let is_shown = |span: Span| {
            self.labels
                .iter()
                .any(|label| span.contains(label.span) && line(label.span) == line(span))
        };
        let bare = self.span.filter(|&span| !is_shown(span));
        let mut shades = [Color::Blue, Color::Magenta, Color::Green].into_iter().cycle();
        let mut lines = Lines::new();
        for (span, text) in labelled.chain(bare.map(|span| (span, None))) {
            if sources.contains(span.source) {
                let shade = if Some(span) == self.span { None } else { shades.next() };
                let elsewhere = self.span.is_none_or(|primary| primary.source != span.source);
                let marks = lines.entry((elsewhere, span.source, sources.position(span).0));
                let text = text.filter(|text| !text.is_empty());
                marks.or_default().push(Mark { span, text, color: shade.unwrap_or(primary_color) });
            }
        }
        lines
    }
}

/// Replaces what would move the cursor, break the line or not be seen.
fn printable(character: char) -> char {
    match character {
        '\t' => ' ',
        '\u{200b}'..='\u{200f}'
        | '\u{2028}'..='\u{202e}'
        | '\u{2060}'..='\u{2069}'
        | '\u{feff}' => '\u{fffd}',
        _ if character.is_control() => '\u{fffd}',
        _ => character,
    }
}

fn prose(text: &str) -> Vec<String> {
    let shorten = |line: &str| {
        let (length, characters) = (line.chars().count(), line.chars().map(printable));
        if length <= LONG_PROSE {
            return characters.collect();
        }
        let (head, tail) = (characters.clone().take(LONG_PROSE / 2), length - LONG_PROSE / 4);
        head.chain(['…']).chain(characters.skip(tail)).collect()
    };
    text.lines().map(shorten).collect()
}

/// The characters to show of the line on which the marks start, each with its offset in `text`.
/// A space follows them, for a mark at the end of the line.
fn excerpt(text: &str, marks: &[Mark]) -> Vec<(usize, char)> {
    let inside = text.floor_char_boundary(marks[0].span.start as usize);
    let start = text[..inside].rfind('\n').map_or(0, |newline| newline + 1);
    let end = start + text[start..].lines().next().map_or(0, str::len);
    let around = |offset: u32| {
        let offset = (offset as usize).clamp(start, end);
        text.floor_char_boundary(offset.saturating_sub(CONTEXT).max(start))
            ..text.ceil_char_boundary((offset + CONTEXT).min(end))
    };
    let mut windows: Vec<Range<usize>> =
        marks.iter().flat_map(|mark| [mark.span.start, mark.span.end].map(around)).collect();
    windows.extend((end - start <= LONG_LINE).then_some(start..end));
    windows.push(end..end);
    windows.sort_by_key(|window| window.start);

    let (mut shown, mut done) = (Vec::new(), start);
    for window in windows {
        if window.start > done {
            shown.push((done, '…'));
        }
        let from = window.start.max(done);
        done = window.end.max(done);
        for (offset, character) in text[from..done].char_indices() {
            let copies = if character == '\t' { 4 } else { 1 };
            shown.extend(std::iter::repeat_n((from + offset, printable(character)), copies));
        }
    }
    shown.push((end, ' '));
    shown
}

/// One source line and the rows under it. A mark of several lines is underlined on its first.
fn draw_line(text: &str, marks: &[Mark], color: bool) -> Vec<String> {
    let shown = excerpt(text, marks);
    let column =
        |offset: u32| shown.partition_point(|&(at, _)| at < offset as usize).min(shown.len() - 1);
    // Ariadne underlines nothing on a line where no label has text, and one underline hides another.
    let stands_out = |span: Span| {
        let labelled = || marks.iter().filter(|other| other.text.is_some());
        labelled().next().is_some()
            && labelled().all(|other| other.span.end <= span.start || span.end <= other.span.start)
    };
    let labels = marks.iter().map(|mark| {
        let start = column(mark.span.start);
        let end = column(mark.span.end).max(start + 1);
        let label = Label::new(start..end).with_color(mark.color);
        match mark.text.or_else(|| (!stands_out(mark.span)).then_some("here")) {
            // From right to left, so that no arrows cross.
            Some(text) => {
                label.with_message(prose(text).join(" ")).with_order(-((start + end) as i32))
            }
            None => label,
        }
    });
    let line: String = shown.iter().map(|&(_, character)| character).collect();
    let mut drawn = Vec::new();
    let report =
        Report::build(ReportKind::Error, 0..0).with_config(Config::new().with_color(color));
    // Writing to memory cannot fail.
    let _ = report.with_labels(labels).finish().write(Source::from(line), &mut drawn);

    // Inside ariadne's own frame are an empty row, the line and its underlines; after those, rows
    // with a label alternate with spacers.
    let drawn = String::from_utf8_lossy(&drawn);
    let rows = drawn.lines().filter_map(|row| Some(row.split_once('│')?.1));
    let kept = rows.enumerate().filter(|&(index, _)| index == 2 || index % 2 == 1);
    kept.map(|(_, row)| row.split_once(' ').map_or("", |(_, drawing)| drawing).into()).collect()
}
