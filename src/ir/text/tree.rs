//! What the grammar produces: instructions whose opcodes and literals are still text.

use crate::diagnostic::closest;
use crate::ir::{Id, Size, Type};
use crate::value::DType;
use std::collections::HashMap;

pub type Range = std::ops::Range<usize>;

pub struct Function {
    pub name: Range,
    pub body: Block,
}

pub struct Block {
    pub params: Vec<Definition>,
    pub instructions: Vec<Instruction>,
}

pub struct Definition {
    pub id: Id,
    pub name: Range,
    pub ty: Type,
}

pub struct Instruction {
    pub results: Vec<Definition>,
    pub opcode: Range,
    pub operands: Vec<(Operand, Range)>,
    pub blocks: Vec<Block>,
}

pub enum Operand {
    Value(Id),
    Function,
    Str,
    /// A number or a bool.
    Literal,
    Matrix(Vec<Vec<Range>>),
    /// `name=%value`
    Option(Range, Id),
    /// `name="text"`
    Attribute(Range, Range),
}

#[derive(Debug)]
pub struct Mistake {
    pub at: Range,
    pub message: String,
    pub help: Option<String>,
}

impl Mistake {
    pub fn new(at: Range, message: impl Into<String>) -> Self {
        Self { at, message: message.into(), help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// Gives the words of a text their meaning, and numbers its values.
pub struct Symbols<'t> {
    pub text: &'t str,
    pub count: u32,
    /// Those of the function being read.
    ids: HashMap<&'t str, Id>,
}

impl<'t> Symbols<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, count: 0, ids: HashMap::new() }
    }

    pub fn id(&mut self, name: Range) -> Id {
        *self.ids.entry(&self.text[name]).or_insert_with(|| {
            self.count += 1;
            Id(self.count - 1)
        })
    }

    pub fn end_function(&mut self) {
        self.ids = HashMap::new();
    }

    pub fn unknown<'a>(
        &self,
        word: Range,
        what: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Mistake {
        let text = &self.text[word.clone()];
        let known: Vec<_> = known.into_iter().collect();
        // `add` is as likely a slip for `binary.add` as `binary.ad` is.
        let in_family = || known.iter().copied().find(|name| name.split('.').any(|p| p == text));
        let help = match in_family().or_else(|| closest(text, known.iter().copied())) {
            Some(name) => Some(format!("did you mean `{name}`?")),
            None => {
                (1..=12).contains(&known.len()).then(|| format!("use `{}`", known.join("`, `")))
            }
        };
        Mistake { at: word, message: format!("unknown {what} `{text}`"), help }
    }

    /// The position of `word` in `known`.
    pub fn one_of(&self, word: Range, what: &str, known: &[&str]) -> Result<usize, Mistake> {
        let position = known.iter().position(|name| **name == self.text[word.clone()]);
        position.ok_or_else(|| self.unknown(word, what, known.iter().copied()))
    }

    pub fn dtype(&self, name: Range) -> Result<DType, Mistake> {
        Ok(DType::ALL[self.one_of(name, "element type", &DType::ALL.map(DType::name))?])
    }

    pub fn simple_type(&self, name: Range) -> Result<Type, Mistake> {
        let text = &self.text[name.clone()];
        let mut simple = [Type::Bool, Type::Int, Type::Float, Type::Str, Type::Pack].into_iter();
        simple.find(|ty| ty.kind() == text).ok_or_else(|| {
            Mistake::new(name, format!("unknown type `{text}`")).help(
                "the types are `bool`, `int`, `float`, `string`, `pack`, \
                 matrices like `f64[2, _]` and lists like `list(int)`",
            )
        })
    }

    pub fn size(&self, number: Range) -> Result<Size, Mistake> {
        let value = self.text[number.clone()].parse::<i64>();
        value.map(Size::from).map_err(|_| Mistake::new(number, "a size must be a 64-bit int"))
    }
}
