//! Checks a function without a call, for every value of the sizes that its annotations name.

use super::Checker;
use super::annotation::Subject;
use super::key::Input;
use crate::diagnostic::Code;
use crate::emit::{Checked, Closure, Failed, SymbolKind, Ty, Val};
use crate::ir::{Size, Type};
use crate::syntax::ast::{Annotation, AnnotationKind, ExprKind, Name, Param};
use crate::value::DType;

impl Checker<'_> {
    /// What has no annotation is unknown, and an element type is only assumed; so only mistakes in
    /// shapes and names count.
    pub(super) fn check_without_call(&mut self, closure: &Closure, captures: &[Name]) {
        let globals = self.reachable_variables(closure);
        if self.within_budget().is_err() {
            return;
        }
        let inputs = globals
            .iter()
            .cloned()
            .map(Input::Global)
            .chain(captures.iter().cloned().map(Input::Captured));
        let inputs: Vec<_> = inputs.map(|input| (input, self.poison())).collect();
        self.generic = true;
        let (frame, ()) = self.in_function(Some(closure), &inputs, |checker| {
            checker.function_body(closure, &mut |checker, param| checker.any_argument(param));
        });
        self.generic = false;
        let counts = |code: Code| match code {
            Code::UnknownName | Code::Habit => !self.interactive,
            Code::Arguments | Code::GlobalWrite | Code::WillFail => true,
            _ => code.is_about_shapes(),
        };
        let reports: Vec<_> =
            frame.reports.into_iter().filter(|report| counts(report.diagnostic.code)).collect();
        reports.into_iter().for_each(|report| self.b.frame.report(report));
    }

    fn any_argument(&mut self, param: &Param) -> Checked<Val> {
        let annotation = param.annotation.as_ref().ok_or(Failed)?;
        let ty = self.any_type(Subject::Parameter(&param.name.name), annotation)?;
        let ids = self.b.new_values(ty.leaves());
        self.b.note_inputs(&ids, &[]);
        Ok(self.at(param.name.span, |checker| checker.b.instantiate(&ty, &ids, SymbolKind::Size)))
    }

    fn any_type(&mut self, subject: Subject, annotation: &Annotation) -> Checked<Ty> {
        Ok(match &annotation.kind {
            AnnotationKind::Tuple(items) => {
                let items = items
                    .iter()
                    .map(|item| self.any_type(subject, item).map(|ty| self.b.leafless(ty)));
                Val::tuple(items.collect::<Checked<_>>()?, annotation.span).ty
            }
            AnnotationKind::Matrix { dtype, sizes } => {
                let mut shape = [Size::UNKNOWN, Size::UNKNOWN];
                for (size, expr) in shape.iter_mut().zip(sizes.iter()) {
                    match &expr.kind {
                        ExprKind::Name(name) if &**name == "_" => {}
                        ExprKind::Name(name) if self.bound_size(subject, name).is_none() => {
                            let id = self.b.new_values(vec![Type::Int])[0];
                            *size = id.into();
                            self.b.symbol_mut(id).kind = SymbolKind::Size;
                            self.b.annotate_size(size, name.clone(), true);
                            self.bind_size(subject, name, expr, size);
                        }
                        _ => *size = self.expr(expr).and_then(|val| self.b.need_size(&val))?,
                    }
                }
                Ty::matrix(dtype.unwrap_or(DType::F64), shape)
            }
            _ => super::declared_type(annotation).ok_or(Failed)?,
        })
    }
}
