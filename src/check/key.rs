//! What tells one kind of call from another: the function, and the types of all that it reads.

use super::{Checker, Var};
use crate::diagnostic::Span;
use crate::emit::{Closure, Derived, Group, MatrixTy, Symbol, SymbolKind, Ty, Val};
use crate::ir::{Id, Size};
use crate::syntax::ast::Name;
use std::collections::HashMap;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Target {
    User(Closure),
    /// What a derivative differentiates: a call whose result is made a float, or a column.
    Objective(Derived, Span),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Input {
    Captured(Name),
    Parameter(Name),
    /// An objective's argument, by name or by position.
    Argument(Option<Name>),
    Global(Var),
}

/// In its types, `Id(k)` stands for `symbols[k]`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub target: Target,
    pub inputs: Vec<(Input, Ty)>,
    pub symbols: Vec<Symbol>,
}

impl Key {
    /// Whether both call one function, and hand it the same functions to call.
    pub fn repeats(&self, other: &Key) -> bool {
        let callees = |key: &Key| {
            let mut found = Vec::new();
            key.inputs.iter().for_each(|(_, ty)| {
                ty.walk(&mut |ty| {
                    if let Ty::Group(Group::Function(callee), _) = ty {
                        found.push(callee.clone())
                    }
                })
            });
            found
        };
        matches!(self.target, Target::User(_))
            && self.target == other.target
            && callees(self) == callees(other)
    }
}

impl Checker<'_> {
    /// The inputs' types in terms of numbered symbols, and the caller's size for each symbol.
    pub(super) fn key(
        &self,
        target: &Target,
        inputs: &[(Input, Val)],
        general: bool,
    ) -> (Key, Vec<Size>) {
        let (mut sizes, mut symbols) = (Vec::new(), Vec::new());
        let mut number = |size: &Size, symbol: Symbol| {
            // A generalised int may equal a size by chance, and must not be tied to it.
            let is_shared = |(known, own): (&Size, &Symbol)| {
                known == size
                    && (!general || own.kind == SymbolKind::Merged && symbol.kind == own.kind)
            };
            let index = sizes.iter().zip(&symbols).position(is_shared).unwrap_or_else(|| {
                sizes.push(size.clone());
                symbols.push(symbol);
                sizes.len() - 1
            });
            Size::from(Id(index as u32))
        };
        let mut abstracted = |size: &Size, kind: SymbolKind| {
            if general && size.is_known() {
                return number(size, Symbol { kind, ..Symbol::default() });
            }
            let numbered: HashMap<_, _> = size
                .symbols()
                .into_iter()
                .map(|id| (id, number(&id.into(), self.as_parameter(id))))
                .collect();
            size.substitute(&|id| numbered[&id].clone())
        };
        let mut abstract_input = |(input, val): &(Input, Val)| {
            let keeps_constants = !general
                || matches!(input, Input::Parameter(name) | Input::Argument(Some(name)) if &**name == "axis");
            let ty = val.ty.map(&mut |ty| match ty {
                Ty::Int(size) if keeps_constants && size.constant().is_some() => ty.clone(),
                _ if ty.is_nothing() => ty.clone(),
                Ty::Int(size) => Ty::Int(abstracted(size, SymbolKind::Int)),
                Ty::Matrix(matrix) => {
                    // A size of 1 decides what broadcasts, so it is never generalised.
                    let shape = matrix.shape.each_ref().map(|size| {
                        if size.is_one() {
                            size.clone()
                        } else {
                            abstracted(size, SymbolKind::Merged)
                        }
                    });
                    Ty::Matrix(MatrixTy { shape, ..*matrix })
                }
                other if keeps_constants => other.clone(),
                other => other.without_constants(),
            });
            (input.clone(), ty)
        };
        let inputs = inputs.iter().map(&mut abstract_input).collect();
        (Key { target: target.clone(), inputs, symbols }, sizes)
    }

    /// What a callee needs to know of a symbol. Only a named size keeps its name.
    fn as_parameter(&self, id: Id) -> Symbol {
        let symbol = self.b.symbol(id);
        if !symbol.rigid {
            return Symbol { kind: symbol.kind, ..Symbol::default() };
        }
        Symbol {
            rigid: !self.b.frame.tested_all && !self.b.frame.tested.contains(&id),
            origin: None,
            ..symbol
        }
    }
}
