//! The syntax tree. Its depth is bounded by the nesting limit: long chains are flat lists.

use crate::diagnostic::Span;
use crate::ops::UpdateOp;
use crate::value::{DType, Format, Scalar};
use std::sync::Arc;

pub type Name = Arc<str>;

#[derive(Clone, Debug)]
pub struct Ident {
    pub name: Name,
    pub span: Span,
}

#[derive(Debug)]
pub struct Block {
    pub statements: Vec<Statement>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind {
    Expr(Expr),
    /// `x = e`, `x: [n, d] = e`, `p.W[i] += e`. An annotation goes only with `=` on a bare name.
    Assign {
        target: Place,
        annotation: Option<Annotation>,
        op: UpdateOp,
        op_span: Span,
        value: Expr,
    },
    /// `q, r = e` or `(q, r) = e`. A target named `_` is skipped.
    Unpack {
        targets: Vec<Place>,
        value: Expr,
    },
    Function(Arc<Function>),
    While {
        condition: Expr,
        body: Block,
    },
    /// `names` has several entries for `for a, b in pairs`.
    For {
        names: Vec<Ident>,
        over: Iteration,
        body: Block,
    },
    Break,
    Continue,
    Return(Option<Expr>),
    /// `name` is the `as` name, else the module's name or the file's stem.
    Import {
        module: ModulePath,
        span: Span,
        name: Ident,
    },
}

#[derive(Debug)]
pub enum Iteration {
    Range { start: Expr, end: Expr, step: Option<Expr> },
    Items(Expr),
}

#[derive(Debug)]
pub enum ModulePath {
    Standard(Name),
    File(Name),
}

/// A variable, or a part of one.
#[derive(Debug)]
pub struct Place {
    pub root: Ident,
    /// Each step with the span of the place up to and including it.
    pub path: Vec<(Access, Span)>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Access {
    Field(Ident),
    Index(Vec<Index>),
}

#[derive(Debug)]
pub enum Index {
    Expr(Expr),
    Slice { start: Option<Expr>, end: Option<Expr>, step: Option<Expr>, span: Span },
}

#[derive(Debug)]
pub struct Function {
    /// `None` for `fn(x) { … }`.
    pub name: Option<Ident>,
    /// The `##` lines above it, without their marks.
    pub help: String,
    pub params: Vec<Param>,
    pub result: Option<Annotation>,
    pub body: Block,
    /// From `fn` to the closing brace.
    pub span: Span,
}

impl Function {
    /// What stands between `fn` and the body in its source `text`, on one line.
    pub fn signature(&self, text: &str) -> String {
        let start = self.name.as_ref().map_or(self.span, |name| name.span).start;
        let header = &text[start.max(self.span.start) as usize..self.body.span.start as usize];
        let line = header.split_whitespace().collect::<Vec<_>>().join(" ");
        line.replace("( ", "(").replace(", )", ")").replace(" )", ")")
    }
}

#[derive(Debug)]
pub struct Param {
    pub name: Ident,
    pub annotation: Option<Annotation>,
    pub default: Option<Expr>,
    /// Written after a `*`.
    pub by_name_only: bool,
}

#[derive(Debug)]
pub struct Annotation {
    pub kind: AnnotationKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum AnnotationKind {
    Int,
    Float,
    Bool,
    Str,
    /// A size is an expression; `_` is the name `_`.
    Matrix {
        dtype: Option<DType>,
        sizes: Box<[Expr; 2]>,
    },
    Tuple(Vec<Annotation>),
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The height of this tree, blocks included.
    pub depth: u16,
}

#[derive(Debug)]
pub enum ExprKind {
    Scalar(Scalar),
    Str(Name),
    None,
    Name(Name),
    /// An f-string.
    Text(Vec<TextPart>),
    Paren(Box<Expr>),
    /// Rows of entries; `[]` has no rows.
    Matrix(Vec<Vec<Expr>>),
    Tuple(Vec<Expr>),
    Record(Vec<(Ident, Expr)>),
    Function(Arc<Function>),
    Prefix(Prefix, Box<Expr>),
    /// Operators of one precedence, applied left to right. `^` and comparisons have one link.
    Chain(Box<Expr>, Vec<Link>),
    Transpose(Box<Expr>),
    Access(Box<Expr>, Access),
    Call(Box<Expr>, Vec<Argument>),
    /// `if`, each `else if`, then the `else`.
    If(Vec<(Expr, Block)>, Option<Block>),
}

#[derive(Debug)]
pub enum TextPart {
    Literal(Name),
    Value(Expr, Option<(Format, Span)>),
}

#[derive(Debug)]
pub struct Link {
    pub op: Infix,
    pub op_span: Span,
    pub operand: Expr,
}

#[derive(Debug)]
pub struct Argument {
    pub name: Option<Ident>,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Neg,
    Plus,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infix {
    Add,
    Sub,
    Mul,
    Div,
    FloorDiv,
    Mod,
    MatMul,
    Pow,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}

impl Expr {
    pub fn leaf(kind: ExprKind, span: Span) -> Expr {
        Expr { kind, span, depth: 0 }
    }

    pub fn without_parens(&self) -> &Expr {
        match &self.kind {
            ExprKind::Paren(inner) => inner.without_parens(),
            _ => self,
        }
    }
}
