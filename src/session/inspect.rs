//! What the REPL asks of a session between inputs.

use super::Session;
use super::devices::device_of;
use super::names::Names;
use crate::backend::Progress;
use crate::check::{self, Lowered, Var};
use crate::diagnostic::{Diagnostic, SourceId};
use crate::emit::ModuleId;
use crate::syntax::{self, ast::ExprKind, ast::Statement, ast::StatementKind};
use crate::value::Value;

/// What a preview may take, since one is made at every key: bytes of text, and values checked.
const PREVIEW_BYTES: usize = 2_000;
const PREVIEW_VALUES: u32 = 10_000;

pub struct Variable {
    pub name: String,
    pub ty: String,
    /// Of its entries, whether or not another variable shares them.
    pub bytes: u128,
    pub device: String,
}

impl Session {
    pub fn report_progress(&mut self, progress: Progress) {
        self.context.progress = Some(progress);
    }

    /// Forgets every input.
    pub fn reset(&mut self) {
        self.variables.clear();
        self.modules = Default::default();
        self.sources = Default::default();
        self.context.random = Default::default();
        self.rest();
    }

    /// The session's own, by name.
    pub fn variables(&self) -> Vec<Variable> {
        let own = self.variables.iter().filter(|(var, _)| var.module == ModuleId::default());
        let describe = |(var, stored): (&Var, &check::Stored)| Variable {
            name: var.name.to_string(),
            ty: stored.ty.show(&mut |size| size.constant().map_or("_".into(), |n| n.to_string()))
                + storage(&stored.leaves),
            bytes: stored.leaves.iter().map(bytes).sum(),
            device: stored
                .leaves
                .iter()
                .find_map(device_of)
                .map_or("cpu", |device| &device.info().id)
                .into(),
        };
        let mut variables: Vec<_> = own.map(describe).collect();
        variables.sort_by(|a, b| a.name.cmp(&b.name));
        variables
    }

    pub fn names(&self) -> Names<'_> {
        let variables = self.variables.iter().map(|(var, stored)| (var.clone(), stored.ty.clone()));
        Names { sources: &self.sources, modules: &self.modules, variables: variables.collect() }
    }

    /// The type of one expression or assignment, or its first error. It runs nothing and changes
    /// nothing; and it reads no file, since only a statement of its own can be an `import`.
    pub fn preview(&mut self, text: &str) -> Option<Result<String, Diagnostic>> {
        let source = self.sources.next_id();
        let statement = lone_value(source, Some(text).filter(|text| text.len() <= PREVIEW_BYTES)?)?;
        let input = check::Input {
            source: self.sources.add("<preview>", text),
            path: None,
            arguments: Vec::new(),
            interactive: true,
            variables: &self.variables,
            modules: &self.modules,
            files: &self.context.files,
            watch: &|_| None,
            interface: Default::default(),
            survey: None,
        };
        let (lowered, diagnostics) = check::check_within(PREVIEW_VALUES, input, &mut self.sources);
        self.sources.forget_from(source);
        match lowered {
            Some(lowered) => type_of(&statement, &lowered).map(Ok),
            None => diagnostics.into_iter().find(Diagnostic::is_error).map(Err),
        }
    }
}

/// The only statement of `text`, if it is an expression that prints or an assignment.
pub fn lone_value(source: SourceId, text: &str) -> Option<Statement> {
    let (block, errors) = syntax::parse(source, text);
    let [statement] = <[Statement; 1]>::try_from(block.statements).ok()?;
    let has_value = match &statement.kind {
        StatementKind::Expr(expr) => !matches!(expr.kind, ExprKind::If(..)),
        kind => matches!(kind, StatementKind::Assign { .. }),
    };
    (has_value && errors.is_empty()).then_some(statement)
}

/// The type that a checked statement has given `ans` or its variable.
pub fn type_of(statement: &Statement, lowered: &Lowered) -> Option<String> {
    let span = match &statement.kind {
        StatementKind::Expr(expr) => expr.span,
        StatementKind::Assign { target, .. } => target.root.span,
        _ => return None,
    };
    lowered.shapes.get(&span).cloned()
}

/// What follows a variable's type.
fn storage(leaves: &[Value]) -> &'static str {
    match leaves {
        [Value::Sparse(_)] => ", sparse",
        _ if leaves.iter().any(Value::is_sparse) => ", with sparse parts",
        _ => "",
    }
}

fn bytes(value: &Value) -> u128 {
    match value {
        Value::Empty => 0,
        Value::Scalar(scalar) => scalar.dtype().bytes() as u128,
        Value::Str(text) => text.len() as u128,
        Value::Matrix(matrix) => matrix.numel() as u128 * matrix.dtype().bytes() as u128,
        Value::Sparse(sparse) => {
            sparse.pattern().bytes() as u128 + bytes(&sparse.values().clone().into())
        }
        Value::List(list) => list.items().iter().map(bytes).sum(),
    }
}
