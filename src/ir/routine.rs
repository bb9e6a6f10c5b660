//! Whole-matrix operations that a backend implements directly, outside fused kernels.

use super::{Effect, Type};
use crate::value::DType;

/// What a letter of a signature allows.
#[derive(Clone)]
pub enum Slot {
    Exactly(Type),
    AnyScalar,
    /// A matrix of the element type that all such slots share.
    Shared {
        float: bool,
    },
}

impl Routine {
    /// The slots of the operands, where a starred one is repeated to make `count`, and the results.
    pub fn slots(self, count: usize) -> [Vec<Slot>; 2] {
        let (takes, gives) = self.signature().split_once("->").unwrap_or_default();
        let slot = |letter: &str| match letter {
            "i" => Slot::Exactly(Type::Int),
            "f" => Slot::Exactly(Type::Float),
            "b" => Slot::Exactly(Type::Bool),
            "t" => Slot::Exactly(Type::Str),
            "X" => Slot::Exactly(Type::matrix(DType::I64)),
            "B" => Slot::Exactly(Type::matrix(DType::Bool)),
            "s" => Slot::AnyScalar,
            _ => Slot::Shared { float: letter == "F" },
        };
        [takes, gives].map(|side| {
            let mut letters: Vec<_> = side.split_whitespace().collect();
            if let Some(repeated) = letters.pop_if(|letter| letter.ends_with('*')) {
                letters.resize(count.max(letters.len()), repeated.trim_end_matches('*'));
            }
            letters.into_iter().map(slot).collect()
        })
    }
}

