//! Functions, their parameters and help text, and annotations.

use super::{Builder, take_within};
use crate::diagnostic::{Code, Diagnostic, Span, closest};
use crate::syntax::ast::*;
use crate::value::DType;
use std::sync::Arc;

pub enum ParamItem {
    Star(Span),
    Param(Box<Param>),
}

impl Builder<'_> {
    pub fn param(
        &mut self,
        name: Ident,
        annotation: Option<Expr>,
        default: Option<Expr>,
    ) -> ParamItem {
        let annotation = annotation.and_then(|written| self.annotation(written));
        ParamItem::Param(Box::new(Param { name, annotation, default, by_name_only: false }))
    }

    pub fn function(
        &mut self,
        keyword: Span,
        name: Option<Ident>,
        items: Vec<ParamItem>,
        result: Option<Expr>,
        body: Block,
    ) -> Arc<Function> {
        let span = keyword.to(body.span);
        take_within(&mut self.pending.returns, body.span);
        let jumps = take_within(&mut self.pending.jumps, span);
        self.report_jumps(jumps);
        let params = self.params(items);
        let result = result.and_then(|written| self.annotation(written));
        Arc::new(Function { name, help: self.help_above(keyword), params, result, body, span })
    }

    fn params(&mut self, items: Vec<ParamItem>) -> Vec<Param> {
        let (mut params, mut by_name_only, count) = (Vec::new(), false, items.len());
        for (index, item) in items.into_iter().enumerate() {
            match item {
                ParamItem::Param(param) => params.push(Param { by_name_only, ..*param }),
                ParamItem::Star(span) if by_name_only || index + 1 == count => self.report(
                    Diagnostic::error(Code::Syntax, "this `*` has no effect")
                        .at(span)
                        .help("one `*` goes before the parameters that must be given by name"),
                ),
                ParamItem::Star(_) => by_name_only = true,
            }
        }
        self.distinct(params.iter().map(|param| &param.name), "parameter");
        params
    }

    /// The `##` lines directly above `first`, when that starts its line.
    pub(super) fn help_above(&self, first: Span) -> String {
        let before = self.text[..first.start as usize].trim_end_matches([' ', '\t']);
        if !before.ends_with('\n') {
            return String::new();
        }
        let marked = before.lines().rev().map_while(|line| line.trim().strip_prefix("##"));
        let mut lines: Vec<_> = marked.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
        lines.reverse();
        lines.join("\n")
    }

    pub(super) fn annotation(&mut self, written: Expr) -> Option<Annotation> {
        let span = written.span;
        let kind = match written.kind {
            ExprKind::Paren(inner) => return self.annotation(*inner),
            ExprKind::Name(name) => match &*name {
                "int" => Some(AnnotationKind::Int),
                "float" => Some(AnnotationKind::Float),
                "bool" => Some(AnnotationKind::Bool),
                "string" => Some(AnnotationKind::Str),
                _ => None,
            },
            ExprKind::Tuple(items) => {
                let items = items.into_iter().map(|item| self.annotation(item));
                Some(AnnotationKind::Tuple(items.collect::<Option<_>>()?))
            }
            ExprKind::Matrix(mut rows) if rows.len() == 1 => matrix(None, rows.remove(0)),
            ExprKind::Access(element, Access::Index(indices)) => {
                let sizes = indices.into_iter().map(|index| match index {
                    Index::Expr(size) => Some(size),
                    Index::Slice { .. } => None,
                });
                let parts = DType::from_name(self.source(element.span)).zip(sizes.collect());
                parts.and_then(|(dtype, sizes)| matrix(Some(dtype), sizes))
            }
            _ => None,
        };
        if kind.is_none() {
            self.report(bad_annotation(self.quote(span), span));
        }
        Some(Annotation { kind: kind?, span })
    }
}

fn matrix(dtype: Option<DType>, sizes: Vec<Expr>) -> Option<AnnotationKind> {
    Some(AnnotationKind::Matrix { dtype, sizes: sizes.try_into().ok()? })
}

fn bad_annotation(written: &str, span: Span) -> Diagnostic {
    let error = Diagnostic::error(Code::Syntax, format!("`{written}` is not a type")).at(span);
    let meant = match written {
        "str" => Some("string".into()),
        _ if DType::from_name(written).is_some() => Some(format!("{written}[_, _]")),
        _ => closest(written, ["int", "float", "bool", "string"]).map(String::from),
    };
    let error = match meant {
        Some(meant) => error.help(format!("write `{meant}`")).fix(span, meant),
        None if written.ends_with(']') => {
            error.help("a matrix has two sizes, as in `[n, d]` or `f32[n, 1]`; `_` is any size")
        }
        None => error,
    };
    error.note(
        "the types are `[rows, cols]`, `f32[rows, cols]`, `int`, `float`, `bool`, `string`,\n\
         and tuples of these",
    )
}
