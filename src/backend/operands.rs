//! A kernel's operands: their checks, and which of their buffers a pass may write over.

use super::Fault;
use crate::ir::{Kernel, NodeOp, Output};
use crate::value::{DType, Matrix, Range, Scalar, Value};

pub const BAD_INPUT: Fault = Fault::Malformed("a kernel's operand is missing or of the wrong type");

/// An instruction's operands and results where the executor keeps them, for work that is over
/// sooner than they could be collected.
pub trait Slots {
    fn scalar(&self, operand: usize) -> Option<Scalar>;
    /// A dense matrix on the host.
    fn matrix(&self, operand: usize) -> Option<&Matrix>;
    /// Whether this is the operand's last use.
    fn is_spent(&self, operand: usize) -> bool;
    /// Moves a spent matrix out.
    fn take(&mut self, operand: usize) -> Option<Matrix>;
    /// Drops the spent operands, before any result is put.
    fn release(&mut self);
    fn put(&mut self, result: usize, value: Value);

    #[inline(always)]
    fn int(&self, operand: usize) -> Option<i64> {
        if let Scalar::Int(value) = self.scalar(operand)? { Some(value) } else { None }
    }

    /// The region of a matrix operand that the next six describe.
    #[inline(always)]
    fn region(&self, operand: usize) -> Option<[Range; 2]> {
        let shape = self.matrix(operand)?.shape();
        let along = |axis: usize| {
            let at = operand + 1 + 3 * axis;
            range(shape, axis, [self.int(at)?, self.int(at + 1)?, self.int(at + 2)?]).ok()
        };
        Some([along(0)?, along(1)?])
    }
}

/// What a kernel asks of its operands.
#[derive(Default)]
pub struct Signature {
    /// Even an input that no output needs decides the pass's shape.
    inputs: Vec<(usize, DType)>,
    target: Option<(usize, DType)>,
}

impl Signature {
    pub fn of(kernel: &Kernel) -> Result<Self, Fault> {
        let mut signature = Self::default();
        for &output in &kernel.outputs {
            let Output::Update { node, target } = output else { continue };
            let dtype = kernel.nodes.get(node).ok_or(BAD_INPUT)?.dtype;
            if signature.target.replace((target, dtype)).is_some() {
                return Err(Fault::Malformed("a kernel has more than one update"));
            }
        }
        let updated = signature.target.map(|(_, dtype)| dtype);
        for node in &kernel.nodes {
            match node.op {
                NodeOp::Input(operand) => signature.inputs.push((operand, node.dtype)),
                NodeOp::Target if updated != Some(node.dtype) => return Err(BAD_INPUT),
                _ => {}
            }
        }
        Ok(signature)
    }

    /// Those that are inputs.
    pub fn operands(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().map(|&(operand, _)| operand)
    }

    /// Like `check`, and `None` too unless the update can be made in place.
    #[inline(always)]
    pub fn accepts(&self, slots: &impl Slots) -> Option<([usize; 2], Option<Region>)> {
        let mut region = None;
        if let Some((operand, dtype)) = self.target {
            let target = slots.matrix(operand).filter(|_| slots.is_spent(operand))?;
            if target.dtype() != dtype || !target.is_writable() {
                return None;
            }
            region = Some(Region { operand, ranges: slots.region(operand)? });
        }
        let mut shape = region.map(Region::shape);
        for &(operand, dtype) in &self.inputs {
            let Some(matrix) = slots.matrix(operand) else {
                slots.scalar(operand)?;
                continue;
            };
            let [rows, cols] = *shape.get_or_insert(matrix.shape());
            if matrix.dtype() != dtype || matrix.rows() != rows || matrix.cols() != cols {
                return None;
            }
        }
        Some((shape?, region))
    }

    /// The shape of the pass, and the region that it updates. It touches no entry.
    pub fn check(&self, args: &[Value]) -> Result<([usize; 2], Option<Region>), Fault> {
        let mut region = None;
        if let Some((operand, dtype)) = self.target {
            let Some(Value::Matrix(target)) = args.get(operand) else { return Err(BAD_INPUT) };
            if target.dtype() != dtype {
                return Err(BAD_INPUT);
            }
            let ranges = self::region(target.shape(), &args[operand + 1..])?;
            region = Some(Region { operand, ranges });
        }
        let mut shape = region.map(Region::shape);
        for &(operand, dtype) in &self.inputs {
            match args.get(operand) {
                Some(Value::Scalar(_)) => {}
                Some(Value::Matrix(matrix)) if matrix.dtype() == dtype => {
                    if *shape.get_or_insert(matrix.shape()) != matrix.shape() {
                        return Err(Fault::Malformed("a kernel's matrices differ in shape"));
                    }
                }
                _ => return Err(BAD_INPUT),
            }
        }
        Ok((shape.ok_or(Fault::Malformed("a kernel has no matrix"))?, region))
    }
}

