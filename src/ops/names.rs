//! The operations, their names in the instruction list, and their element types.

use crate::value::DType;

/// An enum whose variants each have a name in the instruction list.
macro_rules! named_enum {
    ($(#[$meta:meta])* $enum:ident { $($(#[$doc:meta])* $variant:ident $name:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $enum { $($(#[$doc])* $variant,)* }

        impl $enum {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|item| item.name() == name)
            }
        }
    };
}
pub(crate) use named_enum;

named_enum! {
    UnaryOp {
        Neg "neg", Abs "abs", Sign "sign", Square "square", Relu "relu", Not "not",
        Floor "floor", Ceil "ceil", Round "round",
        Sqrt "sqrt", Exp "exp", Expm1 "expm1", Log "log", Log1p "log1p", Log2 "log2", Log10 "log10",
        Sin "sin", Cos "cos", Tan "tan", Asin "asin", Acos "acos", Atan "atan",
        Sinh "sinh", Cosh "cosh", Tanh "tanh", Erf "erf", Erfc "erfc", Lgamma "lgamma",
        Sigmoid "sigmoid", Softplus "softplus",
        IsNan "isnan", IsInf "isinf", IsFinite "isfinite",
    }
}

impl UnaryOp {
    /// The result's element type, or `None` when the operation is not defined on `operand`.
    pub fn result(self, operand: DType) -> Option<DType> {
        use UnaryOp::*;
        match self {
            Not => (operand == DType::Bool).then_some(operand),
            Neg | Abs | Sign | Square | Relu => (operand != DType::Bool).then_some(operand),
            IsNan | IsInf | IsFinite => operand.is_float().then_some(DType::Bool),
            _ => operand.is_float().then_some(operand),
        }
    }
}

named_enum! {
    /// Both operands have one element type. On matrices every operation is total: integers wrap,
    /// and an integer `//` or `%` by zero, or to a negative power, gives 0.
    BinaryOp {
        Add "add", Sub "sub", Mul "mul", Div "div", FloorDiv "floor_div", Mod "mod", Pow "pow",
        Min "min", Max "max", Atan2 "atan2", SquaredDiff "squared_diff",
        First "first", Second "second",
        /// A product in which 0 on the left times anything is 0. It never gives -0.
        MulZero "mul_zero",
        Eq "eq", Ne "ne", Lt "lt", Le "le", Gt "gt", Ge "ge", And "and", Or "or",
    }
}

impl BinaryOp {
    /// The operator that a script writes, unless it calls a function.
    pub fn symbol(self) -> Option<&'static str> {
        use BinaryOp::*;
        Some(match self {
            Add => "+",
            Sub => "-",
            Mul => "*",
            Div => "/",
            FloorDiv => "//",
            Mod => "%",
            Pow => "^",
            Eq => "==",
            Ne => "!=",
            Lt => "<",
            Le => "<=",
            Gt => ">",
            Ge => ">=",
            And | Or => self.name(),
            Min | Max | Atan2 | SquaredDiff | First | Second | MulZero => return None,
        })
    }

    pub fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Eq | Ne | Lt | Le | Gt | Ge)
    }

    /// The result's element type, or `None` when the operation is not defined on `operands`.
    pub fn result(self, operands: DType) -> Option<DType> {
        use BinaryOp::*;
        match self {
            Eq | Ne | Lt | Le | Gt | Ge => Some(DType::Bool),
            Min | Max | First | Second => Some(operands),
            And | Or => (operands == DType::Bool).then_some(operands),
            Div | Atan2 | MulZero => operands.is_float().then_some(operands),
            Add | Sub | Mul | FloorDiv | Mod | Pow | SquaredDiff => {
                (operands != DType::Bool).then_some(operands)
            }
        }
    }
}

named_enum! {
    UpdateOp { Assign "assign", Add "add", Sub "sub", Mul "mul", Div "div", }
}

impl UpdateOp {
    /// How the old entry and the right side give the new entry.
    pub fn binary(self) -> BinaryOp {
        match self {
            UpdateOp::Assign => BinaryOp::Second,
            UpdateOp::Add => BinaryOp::Add,
            UpdateOp::Sub => BinaryOp::Sub,
            UpdateOp::Mul => BinaryOp::Mul,
            UpdateOp::Div => BinaryOp::Div,
        }
    }
}

named_enum! {
    AggregateOp {
        Sum "sum", Prod "prod", Mean "mean", Min "min", Max "max",
        /// The position of the first NaN, else of the first best; over the whole, row by row.
        ArgMin "argmin", ArgMax "argmax",
        Any "any", All "all",
        /// The sum of squared differences from the mean.
        Scatter "scatter",
        /// The Euclidean norm.
        Norm "norm",
        LogSumExp "logsumexp",
    }
}

impl AggregateOp {
    /// The result's element type, or `None` when the operation is not defined on `operand`.
    /// Over the whole, the result is the scalar that such an entry widens to.
    pub fn result(self, operand: DType) -> Option<DType> {
        use AggregateOp::*;
        match self {
            Sum | Prod => Some(if operand.is_float() { operand } else { DType::I64 }),
            Min | Max => Some(operand),
            ArgMin | ArgMax => Some(DType::I64),
            Any | All => (operand == DType::Bool).then_some(operand),
            Mean | Scatter | Norm | LogSumExp => operand.is_float().then_some(operand),
        }
    }
}

named_enum! {
    /// What an aggregate gives one result for.
    Axis {
        Whole "whole",
        /// `axis=0`: gives 1×m.
        EachColumn "columns",
        /// `axis=1`: gives n×1.
        EachRow "rows",
        /// As `Whole`, but gives 1×1, which can stay on a device. Only the optimiser makes it.
        Both "both",
    }
}

impl Axis {
    /// Whether all entries go into one result.
    pub fn is_whole(self) -> bool {
        matches!(self, Axis::Whole | Axis::Both)
    }
}
