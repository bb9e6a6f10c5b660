//! A run of instructions of which any block of rows can be computed from the same rows of its
//! operands. One plan serves the cache, threads, files larger than memory, and MPI ranks.

use super::{Op, Output, Routine};
use crate::ops::Axis;
use crate::value::DType;
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// What a block of rows has of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Rows,
    /// The columns with the block's numbers: the value is a transpose.
    Columns,
    /// Of an operand, the whole. Of a result, a share that joins those of the other blocks.
    All,
    /// An int that is the number of rows.
    Count,
    /// The column 0, 1, …, which starts again in each block.
    Positions,
    /// An int that must have this value, such as an axis.
    Exactly(i64),
}

pub type Parts = SmallVec<[Part; 4]>;

impl Part {
    pub fn is_tall(self) -> bool {
        matches!(self, Part::Rows | Part::Columns)
    }

    /// What an operation needs of each operand, if it can go by blocks. `matrices` marks the
    /// operands that are matrices. With `turned`, the first is cut between its columns.
    pub fn of_operands(op: &Op, matrices: &[bool], turned: bool) -> Option<Parts> {
        use {Part::*, Routine::*};
        let each = || matrices.iter().map(|&matrix| if matrix { Rows } else { All }).collect();
        Some(match op {
            Op::Kernel(kernel) if kernel.target().is_none() => each(),
            Op::Transpose => smallvec![if turned { Columns } else { Rows }],
            Op::Broadcast { rows: false, .. } => smallvec![Rows, Count, All],
            Op::Slice => smallvec![Rows, Exactly(0), Count, Exactly(1), All, All, All],
            Op::Routine(routine) => match routine {
                _ if routine.is_product() && turned => smallvec![Columns, Rows],
                MatMul | MatMulZeroLeft | MatMulZeroRight => smallvec![Rows, All],
                OneHot | GatherCols | IsIn => smallvec![Rows, All],
                SearchSorted | GatherRows => smallvec![All, Rows],
                WholeNumbers | JoinCols | Lstsq => each(),
                Flip | CumSum | CumProd => smallvec![Rows, Exactly(1)],
                Sort | ArgSort => smallvec![Rows, Exactly(1), All],
                Quantile => smallvec![Rows, All, Exactly(1), All],
                GatherAlong => smallvec![Rows, Rows, Exactly(1)],
                GatherAt => smallvec![Rows, Positions, Rows],
                AddAt => smallvec![Rows, Rows, Positions, Rows],
                _ => return None,
            },
            _ => return None,
        })
    }

    /// `first` is the part of the first operand.
    pub fn of_results(op: &Op, first: Part) -> Parts {
        let of_output = |output: &Output| match output {
            Output::Aggregate { axis, .. } if *axis != Axis::EachRow => Part::All,
            _ => Part::Rows,
        };
        match (op, first) {
            (Op::Kernel(kernel), _) => kernel.outputs.iter().map(of_output).collect(),
            (Op::Transpose, Part::Rows) => smallvec![Part::Columns],
            (Op::Routine(_), Part::Columns) | (Op::Routine(Routine::Lstsq), _) => {
                smallvec![Part::All]
            }
            _ => smallvec![Part::Rows],
        }
    }
}

/// Values are numbered as slots: the inputs, and then each stage's results. No stage reads a
/// result whose part is `All`.
#[derive(Debug, Default)]
pub struct Sweep {
    pub parts: Vec<Part>,
    pub inputs: usize,
    pub stages: Vec<Stage>,
    pub outputs: Vec<usize>,
    /// For each slot, whether it is an output or an output is a view of it.
    pub kept: Vec<bool>,
}

#[derive(Debug)]
pub struct Stage {
    pub op: Op,
    pub args: SmallVec<[usize; 4]>,
    /// For each operand, whether nothing needs its slot afterwards.
    pub moves: SmallVec<[bool; 8]>,
    pub results: Range<usize>,
    /// Of the last result.
    pub dtype: DType,
}

impl Stage {
    pub fn is_view(&self) -> bool {
        !matches!(self.op, Op::Kernel(_) | Op::Routine(_))
    }
}

impl Sweep {
    pub fn new(inputs: &[Part]) -> Self {
        Self { parts: inputs.into(), inputs: inputs.len(), ..Self::default() }
    }

    /// Of one operation, whose results are all outputs.
    pub fn single(op: Op, inputs: &[Part], dtype: DType) -> Self {
        let mut sweep = Self::new(inputs);
        let results = sweep.push(op, (0..inputs.len()).collect(), dtype);
        sweep.giving(results.collect())
    }

    /// Gives the slots of the results.
    pub fn push(&mut self, op: Op, args: SmallVec<[usize; 4]>, dtype: DType) -> Range<usize> {
        let first = self.parts.len();
        self.parts.extend(Part::of_results(&op, self.parts[args[0]]));
        let results = first..self.parts.len();
        let moves = smallvec![false; args.len()];
        self.stages.push(Stage { op, args, moves, results: results.clone(), dtype });
        results
    }

    pub fn giving(mut self, outputs: Vec<usize>) -> Self {
        self.kept = (0..self.parts.len()).map(|slot| outputs.contains(&slot)).collect();
        for stage in self.stages.iter().rev().filter(|stage| stage.is_view()) {
            self.kept[stage.args[0]] |= self.kept[stage.results.start];
        }
        let mut needed = self.kept.clone();
        for stage in self.stages.iter_mut().rev() {
            for (&slot, moves) in stage.args.iter().zip(&mut stage.moves).rev() {
                *moves = !std::mem::replace(&mut needed[slot], true);
            }
        }
        Self { outputs, ..self }
    }

    /// The tall results that must be stored whole.
    pub fn stored(&self) -> impl Iterator<Item = usize> {
        let work = self.stages.iter().filter(|stage| !stage.is_view());
        let results = work.flat_map(|stage| stage.results.clone());
        results.filter(|&slot| self.kept[slot] && self.parts[slot].is_tall())
    }
}
