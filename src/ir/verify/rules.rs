//! The operand and result types of each opcode.

use super::Checked;
use super::operands::{
    Operand, Operands, Shape, all_are, all_match, common_shape, count, miscount,
};
use crate::ir::{Derivative, FileOption, FunctionId, Layout, Op, Type};
use crate::ops::{AggregateOp, Axis, BinaryOp};
use crate::value::DType;
use std::sync::Arc;

impl<'a> Operands<'a> {
    pub fn check(&self) -> Checked {
        let (op, blocks) = (&self.instruction.op, self.instruction.blocks.len());
        let needed = match op {
            Op::If => 2,
            Op::Loop => 1,
            _ => 0,
        };
        if blocks != needed {
            return Err(miscount("block", needed, blocks));
        }
        match op {
            Op::Scalar(value) => self.constant()?.is(&Type::scalar(value.dtype())),
            Op::Str(_) => self.constant()?.is(&Type::Str),
            Op::Matrix(matrix) => {
                let shape = matrix.shape().map(|size| Some(size as i64));
                self.constant()?.is_matrix_of(matrix.dtype(), shape)
            }
            Op::Placeholder => self.constant().map(drop),
            Op::Clock => self.constant()?.is(&Type::Float),

            Op::Unary(op) => self.elementwise(&self.args::<1>()?, |dtype| op.result(dtype)),
            Op::Binary(op) => self.binary(*op),
            Op::Select => self.select(),
            Op::Cast => {
                let dtype = self.result()?.numeric()?;
                self.elementwise(&self.args::<1>()?, |_| Some(dtype))
            }
            Op::Aggregate(op, axis) => {
                let [matrix] = self.args()?;
                aggregate(*op, *axis, matrix.matrix()?, matrix.shape, self.result()?)
            }
            Op::Update(op) => self.update(op.binary()),

            Op::Reshape { .. } => {
                let (matrix, result) = self.resized()?;
                result.is(&Type::matrix(matrix.matrix()?))?;
                let numel = |[rows, cols]: Shape| rows?.checked_mul(cols?);
                let kept = numel(matrix.shape).zip(numel(result.shape)).is_none_or(|(a, b)| a == b);
                result.expect(kept, "a matrix with as many entries as operand 1")
            }
            Op::Transpose => {
                let [matrix] = self.args()?;
                self.result()?.is_matrix_of(matrix.matrix()?, [matrix.shape[1], matrix.shape[0]])
            }
            Op::Broadcast { rows, cols } => {
                let (matrix, result) = self.resized()?;
                let marked = [*rows, *cols];
                matrix.has_shape(marked.map(|marked| marked.then_some(1)))?;
                let kept = [0, 1].map(|axis| matrix.shape[axis].filter(|_| !marked[axis]));
                result.is_matrix_of(matrix.matrix()?, kept)
            }
            Op::Fill => {
                let (entry, result) = self.resized()?;
                entry.scalar().and(result.matrix().map(drop))
            }
            Op::Dim(2..) => Err("names an axis other than 0 and 1".into()),
            Op::Dim(_) => self.args::<1>()?[0].matrix().and(self.result()?.is(&Type::Int)),
            Op::Slice => {
                let [matrix, region @ ..] = self.args::<7>()?;
                all_are(&region, &Type::Int)?;
                self.result()?.is(&Type::matrix(matrix.matrix()?))
            }
            Op::Get => {
                let [matrix, row, col] = self.args()?;
                all_are(&[row, col], &Type::Int)?;
                self.result()?.is(&Type::scalar(matrix.matrix()?))
            }
            Op::Set => {
                let [matrix, row, col, entry] = self.args()?;
                matrix.matrix().and(all_are(&[row, col], &Type::Int)).and(entry.scalar())?;
                self.result()?.matches(matrix)
            }
            Op::Routine(routine) => self.routine(*routine),
            Op::Kernel(kernel) => self.kernel(kernel),
            Op::Sweep(sweep) => super::operands::count(&self.all_args(), "operand", sweep.inputs),

            Op::List => all_are(&self.all_args(), self.result()?.list()?),
            Op::Len => self.args::<1>()?[0].list().and(self.result()?.is(&Type::Int)),
            Op::Append => {
                let [list, item] = self.args()?;
                item.is(list.list()?).and(self.result()?.is(list.ty))
            }
            Op::Pop => {
                let ([list], [rest, item]) = (self.args()?, self.results()?);
                item.is(list.list()?).and(rest.is(list.ty))
            }
            Op::Item => {
                let [list, index] = self.args()?;
                index.is(&Type::Int).and(self.result()?.is(list.list()?))
            }
            Op::Swap => {
                let ([list, index, new], [changed, old]) = (self.args()?, self.results()?);
                all_are(&[new, old], list.list()?)
                    .and(index.is(&Type::Int))
                    .and(changed.is(list.ty))
            }
            Op::Pack => self.result()?.is(&Type::Pack),
            Op::Unpack => self.args::<1>()?[0].is(&Type::Pack),
            Op::ZerosLike | Op::StopGrad => self.result()?.matches(self.args::<1>()?[0]),
            Op::Accumulate => {
                let [a, b] = self.args()?;
                b.matches(a).and(self.result()?.matches(a))
            }

            Op::Format(format) => {
                let [value] = self.args()?;
                let printable = value.ty.dtype().is_some() || *value.ty == Type::Str;
                value.expect(printable, "a scalar, string or matrix")?;
                let fits =
                    format.as_ref().map_or(Ok(()), |format| format.accepts(value.ty.dtype()));
                fits.map_err(|problem| format!("does not fit its operand: {problem}"))?;
                self.result()?.is(&Type::Str)
            }
            Op::Concat => all_are(&self.all_args(), &Type::Str).and(self.result()?.is(&Type::Str)),
            Op::Print => all_are(&self.args::<1>()?, &Type::Str).and(self.no_results()),
            Op::Load(options) => {
                self.file::<1>(options)?[0].is(&Type::Str).and(self.result()?.matrix().map(drop))
            }
            Op::Save(options) => {
                let [path, matrix] = self.file(options)?;
                path.is(&Type::Str).and(matrix.matrix()).and(self.no_results())
            }
            Op::LoadLeaves(layout) => {
                let [path, name, flatten] = self.args()?;
                all_are(&[path, name], &Type::Str).and(flatten.is(&Type::Bool))?;
                are_leaves(&self.all_results(), "result", layout)
            }
            Op::SaveLeaves(layout) => {
                let ([path], leaves) = self.leading()?;
                path.is(&Type::Str).and(self.no_results())?;
                are_leaves(&leaves, "saved value", layout)
            }
            Op::Levels(options) => {
                let [path, column] = self.file(options)?;
                path.is(&Type::Str).and(file_option(FileOption::Column, column))?;
                self.result()?.is(&strings())
            }
            Op::Plot(_) => {
                let [x, y, labels, texts @ .., log_x, log_y, bins] = self.args::<10>()?;
                all_are(&[x, y], &Type::matrix(DType::F64)).and(labels.is(&strings()))?;
                all_are(&texts, &Type::Str).and(all_are(&[log_x, log_y], &Type::Bool))?;
                bins.is(&Type::Int).and(self.no_results())
            }
            Op::Host(_) => Ok(()),
            Op::Require(_) => {
                let ([condition], values) = self.leading()?;
                for value in values {
                    let quotable = value.ty.is_scalar() || *value.ty == Type::Str;
                    value.expect(quotable, "a scalar or string")?;
                }
                condition.is(&Type::Bool).and(self.no_results())
            }

            Op::If => self.branches(),
            Op::Loop => self.turns(),
            Op::Call(function) => {
                let (params, results) = self.signature(*function)?;
                all_match(&self.all_args(), "operand", &params)?;
                all_match(&self.all_results(), "result", &results)
            }
            Op::Forward(derivative) => {
                let (params, expected) = self.signature(derivative.function)?;
                let results = self.all_results();
                all_match(&self.all_args(), "operand", &params)?;
                count(&results, "result", expected.len() + 1)?;
                all_match(&results[..expected.len()], "result", &expected)?;
                results[expected.len()].is(&Type::Pack)
            }
            Op::Backward(derivative) => self.backward(derivative),
        }
    }

