//! The height of a tree, from the heights that its expressions record. A leaf has height 0.

use crate::syntax::ast::*;

fn highest<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> usize {
    exprs.into_iter().map(|expr| expr.depth.into()).max().unwrap_or(0)
}

fn most<T>(items: impl IntoIterator<Item = T>, height: impl Fn(T) -> usize) -> usize {
    items.into_iter().map(height).max().unwrap_or(0)
}

pub fn of_kind(kind: &ExprKind) -> usize {
    1 + match kind {
        ExprKind::Scalar(_) | ExprKind::Str(_) | ExprKind::None | ExprKind::Name(_) => return 0,
        ExprKind::Text(parts) => most(parts, |part| match part {
            TextPart::Literal(_) => 0,
            TextPart::Value(value, _) => value.depth.into(),
        }),
        ExprKind::Paren(inner) | ExprKind::Prefix(_, inner) | ExprKind::Transpose(inner) => {
            inner.depth.into()
        }
        ExprKind::Matrix(rows) => most(rows, highest),
        ExprKind::Tuple(items) => highest(items),
        ExprKind::Record(fields) => highest(fields.iter().map(|(_, value)| value)),
        ExprKind::Function(function) => of_function(function),
        ExprKind::Chain(first, links) => {
            highest(links.iter().map(|link| &link.operand)).max(first.depth.into())
        }
        ExprKind::Access(value, access) => of_access(access).max(value.depth.into()),
        ExprKind::Call(callee, arguments) => {
            highest(arguments.iter().map(|argument| &argument.value)).max(callee.depth.into())
        }
        ExprKind::If(arms, otherwise) => {
            most(arms, |(condition, body)| of_block(body).max(condition.depth.into()))
                .max(most(otherwise, of_block))
        }
    }
}

pub fn of_statement(statement: &Statement) -> usize {
    match &statement.kind {
        StatementKind::Expr(value) => value.depth.into(),
        StatementKind::Assign { target, annotation, value, .. } => {
            of_place(target).max(most(annotation, of_annotation)).max(value.depth.into())
        }
        StatementKind::Unpack { targets, value } => most(targets, of_place).max(value.depth.into()),
        StatementKind::Function(function) => 1 + of_function(function),
        StatementKind::While { condition, body } => 1 + of_block(body).max(condition.depth.into()),
        StatementKind::For { over, body, .. } => {
            1 + of_block(body).max(match over {
                Iteration::Range { start, end, step } => {
                    highest([start, end].into_iter().chain(step))
                }
                Iteration::Items(items) => items.depth.into(),
            })
        }
        StatementKind::Return(value) => highest(value),
        StatementKind::Break | StatementKind::Continue | StatementKind::Import { .. } => 0,
    }
}

fn of_block(block: &Block) -> usize {
    most(&block.statements, of_statement)
}

fn of_function(function: &Function) -> usize {
    let of_param =
        |param: &Param| highest(&param.default).max(most(&param.annotation, of_annotation));
    let signature = most(&function.params, of_param).max(most(&function.result, of_annotation));
    of_block(&function.body).max(signature)
}

fn of_annotation(annotation: &Annotation) -> usize {
    match &annotation.kind {
        AnnotationKind::Matrix { sizes, .. } => 1 + highest(sizes.iter()),
        AnnotationKind::Tuple(items) => 1 + most(items, of_annotation),
        _ => 0,
    }
}

fn of_place(place: &Place) -> usize {
    place.path.iter().fold(0, |height, (access, _)| 1 + height.max(of_access(access)))
}

fn of_access(access: &Access) -> usize {
    let Access::Index(indices) = access else { return 0 };
    most(indices, |index| match index {
        Index::Expr(position) => position.depth.into(),
        Index::Slice { start, end, step, .. } => highest([start, end, step].into_iter().flatten()),
    })
}
