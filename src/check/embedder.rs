//! What an embedder declares: its functions, and a compiled program's inputs and outputs.

use super::{Checker, Modules, Var};
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Checked, Closure, Failed, Group, ModuleId, SymbolKind, Ty, Val};
use crate::ir::{HostFunction, Id, Op, Size};
use crate::syntax::ast::{self, Annotation, AnnotationKind, Ident};
use crate::value::DType;
use std::sync::Arc;

/// The inputs are the entry point's parameters, and the outputs' leaves its results.
#[derive(Clone, Copy, Default)]
pub struct Interface<'a> {
    pub inputs: &'a [(&'a Ident, &'a Annotation)],
    pub outputs: &'a [Ident],
}

/// The type of a value that comes from the embedder, before its sizes are known. It cannot be a tuple.
pub fn declared_type(annotation: &Annotation) -> Option<Ty> {
    Some(match annotation.kind {
        AnnotationKind::Int => Ty::Int(Size::UNKNOWN),
        AnnotationKind::Float => Ty::Float(None),
        AnnotationKind::Bool => Ty::Bool(None),
        AnnotationKind::Str => Ty::Str(None),
        AnnotationKind::Matrix { dtype, .. } => {
            Ty::matrix(dtype.unwrap_or(DType::F64), [Size::UNKNOWN, Size::UNKNOWN])
        }
        AnnotationKind::Tuple(_) => return None,
    })
}

impl Modules {
    /// Defines a function as an earlier input would have, with `function` for its body.
    pub fn define_host(&mut self, definition: Arc<ast::Function>, function: Arc<dyn HostFunction>) {
        let closure =
            Closure { definition, module: ModuleId::default(), neighbours: Arc::default() };
        let module = self.get_mut(closure.module);
        Arc::make_mut(&mut module.host_functions).insert(closure.definition.span, function);
        module.functions.insert_mut(closure.name(), closure);
    }
}

impl Checker<'_> {
    /// Binds each input as `X: [n, d] = load(…)` would, and gives the values that stand for them.
    pub(super) fn bind_inputs(&mut self) -> Vec<Id> {
        let mut params = Vec::new();
        for &(ident, annotation) in self.interface.inputs {
            let ty = declared_type(annotation).unwrap_or(Ty::Error);
            let ids = self.b.new_values(ty.leaves());
            self.at(ident.span, |checker| {
                let val = checker.b.instantiate(&ty, &ids, SymbolKind::Size);
                let mut symbols = Vec::new();
                val.ty.collect_symbols(&mut symbols);
                for id in symbols {
                    checker.b.declare_early(id, checker.b.symbol(id));
                }
                checker.b.checkpoint();
                let val = checker.annotate_variable(ident, annotation, Ok(val));
                let bound = checker.bind(ident, val);
                checker.recover(&bound);
            });
            params.extend(ids);
        }
        params
    }

    pub(super) fn read_outputs(&mut self) -> Vec<(Var, Val)> {
        let mut outputs = Vec::new();
        // After a mistake a variable may be missing for that reason alone.
        if self.flows() && !self.b.frame.reports.iter().any(|report| report.is_error()) {
            for ident in self.interface.outputs {
                let val = self.at(ident.span, |checker| checker.output(ident));
                let read = val.map(|val| outputs.push((self.var(&ident.name), val)));
                self.recover(&read);
            }
        }
        outputs
    }

    fn output(&mut self, ident: &Ident) -> Checked<Val> {
        let val = self.updated_variable(&ident.name)?;
        let mut is_data = true;
        val.ty.walk(&mut |ty| {
            is_data &= !matches!(ty, Ty::List(_) | Ty::DType(_) | Ty::Group(Group::Function(_), _));
        });
        if is_data {
            return Ok(val);
        }
        let message = format!("the output `{}` holds a list or a function", ident.name);
        self.b.fail(
            Diagnostic::error(Code::Type, message)
                .label(ident.span, self.b.show(&val.ty))
                .help("an output is a scalar, a string, a matrix, or a record or tuple of these"),
        )
    }

    /// The value of a function's body, which for one of the embedder's is a call of it.
    pub(super) fn value_of_body(&mut self, definition: &ast::Function) -> Checked<Val> {
        let functions = &self.modules.get(ModuleId::default()).host_functions;
        let Some(function) = functions.get(&definition.span).cloned() else {
            return self.value_of(&definition.body);
        };
        self.at(definition.span, |checker| {
            let mut args = Vec::new();
            for param in &definition.params {
                let val = checker.at(param.name.span, |checker| checker.name(&param.name.name))?;
                args.push(checker.b.present(&val)?.id());
            }
            let result = definition.result.as_ref().map_or(Some(Ty::NONE), declared_type);
            checker.b.frame.effects += 1;
            Ok(checker.b.emit(Op::Host(function), &args, result.ok_or(Failed)?))
        })
    }
}
