//! The tokens. Those without a pattern depend on their surroundings, and `lexer` makes them.

use super::ast::Infix;
use crate::diagnostic::Span;
use crate::ops::UpdateOp;
use logos::Logos;

pub const KEYWORDS: [&str; 18] = [
    "and", "as", "break", "by", "continue", "else", "false", "fn", "for", "if", "import", "in",
    "none", "not", "or", "return", "true", "while",
];

#[derive(Clone, Copy, Debug)]
pub struct Lexeme {
    pub token: Token,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bracket {
    Paren,
    Block,
    Matrix,
    /// A `[` after a value. It is closed as a `Matrix` is.
    Index,
    FString,
    /// The braces around a value in an f-string.
    Field,
}

impl Bracket {
    pub fn closer(self) -> &'static str {
        match self {
            Bracket::Paren => ")",
            Bracket::Block | Bracket::Field => "}",
            Bracket::Matrix | Bracket::Index => "]",
            Bracket::FString => "\"",
        }
    }
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t]+")]
pub enum Token {
    /// The lexer carries a name on past ASCII, which keeps Unicode out of the generated code.
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Name,
    /// There is no `2.`, or `0..5` would not lex.
    #[regex(r"([0-9][0-9_]*(\.[0-9][0-9_]*)?|\.[0-9][0-9_]*)([eE][+-]?[0-9]+)?")]
    Number,
    #[token("\"")]
    Str,
    #[token("#")]
    Comment,
    #[regex(r"\r?\n")]
    Newline,
    /// Ends a row, or a statement in a block.
    #[token(";")]
    Separator,
    /// Ends a statement at top level, or the text.
    End,
    /// The plain part of an f-string.
    Text,
    /// A field's format, with its colon.
    Format,

    #[token("(", |_| Bracket::Paren)]
    #[token("{", |_| Bracket::Block)]
    #[token("[", |_| Bracket::Matrix)]
    #[token("f\"", |_| Bracket::FString)]
    Open(Bracket),
    #[token(")", |_| Bracket::Paren)]
    #[token("}", |_| Bracket::Block)]
    #[token("]", |_| Bracket::Matrix)]
    Close(Bracket),

    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token(".")]
    Dot,
    #[token("..")]
    DotDot,
    #[token("'")]
    Quote,
    #[token("->")]
    Arrow,
    #[token("=")]
    Assign,
    #[token("+=", |_| UpdateOp::Add)]
    #[token("-=", |_| UpdateOp::Sub)]
    #[token("*=", |_| UpdateOp::Mul)]
    #[token("/=", |_| UpdateOp::Div)]
    Update(UpdateOp),

    #[token("==", |_| Infix::Eq)]
    #[token("!=", |_| Infix::Ne)]
    #[token("<", |_| Infix::Lt)]
    #[token("<=", |_| Infix::Le)]
    #[token(">", |_| Infix::Gt)]
    #[token(">=", |_| Infix::Ge)]
    Compare(Infix),
    #[token("+", |_| Infix::Add)]
    #[token("-", |_| Infix::Sub)]
    Sign(Infix),
    #[token("/", |_| Infix::Div)]
    #[token("//", |_| Infix::FloorDiv)]
    #[token("%", |_| Infix::Mod)]
    #[token("@", |_| Infix::MatMul)]
    Product(Infix),
    #[token("*")]
    Star,
    #[token("^")]
    Caret,

    #[token("and")]
    And,
    #[token("as")]
    As,
    #[token("break")]
    Break,
    #[token("by")]
    By,
    #[token("continue")]
    Continue,
    #[token("else")]
    Else,
    #[token("false")]
    False,
    #[token("fn")]
    Fn,
    #[token("for")]
    For,
    #[token("if")]
    If,
    #[token("import")]
    Import,
    #[token("in")]
    In,
    #[token("none")]
    None,
    #[token("not")]
    Not,
    #[token("or")]
    Or,
    #[token("return")]
    Return,
    #[token("true")]
    True,
    #[token("while")]
    While,

    /// The grammar has no place for these, so the parser stops at one and `explain` describes it.
    Bad(Flaw),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    Character,
    Number,
    UnclosedString,
    /// A closing bracket that does not match the innermost open one.
    StrayBracket,
    /// A `+` or `-` whose spacing makes it look like what it is not: `[1 -2]`, or `- x` on a new line.
    MisleadingSign,
    TooDeep,
}

impl Token {
    pub fn infix(self) -> Option<Infix> {
        match self {
            Token::Compare(op) | Token::Sign(op) | Token::Product(op) => Some(op),
            Token::Star => Some(Infix::Mul),
            Token::Caret => Some(Infix::Pow),
            Token::And => Some(Infix::And),
            Token::Or => Some(Infix::Or),
            _ => None,
        }
    }

    fn is_whole_value(self) -> bool {
        matches!(
            self,
            Token::Name | Token::Number | Token::Str | Token::True | Token::False | Token::None
        )
    }

    pub fn starts_value(self) -> bool {
        self.is_whole_value()
            || matches!(self, Token::Open(Bracket::Paren | Bracket::Matrix | Bracket::FString))
    }

    pub fn ends_value(self) -> bool {
        self.is_whole_value() || matches!(self, Token::Close(_) | Token::Quote)
    }
}
