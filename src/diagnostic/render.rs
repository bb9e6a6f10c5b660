//! Draws a diagnostic with ariadne.

use super::{Diagnostic, Severity, SourceId, Sources};
use ariadne::{Color, Config, IndexType, Label, Report, ReportKind};

impl Diagnostic {
    pub fn render(&self, sources: &Sources, color: bool) -> String {
        let span = self.span.unwrap_or_default();
        let name = |id: SourceId| sources.name(id).to_string();
        let kind = match self.severity {
            Severity::Error => ReportKind::Error,
            Severity::Warning => ReportKind::Warning,
        };
        let mut report = Report::build(kind, (name(span.source), span.range()))
            .with_config(Config::new().with_color(color).with_index_type(IndexType::Byte))
            .with_code(self.code.number())
            .with_message(&self.message)
            .with_label(Label::new((name(span.source), span.range())).with_color(Color::Red));
        for label in &self.labels {
            let place = (name(label.span.source), label.span.range());
            report.add_label(Label::new(place).with_message(&label.text));
        }
        report.with_notes(&self.notes);
        report.with_helps(&self.help);
        let used = self.labels.iter().map(|label| label.span.source).chain([span.source]);
        let cache = ariadne::sources(used.map(|id| (name(id), sources.text(id).clone())));
        let mut text = Vec::new();
        let _ = report.finish().write(cache, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }
}