macro_rules! routines {
    ($($(#[$doc:meta])* $variant:ident $name:literal $signature:literal $effect:ident;)*) => {
        crate::ops::named_enum! { Routine { $($(#[$doc])* $variant $name,)* } }

        impl Routine {
            /// `operands -> results`, a letter each. Matrices: `T` of any one element type, `F` of
            /// one float type, `X` of `i64`, `B` of `bool`. Scalars: `i` int, `f` float, `b` bool,
            /// `s` any of them; `t` is a string. `*` repeats the letter before it.
            pub fn signature(self) -> &'static str {
                match self { $(Self::$variant => $signature,)* }
            }

            pub fn effect(self) -> Effect {
                match self { $(Self::$variant => Effect::$effect,)* }
            }
        }
    };
}

// An `axis` operand is 0 to work down each column, 1 to work along each row. An index vector may be
// a row or a column.
routines! {
    /// Integers wrap.
    MatMul "matmul" "T T -> T" Pure;
    /// A product without the terms whose left factor is 0, be the other NaN or infinite. It differs
    /// from `MatMul` only where that gives NaN.
    MatMulZeroLeft "matmul_zero_left" "F F -> F" Pure;
    /// Likewise, without the terms whose right factor is 0.
    MatMulZeroRight "matmul_zero_right" "F F -> F" Pure;

    /// `rows, cols, entries row by row…`
    Literal "literal" "i i s* -> T" Pure;
    /// One under another; 0×0 blocks are left out. Appending to the first is amortised.
    JoinRows "join_rows" "T* -> T" Pure;
    /// Side by side, likewise.
    JoinCols "join_cols" "T* -> T" Pure;
    /// The column 0, 1, …, n - 1.
    Iota "iota" "i -> X" Pure;
    /// `start, end, step`: how many of `start + k*step` come before `end`.
    RangeCount "range_count" "f f f -> i" Fallible;
    /// The square matrix with a vector on its diagonal.
    Diag "diag" "T -> T" Pure;
    /// The main diagonal, as a column.
    Diagonal "diagonal" "T -> T" Pure;
    /// `matrix, k`: zeros above the k-th diagonal.
    Tril "tril" "T i -> T" Pure;
    Triu "triu" "T i -> T" Pure;
    /// `matrix, axis`
    Flip "flip" "T i -> T" Pure;

    GatherRows "gather_rows" "T X -> T" Fallible;
    GatherCols "gather_cols" "T X -> T" Fallible;
    /// `matrix, i, j`: the entries at `(i[k], j[k])`, as a column.
    GatherAt "gather_at" "T X X -> T" Fallible;
    /// `matrix, positions, axis`: each lane reordered by the same lane of `positions`.
    GatherAlong "gather_along" "T X i -> T" Fallible;
    /// `target, value, rows, cols`: writes that block; with repeats, the last stays.
    PutBlock "put_block" "T T X X -> T" Fallible;
    /// Adds to that block, once for each repeat.
    AddBlock "add_block" "T T X X -> T" Fallible;
    /// `target, vector, i, j`: writes the entries at `(i[k], j[k])`.
    PutAt "put_at" "T T X X -> T" Fallible;
    AddAt "add_at" "T T X X -> T" Fallible;
    /// The entries where a mask of the same shape holds, row by row, as a column.
    Compress "compress" "T B -> T" Pure;
    /// The positions where a mask holds, counted row by row, as a column.
    Find "find" "B -> X" Pure;
    /// Fails on an entry that is not a whole number.
    WholeNumbers "whole_numbers" "F -> X" Fallible;
    /// `labels, k`: a row for each label.
    OneHot "one_hot" "X i -> T" Fallible;

    /// `matrix, axis, descending`: stable, with NaN last either way.
    Sort "sort" "T i b -> T" Pure;
    ArgSort "argsort" "T i b -> X" Pure;
    /// `matrix, axis`; `T` is `i64` or a float.
    CumSum "cumsum" "T i -> T" Pure;
    CumProd "cumprod" "T i -> T" Pure;
    /// `matrix, q, axis, skip NaN`: interpolated linearly; NaN over nothing.
    Quantile "quantile" "F f i b -> F" Fallible;
    /// The distinct entries, sorted, as a column; NaN appears once.
    Unique "unique" "T -> T" Pure;
    /// `matrix, values`
    IsIn "isin" "T T -> B" Pure;
    /// `sorted vector, matrix`: for each entry, how many sort before it.
    SearchSorted "searchsorted" "T T -> X" Fallible;

    Solve "solve" "F F -> F" Fallible;
    /// Gives false and zeros in place of the error.
    TrySolve "try_solve" "F F -> b F" Fallible;
    /// `A, B, lower`: the other triangle is not read.
    SolveTriangular "solve_triangular" "F F b -> F" Fallible;
    Lstsq "lstsq" "F F -> F" Fallible;
    Inv "inv" "F -> F" Fallible;
    Pinv "pinv" "F -> F" Fallible;
    Det "det" "F -> f" Pure;
    /// The logarithm of the determinant: NaN when that is negative, -inf when it is 0.
    LogDet "logdet" "F -> f" Pure;
    Rank "rank" "F -> i" Fallible;
    Cond "cond" "F -> f" Fallible;
    Expm "expm" "F -> F" Fallible;
    /// Fails on a matrix that is clearly not symmetric; otherwise reads the lower triangle.
    Cholesky "cholesky" "F -> F" Fallible;
    /// Gives false and zeros in place of the error.
    TryCholesky "try_cholesky" "F -> b F" Fallible;
    /// For n×m and k = min(n, m): `P` n×n, `L` n×k, `U` k×m.
    Lu "lu" "F -> F F F" Fallible;
    /// `Q` n×k, `R` k×m.
    Qr "qr" "F -> F F" Fallible;
    /// `U` n×k, `s` k×1, `V` m×k.
    Svd "svd" "F -> F F F" Fallible;
    /// Ascending values as a column, and vectors. Symmetry is treated as in `Cholesky`.
    Eigh "eigh" "F -> F F" Fallible;
    /// Real and imaginary parts, as columns.
    Eigvals "eigvals" "F -> F F" Fallible;

    ToSparse "to_sparse" "T -> T" Pure;
    ToDense "to_dense" "T -> T" Pure;
    IsSparse "is_sparse" "T -> b" Pure;
    CountNonzero "count_nonzero" "T -> i" Pure;
    /// `values, i, j, rows, cols`: a sparse matrix, in which repeats add up.
    FromEntries "from_entries" "T X X i i -> T" Fallible;
    /// The rows, columns and values of the entries that are not 0, row by row, as columns.
    Entries "entries" "T -> X X T" Pure;
    /// The Kronecker product, as a sparse matrix. One factor at least is sparse.
    Kron "sparse_kron" "T T -> T" Fallible;

    Seed "seed" "i ->" Effectful;
    /// `rows, cols`: in [0, 1).
    Uniform "uniform" "i i -> F" Effectful;
    Normal "normal" "i i -> F" Effectful;
    /// `rows, cols, low, high`: `high` is never drawn.
    RandInt "randint" "i i i i -> X" Effectful;
    RandPerm "randperm" "i -> X" Effectful;

    ToDevice "to_device" "T -> T" Fallible;
    ToHost "to_host" "T -> T" Fallible;
    /// `cpu`, or the name of the device that wrote it.
    DeviceOf "device_of" "T -> t" Effectful;
    /// Waits for the device.
    Sync "sync" "->" Effectful;
}

impl Routine {
    pub fn is_product(self) -> bool {
        matches!(self, Self::MatMul | Self::MatMulZeroLeft | Self::MatMulZeroRight)
    }

    /// Whether a script calls it to make a sparse matrix from dense ones.
    pub fn makes_sparse(self) -> bool {
        matches!(self, Self::ToSparse | Self::FromEntries)
    }

    /// Whether it belongs with sparse work even when no operand is sparse.
    pub fn is_about_storage(self) -> bool {
        use Routine::*;
        matches!(self, ToSparse | ToDense | IsSparse | CountNonzero | FromEntries | Entries | Kron)
    }

    /// Whether it changes its first operand in place when nothing else holds that.
    pub fn writes_first_operand(self) -> bool {
        use Routine::*;
        matches!(self, PutBlock | AddBlock | PutAt | AddAt | JoinRows | JoinCols)
    }
}
