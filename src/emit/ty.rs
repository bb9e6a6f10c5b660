//! What the checker knows about a value.

use super::Conflict;
use crate::ir::{Id, Size, Type};
use crate::syntax::ast::{self, Name};
use crate::value::{DType, Scalar};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// A type with whatever is known of the value. Where paths have met, or in a list's items, a size
/// may be unknown; `Builder::instantiate` gives those sizes symbols.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Bool(Option<bool>),
    Int(Size),
    /// The bits of the constant.
    Float(Option<u64>),
    Str(Option<Name>),
    DType(DType),
    Matrix(MatrixTy),
    /// A tuple, a record, or a function with what it captured. Its leaves are those of its fields.
    Group(Group, Arc<[Field]>),
    /// One list for each leaf of the item. `list()` has no item type yet, and no leaves.
    List(Option<Arc<Ty>>),
    Absent(Absent),
    /// Its leaves are a flag that says it is present, then those of the value.
    Optional(Absent, Arc<Ty>),
    /// Paths disagree on the type, which is an error only if the value is read.
    Conflict(Arc<Conflict>),
    /// The result of a mistake that has been reported; nothing more is said about it.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MatrixTy {
    pub dtype: DType,
    pub shape: [Size; 2],
    /// For a constant of whole numbers, the smallest and the largest.
    pub whole: Option<(i64, i64)>,
}

