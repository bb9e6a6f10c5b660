//! The symbols in sizes: where each is born, what it is called, and where a size came from.

use super::{Builder, Group, MatrixTy, Ty, Val};
use crate::diagnostic::Span;
use crate::ir::{Id, Ids, Instruction, Op, Program, Routine, Size, Type};
use crate::syntax::ast::Name;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SymbolKind {
    /// Any int, possibly negative.
    #[default]
    Int,
    /// A matrix's rows or columns.
    Size,
    /// A size of a matrix that is `[]` on some path, for all the checker knows.
    Merged,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol {
    pub kind: SymbolKind,
    /// What messages call it. The symbol is that name plus `offset`.
    pub name: Option<Name>,
    pub offset: i64,
    /// Whether an annotation named it, so that the script must work for its every value.
    pub rigid: bool,
    pub origin: Option<Origin>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    At(Span),
    /// A size of the file that this `load` reads.
    File(Span, Name),
}

/// Where one size of a matrix was set.
#[derive(Clone, Copy, Debug)]
pub(super) enum Provenance {
    At(Span),
    /// It came in with this axis of this parameter.
    Param(Id, usize),
}

#[derive(Default)]
pub(super) struct Symbols {
    table: HashMap<Id, Symbol>,
    provenance: HashMap<Id, [Provenance; 2]>,
    /// What each scalar was computed from.
    inputs: HashMap<Id, Ids>,
    /// The scalars that follow from constants and files' sizes alone.
    early: HashSet<Id>,
}

impl Symbols {
    pub fn provenance(&self, matrix: Id, axis: usize) -> Provenance {
        self.provenance.get(&matrix).map_or(Provenance::Param(matrix, axis), |both| both[axis])
    }

    pub fn note(&mut self, instruction: &Instruction, program: &Program, span: Span) {
        let Instruction { op, args, blocks, .. } = instruction;
        for (index, &result) in instruction.results.iter().enumerate() {
            // A result of a branch or loop depends on the condition or range, and on its own yields.
            let from_end = instruction.results.len() - index;
            let yields = blocks.iter().map(|block| block.results[block.results.len() - from_end]);
            let inputs: Ids = args
                .iter()
                .copied()
                .take(if blocks.is_empty() { usize::MAX } else { 3 })
                .chain(yields)
                .collect();
            if self.holds_scalars(op, args) {
                self.inputs.insert(result, inputs.clone());
            }
            match program.ty(result) {
                Type::Matrix(_, shape) => {
                    let from =
                        |axis: usize| self.inherited(op, &inputs, &shape[axis], axis, program);
                    self.provenance.insert(
                        result,
                        [0, 1].map(|axis| from(axis).unwrap_or(Provenance::At(span))),
                    );
                }
                ty if ty.is_scalar() => {
                    let arithmetic =
                        matches!(op, Op::Scalar(_) | Op::Unary(_) | Op::Binary(_) | Op::Cast);
                    if arithmetic && args.iter().all(|arg| self.early.contains(arg)) {
                        self.early.insert(result);
                    }
                    self.inputs.insert(result, inputs);
                }
                _ => {}
            }
        }
    }

    /// Whether a matrix or list is made of the script's scalars, so that testing it tests them.
    fn holds_scalars(&self, op: &Op, args: &[Id]) -> bool {
        let is_holder = |id: &Id| self.provenance.contains_key(id) && self.inputs.contains_key(id);
        match op {
            Op::Routine(Routine::Literal) | Op::Append | Op::Swap => true,
            Op::Unary(_) | Op::Binary(_) | Op::Cast => args.iter().any(is_holder),
            _ => false,
        }
    }

    /// The provenance of an operand's size that this one equals, the likeliest first.
    fn inherited(
        &self,
        op: &Op,
        inputs: &[Id],
        size: &Size,
        axis: usize,
        program: &Program,
    ) -> Option<Provenance> {
        let axes: &[usize] = match op {
            Op::Reshape { .. } => &[],
            Op::Transpose => &[1 - axis],
            _ => &[axis],
        };
        let has_size = |id: Id, axis: usize| matches!(program.ty(id), Type::Matrix(_, shape) if shape[axis].same(size));
        let mut candidates = axes.iter().flat_map(|&axis| inputs.iter().map(move |&id| (id, axis)));
        let mut matching = |(id, axis): &(Id, usize)| has_size(*id, *axis);
        // A product's columns are those of its last operand.
        let found = if axis == 1 {
            candidates.rfind(&mut matching)
        } else {
            candidates.find(&mut matching)
        };
        found.map(|(id, axis)| self.provenance(id, axis))
    }
}

impl Builder<'_> {
    pub fn symbol(&self, id: Id) -> Symbol {
        self.symbols.table.get(&id).cloned().unwrap_or_default()
    }

    pub fn symbol_mut(&mut self, id: Id) -> &mut Symbol {
        self.symbols.table.entry(id).or_default()
    }

    /// Declares a symbol that is known as soon as its function starts or its file is read.
    pub fn declare_early(&mut self, id: Id, symbol: Symbol) {
        self.symbols.table.insert(id, symbol);
        self.symbols.early.insert(id);
    }

    /// The value whose leaves are `ids`, with a new symbol for each size that `ty` leaves unknown.
    pub fn instantiate(&mut self, ty: &Ty, ids: &[Id], kind: SymbolKind) -> Val {
        let val = Val::new(ty.clone(), ids, self.span);
        let origin = Some(Origin::At(self.span));
        let ty = match ty {
            Ty::Int(size) if size.is_known() => {
                if size.constant().is_none() {
                    self.symbols.inputs.entry(ids[0]).or_default().extend(size.symbols());
                }
                return val;
            }
            Ty::Int(_) => {
                self.symbols.table.insert(ids[0], Symbol { origin, ..Symbol::default() });
                if self.symbols.early.contains(&ids[0]) {
                    self.checkpoint();
                }
                Ty::Int(ids[0].into())
            }
            Ty::Matrix(matrix) if !matrix.shape.iter().all(Size::is_known) => {
                let mut shape = matrix.shape.clone();
                for (axis, size) in
                    shape.iter_mut().enumerate().filter(|(_, size)| !size.is_known())
                {
                    let id = self.emit_raw(Op::Dim(axis), ids, vec![Type::Int])[0];
                    self.symbols
                        .table
                        .insert(id, Symbol { kind, origin: origin.clone(), ..Symbol::default() });
                    *size = id.into();
                }
                self.program.types[ids[0].index()] = Type::Matrix(matrix.dtype, shape.clone());
                Ty::Matrix(MatrixTy { shape, ..*matrix })
            }
            Ty::Group(group, _) => {
                let mut each = |(name, field): (Name, Val)| {
                    (name, self.instantiate(&field.ty, &field.ids, kind).ty)
                };
                Ty::Group(group.clone(), val.fields().into_iter().map(&mut each).collect())
            }
            Ty::Optional(absent, inner) => {
                Ty::Optional(*absent, Arc::new(self.instantiate(inner, &ids[1..], kind).ty))
            }
            _ => return val,
        };
        Val { ty, ..val }
    }

    /// Marks a matrix as just read from `file`: every later check of its sizes moves here.
    pub fn loaded(&mut self, matrix: &Val, file: Name) {
        let mut symbols = Vec::new();
        matrix.ty.collect_symbols(&mut symbols);
        let origin = Some(Origin::File(self.span, file));
        for id in symbols {
            self.declare_early(id, Symbol { origin: origin.clone(), ..self.symbol(id) });
        }
        self.checkpoint();
    }

    /// Makes a call's results `outer` the symbols that `inner` are inside the callee.
    pub fn adopt(&mut self, inner: &[Id], outer: &[Id]) {
        let mut any_early = false;
        for (inner, &outer) in inner.iter().zip(outer) {
            // Two calls give sizes that may well be equal, whatever the callee named them.
            let symbol = Symbol { name: None, offset: 0, rigid: false, ..self.symbol(*inner) };
            self.symbols.table.insert(outer, symbol);
            if self.symbols.early.contains(inner) {
                any_early |= self.symbols.early.insert(outer);
            }
        }
        if any_early {
            self.checkpoint();
        }
    }

    /// Names a value, and its symbols, after the variable that holds it, unless they have names.
    pub fn name_value(&mut self, val: &Val, variable: &str) {
        if val.ty.dtype().is_some() {
            self.program.names.entry(val.id()).or_insert_with(|| variable.into());
        }
        let mut name = |size: &Size, text: &dyn Fn() -> String| {
            if let Some(id) = size.as_symbol() {
                self.symbol_mut(id).name.get_or_insert_with(|| text().into());
            }
        };
        match &val.ty {
            Ty::Int(size) => name(size, &|| variable.into()),
            Ty::Matrix(matrix) => {
                name(&matrix.shape[0], &|| format!("rows({variable})"));
                name(&matrix.shape[1], &|| format!("cols({variable})"));
            }
            Ty::Group(Group::Record, _) => {
                val.fields().iter().for_each(|(name, field)| {
                    self.name_value(field, &format!("{variable}.{name}"))
                });
            }
            _ => {}
        }
    }

    /// Gives an annotation's name to a size that is one symbol, give or take a constant.
    pub fn annotate_size(&mut self, size: &Size, name: Name, rigid: bool) {
        if let [id] = size.symbols()[..]
            && let Some(offset) = (&Size::from(id) - size).constant()
            && !self.symbol(id).rigid
        {
            *self.symbol_mut(id) = Symbol { name: Some(name), offset, rigid, ..self.symbol(id) };
        }
    }

    /// Records what a parameter's leaves depend on; otherwise a bool among them may be any test.
    pub fn note_inputs(&mut self, params: &[Id], inputs: &[Id]) {
        params.iter().for_each(|&param| {
            self.symbols.inputs.entry(param).or_default().extend(inputs.iter().copied())
        });
    }

    /// Has each matrix that a loop carries in one shape keep the origin of its sizes.
    pub fn keep_origins(&mut self, params: &[Id], initial: &[Id]) {
        for (&param, &first) in params.iter().zip(initial) {
            if self.program.ty(param).is_matrix()
                && self.program.ty(param) == self.program.ty(first)
            {
                let origins = [0, 1].map(|axis| self.symbols.provenance(first, axis));
                self.symbols.provenance.insert(param, origins);
            }
        }
    }

    /// Records that the script has branched on `condition`, and so on the sizes behind it.
    pub fn note_test(&mut self, condition: Id) {
        let mut pending = vec![condition];
        while let Some(id) = pending.pop() {
            if self.frame.tested.insert(id) {
                match self.symbols.inputs.get(&id) {
                    Some(inputs) => pending.extend(inputs),
                    // A bool that was passed in may be any test's result.
                    None => self.frame.tested_all |= *self.program.ty(id) == Type::Bool,
                }
            }
        }
    }
}
