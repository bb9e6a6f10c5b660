//! The builder's state, and the emission of single instructions.

use super::symbols::Symbols;
use super::{Frame, Mat, Report, SymbolKind, Ty, Val};
use crate::diagnostic::{Code, Diagnostic, Sources, Span, quotable};
use crate::ir::{Id, Ids, Instruction, Op, Program, Routine, Size, Type};
use crate::syntax::ast::Name;
use crate::value::{DType, Scalar};
use std::collections::BTreeSet;

/// The most parts that one value's containers and captures may have, and how deep they may nest.
const MAX_PARTS: usize = 10_000;
const MAX_CONTAINER_DEPTH: usize = 100;

/// An expression gave no value: a mistake has been reported, or the path does not go on.
#[derive(Clone, Copy, Debug)]
pub struct Failed;

pub type Checked<T> = Result<T, Failed>;

/// The `name=value` pairs of the command line.
#[derive(Clone, Debug, Default)]
pub struct ScriptArguments {
    pub given: Vec<(String, String)>,
    /// The names that the script has asked for.
    pub read: BTreeSet<String>,
}

pub struct Builder<'a> {
    pub sources: &'a mut Sources,
    pub arguments: ScriptArguments,
    pub program: Program,
    /// The function being built.
    pub frame: Frame,
    /// Where new instructions and messages are located: the operator, or the call.
    pub span: Span,
    /// The first limit that was reached, which ends all checking.
    pub limit_reached: Option<Diagnostic>,
    /// The bytes of the constant strings that have been joined.
    pub joined_bytes: usize,
    pub(super) symbols: Symbols,
}

impl<'a> Builder<'a> {
    pub fn new(sources: &'a mut Sources, arguments: ScriptArguments) -> Self {
        let (program, frame, span, symbols) = Default::default();
        Self {
            sources,
            arguments,
            program,
            frame,
            span,
            limit_reached: None,
            joined_bytes: 0,
            symbols,
        }
    }

    /// The next value to be made. Every value made earlier has a smaller id.
    pub fn next_id(&self) -> Id {
        Id(self.program.types.len() as u32)
    }

    pub fn new_values(&mut self, types: Vec<Type>) -> Ids {
        types.into_iter().map(|ty| self.program.new_value(ty)).collect()
    }

    pub fn push(&mut self, instruction: Instruction) {
        self.symbols.note(&instruction, &self.program, self.span);
        self.frame.makes_sparse |= matches!(instruction.op, Op::Routine(Routine::FromEntries));
        self.frame.current().instructions.push(instruction);
    }

    /// Emits an instruction whose results are outside the checker's types.
    pub fn emit_raw(&mut self, op: Op, args: &[Id], results: Vec<Type>) -> Ids {
        let results = self.new_values(results);
        self.push(Instruction::new(op, args, &results, self.span.into()));
        results
    }

    /// Emits an instruction whose results are the leaves of `ty`. Unknown sizes get symbols.
    pub fn emit(&mut self, op: Op, args: &[Id], ty: Ty) -> Val {
        let results = self.emit_raw(op, args, ty.leaves());
        self.instantiate(&ty, &results, SymbolKind::Size)
    }

    pub fn emit_matrix(&mut self, op: Op, args: &[Id], dtype: DType, shape: [Size; 2]) -> Mat {
        self.emit(op, args, Ty::matrix(dtype, shape)).mat().expect("it was emitted as a matrix")
    }

    /// Emits an instruction that the user runs for its effect, and gives `none`.
    pub fn emit_effect(&mut self, op: Op, args: &[Id]) -> Val {
        self.frame.effects += 1;
        self.emit(op, args, Ty::NONE)
    }

    pub fn scalar(&mut self, value: Scalar) -> Val {
        self.emit(Op::Scalar(value), &[], value.into())
    }

    pub fn int(&mut self, value: i64) -> Val {
        self.scalar(Scalar::Int(value))
    }

    pub fn float(&mut self, value: f64) -> Val {
        self.scalar(Scalar::Float(value))
    }

    pub fn bool(&mut self, value: bool) -> Val {
        self.scalar(Scalar::Bool(value))
    }

    pub fn string(&mut self, text: impl Into<Name>) -> Val {
        let text = text.into();
        self.emit(Op::Str(text.clone()), &[], Ty::Str(Some(text)))
    }

    /// A value without leaves, such as `none`, an element type or `list()`.
    pub fn leafless(&self, ty: Ty) -> Val {
        Val::new(ty, &[], self.span)
    }

    /// Stand-ins for the leaves of `ty`, on a path that never reads them.
    pub fn placeholders(&mut self, ty: &Ty) -> Ids {
        let leaves = ty.map_sizes(&mut |_| Size::UNKNOWN).leaves();
        leaves.into_iter().map(|leaf| self.emit_raw(Op::Placeholder, &[], vec![leaf])[0]).collect()
    }

    /// The same value; a constant gets an instruction of its own, so that later passes see it.
    pub fn refresh(&mut self, val: &Val) -> Val {
        match (&val.ty, val.ty.constant()) {
            (_, Some(constant)) => self.scalar(constant).written_as(val),
            (Ty::Str(Some(text)), _) => self.string(text.clone()).written_as(val),
            _ => val.clone(),
        }
    }

    /// Refuses a container that is too large to check.
    pub fn within_limits(&mut self, val: Val) -> Checked<Val> {
        let mut parts = 0;
        val.ty.walk(&mut |_| parts += 1);
        if parts > MAX_PARTS || val.ty.depth() > MAX_CONTAINER_DEPTH {
            let message =
                format!("a value may have {MAX_PARTS} parts, nested {MAX_CONTAINER_DEPTH} deep");
            let help = "a list holds any number of items, and counts as one part";
            return self.fail(
                Diagnostic::error(Code::Limit, message)
                    .label(self.span, "this has more")
                    .help(help),
            );
        }
        Ok(val)
    }

    /// Records an error or warning, located at the current span unless it has its own.
    pub fn report(&mut self, diagnostic: Diagnostic) {
        let span = diagnostic.span.unwrap_or(self.span);
        if diagnostic.code == Code::Limit {
            self.limit_reached.get_or_insert(diagnostic.at(span));
        } else {
            self.frame.report(Report::from(diagnostic.at(span)));
        }
    }

    pub fn fail<T>(&mut self, diagnostic: Diagnostic) -> Checked<T> {
        self.report(diagnostic);
        Err(Failed)
    }

    /// Reports that `val` is not what `wanted` describes, as in "a matrix" or "an int".
    pub fn mistyped<T>(&mut self, val: &Val, wanted: &str) -> Checked<T> {
        let diagnostic = self.type_error(val, wanted);
        if val.ty == Ty::Error { Err(Failed) } else { self.fail(diagnostic) }
    }

    pub fn type_error(&self, val: &Val, wanted: &str) -> Diagnostic {
        let found = self.describe(&val.ty);
        let code = if val.ty == Ty::NONE { Code::NoneUsed } else { Code::Type };
        let error = Diagnostic::error(code, format!("expected {wanted}, but this is {found}"));
        let error = error.at(val.span).label(val.span, self.show(&val.ty));
        match &val.ty {
            ty if ty.is_function() => {
                error.help(format!("to call it, write `{}(…)`", self.quote(val.span)))
            }
            Ty::Absent(_) if self.sources.snippet(val.span).ends_with(')') => error.note(
                "a function gives its last expression, or `none` when it ends in anything else",
            ),
            _ => error,
        }
    }

    /// The source text, shortened to fit in a sentence.
    pub fn quote(&self, span: Span) -> String {
        quotable(self.sources.snippet(span)).into()
    }
}
