//! Messages about sizes. They are written once, and shown with names before the run or with
//! numbers during it.

use super::symbols::Provenance;
use super::{Builder, Mat, Origin, Test, Val, Written};
use crate::diagnostic::{CallSite, Code, Diagnostic, Fix, Span, quotable};
use crate::ir::{Id, Size};
use std::collections::BTreeMap;

const MAX_HINTS: usize = 2;

/// One of the sizes that clash, for saying where it came from.
#[derive(Clone, Debug)]
struct Cause {
    size: Size,
    /// As the message's text has it.
    text: String,
    provenance: Provenance,
}

/// A remedy that is offered only when it would work.
#[derive(Clone, Debug)]
pub(super) struct Hint {
    pub when: Vec<Test>,
    pub help: String,
    pub fix: Option<Fix>,
}

/// A message on its way out through the calls that led to it.
#[derive(Clone, Debug)]
pub struct Report {
    pub diagnostic: Diagnostic,
    /// Innermost first.
    calls: Vec<CallSite>,
    causes: Vec<Cause>,
}

impl From<Diagnostic> for Report {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, calls: Vec::new(), causes: Vec::new() }
    }
}

impl Report {
    pub fn is_error(&self) -> bool {
        self.diagnostic.is_error()
    }

    pub(super) fn repeats(&self, other: &Report) -> bool {
        let (a, b) = (&self.diagnostic, &other.diagnostic);
        // A name that is missing is one mistake, however often it is read.
        let about_a_name = matches!(a.code, Code::UnknownName | Code::Unset | Code::GlobalWrite);
        a.code == b.code && (a.span == b.span || about_a_name && a.message == b.message)
    }
}

/// A report in whose text `⟦k⟧` stands for `sizes[k]`.
#[derive(Clone, Debug)]
pub struct Template {
    pub(super) report: Report,
    pub(super) sizes: Vec<Size>,
    pub(super) hints: Vec<Hint>,
}

/// Collects the parts of a `Template`.
pub struct Message<'b, 'a> {
    builder: &'b Builder<'a>,
    sizes: Vec<Size>,
    causes: Vec<Cause>,
    hints: Vec<Hint>,
    labels: Vec<(Span, String)>,
}

impl Message<'_, '_> {
    pub fn size(&mut self, size: &Size) -> String {
        if let Some(value) = size.constant() {
            return value.to_string();
        }
        let index = self.sizes.iter().position(|known| known == size).unwrap_or_else(|| {
            self.sizes.push(size.clone());
            self.sizes.len() - 1
        });
        format!("⟦{index}⟧")
    }

    /// `3×4`.
    pub fn shape(&mut self, [rows, cols]: &[Size; 2]) -> String {
        format!("{}×{}", self.size(rows), self.size(cols))
    }

    /// Underlines a matrix with its shape, and gives that shape.
    pub fn operand(&mut self, matrix: &Mat) -> String {
        let shape = self.shape(&matrix.shape());
        self.labels.push((matrix.span, shape.clone()));
        shape
    }

    /// Has the message say where one size of a matrix came from, and gives `3 columns`.
    pub fn blame(&mut self, matrix: &Mat, axis: usize) -> String {
        let size = matrix.size(axis);
        let plural = if size.is_one() { "" } else { "s" };
        let text = self.size(size);
        let provenance = self.builder.symbols.provenance(matrix.id(), axis);
        self.causes.push(Cause { size: size.clone(), text: text.clone(), provenance });
        format!("{text} {}{plural}", ["row", "column"][axis])
    }

    pub fn quote(&self, val: &Val) -> String {
        self.builder.quote(val.span)
    }

    /// Whether the size differs from path to path, or from turn to turn of a loop.
    pub fn varies(&self, size: &Size) -> bool {
        size.as_symbol().is_some_and(|id| self.builder.symbol(id).kind == super::SymbolKind::Merged)
    }

