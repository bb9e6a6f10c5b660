//! Values on their way from a script to Rust, found by a path such as `model.layer.W`.

use super::value::{describe, kind, matrix_of};
use super::{Element, Error};
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::emit::{Field, Group, Ty};
use crate::value::{Matrix, Scalar, Value};
use ndarray::{Array2, ArrayView2};
use std::sync::Arc;

/// What a script's value can be read as.
///
/// | type | reads |
/// |---|---|
/// | `f64` | a number, or a 1×1 matrix of numbers |
/// | `i64`, `bool` | that scalar, or a 1×1 matrix of them |
/// | `&str`, `String` | a string |
/// | `ArrayView2<T>` | a matrix of exactly that [`Element`] type, where it lies |
/// | `Array2<T>` | a copy of one |
///
/// It is only a bound: it has no items, and no other type can implement it.
///
/// ```compile_fail,E0624
/// fn inside<'a, T: mx::FromValue<'a>>() { T::wanted(); }
/// ```
#[expect(private_bounds, reason = "a private supertrait keeps its items private")]
pub trait FromValue<'a>: Read<'a> {}

impl<'a, T: Read<'a>> FromValue<'a> for T {}

pub(crate) trait Read<'a>: Sized {
    fn wanted() -> String;
    fn read(leaf: &'a Value) -> Option<Self>;
}

macro_rules! read {
    ($($type:ty, $wanted:literal, $read:expr;)*) => {$(
        impl<'a> Read<'a> for $type {
            fn wanted() -> String {
                $wanted.into()
            }

            fn read(leaf: &'a Value) -> Option<Self> {
                $read(leaf)
            }
        }
    )*};
}

read! {
    f64, "a number", |leaf| match scalar(leaf)? {
        Scalar::Float(value) => Some(value),
        Scalar::Int(value) => Some(value as f64),
        Scalar::Bool(_) => None,
    };
    i64, "an int", |leaf| if let Scalar::Int(value) = scalar(leaf)? { Some(value) } else { None };
    bool, "a bool", |leaf| if let Scalar::Bool(value) = scalar(leaf)? { Some(value) } else { None };
    &'a str, "a string", text;
    String, "a string", |leaf| text(leaf).map(String::from);
}

impl<'a, T: Element> Read<'a> for ArrayView2<'a, T> {
    fn wanted() -> String {
        matrix_of(T::DTYPE)
    }

    fn read(leaf: &'a Value) -> Option<Self> {
        let Value::Matrix(matrix) = leaf else { return None };
        (matrix.dtype() == T::DTYPE).then(|| matrix.view())
    }
}

impl<'a, T: Element> Read<'a> for Array2<T> {
    fn wanted() -> String {
        matrix_of(T::DTYPE)
    }

    fn read(leaf: &'a Value) -> Option<Self> {
        ArrayView2::read(leaf).map(|view| view.as_standard_layout().into_owned())
    }
}

fn scalar(leaf: &Value) -> Option<Scalar> {
    match leaf {
        Value::Scalar(scalar) => Some(*scalar),
        Value::Matrix(matrix) if matrix.numel() == 1 => matrix.get(0, 0),
        Value::Sparse(sparse) if sparse.shape() == [1, 1] => sparse.get(0, 0),
        _ => None,
    }
}

fn text(leaf: &Value) -> Option<&str> {
    if let Value::Str(text) = leaf { Some(text) } else { None }
}

static NONE: Ty = Ty::NONE;

/// A part of a value: its type, and where its leaves start.
#[derive(Clone, Copy)]
pub struct Part<'t> {
    pub ty: &'t Ty,
    pub start: usize,
}

impl<'t> Part<'t> {
    fn among(fields: &'t [Field], name: &str, owner: &str) -> Result<Self, Error> {
        let Some(index) = fields.iter().position(|(own, _)| **own == *name) else {
            return Err(missing(owner, name, fields.iter().map(|(own, _)| &**own)));
        };
        let start = fields[..index].iter().map(|(_, ty)| ty.leaf_count()).sum();
        Ok(Self { ty: &fields[index].1, start })
    }

