//! How a container's leaves nest, for the instructions that keep one in a file.

use super::Type;
use crate::diagnostic::{Code, Diagnostic};
use crate::value::DType;
use std::fmt;
use std::sync::Arc;

/// Deeper than any value that the checker allows.
const MAX_DEPTH: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub enum Layout {
    /// A bool, int or float, by its element type.
    Scalar(DType),
    Str,
    /// The marked sizes are 1.
    Matrix(DType, [bool; 2]),
    /// An element type, as a value.
    DType(DType),
    None,
    Optional(Box<Layout>),
    Record(Vec<(Arc<str>, Layout)>),
    Tuple(Vec<Layout>),
    /// `list()` has no item layout.
    List(Option<Box<Layout>>),
}

/// A format that holds named arrays.
#[derive(Clone, Copy)]
pub enum Bundle {
    Npz,
    Safetensors,
}

impl Bundle {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "npz" => Some(Self::Npz),
            "safetensors" => Some(Self::Safetensors),
            _ => None,
        }
    }
}

impl Layout {
    /// Refuses a path whose format cannot hold a container.
    pub fn check_path(path: &str) -> Result<Bundle, Diagnostic> {
        Bundle::of(path).ok_or_else(|| {
            let message = format!("the format of {path:?} holds one matrix, without a name");
            Diagnostic::error(Code::BadValue, message)
                .help("records, tuples, lists and `like=` need a `.npz` or `.safetensors` file")
        })
    }

    /// A list has one leaf for each of its item's, or else a list of bools that counts the items.
    pub fn leaves(&self) -> Vec<Type> {
        match self {
            Self::Scalar(dtype) => vec![Type::scalar(*dtype)],
            Self::Str => vec![Type::Str],
            Self::Matrix(dtype, _) => vec![Type::matrix(*dtype)],
            Self::DType(_) | Self::None | Self::List(None) => Vec::new(),
            Self::Optional(inner) => [vec![Type::Bool], inner.leaves()].concat(),
            Self::Record(fields) => fields.iter().flat_map(|(_, field)| field.leaves()).collect(),
            Self::Tuple(items) => items.iter().flat_map(Self::leaves).collect(),
            Self::List(Some(item)) => {
                let mut leaves = item.leaves();
                leaves.resize(leaves.len().max(1), Type::Bool);
                leaves.into_iter().map(|leaf| Type::List(leaf.into())).collect()
            }
        }
    }

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.replace(' ', "");
        let mut parser = Parser(&text);
        parser.layout(0).filter(|_| parser.0.is_empty())
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(dtype) => f.write_str(&Type::scalar(*dtype).kind()),
            Self::Str => f.write_str("string"),
            Self::Matrix(dtype, ones) => {
                let [rows, cols] = ones.map(|one| if one { '1' } else { '_' });
                write!(f, "{dtype}[{rows}, {cols}]")
            }
            Self::DType(dtype) => write!(f, "type({dtype})"),
            Self::None => f.write_str("none"),
            Self::Optional(inner) => write!(f, "optional({inner})"),
            Self::Record(fields) => {
                let fields = fields.iter().map(|(name, field)| format!("{name} = {field}"));
                write!(f, "record({})", Vec::from_iter(fields).join(", "))
            }
            Self::Tuple(items) => {
                write!(f, "tuple({})", Vec::from_iter(items.iter().map(Self::to_string)).join(", "))
            }
            Self::List(Some(item)) => write!(f, "list({item})"),
            Self::List(None) => f.write_str("list()"),
        }
    }
}

/// The text that is left.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn eat(&mut self, sign: char) -> Option<()> {
        self.0.strip_prefix(sign).map(|rest| self.0 = rest)
    }

    fn word(&mut self) -> &'a str {
        let end = self.0.find(['(', ')', '[', ']', ',', '=', '.']).unwrap_or(self.0.len());
        let word;
        (word, self.0) = self.0.split_at(end);
        word
    }

    fn each<T>(
        &mut self,
        [open, close]: [char; 2],
        read: impl Fn(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        self.eat(open)?;
        let mut items = Vec::new();
        while self.eat(close).is_none() {
            if !items.is_empty() {
                self.eat(',')?;
            }
            items.push(read(self)?);
        }
        Some(items)
    }

    fn layout(&mut self, depth: usize) -> Option<Layout> {
        let inner = |parser: &mut Self| (depth < MAX_DEPTH).then(|| parser.layout(depth + 1))?;
        let field = |parser: &mut Self| {
            let name = Some(parser.word()).filter(|name| !name.is_empty())?;
            parser.eat('=')?;
            Some((name.into(), inner(parser)?))
        };
        let is_one = |parser: &mut Self| match parser.word() {
            "1" => Some(true),
            "_" => Some(false),
            _ => None,
        };
        Some(match self.word() {
            word if self.0.starts_with('[') => {
                let ones = self.each(['[', ']'], is_one)?.try_into().ok()?;
                Layout::Matrix(DType::from_name(word)?, ones)
            }
            "bool" => Layout::Scalar(DType::Bool),
            "int" => Layout::Scalar(DType::I64),
            "float" => Layout::Scalar(DType::F64),
            "string" => Layout::Str,
            "none" => Layout::None,
            "record" => Layout::Record(self.each(['(', ')'], field)?),
            "tuple" => Layout::Tuple(self.each(['(', ')'], inner)?),
            "type" => match self.each(['(', ')'], |parser| DType::from_name(parser.word()))?[..] {
                [dtype] => Layout::DType(dtype),
                _ => return None,
            },
            word => {
                let mut items = self.each(['(', ')'], inner)?;
                match (word, items.pop().map(Box::new), items.len()) {
                    ("list", item, 0) => Layout::List(item),
                    ("optional", Some(item), 0) => Layout::Optional(item),
                    _ => return None,
                }
            }
        })
    }
}
