//! The opcodes. Each is documented as `operands -> results`.

use super::{Chart, FunctionId, Kernel, Layout, Routine, Sweep};
use crate::diagnostic::Diagnostic;
use crate::ops::{AggregateOp, Axis, BinaryOp, UnaryOp, UpdateOp, named_enum};
use crate::value::{Format, Matrix, Memory, Scalar, Value};
use std::sync::Arc;

/// In the elementwise operations (`Unary`, `Binary`, `Select`, `Cast`), either all operands are
/// scalars, or the matrices among them have one shape. Matrix operands of an operation have one
/// element type, to which its scalar operands are converted; scalars alone have one type.
///
/// A *region* is six ints: `row_start, row_end, row_step, col_start, col_end, col_step`.
#[derive(Clone, Debug)]
pub enum Op {
    Scalar(Scalar),
    Str(Arc<str>),
    Matrix(Matrix),
    /// `-> any`: stands for a value on a path that never reads it. It is 0, false, the empty
    /// string, list or pack, or a 0×0 matrix.
    Placeholder,

    /// On an int scalar, overflow fails.
    Unary(UnaryOp),
    /// On int scalars, overflow and division by zero fail. Strings take `Add` and the comparisons.
    Binary(BinaryOp),
    /// `condition, a, b -> a or b`. The result's type is what `a` and `b` are converted to.
    Select,
    /// `x -> x` in the result's type. A float scalar that an int cannot hold fails.
    Cast,
    /// `matrix -> scalar or matrix`. An empty float `Max` is `-inf`; the checker rules out any
    /// other empty `Min`, `Max` or `Arg…`.
    Aggregate(AggregateOp, Axis),
    /// `target, value -> target` or `target, value, region… -> target`. The value is a scalar,
    /// or a matrix of the target's element type and the region's shape.
    Update(UpdateOp),

    /// `matrix, rows, cols -> matrix`.
    Reshape {
        by_row: bool,
    },
    Transpose,
    /// `matrix, rows, cols -> matrix`. Each marked axis has size 1; the other keeps its size.
    Broadcast {
        rows: bool,
        cols: bool,
    },
    /// `scalar, rows, cols -> matrix`.
    Fill,
    /// `matrix -> int`: its rows (0) or columns (1).
    Dim(usize),
    /// `matrix, region… -> matrix`.
    Slice,
    /// `matrix, row, col -> scalar`.
    Get,
    /// `matrix, row, col, scalar -> matrix`.
    Set,
    Routine(Routine),

    /// `items… -> list`.
    List,
    /// `list -> int`.
    Len,
    /// `list, item -> list`.
    Append,
    /// `list -> list, last item`. Only tapes are popped, so an empty list is a malformed program.
    Pop,
    /// `list, index -> item`.
    Item,
    /// `list, index, new item -> list, old item`.
    Swap,
    /// `values… -> pack`.
    Pack,
    /// `pack -> values…`.
    Unpack,
    /// `x -> x` with every number 0, through lists and packs.
    ZerosLike,
    /// `a, b -> a + b`, through lists and packs of one structure. What is not a float stays `a`.
    Accumulate,

    /// `scalar, string or matrix -> string`. Without a format, as `print` shows it.
    Format(Option<Format>),
    /// `strings… -> string`.
    Concat,
    /// `string ->`: writes it and a newline.
    Print,
    /// `-> float`: seconds.
    Clock,
    /// `path, options… -> matrix`.
    Load(Arc<[FileOption]>),
    /// `path, matrix, options… ->`.
    Save(Arc<[FileOption]>),
    /// `path, name, flatten -> leaves…`. An empty name stands for the whole file.
    LoadLeaves(Arc<Layout>),
    /// `path, leaves… ->`.
    SaveLeaves(Arc<Layout>),
    /// `path, column, options… -> list of strings`. The column is a name or a position.
    Levels(Arc<[FileOption]>),
    /// `x, y, labels, title, xlabel, ylabel, file, logx, logy, bins ->`. The matrices are `f64`.
    Plot(Chart),
    /// `arguments… -> result` or `arguments… ->`: calls the embedder. Never in the text form.
    Host(Arc<dyn HostFunction>),
    /// `condition, values… ->`: fails, or only warns, unless the condition holds. In the message, `⟦0⟧`, `⟦1⟧`, …
    /// stand for the values, which are scalars or strings.
    Require(Arc<Diagnostic>),

    /// `condition -> results of the block taken`.
    If,
    /// `start, end, step, carried… -> carried…`. The body takes `index, carried…` and gives
    /// `go on, carried…`. A step of 0 fails.
    Loop,
    Call(FunctionId),
    /// `arguments… -> results…, pack`: a call that keeps what `Backward` needs.
    Forward(Derivative),
    /// `pack, an adjoint for each seeded result… -> an adjoint for each active parameter…`.
    Backward(Derivative),
    /// `x -> x`, through which no derivative flows.
    StopGrad,

    /// Made by the optimiser; never in the text form.
    Kernel(Arc<Kernel>),
    /// `inputs… ->`: the instructions that follow, one for each stage, may run a block of rows at a
    /// time. Made by the optimiser's last pass; never in the text form.
    Sweep(Arc<Sweep>),
}

/// A function of the embedder's.
pub trait HostFunction: std::fmt::Debug + Send + Sync {
    fn name(&self) -> &str;

    /// Gives a value of the declared type, whose sizes are still to be checked.
    fn call(&self, args: Vec<Value>, memory: &Memory) -> Result<Option<Value>, Diagnostic>;
}

/// Which of a function's results are differentiated by which of its parameters. `Forward` and
/// `Backward` become ordinary calls before a program is printed or run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Derivative {
    pub function: FunctionId,
    pub active_params: Arc<[usize]>,
    pub seeded_results: Arc<[usize]>,
}

named_enum! {
    /// What an operand of a file instruction sets. An option that repeats builds a sequence.
    FileOption {
        /// A name or a position; repeats.
        Column "column",
        /// A missing marker; repeats.
        Missing "na",
        /// In `load`, a bool.
        Header "header",
        /// In `save`, a column's name, or a list of them; repeats.
        Name "name",
        Skip "skip",
        Separator "sep",
        Decimal "decimal",
        /// The string `codes`.
        Text "text",
        /// A text column's name. The next operand is its `Labels`.
        Coded "coded",
        /// A list of strings.
        Labels "labels",
        Flatten "flatten",
        /// The name of one array among several.
        Item "item",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// May be moved, merged or dropped. It fails only for lack of memory or in a malformed program.
    Pure,
    /// May fail or warn, so it is kept, and stays in order with others of its kind and with effects.
    Fallible,
    /// Reads or changes the world or the random state.
    Effectful,
}
