//! Which names a function, or a file's top level, reads and assigns.

use super::survey::{Definition, DefinitionKind};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::ops::UpdateOp;
use crate::syntax::ast::*;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Usage {
    /// Read in it or in a function inside it, its own parameters aside.
    pub mentioned: BTreeSet<Name>,
    /// Each `a.b`, which may be a module's member.
    pub members: BTreeSet<(Name, Name)>,
    pub assigned: HashSet<Name>,
    /// Read by a default before any parameter of that name is bound, as in `fn f(rate = rate)`.
    outer: HashSet<Name>,
    /// The named functions defined in it, outside other functions.
    pub functions: Vec<Arc<Function>>,
    /// The names in `arg("name")`, also in code that this run does not reach.
    pub script_arguments: Vec<Name>,
    /// The updates inside blocks that nothing reads afterwards, in it or in a function inside it.
    pub unread_updates: Vec<(Ident, bool)>,
    /// Each place that gives a name a new meaning, in it or in a function inside it.
    pub definitions: Vec<Definition>,
}

#[derive(Default)]
struct Walker {
    usage: Usage,
    /// Where each name is last read. A named function may be called anywhere.
    last_read: BTreeMap<Name, u32>,
    /// Each update, with the position after which a read sees it.
    updates: Vec<(Ident, u32)>,
    outermost_loop: Option<Span>,
    function: Option<Span>,
    in_block: bool,
}

impl Usage {
    pub fn of_function(function: &Function) -> Usage {
        let mut walker = Walker { function: Some(function.span), ..Walker::default() };
        let mut outer = HashSet::new();
        for param in &function.params {
            walker.define(&param.name, kind_of(param.annotation.as_ref()), param.name.span.end);
            param.annotation.iter().for_each(|annotation| walker.annotation(annotation, true));
            param.default.iter().for_each(|default| walker.expr(default));
            outer.extend(walker.usage.mentioned.get(&param.name.name).cloned());
        }
        function.result.iter().for_each(|annotation| walker.annotation(annotation, false));
        walker.block(&function.body);
        let mut usage = walker.finish();
        for param in &function.params {
            usage.mentioned.remove(&param.name.name);
            usage.assigned.insert(param.name.name.clone());
        }
        usage.mentioned.extend(outer.iter().cloned());
        Usage { outer, ..usage }
    }

    /// Whether the name hides any top-level variable throughout the function.
    pub fn is_local(&self, name: &Name) -> bool {
        self.assigned.contains(name) && !self.outer.contains(name)
    }

    pub fn of_file(file: &Block) -> Usage {
        let mut walker = Walker::default();
        file.statements.iter().for_each(|statement| walker.statement(statement));
        walker.finish()
    }

    /// `top_level` is false when later inputs or importers may still read the top level's variables.
    pub fn warnings(&self, top_level: bool) -> impl Iterator<Item = Diagnostic> {
        self.unread_updates.iter().filter(move |(_, in_function)| *in_function || top_level).map(|(Ident { name, span }, in_function)| {
            let warning = Diagnostic::warning(Code::UnreadUpdate, format!("this update of `{name}` is never read"));
            let warning = warning.at(*span).label(*span, "changed here, and not used again");
            if *in_function { warning.help(format!("a function cannot change its caller's variables; end it with `{name}` to return the new value")) } else { warning }
        })
    }
}

fn kind_of(annotation: Option<&Annotation>) -> DefinitionKind {
    annotation.map_or(DefinitionKind::Variable, |_| DefinitionKind::Annotated)
}

impl Walker {
    fn finish(mut self) -> Usage {
        let unread = self.updates.into_iter().filter(|(ident, after)| {
            self.last_read.get(&ident.name).is_none_or(|read| read < after)
        });
        self.usage.unread_updates.extend(unread.map(|(ident, _)| (ident, self.function.is_some())));
        self.usage
    }

    fn define(&mut self, ident: &Ident, kind: DefinitionKind, from: u32) {
        if &*ident.name != "_" {
            let (ident, function) = (ident.clone(), self.function);
            self.usage.definitions.push(Definition { ident, kind, function, from });
        }
    }

    fn read(&mut self, name: &Name, position: u32) {
        self.usage.mentioned.insert(name.clone());
        let last = self.last_read.entry(name.clone()).or_default();
        *last = position.max(*last);
    }

    fn block(&mut self, block: &Block) {
        let outer = std::mem::replace(&mut self.in_block, true);
        block.statements.iter().for_each(|statement| self.statement(statement));
        self.in_block = outer;
    }

