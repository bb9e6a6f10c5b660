//! Statements and blocks.

use super::Checker;
use super::scope::{Exit, Exits};
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Builder, Checked, Failed, ModuleId, Ty, Val};
use crate::ir::Op;
use crate::syntax::ast::{Block, Expr, ExprKind, Infix, Statement, StatementKind};

impl Checker<'_> {
    pub(super) fn top_level_statements(&mut self, file: &Block) {
        for statement in &file.statements {
            if !self.flows() {
                break;
            }
            match &statement.kind {
                StatementKind::Expr(expr) if !matches!(expr.kind, ExprKind::If(..)) => {
                    let shown = self.at(expr.span, |checker| checker.show(expr));
                    self.recover(&shown);
                }
                _ => self.statement(statement),
            }
        }
    }

    fn show(&mut self, expr: &Expr) -> Checked<()> {
        let val = self.expr(expr)?;
        if val.ty == Ty::NONE {
            return Ok(());
        }
        if self.interactive && self.scope.module == ModuleId::default() {
            self.set(&"ans".into(), val.clone(), None);
            self.shapes.insert(expr.span, self.b.show(&val.ty));
        }
        let (present, inner) = match val.optional() {
            Some(parts) => parts,
            None => (self.b.bool(true), val),
        };
        let print = |b: &mut Builder, present: bool| {
            if !present {
                return Ok(b.leafless(Ty::NONE));
            }
            let text = b.printed(&inner)?;
            Ok(b.emit_effect(Op::Print, &text.ids))
        };
        self.b.choose(&present, print).map(drop)
    }

    /// Checks a block whose value is not used.
    pub(super) fn run(&mut self, block: &Block) {
        self.statements(&block.statements);
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            if self.flows() {
                self.statement(statement);
            }
        }
    }

    /// A block's last expression, or `none` when it ends in anything else.
    pub(super) fn value_of(&mut self, block: &Block) -> Checked<Val> {
        let last = block.statements.split_last().and_then(|(last, rest)| match &last.kind {
            StatementKind::Expr(expr) if !matches!(expr.kind, ExprKind::If(_, None)) => {
                Some((expr, rest))
            }
            _ => None,
        });
        self.statements(last.map_or(&block.statements, |(_, rest)| rest));
        match last {
            _ if !self.flows() => Err(Failed),
            Some((expr, _)) => {
                let val = self.expr(expr);
                self.recover(&val);
                val
            }
            None => Ok(Val::new(
                Ty::NONE,
                &[],
                block.statements.last().map_or(block.span, |last| last.span),
            )),
        }
    }

    fn statement(&mut self, statement: &Statement) {
        let outcome = self.at(statement.span, |checker| {
            checker.within_budget()?;
            checker.statement_kind(&statement.kind)
        });
        self.at(statement.span, |checker| checker.recover(&outcome));
    }

    fn statement_kind(&mut self, kind: &StatementKind) -> Checked<()> {
        match kind {
            StatementKind::Expr(Expr { kind: ExprKind::If(arms, otherwise), .. }) => {
                self.if_chain(arms, otherwise.as_ref(), false)
            }
            StatementKind::Expr(expr) => self.drop_value(expr)?,
            StatementKind::Assign { target, annotation, op, op_span, value } => {
                self.assign(target, annotation.as_ref(), *op, *op_span, value)?;
            }
            StatementKind::Unpack { targets, value } => self.unpack(targets, value)?,
            StatementKind::Function(definition) => {
                if let (Some(ident), Some(_)) = (&definition.name, &self.scope.function) {
                    let closure = self.closure(definition);
                    let closure = self.b.within_limits(closure)?;
                    self.set(&ident.name, closure, None);
                }
            }
            StatementKind::While { condition, body } => self.while_loop(condition, body),
            StatementKind::For { names, over, body } => self.for_loop(names, over, body)?,
            StatementKind::Break => self.scope.path.exits = Exits::only(Exit::Break),
            StatementKind::Continue => self.scope.path.exits = Exits::only(Exit::Continue),
            StatementKind::Return(value) => {
                let val =
                    value.as_ref().map_or(Ok(self.b.leafless(Ty::NONE)), |value| self.expr(value));
                self.recover(&val);
                self.give(val);
            }
            StatementKind::Import { module, span, name } => {
                self.at(*span, |checker| checker.import(module, name))?
            }
        }
        Ok(())
    }

    /// Goes on after a statement, which may have failed.
    pub(super) fn recover<T>(&mut self, outcome: &Checked<T>) {
        if outcome.is_err()
            && self.flows()
            && !self.b.frame.reports.iter().any(|report| report.is_error())
        {
            // Shown only if no real error explains the failure.
            self.b.report(Diagnostic::error(
                Code::Internal,
                "a bug in mx: this could not be checked",
            ));
        }
    }

    fn drop_value(&mut self, expr: &Expr) -> Checked<()> {
        let effects = self.b.frame.effects;
        let val = self.expr(expr)?;
        if val.ty == Ty::NONE || self.b.frame.effects != effects {
            return Ok(());
        }
        let text = self.b.quote(expr.span);
        let error = Diagnostic::error(Code::Dropped, "this value is computed and then dropped")
            .label(expr.span, self.b.show(&val.ty));
        self.b.fail(match &expr.kind {
            ExprKind::Call(_, args)
                if let Some(ExprKind::Name(name)) = args.first().map(|arg| &arg.value.kind) =>
            {
                let assignment = format!("{name} = {}", self.b.sources.snippet(expr.span));
                error
                    .help(format!(
                        "a function never changes its arguments; keep the result: `{name} = {text}`"
                    ))
                    .fix(expr.span, assignment)
            }
            ExprKind::Chain(_, links) if links[0].op == Infix::Eq => {
                error.help("`==` compares; to assign, write `=`").fix(links[0].op_span, "=")
            }
            _ => error
                .note(
                    "only the top level prints values, and an `if` has a value only with an `else`",
                )
                .help(match self.scope.function {
                    Some(_) => format!(
                        "show it with `print({text})`, give it with `return {text}`, or assign it"
                    ),
                    None => format!("show it with `print({text})`, or assign it"),
                }),
        })
    }
}