/// The operand that an update changes, and where.
#[derive(Clone, Copy)]
pub struct Region {
    pub operand: usize,
    pub ranges: [Range; 2],
}

impl Region {
    pub fn shape(self) -> [usize; 2] {
        self.ranges.map(|range| range.len)
    }

    /// If so, a new matrix is hardly larger than a staged region, and saves copying that back.
    pub fn is_nearly_all_of(self, target: &Matrix) -> bool {
        self.ranges[0].len * self.ranges[1].len >= target.numel() - target.numel() / 8
    }

    /// Rectangles, none empty, that cover the rest of a target of this shape.
    pub fn surroundings(self, [height, width]: [usize; 2]) -> impl Iterator<Item = [Range; 2]> {
        let has_gaps = self.ranges.iter().any(|range| range.step > 1);
        let [rows, cols] = if has_gaps { [Range::new(0, 0); 2] } else { self.ranges };
        let (bottom, right) = (rows.start + rows.len, cols.start + cols.len);
        let frame = [
            [Range::new(0, rows.start), Range::new(0, width)],
            [rows, Range::new(0, cols.start)],
            [rows, Range::new(right, width - right)],
            [Range::new(bottom, height - bottom), Range::new(0, width)],
        ];
        frame.into_iter().filter(|[rows, cols]| rows.len > 0 && cols.len > 0)
    }
}

/// Checks a region's six ints against a matrix's shape.
pub fn region(shape: [usize; 2], bounds: &[Value]) -> Result<[Range; 2], Fault> {
    let along = |axis: usize| {
        let Some(
            &[
                Value::Scalar(Scalar::Int(start)),
                Value::Scalar(Scalar::Int(end)),
                Value::Scalar(Scalar::Int(step)),
            ],
        ) = bounds.get(3 * axis..3 * axis + 3)
        else {
            return Err(Fault::Malformed("a region needs six ints"));
        };
        range(shape, axis, [start, end, step])
    };
    Ok([along(0)?, along(1)?])
}

#[inline(always)]
fn range(shape: [usize; 2], axis: usize, [start, end, step]: [i64; 3]) -> Result<Range, Fault> {
    if step < 1 {
        return Err(Fault::SliceStep(step));
    }
    if start < 0 || end < start || end as usize > shape[axis] {
        return Err(Fault::Slice { start, end, axis, shape });
    }
    let span = (end - start) as usize;
    let len = if step == 1 { span } else { span.div_ceil(step as usize) };
    Ok(Range { start: start as usize, len, step: step as usize })
}

/// An operand that is known to be a matrix.
pub fn matrix(args: &[Value], operand: usize) -> &Matrix {
    let Value::Matrix(matrix) = &args[operand] else { unreachable!("the operand is checked") };
    matrix
}

/// Whether only `args` could see a change to one of them.
pub fn may_overwrite(args: &[Value], matrix: &Matrix) -> bool {
    !matrix.is_broadcast()
        && matrix.holders() == args.iter().filter(|arg| is_view_of(arg, matrix)).count()
}

/// Whether a store may take over one of `args`, provided that the pass reads no other view of it.
pub fn may_hold_result(args: &[Value], matrix: &Matrix, dtype: DType) -> bool {
    matrix.dtype() == dtype
        && matrix.is_contiguous()
        && may_overwrite(args, matrix)
        // A small result must not keep a large buffer alive.
        && matrix.buffer_len() / 2 <= matrix.numel()
}

/// Takes a matrix that `args` alone hold, and drops its other views so that it can be written.
pub fn claim(args: &mut [Value], operand: usize) -> Matrix {
    let Value::Matrix(matrix) = std::mem::take(&mut args[operand]) else {
        unreachable!("only a matrix is claimed")
    };
    for arg in args.iter_mut().filter(|arg| is_view_of(arg, &matrix)) {
        *arg = Value::Empty;
    }
    matrix
}

fn is_view_of(value: &Value, matrix: &Matrix) -> bool {
    matches!(value, Value::Matrix(view) if view.shares_buffer(matrix))
}
