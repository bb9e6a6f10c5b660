//! Expressions.

use super::Checker;
use crate::builtins;
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Checked, Failed, Group, Ty, Val, Written};
use crate::syntax::ast::{Access, Expr, ExprKind, Ident, Prefix, TextPart};
use crate::value::{DType, Matrix, Scalar};

impl Checker<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Checked<Val> {
        let val = crate::ir::deeper(|| self.at(expr.span, |checker| checker.expr_kind(expr)))?;
        match &expr.kind {
            ExprKind::Name(_) => self.note(expr.span, &val),
            ExprKind::Access(_, Access::Field(field)) => self.note(field.span, &val),
            _ => {}
        }
        let written = match (&expr.without_parens().kind, &expr.kind) {
            (ExprKind::Transpose(_), _) => Written::Transposed,
            (_, ExprKind::Chain(..) | ExprKind::Prefix(..) | ExprKind::If(..)) => Written::Compound,
            _ => Written::Simple,
        };
        Ok(Val { span: expr.span, written, ..val })
    }

    /// Checks every expression, so that each mistake among them is reported.
    pub(super) fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Checked<Vec<Val>> {
        let vals: Vec<_> = exprs
            .into_iter()
            .map(|expr| if self.flows() { self.expr(expr) } else { Err(Failed) })
            .collect();
        vals.into_iter().collect()
    }

    fn expr_kind(&mut self, expr: &Expr) -> Checked<Val> {
        match &expr.kind {
            ExprKind::Scalar(value) => Ok(self.b.scalar(*value)),
            ExprKind::Str(text) => Ok(self.b.string(text.clone())),
            ExprKind::None => Ok(self.b.leafless(Ty::NONE)),
            ExprKind::Name(name) => self.name(name),
            ExprKind::Text(parts) => self.text(parts),
            ExprKind::Paren(inner) => self.expr(inner),
            ExprKind::Matrix(rows) => self.literal(rows, None),
            ExprKind::Tuple(items) => {
                let items = self.exprs(items)?;
                self.b.within_limits(Val::tuple(items, expr.span))
            }
            ExprKind::Record(fields) => {
                let vals = self.exprs(fields.iter().map(|(_, value)| value))?;
                let fields = fields.iter().map(|(ident, _)| ident.name.clone()).zip(vals).collect();
                self.b.within_limits(Val::group(Group::Record, fields, expr.span))
            }
            ExprKind::Function(definition) => {
                let closure = self.closure(definition);
                self.b.within_limits(closure)
            }
            ExprKind::Prefix(op, operand) => self.prefix(*op, operand),
            ExprKind::Chain(first, links) => self.chain(first, links),
            ExprKind::Transpose(operand) => {
                let val = self.expr(operand)?;
                let (val, _) = self.b.numeric(&val)?;
                Ok(val.mat().map_or(val, |matrix| self.b.transpose(&matrix).val))
            }
            ExprKind::Access(base, Access::Field(field)) => self.field_of(base, field),
            ExprKind::Access(base, Access::Index(indices)) => {
                let base = self.expr(base)?;
                self.index(&base, indices)
            }
            ExprKind::Call(callee, args) => self.call(callee, args),
            ExprKind::If(_, None) => {
                let error =
                    Diagnostic::error(Code::Type, "an `if` has a value only when it has an `else`");
                self.b.fail(
                    error.label(expr.span, "its value is needed here").help("add `else { … }`"),
                )
            }
            ExprKind::If(arms, otherwise) => {
                self.if_chain(arms, otherwise.as_ref(), true);
                self.take_value()
            }
        }
    }

    fn text(&mut self, parts: &[TextPart]) -> Checked<Val> {
        let mut texts = Vec::new();
        for part in parts {
            texts.push(match part {
                TextPart::Literal(text) => self.b.string(text.clone()),
                TextPart::Value(expr, format) => match (self.expr(expr)?, format) {
                    (val, Some((format, span))) => self.b.formatted(&val, format, *span)?,
                    (val, None) => self.b.printed(&val)?,
                },
            });
        }
        Ok(self.b.concat(&texts))
    }

    pub(super) fn literal(&mut self, rows: &[Vec<Expr>], dtype: Option<DType>) -> Checked<Val> {
        // A table of plain numbers may be long, and needs no instruction for each.
        let cols = rows.first().map_or(0, Vec::len);
        if let Some(numbers) = rows.iter().flatten().map(number).collect::<Option<Vec<_>>>()
            && rows.iter().all(|row| row.len() == cols)
        {
            return Ok(self.b.constant_matrix(Matrix::from_scalars(
                dtype.unwrap_or(DType::F64),
                rows.len(),
                cols,
                &numbers,
            )));
        }
        self.warn_of_nested_lists(rows);
        let rows: Vec<_> = rows.iter().map(|row| self.exprs(row)).collect();
        self.b.literal(&rows.into_iter().collect::<Checked<Vec<_>>>()?, dtype)
    }

    fn warn_of_nested_lists(&mut self, rows: &[Vec<Expr>]) {
        let is_row =
            |entry: &Expr| matches!(&entry.kind, ExprKind::Matrix(rows) if rows.len() == 1);
        if matches!(rows, [row] if row.len() > 1 && row.iter().all(is_row)) {
            let warning = Diagnostic::warning(
                Code::NestedRows,
                "these rows are joined side by side, into one row",
            );
            self.b.report(
                warning
                    .label(self.b.span, "one row")
                    .help("separate a matrix's rows with `;`, as in `[1, 2; 3, 4]`"),
            );
        }
    }

    fn field_of(&mut self, base: &Expr, field: &Ident) -> Checked<Val> {
        if let Some(module) = self.module_named(base) {
            return self.member(module, base.span, field, false);
        }
        if let Some(prefix) = self.foreign_prefix(base) {
            let help = match builtins::find(&field.name) {
                Some(builtin) => format!("write `{}` on its own", builtin.name()),
                None => super::library::known_elsewhere(&field.name)
                    .unwrap_or("`mx doc` lists the built-in functions".into()),
            };
            let error = Diagnostic::error(
                Code::Habit,
                format!("mx has no `{prefix}`: its functions need no prefix"),
            );
            let error = error.label(self.b.span, "Python's spelling").help(help);
            return self.b.fail(if builtins::find(&field.name).is_some() {
                error.fix(self.b.span, &*field.name)
            } else {
                error
            });
        }
        let base = self.expr(base)?;
        self.field(&base, field)
    }

    /// The `np` or `np.linalg` of `np.linalg.solve`, unless the script defines that name.
    fn foreign_prefix(&mut self, base: &Expr) -> Option<String> {
        match &base.kind {
            ExprKind::Access(inner, Access::Field(_)) => self.foreign_prefix(inner),
            ExprKind::Name(name)
                if ["np", "jnp", "numpy", "scipy", "math", "torch"].contains(&&**name) =>
            {
                let var = self.var(name);
                let defined = self.own(&var).is_some()
                    || self.is_top_level_variable(&var)
                    || self.module_named(base).is_some();
                (!defined).then(|| name.to_string())
            }
            _ => None,
        }
    }

    pub(super) fn field(&mut self, base: &Val, field: &Ident) -> Checked<Val> {
        let base = self.b.present(base)?;
        if let Ty::Group(Group::Record, fields) = &base.ty {
            let names: Vec<_> = fields.iter().map(|(name, _)| name.clone()).collect();
            return match base.field(&field.name) {
                Some(val) => Ok(self.b.refresh(&val)),
                None => self.no_such_field(
                    &format!("the record `{}`", self.b.quote(base.span)),
                    field,
                    &names,
                ),
            };
        }
        let (text, name) = (self.b.quote(base.span), &*field.name);
        let (help, replacement) = match name {
            "T" => ("the transpose is", Some(format!("{text}'"))),
            "shape" | "dtype" | "rows" | "cols" => ("write", Some(format!("{name}({text})"))),
            "size" => ("write", Some(format!("numel({text})"))),
            _ => ("", None),
        };
        let message = format!(
            "{} has no fields or methods, so there is no `.{name}`",
            self.b.describe(&base.ty)
        );
        let error = Diagnostic::error(Code::Habit, message).label(base.span, self.b.show(&base.ty));
        self.b.fail(match (replacement, builtins::foreign_spelling(name)) {
            (Some(replacement), _) => {
                error.help(format!("{help} `{replacement}`")).fix(self.b.span, replacement)
            }
            _ if name == "append" => error.help(format!("write `{text} = append({text}, …)`")),
            _ if builtins::find(name).is_some() => {
                error.help(format!("call the function: `{name}({text})`"))
            }
            (None, Some(spelling)) => error.help(spelling),
            (None, None) => Diagnostic {
                code: Code::UnknownField,
                ..error.note("only a record, such as `(W = a, b = c)`, has fields")
            },
        })
    }
}

fn number(expr: &Expr) -> Option<Scalar> {
    match &expr.kind {
        ExprKind::Scalar(value @ (Scalar::Int(_) | Scalar::Float(_))) => Some(*value),
        ExprKind::Prefix(Prefix::Neg, inner) => {
            crate::ops::scalar::unary(crate::ops::UnaryOp::Neg, number(inner)?).ok()
        }
        _ => None,
    }
}