    /// The result of an instruction without operands.
    fn constant(&self) -> Checked<Operand<'a>> {
        self.args::<0>().and(self.result())
    }

    /// The first operand and the result of `x, rows, cols -> matrix`.
    fn resized(&self) -> Checked<(Operand<'a>, Operand<'a>)> {
        let [first, rows, cols] = self.args()?;
        all_are(&[rows, cols], &Type::Int)?;
        Ok((first, self.result()?))
    }

    fn elementwise(&self, args: &[Operand], gives: impl Fn(DType) -> Option<DType>) -> Checked {
        let leader = args.iter().find(|arg| arg.ty.is_matrix()).unwrap_or(&args[0]);
        let dtype = leader.numeric()?;
        for arg in args.iter().filter(|arg| !(leader.ty.is_matrix() && arg.ty.is_scalar())) {
            arg.is(leader.ty)?;
        }
        let dtype = gives(dtype).ok_or_else(|| undefined_on(leader.ty))?;
        match common_shape(args)? {
            Some(shape) => self.result()?.is_matrix_of(dtype, shape),
            None => self.result()?.is(&Type::scalar(dtype)),
        }
    }

    fn binary(&self, op: BinaryOp) -> Checked {
        let args = self.args::<2>()?;
        if *args[0].ty != Type::Str {
            return self.elementwise(&args, |dtype| op.result(dtype));
        }
        args[1].is(&Type::Str)?;
        match op {
            BinaryOp::Add => self.result()?.is(&Type::Str),
            _ if op.is_comparison() => self.result()?.is(&Type::Bool),
            _ => Err(undefined_on(&Type::Str)),
        }
    }

    fn select(&self) -> Checked {
        let (args @ [condition, a, b], result) = (self.args()?, self.result()?);
        condition.expect(condition.ty.dtype() == Some(DType::Bool), "a bool or a bool matrix")?;
        let dtype = result.numeric()?;
        for side in [a, b].into_iter().filter(|side| !side.ty.is_scalar()) {
            side.is(&Type::matrix(dtype))?;
        }
        match common_shape(&args)? {
            Some(shape) => result.is_matrix_of(dtype, shape),
            None => result.scalar(),
        }
    }

    fn update(&self, op: BinaryOp) -> Checked {
        let ([target, value], region) = self.leading()?;
        if !matches!(region.len(), 0 | 6) {
            return Err(format!("needs 2 or 8 operands, and has {}", region.len() + 2));
        }
        all_are(&region, &Type::Int)?;
        let dtype = target.matrix()?;
        op.result(dtype).ok_or_else(|| undefined_on(target.ty))?;
        if !value.ty.is_scalar() {
            value.is_matrix_of(dtype, if region.is_empty() { target.shape } else { [None; 2] })?;
        }
        self.result()?.matches(target)
    }

    /// Checks the operands that are options, and gives the `N` before them.
    fn file<const N: usize>(&self, options: &[FileOption]) -> Checked<[Operand<'a>; N]> {
        count(&self.all_args(), "operand", N + options.len())?;
        let (leading, values) = self.leading()?;
        options.iter().zip(values).try_for_each(|(option, value)| file_option(*option, value))?;
        let unpaired = |index: usize| {
            let after_coded = index.checked_sub(1).map(|i| options[i]) == Some(FileOption::Coded);
            after_coded != (options.get(index) == Some(&FileOption::Labels))
        };
        if (0..=options.len()).any(unpaired) {
            return Err("needs each `coded` directly before its `labels`".into());
        }
        Ok(leading)
    }

    fn branches(&self) -> Checked {
        all_are(&self.args::<1>()?, &Type::Bool)?;
        for block in &self.instruction.blocks {
            count(&self.values(&block.params, "parameter"), "parameter", 0)?;
            let yielded = self.values(&block.results, "yielded value");
            all_match(&yielded, "yielded value", &self.all_results())?;
        }
        Ok(())
    }

    fn turns(&self) -> Checked {
        let ((range, initial), body) = (self.leading::<3>()?, &self.instruction.blocks[0]);
        let params = self.values(&body.params, "parameter");
        let yielded = self.values(&body.results, "yielded value");
        all_are(&range, &Type::Int)?;
        count(&params, "parameter", initial.len() + 1)?;
        count(&yielded, "yielded value", initial.len() + 1)?;
        params[0].is(&Type::Int).and(yielded[0].is(&Type::Bool))?;
        all_match(&initial, "operand", &params[1..])?;
        all_match(&yielded[1..], "yielded value", &params[1..])?;
        all_match(&self.all_results(), "result", &params[1..])
    }

    fn signature(&self, function: FunctionId) -> Checked<(Vec<Operand<'a>>, Vec<Operand<'a>>)> {
        let body = &self.program.functions.get(function.0).ok_or("names no function")?.body;
        Ok((self.values(&body.params, "parameter"), self.values(&body.results, "result")))
    }

    fn backward(&self, derivative: &Derivative) -> Checked {
        let (params, results) = self.signature(derivative.function)?;
        let pick = |values: &[Operand<'a>], positions: &[usize]| {
            let picked = positions.iter().map(|&position| values.get(position).copied());
            picked.collect::<Option<Vec<_>>>().ok_or("names a value that its function lacks")
        };
        let ([pack], seeds) = self.leading()?;
        pack.is(&Type::Pack)?;
        all_match(&seeds, "adjoint", &pick(&results, &derivative.seeded_results)?)?;
        all_match(&self.all_results(), "result", &pick(&params, &derivative.active_params)?)
    }
}