    pub fn is_from_file(&self, size: &Size) -> bool {
        size.as_symbol()
            .is_some_and(|id| matches!(self.builder.symbol(id).origin, Some(Origin::File(..))))
    }

    /// Offers `help` if every test holds.
    pub fn hint(&mut self, when: Vec<Test>, help: String, fix: Option<Fix>) {
        self.hints.push(Hint { when, help, fix });
    }

    /// Offers to add or remove a transpose, if every test holds.
    pub fn hint_transpose(&mut self, when: Vec<Test>, matrix: &Val) {
        let text = self.builder.sources.snippet(matrix.span);
        let (verb, replacement) = match (matrix.written, text.strip_suffix('\'')) {
            (Written::Transposed, Some(plain)) => ("dropping a transpose", plain.to_string()),
            (Written::Compound, _) => ("a transpose", format!("({text})'")),
            _ => ("a transpose", format!("{text}'")),
        };
        let fix = Fix { span: matrix.span, replacement };
        self.hint(when, format!("{verb} makes it fit: `{}`", self.as_fixed(&fix)), Some(fix));
    }

    /// The operation as it reads after an edit, or just the edit when that would be long.
    fn as_fixed(&self, fix: &Fix) -> String {
        let operands = self.labels.iter().map(|(span, _)| *span).chain([self.builder.span]);
        let whole =
            operands.filter(|span| span.source == fix.span.source).fold(fix.span, |whole, span| {
                Span { start: whole.start.min(span.start), end: whole.end.max(span.end), ..whole }
            });
        let snippet = |start, end| self.builder.sources.snippet(Span { start, end, ..whole });
        let fixed = [
            snippet(whole.start, fix.span.start),
            &fix.replacement,
            snippet(fix.span.end, whole.end),
        ]
        .concat();
        [&fixed, &fix.replacement]
            .into_iter()
            .map(|text| quotable(text))
            .find(|text| *text != "…")
            .unwrap_or("(…)'")
            .into()
    }

    /// Offers another operator in place of the failing one, if every test holds.
    pub fn hint_operator(&mut self, when: Vec<Test>, help: &str, operator: &str) {
        let fix = Fix { span: self.builder.span, replacement: operator.into() };
        self.hint(when, format!("{help}: `{}`", self.as_fixed(&fix)), Some(fix));
    }

    /// Starts the diagnostic, with the operands underlined so far.
    pub fn error(&mut self, code: Code, text: String) -> Diagnostic {
        let error = Diagnostic::error(code, text).at(self.builder.span);
        self.labels.drain(..).fold(error, |error, (span, text)| error.label(span, text))
    }
}

/// How a callee's symbols and parameters appear to its caller.
pub struct Binding<'a> {
    /// `None` for a call that the script did not write.
    pub call: Option<CallSite>,
    pub size: &'a dyn Fn(Id) -> Size,
    pub argument: &'a dyn Fn(Id) -> Option<Id>,
}

impl<'a> Builder<'a> {
    pub(super) fn template(
        &self,
        write: impl FnOnce(&mut Message<'_, 'a>) -> Diagnostic,
    ) -> Template {
        let (sizes, causes, hints, labels) = Default::default();
        let mut message = Message { builder: self, sizes, causes, hints, labels };
        let diagnostic = write(&mut message);
        let Message { sizes, causes, hints, .. } = message;
        Template { report: Report { diagnostic, calls: Vec::new(), causes }, sizes, hints }
    }

    /// Reports a mistake about shapes that needs no test.
    pub fn fail_shape<T>(
        &mut self,
        write: impl FnOnce(&mut Message<'_, 'a>) -> Diagnostic,
    ) -> super::Checked<T> {
        let template = self.template(write);
        self.report_template(&template);
        Err(super::Failed)
    }