    /// From the value that the first name of `path` stands for, to the one that all of it does.
    pub fn follow(mut self, path: &str, leaves: &[Value]) -> Result<Self, Error> {
        let (mut steps, mut done) = (path.split('.').skip(1), first_name(path).len());
        loop {
            while let Ty::Optional(_, inner) = self.ty {
                let present = matches!(leaves[self.start], Value::Scalar(Scalar::Bool(true)));
                self = Self { ty: if present { inner } else { &NONE }, start: self.start + 1 };
            }
            let Some(name) = steps.next() else { return Ok(self) };
            let owner = format!("`{}`", &path[..done]);
            done += 1 + name.len();
            let Ty::Group(Group::Record | Group::Tuple, fields) = self.ty else {
                let message = format!("{owner} is {}, so it has no `{name}`", kind(self.ty));
                return Err(Error::plain(Diagnostic::error(Code::UnknownField, message)));
            };
            let field = Self::among(fields, name, &owner)?;
            self = Self { start: self.start + field.start, ..field };
        }
    }

    /// `None` for a container, a function or `none`.
    pub fn leaf(self, leaves: &[Value]) -> Option<&Value> {
        (self.ty.dtype().is_some() || matches!(self.ty, Ty::Str(_))).then(|| &leaves[self.start])
    }

    pub fn read<'a, T: FromValue<'a>>(self, path: &str, leaves: &'a [Value]) -> Result<T, Error> {
        self.leaf(leaves).and_then(T::read).ok_or_else(|| {
            let message = match self.leaf(leaves) {
                Some(Value::Empty) => format!("`{path}` has been taken already"),
                Some(sparse @ Value::Sparse(_)) => format!(
                    "`{path}` is {}, which Rust cannot read: have the script give `dense({path})` or `entries({path})`",
                    describe(sparse)
                ),
                leaf => {
                    let found = leaf.map_or_else(|| kind(self.ty), describe);
                    format!("`{path}` is {found}, not {}", T::wanted())
                }
            };
            Error::plain(Diagnostic::error(Code::Type, message))
        })
    }

    /// Moves a matrix of `T` out of its leaf.
    pub fn take<T: Element>(self, path: &str, leaves: &mut [Value]) -> Result<Matrix, Error> {
        self.read::<ArrayView2<T>>(path, leaves)?;
        let Value::Matrix(matrix) = std::mem::take(&mut leaves[self.start]) else {
            unreachable!("it has just been read as a matrix")
        };
        Ok(matrix)
    }
}

pub fn first_name(path: &str) -> &str {
    path.split('.').next().unwrap_or(path)
}

pub fn missing<'n>(owner: &str, name: &str, known: impl Iterator<Item = &'n str>) -> Error {
    let error = Diagnostic::error(Code::UnknownName, format!("{owner} has no `{name}`"));
    Error::plain(match closest(name, known) {
        Some(meant) => error.help(format!("did you mean `{meant}`?")),
        None => error,
    })
}

/// A few named values, which are found sooner by comparing names than by hashing them.
#[derive(Debug)]
pub struct Fields {
    /// What messages call the whole.
    pub owner: &'static str,
    pub fields: Arc<[Field]>,
    pub leaves: Vec<Value>,
}

impl Fields {
    pub fn get<'a, T: FromValue<'a>>(&'a self, path: &str) -> Result<T, Error> {
        let whole = Part::among(&self.fields, first_name(path), self.owner)?;
        whole.follow(path, &self.leaves)?.read(path, &self.leaves)
    }

    pub fn take<T: Element>(&mut self, path: &str) -> Result<Array2<T>, Error> {
        let whole = Part::among(&self.fields, first_name(path), self.owner)?;
        let matrix = whole.follow(path, &self.leaves)?.take::<T>(path, &mut self.leaves)?;
        Ok(matrix.into_array())
    }
}