    fn statement(&mut self, statement: &Statement) {
        let outer_loop = self.outermost_loop;
        match &statement.kind {
            StatementKind::Expr(expr) | StatementKind::Return(Some(expr)) => self.expr(expr),
            StatementKind::Assign { target, annotation, op, value, .. } => {
                self.expr(value);
                annotation.iter().for_each(|annotation| self.annotation(annotation, true));
                self.place(target, *op, annotation.as_ref(), statement.span);
            }
            StatementKind::Unpack { targets, value } => {
                self.expr(value);
                targets
                    .iter()
                    .for_each(|target| self.place(target, UpdateOp::Assign, None, statement.span));
            }
            StatementKind::Function(function) => {
                if let Some(name) = &function.name {
                    self.define(name, DefinitionKind::Function(function.clone()), name.span.end);
                }
                self.usage.functions.push(function.clone());
                self.function(function);
            }
            StatementKind::While { condition, body } => {
                self.outermost_loop.get_or_insert(statement.span);
                self.expr(condition);
                self.block(body);
            }
            StatementKind::For { names, over, body } => {
                match over {
                    Iteration::Range { start, end, step } => {
                        [start, end].into_iter().chain(step).for_each(|expr| self.expr(expr))
                    }
                    Iteration::Items(items) => self.expr(items),
                }
                for ident in names {
                    self.usage.assigned.insert(ident.name.clone());
                    self.define(ident, DefinitionKind::Variable, body.span.start);
                }
                self.outermost_loop.get_or_insert(body.span);
                self.block(body);
            }
            StatementKind::Import { span, name, .. } => {
                self.define(name, DefinitionKind::Import(*span), name.span.end)
            }
            StatementKind::Break | StatementKind::Continue | StatementKind::Return(None) => {}
        }
        self.outermost_loop = outer_loop;
    }

    fn place(
        &mut self,
        place: &Place,
        op: UpdateOp,
        annotation: Option<&Annotation>,
        statement: Span,
    ) {
        self.usage.assigned.insert(place.root.name.clone());
        place.path.iter().for_each(|(access, _)| self.access(access));
        if op == UpdateOp::Assign && place.path.is_empty() {
            // A cursor at the end of the statement is still inside it.
            self.define(&place.root, kind_of(annotation), statement.end + 1);
        } else {
            self.usage.mentioned.insert(place.root.name.clone());
            if self.in_block {
                self.updates.push((
                    place.root.clone(),
                    self.outermost_loop.map_or(statement.end, |span| span.start),
                ));
            }
        }
    }

    fn function(&mut self, function: &Function) {
        let inner = Usage::of_function(function);
        inner.mentioned.iter().for_each(|name| self.read(name, u32::MAX));
        self.usage.members.extend(inner.members);
        self.usage.script_arguments.extend(inner.script_arguments);
        self.usage.unread_updates.extend(inner.unread_updates);
        self.usage.definitions.extend(inner.definitions);
    }

    fn annotation(&mut self, annotation: &Annotation, binds: bool) {
        match &annotation.kind {
            AnnotationKind::Matrix { sizes, .. } => {
                for size in sizes.iter() {
                    match &size.kind {
                        ExprKind::Name(name) if binds => {
                            if self.usage.assigned.insert(name.clone()) {
                                let ident = Ident { name: name.clone(), span: size.span };
                                self.define(&ident, DefinitionKind::Annotated, size.span.end);
                            }
                        }
                        _ => self.expr(size),
                    }
                }
            }
            AnnotationKind::Tuple(items) => {
                items.iter().for_each(|item| self.annotation(item, binds))
            }
            _ => {}
        }
    }

    fn access(&mut self, access: &Access) {
        let Access::Index(indices) = access else { return };
        for index in indices {
            match index {
                Index::Expr(expr) => self.expr(expr),
                Index::Slice { start, end, step, .. } => {
                    [start, end, step].into_iter().flatten().for_each(|expr| self.expr(expr))
                }
            }
        }
    }

    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Scalar(_) | ExprKind::Str(_) | ExprKind::None => {}
            ExprKind::Name(name) => self.read(name, expr.span.start),
            ExprKind::Text(parts) => {
                for part in parts {
                    if let TextPart::Value(value, _) = part {
                        self.expr(value);
                    }
                }
            }
            ExprKind::Paren(inner) | ExprKind::Prefix(_, inner) | ExprKind::Transpose(inner) => {
                self.expr(inner)
            }
            ExprKind::Matrix(rows) => rows.iter().flatten().for_each(|entry| self.expr(entry)),
            ExprKind::Tuple(items) => items.iter().for_each(|item| self.expr(item)),
            ExprKind::Record(fields) => fields.iter().for_each(|(_, value)| self.expr(value)),
            ExprKind::Function(function) => self.function(function),
            ExprKind::Chain(first, links) => {
                self.expr(first);
                links.iter().for_each(|link| self.expr(&link.operand));
            }
            ExprKind::Access(base, access) => {
                if let (ExprKind::Name(base), Access::Field(field)) = (&base.kind, access) {
                    self.usage.members.insert((base.clone(), field.name.clone()));
                }
                self.expr(base);
                self.access(access);
            }
            ExprKind::Call(callee, args) => {
                if let (ExprKind::Name(callee), Some(ExprKind::Str(name))) =
                    (&callee.kind, args.first().map(|arg| &arg.value.kind))
                    && &**callee == "arg"
                {
                    self.usage.script_arguments.push(name.clone());
                }
                self.expr(callee);
                args.iter().for_each(|arg| self.expr(&arg.value));
            }
            ExprKind::If(arms, otherwise) => {
                for (condition, block) in arms {
                    self.expr(condition);
                    self.block(block);
                }
                otherwise.iter().for_each(|block| self.block(block));
            }
        }
    }
}
