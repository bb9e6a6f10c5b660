//! The instruction list: typed SSA with structured control flow.

mod chart;
mod effect;
mod kernel;
mod layout;
pub mod liveness;
mod op;
mod prune;
mod rewrite;
mod routine;
mod size;
mod sweep;
pub mod text;
mod verify;

pub use chart::Chart;
pub use effect::{CallGraph, Effects};
pub use kernel::{Kernel, Node, NodeOp, Output, Prepared};
pub use layout::{Bundle, Layout};
pub use op::{Derivative, Effect, FileOption, HostFunction, Op};
pub use prune::prune;
pub use rewrite::{Renaming, deeper};
pub use routine::{Routine, Slot};
pub use size::{Atom, Size};
pub use sweep::{Part, Parts, Stage, Sweep};
pub use verify::verify;

use crate::diagnostic::Span;
use crate::value::DType;
use smallvec::SmallVec;
use std::collections::HashMap;
use std::sync::Arc;

/// How deep `if` and `loop` may nest in one function. Each early exit takes a level.
pub const MAX_BLOCK_DEPTH: usize = 2000;

/// A value, numbered across the whole program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub u32);

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub type Ids = SmallVec<[Id; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    Int,
    Float,
    Str,
    /// The sizes record what the checker knows. Nothing may rely on them for safety, and the
    /// values that their symbols name need not be in scope.
    Matrix(DType, [Size; 2]),
    List(Arc<Type>),
    /// Values of any types, held together for a derivative's backward pass.
    Pack,
}

impl Type {
    /// The scalar that an entry of this element type becomes.
    pub fn scalar(dtype: DType) -> Type {
        match dtype.widened() {
            DType::Bool => Type::Bool,
            DType::I64 => Type::Int,
            _ => Type::Float,
        }
    }

    /// A matrix whose sizes are not known.
    pub fn matrix(dtype: DType) -> Type {
        Type::Matrix(dtype, [Size::UNKNOWN, Size::UNKNOWN])
    }

    /// The element type of a matrix, or that of a number or bool.
    pub fn dtype(&self) -> Option<DType> {
        match self {
            Type::Bool => Some(DType::Bool),
            Type::Int => Some(DType::I64),
            Type::Float => Some(DType::F64),
            Type::Matrix(dtype, _) => Some(*dtype),
            Type::Str | Type::List(_) | Type::Pack => None,
        }
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Type::Bool | Type::Int | Type::Float)
    }

    pub fn is_matrix(&self) -> bool {
        matches!(self, Type::Matrix(..))
    }

    /// Whether both are the same type, sizes aside.
    pub fn same_kind(&self, other: &Type) -> bool {
        match (self, other) {
            (Type::Matrix(a, _), Type::Matrix(b, _)) => a == b,
            (Type::List(a), Type::List(b)) => a.same_kind(b),
            _ => self == other,
        }
    }

    pub fn map_sizes(&self, map: &mut impl FnMut(&Size) -> Size) -> Type {
        match self {
            Type::Matrix(dtype, sizes) => Type::Matrix(*dtype, sizes.each_ref().map(map)),
            Type::List(item) => Type::List(Arc::new(item.map_sizes(map))),
            other => other.clone(),
        }
    }
}

/// Where an instruction comes from.
#[derive(Clone, Debug, Default)]
pub struct Site {
    pub span: Span,
    /// The calls that were inlined to bring it here, outermost first.
    pub inlined: Option<Arc<InlinedCall>>,
}

#[derive(Debug)]
pub struct InlinedCall {
    pub function: Arc<str>,
    pub span: Span,
    pub inner: Option<Arc<InlinedCall>>,
}

impl From<Span> for Site {
    fn from(span: Span) -> Self {
        Site { span, inlined: None }
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    pub args: Ids,
    pub results: Ids,
    /// Two for `if`, one for `loop`, none otherwise.
    pub blocks: Vec<Block>,
    pub site: Site,
}

impl Instruction {
    pub fn new(op: Op, args: &[Id], results: &[Id], site: Site) -> Self {
        Self { op, args: args.into(), results: results.into(), blocks: Vec::new(), site }
    }
}

/// A block may read any value defined before it in the blocks around it.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub params: Vec<Id>,
    pub instructions: Vec<Instruction>,
    pub results: Vec<Id>,
}

impl Block {
    /// Visits every instruction, each before those nested in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Instruction)) {
        for instruction in &self.instructions {
            visit(instruction);
            instruction.blocks.iter().for_each(|block| block.walk(visit));
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// As messages show it. Specialisations of one function share a name.
    pub name: Arc<str>,
    pub body: Block,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The first is the entry point.
    pub functions: Vec<Function>,
    /// Indexed by `Id`.
    pub types: Vec<Type>,
    /// The variable that first held each value, for `mx explain`.
    pub names: HashMap<Id, Arc<str>>,
}

impl Program {
    pub const MAIN: FunctionId = FunctionId(0);

    pub fn new_value(&mut self, ty: Type) -> Id {
        self.types.push(ty);
        Id(self.types.len() as u32 - 1)
    }

    pub fn ty(&self, id: Id) -> &Type {
        &self.types[id.index()]
    }

    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.0]
    }
}