pub fn aggregate(
    op: AggregateOp,
    axis: Axis,
    dtype: DType,
    [rows, cols]: Shape,
    result: Operand,
) -> Checked {
    let dtype = op.result(dtype).ok_or_else(|| undefined_on(&Type::matrix(dtype)))?;
    match axis {
        Axis::Whole => result.is(&Type::scalar(dtype)),
        Axis::Both => result.is_matrix_of(dtype, [Some(1), Some(1)]),
        Axis::EachColumn => result.is_matrix_of(dtype, [Some(1), cols]),
        Axis::EachRow => result.is_matrix_of(dtype, [rows, Some(1)]),
    }
}

pub fn undefined_on(ty: &Type) -> String {
    format!("is not defined on {}", ty.kind())
}

fn strings() -> Type {
    Type::List(Arc::new(Type::Str))
}

fn are_leaves(values: &[Operand], noun: &str, layout: &Layout) -> Checked {
    let types = layout.leaves();
    count(values, noun, types.len())?;
    values.iter().zip(&types).try_for_each(|(value, ty)| value.is(ty))
}

fn file_option(option: FileOption, value: Operand) -> Checked {
    use FileOption::*;
    let item = if let Type::List(item) = value.ty { item } else { value.ty };
    match option {
        Column => value.expect(matches!(item, Type::Str | Type::Int), "names or positions"),
        Name | Missing => value.expect(*item == Type::Str, "a string or a list of them"),
        Separator | Decimal | Text | Coded | Item => value.is(&Type::Str),
        Header | Flatten => value.is(&Type::Bool),
        Skip => value.is(&Type::Int),
        Labels => value.is(&strings()),
    }
}
