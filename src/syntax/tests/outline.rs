//! A tree as one line, with every grouping shown.

use crate::syntax::ast::*;

fn joined<T>(items: &[T], separator: &str, show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(separator)
}

fn after<T>(mark: &str, item: &Option<T>, show: impl Fn(&T) -> String) -> String {
    item.as_ref().map_or(String::new(), |item| format!("{mark}{}", show(item)))
}

fn name(ident: &Ident) -> String {
    ident.name.to_string()
}

pub fn block(block: &Block) -> String {
    joined(&block.statements, "; ", statement)
}

fn statement(statement: &Statement) -> String {
    match &statement.kind {
        StatementKind::Expr(value) => expr(value),
        StatementKind::Assign { target, annotation: written, op, value, .. } => {
            let written = after(": ", written, annotation);
            format!("{}{written} {} {}", place(target), op.name(), expr(value))
        }
        StatementKind::Unpack { targets, value } => {
            format!("{} unpack {}", joined(targets, ", ", place), expr(value))
        }
        StatementKind::Function(defined) => function(defined),
        StatementKind::While { condition, body } => {
            format!("while {} {{{}}}", expr(condition), block(body))
        }
        StatementKind::For { names, over, body } => {
            let over = match over {
                Iteration::Items(items) => expr(items),
                Iteration::Range { start, end, step } => {
                    format!("{}..{}{}", expr(start), expr(end), after(" by ", step, expr))
                }
            };
            format!("for {} in {over} {{{}}}", joined(names, ", ", name), block(body))
        }
        StatementKind::Break => "break".into(),
        StatementKind::Continue => "continue".into(),
        StatementKind::Return(value) => format!("return{}", after(" ", value, expr)),
        StatementKind::Import { module, name, .. } => format!("{module:?} as {}", name.name),
    }
}

fn place(place: &Place) -> String {
    name(&place.root) + &joined(&place.path, "", |(step, _)| access(step))
}

fn access(access: &Access) -> String {
    let index = |index: &Index| match index {
        Index::Expr(position) => expr(position),
        Index::Slice { start, end, step, .. } => {
            [start, end, step].map(|part| after("", part, expr)).join(":")
        }
    };
    match access {
        Access::Field(field) => format!(".{}", field.name),
        Access::Index(indices) => format!("[{}]", joined(indices, ", ", index)),
    }
}

fn annotation(written: &Annotation) -> String {
    match &written.kind {
        AnnotationKind::Matrix { dtype, sizes } => {
            format!("{}[{}]", after("", dtype, ToString::to_string), joined(&**sizes, ", ", expr))
        }
        AnnotationKind::Tuple(items) => format!("tuple({})", joined(items, ", ", annotation)),
        scalar => format!("{scalar:?}"),
    }
}

fn function(function: &Function) -> String {
    let params = joined(&function.params, ", ", |param| {
        let star = if param.by_name_only { "*" } else { "" };
        let written = after(": ", &param.annotation, annotation);
        format!("{star}{}{written}{}", param.name.name, after("=", &param.default, expr))
    });
    let (own_name, result) =
        (after(" ", &function.name, name), after(" -> ", &function.result, annotation));
    format!("fn{own_name}({params}){result} {{{}}}", block(&function.body))
}

fn expr(node: &Expr) -> String {
    match &node.kind {
        ExprKind::Scalar(crate::value::Scalar::Float(value)) => format!("{value:?}"),
        ExprKind::Scalar(value) => value.to_string(),
        ExprKind::Str(text) => format!("<{text}>"),
        ExprKind::None => "none".into(),
        ExprKind::Name(name) => name.to_string(),
        ExprKind::Text(parts) => {
            let part = |part: &TextPart| match part {
                TextPart::Literal(text) => format!("<{text}>"),
                TextPart::Value(value, format) => {
                    expr(value) + &after(":", format, |(format, _)| format.to_string())
                }
            };
            format!("text({})", joined(parts, ", ", part))
        }
        ExprKind::Paren(inner) => format!("paren({})", expr(inner)),
        ExprKind::Matrix(rows) => {
            format!("[{}]", joined(rows, "; ", |row| joined(row, ", ", expr)))
        }
        ExprKind::Tuple(items) => format!("tuple({})", joined(items, ", ", expr)),
        ExprKind::Record(fields) => {
            let field = |(field, value): &(Ident, Expr)| format!("{}={}", field.name, expr(value));
            format!("record({})", joined(fields, ", ", field))
        }
        ExprKind::Function(made) => function(made),
        ExprKind::Prefix(op, operand) => format!("({op:?} {})", expr(operand)),
        ExprKind::Chain(first, links) => {
            let link = |link: &Link| format!("{:?} {}", link.op, expr(&link.operand));
            format!("({} {})", expr(first), joined(links, " ", link))
        }
        ExprKind::Transpose(value) => expr(value) + "'",
        ExprKind::Access(value, step) => expr(value) + &access(step),
        ExprKind::Call(callee, arguments) => {
            let argument = |given: &Argument| match &given.name {
                Some(label) => format!("{}={}", label.name, expr(&given.value)),
                None => expr(&given.value),
            };
            format!("{}({})", expr(callee), joined(arguments, ", ", argument))
        }
        ExprKind::If(arms, otherwise) => {
            let arm = |(test, body): &(Expr, Block)| format!("{} {{{}}}", expr(test), block(body));
            let last = after(" else ", otherwise, |body| format!("{{{}}}", block(body)));
            format!("if {}{last}", joined(arms, " | ", arm))
        }
    }
}