/// A tuple's fields are named by their positions.
pub type Field = (Name, Ty);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Group {
    Tuple,
    Record,
    Function(Callee),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Absent {
    None,
    /// A variable that has not been assigned.
    Unset,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModuleId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    User(Closure),
    Builtin(&'static str),
    /// A derivative, by this argument, of the function in the only field.
    Derived(Derived, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Derived {
    Grad,
    ValueAndGrad,
    Jacobian,
}

/// Equal when it is the same definition.
#[derive(Clone, Debug)]
pub struct Closure {
    pub definition: Arc<ast::Function>,
    pub module: ModuleId,
    /// The named functions defined in the functions around it.
    pub neighbours: Arc<[Arc<ast::Function>]>,
}

impl PartialEq for Closure {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.definition, &other.definition)
    }
}

impl Eq for Closure {}

impl Hash for Closure {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.definition.span.hash(state);
    }
}

impl Closure {
    pub fn name(&self) -> Name {
        self.definition.name.as_ref().map_or_else(|| "fn(…)".into(), |ident| ident.name.clone())
    }
}

impl From<Scalar> for Ty {
    fn from(value: Scalar) -> Self {
        match value {
            Scalar::Bool(value) => Ty::Bool(Some(value)),
            Scalar::Int(value) => Ty::Int(value.into()),
            Scalar::Float(value) => Ty::Float(Some(value.to_bits())),
        }
    }
}

impl Ty {
    pub const NONE: Ty = Ty::Absent(Absent::None);
    pub const UNSET: Ty = Ty::Absent(Absent::Unset);

    /// The scalar that an entry of this element type becomes, with no known value.
    pub fn scalar(dtype: DType) -> Ty {
        match dtype.widened() {
            DType::Bool => Ty::Bool(None),
            DType::I64 => Ty::Int(Size::UNKNOWN),
            _ => Ty::Float(None),
        }
    }

    pub fn matrix(dtype: DType, shape: [Size; 2]) -> Ty {
        Ty::Matrix(MatrixTy { dtype, shape, whole: None })
    }

    pub fn constant(&self) -> Option<Scalar> {
        match self {
            Ty::Bool(value) => value.map(Scalar::Bool),
            Ty::Int(size) => size.constant().map(Scalar::Int),
            Ty::Float(bits) => bits.map(|bits| Scalar::Float(f64::from_bits(bits))),
            _ => None,
        }
    }

    /// The element type of a matrix, or that of a number or bool.
    pub fn dtype(&self) -> Option<DType> {
        match self {
            Ty::Bool(_) => Some(DType::Bool),
            Ty::Int(_) => Some(DType::I64),
            Ty::Float(_) => Some(DType::F64),
            Ty::Matrix(matrix) => Some(matrix.dtype),
            _ => None,
        }
    }

    pub fn as_matrix(&self) -> Option<&MatrixTy> {
        if let Ty::Matrix(matrix) = self { Some(matrix) } else { None }
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Ty::Bool(_) | Ty::Int(_) | Ty::Float(_))
    }

    /// Whether it is a scalar or known to be 1×1.
    pub fn is_single(&self) -> bool {
        self.is_scalar()
            || self.as_matrix().is_some_and(|matrix| matrix.shape.iter().all(Size::is_one))
    }

    /// Whether it is `[]`, which has no element type of its own.
    pub fn is_nothing(&self) -> bool {
        let is_literal = |matrix: &&MatrixTy| matrix.whole.is_some() && matrix.dtype == DType::F64;
        self.as_matrix()
            .filter(is_literal)
            .is_some_and(|matrix| matrix.shape.iter().all(|size| size.constant() == Some(0)))
    }

    pub fn is_container(&self) -> bool {
        matches!(self, Ty::Group(Group::Tuple | Group::Record, _) | Ty::List(_))
    }

    pub fn is_function(&self) -> bool {
        matches!(self, Ty::Group(Group::Function(_), _) | Ty::DType(_))
    }

    /// Visits this type and every type inside it.
    pub fn walk(&self, visit: &mut impl FnMut(&Ty)) {
        visit(self);
        match self {
            Ty::Group(_, fields) => fields.iter().for_each(|(_, ty)| ty.walk(visit)),
            Ty::List(Some(inner)) | Ty::Optional(_, inner) => inner.walk(visit),
            _ => {}
        }
    }

    /// Rewrites every type that has no other inside it.
    pub fn map(&self, rewrite: &mut impl FnMut(&Ty) -> Ty) -> Ty {
        match self {
            Ty::Group(group, fields) => Ty::Group(
                group.clone(),
                fields.iter().map(|(name, ty)| (name.clone(), ty.map(rewrite))).collect(),
            ),
            Ty::List(Some(item)) => Ty::List(Some(Arc::new(item.map(rewrite)))),
            Ty::Optional(absent, inner) => Ty::Optional(*absent, Arc::new(inner.map(rewrite))),
            other => rewrite(other),
        }
    }

    pub fn map_sizes(&self, rewrite: &mut impl FnMut(&Size) -> Size) -> Ty {
        self.map(&mut |ty| match ty {
            Ty::Int(size) => Ty::Int(rewrite(size)),
            Ty::Matrix(matrix) => Ty::Matrix(MatrixTy {
                shape: matrix.shape.each_ref().map(&mut *rewrite),
                ..*matrix
            }),
            other => other.clone(),
        })
    }

    pub fn collect_symbols(&self, found: &mut Vec<Id>) {
        self.walk(&mut |ty| match ty {
            Ty::Int(size) => size.collect_symbols(found),
            Ty::Matrix(matrix) => matrix.shape.iter().for_each(|size| size.collect_symbols(found)),
            _ => {}
        });
    }

    /// Drops the sizes that depend on `first` or a later value, as they go out of scope.
    pub fn forget_from(&self, first: Id) -> Ty {
        self.map_sizes(&mut |size| {
            size.substitute(&|id| if id < first { id.into() } else { Size::UNKNOWN })
        })
    }

    /// The same type and shapes, with nothing known of any value.
    pub fn without_constants(&self) -> Ty {
        self.map(&mut |ty| match ty {
            Ty::Str(_) => Ty::Str(None),
            Ty::Matrix(matrix) => Ty::matrix(matrix.dtype, matrix.shape.clone()),
            other => other.dtype().map_or_else(|| other.clone(), Ty::scalar),
        })
    }

    /// The instruction list's type of each leaf.
    pub fn leaves(&self) -> Vec<Type> {
        match self {
            Ty::Bool(_) => vec![Type::Bool],
            Ty::Int(_) => vec![Type::Int],
            Ty::Float(_) => vec![Type::Float],
            Ty::Str(_) => vec![Type::Str],
            Ty::Matrix(matrix) => vec![Type::Matrix(matrix.dtype, matrix.shape.clone())],
            Ty::Group(_, fields) => fields.iter().flat_map(|(_, ty)| ty.leaves()).collect(),
            Ty::List(Some(item)) => {
                let mut leaves = item.leaves();
                if leaves.is_empty() {
                    // Items without leaves still need a list that counts them.
                    leaves.push(Type::Bool);
                }
                leaves.into_iter().map(|leaf| Type::List(Arc::new(leaf))).collect()
            }
            Ty::Optional(_, inner) => std::iter::once(Type::Bool).chain(inner.leaves()).collect(),
            Ty::DType(_) | Ty::List(None) | Ty::Absent(_) | Ty::Conflict(_) | Ty::Error => {
                Vec::new()
            }
        }
    }

    pub fn leaf_count(&self) -> usize {
        match self {
            Ty::Bool(_) | Ty::Int(_) | Ty::Float(_) | Ty::Str(_) | Ty::Matrix(_) => 1,
            Ty::Group(_, fields) => fields.iter().map(|(_, ty)| ty.leaf_count()).sum(),
            Ty::List(Some(item)) => item.leaf_count().max(1),
            Ty::Optional(_, inner) => 1 + inner.leaf_count(),
            Ty::DType(_) | Ty::List(None) | Ty::Absent(_) | Ty::Conflict(_) | Ty::Error => 0,
        }
    }

    /// How deep containers nest in it.
    pub fn depth(&self) -> usize {
        match self {
            Ty::Group(_, fields) => 1 + fields.iter().map(|(_, ty)| ty.depth()).max().unwrap_or(0),
            Ty::List(Some(inner)) | Ty::Optional(_, inner) => 1 + inner.depth(),
            _ => 0,
        }
    }

    /// As `mx check --shapes` lists it. `size` shows one size.
    pub fn show(&self, size: &mut impl FnMut(&Size) -> String) -> String {
        match self {
            Ty::Bool(_) => "bool".into(),
            Ty::Int(_) => "int".into(),
            Ty::Float(_) => "float".into(),
            Ty::Str(_) => "string".into(),
            Ty::DType(_) => "element type".into(),
            Ty::Matrix(MatrixTy { dtype, shape: [rows, cols], .. }) => {
                format!("{}×{} {dtype}", size(rows), size(cols))
            }
            Ty::Group(Group::Function(Callee::User(closure)), _)
                if closure.definition.name.is_some() =>
            {
                format!("function `{}`", closure.name())
            }
            Ty::Group(Group::Function(Callee::Builtin(name)), _) => format!("function `{name}`"),
            Ty::Group(Group::Function(_), _) => "function".into(),
            Ty::Group(group, fields) => {
                let show = |(name, ty): &Field| match group {
                    Group::Record => format!("{name} = {}", ty.show(size)),
                    _ => ty.show(size),
                };
                let comma = if fields.len() == 1 && *group == Group::Tuple { "," } else { "" };
                format!("({}{comma})", fields.iter().map(show).collect::<Vec<_>>().join(", "))
            }
            Ty::List(None) => "empty list".into(),
            Ty::List(Some(item)) => format!("list of {}", item.show(size)),
            Ty::Absent(Absent::None) => "none".into(),
            Ty::Absent(Absent::Unset) => "unset".into(),
            Ty::Optional(Absent::None, inner) => format!("{} or none", inner.show(size)),
            Ty::Optional(Absent::Unset, inner) => inner.show(size),
            Ty::Conflict(_) | Ty::Error => "?".into(),
        }
    }
}