    /// Reports a template before the run, with sizes by name.
    pub(super) fn report_template(&mut self, template: &Template) {
        let mut report = self.with_hints(template, self.proved_hints(template));
        let fill = |text: &str| self.fill_sizes(text, &template.sizes, &|_| true);
        report.diagnostic = report.diagnostic.map_text(fill);
        report.causes.iter_mut().for_each(|cause| cause.text = fill(&cause.text));
        self.frame.report(report);
    }

    pub(super) fn proved_hints<'t>(
        &self,
        template: &'t Template,
    ) -> impl Iterator<Item = &'t Hint> {
        let is_proved = |hint: &&Hint| hint.when.iter().all(|test| self.decide(test) == Some(true));
        template.hints.iter().filter(is_proved).take(MAX_HINTS)
    }

    pub(super) fn with_hints<'t>(
        &self,
        template: &Template,
        hints: impl IntoIterator<Item = &'t Hint>,
    ) -> Report {
        let (mut report, hints) = (template.report.clone(), Vec::from_iter(hints));
        report.diagnostic.help.splice(..0, hints.iter().map(|hint| hint.help.clone()));
        report.diagnostic.fixes.splice(..0, hints.iter().filter_map(|hint| hint.fix.clone()));
        report
    }

    /// Writes the chosen sizes into `text` by name.
    pub(super) fn fill_sizes(
        &self,
        text: &str,
        sizes: &[Size],
        chosen: &dyn Fn(&Size) -> bool,
    ) -> String {
        let sizes = sizes.iter().enumerate().filter(|(_, size)| chosen(size));
        sizes.fold(text.into(), |text, (index, size)| {
            text.replace(&format!("⟦{index}⟧"), &self.show_size(size))
        })
    }

    /// A callee's report as its caller sees it.
    pub fn through_call(&self, report: &Report, binding: &Binding) -> Report {
        let mut report = report.clone();
        report.calls.extend(binding.call.clone());
        for cause in &mut report.causes {
            cause.size = cause.size.substitute(&binding.size);
            if let Provenance::Param(param, axis) = cause.provenance
                && let Some(argument) = (binding.argument)(param)
            {
                cause.provenance = self.symbols.provenance(argument, axis);
            }
        }
        report
    }

    /// The finished diagnostic, with where each clashing size came from and the chain of calls.
    pub fn finish(&self, report: Report) -> Diagnostic {
        let Report { mut diagnostic, calls, causes } = report;
        let mut files = BTreeMap::new();
        let mut origins: BTreeMap<Span, Vec<String>> = BTreeMap::new();
        for cause in causes {
            let mut place =
                if let Provenance::At(span) = cause.provenance { Some(span) } else { None };
            for origin in cause.size.symbols().into_iter().filter_map(|id| self.symbol(id).origin) {
                let (Origin::At(span) | Origin::File(span, _)) = origin;
                place.get_or_insert(span);
                if let Origin::File(_, file) = origin {
                    files.insert(span, file);
                    origins.entry(span).or_default();
                }
            }
            let sizes = place.map(|span| origins.entry(span).or_default());
            sizes
                .into_iter()
                .filter(|sizes| !sizes.contains(&cause.text))
                .for_each(|sizes| sizes.push(cause.text.clone()));
        }
        let underlined: Vec<_> = diagnostic.labels.iter().map(|label| label.span).collect();
        for (span, sizes) in origins {
            let text = match (&sizes[..], files.get(&span)) {
                _ if self.sources.is_library(span.source) => continue,
                ([], Some(file)) => format!("sizes are read from {file} here"),
                (_, None)
                    if underlined
                        .iter()
                        .any(|label| label.contains(span) || span.contains(*label)) =>
                {
                    continue;
                }
                ([size], file) => {
                    format!("the size {size} comes from {}", file.map_or("here", |file| file))
                }
                (_, file) => format!(
                    "the sizes {} come from {}",
                    sizes.join(" and "),
                    file.map_or("here", |file| file)
                ),
            };
            diagnostic = diagnostic.label(span, text);
        }
        diagnostic.in_calls(&calls, self.sources)
    }
}
