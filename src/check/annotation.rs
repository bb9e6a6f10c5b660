//! Annotations, which check a value and name its sizes.

use super::Checker;
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Checked, Entry, Group, MatrixTy, Test, Ty, Val};
use crate::ir::Size;
use crate::syntax::ast::{Annotation, AnnotationKind, Expr, ExprKind, Ident, Name, Param};
use crate::value::DType;

/// What an annotation stands on.
#[derive(Clone, Copy)]
pub enum Subject<'n> {
    Variable(&'n Name),
    Parameter(&'n Name),
    Result,
}

impl Subject<'_> {
    fn describe(self) -> String {
        match self {
            Subject::Variable(name) => format!("`{name}`"),
            Subject::Parameter(name) => format!("the argument `{name}`"),
            Subject::Result => "the result".into(),
        }
    }
}

impl Checker<'_> {
    pub(super) fn annotate_variable(
        &mut self,
        ident: &Ident,
        annotation: &Annotation,
        value: Checked<Val>,
    ) -> Checked<Val> {
        self.annotate(Subject::Variable(&ident.name), annotation, value)
    }

    /// A default of `none` makes the annotation speak only of the values that are given.
    pub(super) fn annotate_parameter(
        &mut self,
        param: &Param,
        annotation: &Annotation,
        value: Checked<Val>,
    ) -> Checked<Val> {
        let subject = Subject::Parameter(&param.name.name);
        let allows_none =
            param.default.as_ref().is_some_and(|default| matches!(default.kind, ExprKind::None));
        match (&value, value.as_ref().ok().and_then(Val::optional)) {
            (Ok(val), _) if allows_none && val.ty == Ty::NONE => value,
            (_, Some((flag, inner))) if allows_none => {
                self.branch(Ok(flag), Entry::Conditional, &mut |checker, present| {
                    let val = if present {
                        checker.annotate(subject, annotation, Ok(inner.clone()))
                    } else {
                        Ok(checker.b.leafless(Ty::NONE))
                    };
                    checker.set_value(val);
                });
                self.take_value()
            }
            _ => self.annotate(subject, annotation, value),
        }
    }

    /// A parameter that has the name of an earlier parameter's size must be that size.
    pub(super) fn agree_with_size(&mut self, param: &Ident, value: Checked<Val>) -> Checked<Val> {
        let Some(size) = self
            .own(&self.var(&param.name))
            .filter(|binding| binding.bound_by.is_some())
            .map(|binding| binding.val.clone())
        else {
            return value;
        };
        if self.generic {
            return Ok(size);
        }
        let (given, named) = (self.b.need_size(&value?)?, self.b.need_size(&size)?);
        self.b.require(vec![Test::equal(&given, &named)], |m| {
            let (given, named) = (m.size(&given), m.size(&named));
            let message = format!(
                "the argument `{}` is {given}, but the size of that name is {named}",
                param.name
            );
            m.error(Code::Annotation, message)
                .at(param.span)
                .label(param.span, given)
                .label(size.span, named)
        })?;
        Ok(size)
    }

    /// The value with what the annotation says of it. After a failure its size names still exist.
    pub(super) fn annotate(
        &mut self,
        subject: Subject,
        annotation: &Annotation,
        value: Checked<Val>,
    ) -> Checked<Val> {
        let result = value.and_then(|val| {
            self.at(annotation.span, |checker| checker.apply(subject, annotation, &val))
        });
        if result.is_err() {
            for name in size_names(annotation) {
                if self.bound_size(subject, name).is_none() {
                    self.set(name, self.poison(), None);
                }
            }
        }
        result
    }

    fn apply(&mut self, subject: Subject, annotation: &Annotation, val: &Val) -> Checked<Val> {
        let val = self.b.present(val)?;
        let is_number = val.ty.is_single() && val.ty.dtype() != Some(DType::Bool);
        match (&annotation.kind, &val.ty) {
            (AnnotationKind::Int, _) if is_number => self.b.need_int(&val),
            (AnnotationKind::Float, _) if is_number => self.b.need_float(&val),
            (AnnotationKind::Bool, ty) if ty.is_single() && !is_number => self.b.need_bool(&val),
            (AnnotationKind::Str, Ty::Str(_)) => Ok(val),
            (AnnotationKind::Matrix { dtype, sizes }, ty)
                if ty.is_scalar()
                    || ty.dtype().is_some_and(|own| dtype.is_none_or(|dtype| dtype == own)) =>
            {
                let val = match dtype {
                    Some(dtype) if ty.is_scalar() => {
                        self.b.fill(&val, *dtype, [1.into(), 1.into()]).val.written_as(&val)
                    }
                    _ => val,
                };
                self.apply_shape(subject, annotation, sizes, &val)
            }
            (AnnotationKind::Tuple(items), Ty::Group(Group::Tuple, fields))
                if items.len() == fields.len() =>
            {
                let items = items.iter().zip(val.fields()).map(|(item, (_, field))| {
                    self.at(item.span, |checker| checker.apply(subject, item, &field))
                });
                Ok(Val::tuple(items.collect::<Checked<_>>()?, val.span))
            }
            (kind, ty) => {
                let (wanted, found) = (self.b.quote(annotation.span), self.b.show(ty));
                let error = Diagnostic::error(
                    Code::Annotation,
                    format!(
                        "{} is declared `{wanted}`, but it is {}",
                        subject.describe(),
                        self.b.describe(ty)
                    ),
                );
                let error = error.label(annotation.span, "declared here").label(val.span, found);
                self.b.fail(match kind {
                    AnnotationKind::Matrix { dtype: Some(dtype), .. } if ty.dtype().is_some() => {
                        Diagnostic { code: Code::ElementType, ..error.help(format!("convert it with `{dtype}(…)`, or pass `dtype={dtype}` where it is made")) }
                    }
                    _ => error,
                })
            }
        }
    }

    fn apply_shape(
        &mut self,
        subject: Subject,
        annotation: &Annotation,
        sizes: &[Expr; 2],
        val: &Val,
    ) -> Checked<Val> {
        let matrix = self.b.need_matrix(val)?;
        let mut wanted = matrix.shape();
        let mut bound_here = None;
        for (axis, expr) in sizes.iter().enumerate() {
            match &expr.kind {
                ExprKind::Name(name) if &**name == "_" => {}
                ExprKind::Name(name)
                    if bound_here != Some(name) && self.bound_size(subject, name).is_none() =>
                {
                    self.bind_size(subject, name, expr, matrix.size(axis));
                    bound_here = Some(name);
                }
                _ => {
                    let size = self.expr(expr)?;
                    wanted[axis] = self.b.need_size(&size)?;
                }
            }
        }
        let signature =
            self.public_signature().filter(|_| matches!(subject, Subject::Parameter(_)));
        self.b.require(Test::same_shape(&matrix.shape(), &wanted), |m| {
            let (found, declared) = (m.operand(&matrix), m.shape(&wanted));
            (0..2)
                .filter(|&axis| !wanted[axis].same(matrix.size(axis)))
                .for_each(|axis| drop(m.blame(&matrix, axis)));
            let transposed_fits =
                Test::same_shape(&[matrix.cols.clone(), matrix.rows.clone()], &wanted);
            match subject {
                Subject::Parameter(_) => m.hint(
                    transposed_fits,
                    "its transpose fits: add a `'` in the call".into(),
                    None,
                ),
                _ => m.hint_transpose(transposed_fits, &matrix),
            }
            let mut error = m.error(
                Code::Annotation,
                format!("{} must be {declared}, but it is {found}", subject.describe()),
            );
            error.notes.extend(signature.iter().map(|text| format!("the function is `{text}`")));
            error.label(annotation.span, declared)
        })?;
        let shape = [0, 1].map(|axis| self.b.best_known([&wanted[axis], matrix.size(axis)]));
        let ty =
            Ty::Matrix(MatrixTy { dtype: matrix.dtype, shape, whole: matrix.ty.whole_range() });
        Ok(Val { ty, ..matrix.val })
    }

    /// The header of the library function being checked, whose source no message shows.
    fn public_signature(&self) -> Option<String> {
        let definition = &self.scope.function.as_ref()?.closure.as_ref()?.0.definition;
        let source = definition.span.source;
        (self.b.sources.is_library(source) && !definition.help.is_empty())
            .then(|| definition.signature(self.b.sources.text(source)))
    }

    /// The int that a size's name already has in this scope, so that it is checked and not bound.
    pub(super) fn bound_size(&mut self, subject: Subject, name: &Name) -> Option<Val> {
        let var = self.var(name);
        let (val, bound_by) = match self.own(&var) {
            Some(binding) => (binding.val.clone(), binding.bound_by.clone()),
            None => (self.global(&var).filter(|_| matches!(subject, Subject::Result))?, None),
        };
        let captured = self
            .scope
            .function
            .iter()
            .flat_map(|function| &function.captured)
            .any(|(own, captured)| own == name && captured.ids == val.ids);
        let binds_anew = match subject {
            Subject::Variable(variable) => captured || bound_by.as_ref() == Some(variable),
            Subject::Parameter(_) => captured && bound_by.is_none(),
            Subject::Result => false,
        };
        let ty = val.assumed_present().ty;
        (matches!(ty, Ty::Int(_) | Ty::Error) && !binds_anew).then_some(val)
    }

    pub(super) fn bind_size(&mut self, subject: Subject, name: &Name, expr: &Expr, size: &Size) {
        let variable = match subject {
            Subject::Variable(variable) | Subject::Parameter(variable) => Some(variable.clone()),
            Subject::Result => None,
        };
        // A call is checked with its own sizes; the function is checked apart for every value.
        self.b.annotate_size(size, name.clone(), matches!(subject, Subject::Variable(_)));
        let val = self.b.size(size);
        self.note(expr.span, &val);
        self.set(name, Val { span: expr.span, ..val }, variable);
    }
}

fn size_names(annotation: &Annotation) -> Vec<&Name> {
    match &annotation.kind {
        AnnotationKind::Matrix { sizes, .. } => sizes
            .iter()
            .filter_map(
                |size| if let ExprKind::Name(name) = &size.kind { Some(name) } else { None },
            )
            .collect(),
        AnnotationKind::Tuple(items) => items.iter().flat_map(size_names).collect(),
        _ => Vec::new(),
    }
}
