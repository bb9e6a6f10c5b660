//! Views, and the choice of what to copy when a shared buffer is written.

use super::Host;
use super::machine::{Machine, Outcome, malformed};
use super::profile::Meter;
use crate::backend::Fault;
use crate::diagnostic::{Code, Diagnostic};
use crate::ir::{Kernel, Node, NodeOp, Output};
use crate::ops::BinaryOp;
use crate::value::{DType, Matrix, Scalar, Value};
use smallvec::SmallVec;

/// A buffer with fewer entries is cheaper to copy whole than to protect from being copied.
const FEW_ENTRIES: usize = 64;

/// The kernels that the executor launches on its own behalf, by element type.
pub struct Kernels {
    copy: [Kernel; DType::ALL.len()],
    add: [Kernel; DType::ALL.len()],
    set: [Kernel; DType::ALL.len()],
}

impl Kernels {
    pub fn new() -> Self {
        let kernel = |ops: &[NodeOp], output| {
            DType::ALL.map(|dtype| Kernel {
                nodes: ops.iter().map(|&op| Node { dtype, op }).collect(),
                outputs: vec![output],
                ..Kernel::default()
            })
        };
        let (a, b) = (NodeOp::Input(0), NodeOp::Input(1));
        Self {
            copy: kernel(&[a], Output::Store { node: 0 }),
            add: kernel(&[a, b, NodeOp::Binary(BinaryOp::Add, 0, 1)], Output::Store { node: 2 }),
            set: kernel(&[a], Output::Update { node: 0, target: 1 }),
        }
    }

    /// The same entries, contiguous and writable.
    fn copy(&self, matrix: &Matrix, host: &mut Host) -> Outcome<Matrix> {
        // A second holder keeps the backend from handing back this buffer in this layout.
        launch(&self.copy[matrix.dtype() as usize], &mut [matrix.clone().into()], host)
    }

    /// Gives a view a buffer of its own.
    fn compact(&self, view: &mut Matrix, host: &mut Host) -> Outcome {
        if let Some(copy) =
            self.copy(&view.stored_part(), host)?.broadcast(view.rows(), view.cols())
        {
            *view = copy;
        }
        Ok(())
    }
}

fn launch(kernel: &Kernel, args: &mut [Value], host: &mut Host) -> Outcome<Matrix> {
    match host.backend.kernel(kernel, args, host.context)?.pop() {
        Some(Value::Matrix(matrix)) => Ok(matrix),
        _ => malformed("a kernel gave no matrix"),
    }
}

impl Machine<'_, '_> {
    pub fn count_launch(&mut self) {
        self.meter.iter_mut().for_each(Meter::count_launch);
    }

    fn store(&mut self, kernel: &Kernel, args: &mut [Value]) -> Outcome<Matrix> {
        self.count_launch();
        launch(kernel, args, self.host)
    }

    fn materialize(&mut self, matrix: Matrix) -> Outcome<Matrix> {
        self.count_launch();
        self.plan.kernels.copy(&matrix, self.host)
    }

    /// Both must have one float type.
    pub fn add(&mut self, dtype: DType, a: Value, b: Value) -> Outcome<Value> {
        let is_zeros = |matrix: &Matrix| {
            matrix.get(0, 0) == Some(Scalar::Float(0.0)) && matrix.stored_part().numel() == 1
        };
        if a.shape() != b.shape() {
            malformed("the matrices to add differ in shape")
        } else if b.as_matrix().is_some_and(is_zeros) {
            Ok(a)
        } else if a.as_matrix().is_some_and(is_zeros) {
            Ok(b)
        } else {
            self.count_launch();
            let add = &self.plan.kernels.add[dtype as usize];
            Ok(self.host.backend.kernel(add, &mut [a, b], self.host.context)?.remove(0))
        }
    }

    /// Operands 1 and 2.
    pub fn shape(&self) -> Outcome<[usize; 2]> {
        let (rows, cols) = (self.int(1)?, self.int(2)?);
        let shape = usize::try_from(rows).and_then(|rows| Ok([rows, cols.try_into()?]));
        shape.map_err(|_| {
            let message = format!("a matrix cannot be {rows}×{cols}: a size is negative");
            Diagnostic::error(Code::BadValue, message)
        })
    }

    pub fn reshape(&mut self, matrix: Matrix, shape: [usize; 2], by_row: bool) -> Outcome<Matrix> {
        let [rows, cols] = shape;
        check_reshape(matrix.shape(), shape)?;
        if !by_row {
            return Ok(self.reshape(matrix.transposed(), [cols, rows], true)?.transposed());
        }
        if matrix.shape() == shape {
            return Ok(matrix);
        }
        if matrix.rows().min(matrix.cols()) == 1 && matrix.shape() == [cols, rows] {
            return Ok(matrix.transposed());
        }
        if matrix.is_broadcast() && matrix.stored_part().numel() == 1 {
            return self.broadcast(matrix.stored_part(), shape, [true; 2]);
        }
        let matrix = if matrix.is_contiguous() { matrix } else { self.materialize(matrix)? };
        matrix.reshaped(rows, cols).or_else(|_| malformed("a stored matrix is not contiguous"))
    }

    pub fn broadcast(
        &self,
        matrix: Matrix,
        shape: [usize; 2],
        grows: [bool; 2],
    ) -> Outcome<Matrix> {
        if matrix.shape() != [0, 1].map(|axis| if grows[axis] { 1 } else { shape[axis] }) {
            return malformed("a matrix does not have the shape to be broadcast");
        }
        let ([rows, cols], dtype) = (shape, matrix.dtype());
        if let Some(view) = matrix.broadcast(rows, cols) {
            return Ok(view);
        }
        self.host.context.memory.check_matrix(dtype, rows, cols).map_err(Fault::from)?;
        malformed("a matrix has more entries than can be counted")
    }

    pub fn fill(&self, dtype: DType, entry: Scalar, shape: [usize; 2]) -> Outcome<Matrix> {
        let mut one = self.host.context.memory.matrix(dtype, 1, 1).map_err(Fault::from)?;
        one.set(0, 0, entry);
        self.broadcast(one, shape, [true; 2])
    }

    pub fn set(&mut self) -> Outcome<Matrix> {
        self.detach_small_views(0)?;
        let (matrix, entry) = (self.matrix(0)?, self.scalar(3)?);
        let [row, col] = entry_position(matrix.shape(), [self.int(1)?, self.int(2)?])?;
        let kernel = &self.plan.kernels.set[matrix.dtype() as usize];
        let [a, b, c, d, e, f] =
            [row, row + 1, 1, col, col + 1, 1].map(|bound| (bound as i64).into());
        self.store(kernel, &mut [Value::Scalar(entry), matrix.into(), a, b, c, d, e, f])
    }

    /// Makes operand `target` the only holder of its buffer, when the other holders are views
    /// that together are much cheaper to copy than it is.
    pub fn detach_small_views(&mut self, target: usize) -> Outcome {
        let worthwhile = |base: &Matrix| {
            base.holders() > 1 && base.numel() >= FEW_ENTRIES && !base.is_broadcast()
        };
        if !matches!(&self.args[target], Value::Matrix(base) if worthwhile(base)) {
            return Ok(());
        }
        let (base, kernels) = (self.matrix(target)?, &self.plan.kernels);
        let others = base.holders() - 1;
        // The search never costs more than the copy that it may save.
        let (values, host) = self.live_values();
        let views = values.take(base.numel()).filter_map(|value| match value {
            Value::Matrix(view) if view.shares_buffer(&base) => Some(view),
            _ => None,
        });
        let views: SmallVec<[&mut Matrix; 4]> = views.take(others).collect();
        let entries: usize = views.iter().map(|view| view.stored_part().numel()).sum();
        let detach = views.len() == others && entries <= base.numel() / 2;
        for view in views.into_iter().filter(|_| detach) {
            kernels.compact(view, host)?;
        }
        self.args[target] = base.into();
        Ok(())
    }

    /// Prepares a value for a list or pack, where no writer would find it and where it may outlive
    /// the rest of its buffer.
    pub fn for_storage(&mut self, mut value: Value) -> Outcome<Value> {
        if let Value::Matrix(view) = &mut value
            && view.buffer_len() >= FEW_ENTRIES
            && view.stored_part().numel() <= view.buffer_len() / 4
        {
            self.plan.kernels.compact(view, self.host)?;
        }
        Ok(value)
    }
}

pub fn check_reshape([old_rows, old_cols]: [usize; 2], [rows, cols]: [usize; 2]) -> Outcome {
    if rows.checked_mul(cols) == Some(old_rows * old_cols) {
        return Ok(());
    }
    let message = format!("a {old_rows}×{old_cols} matrix cannot become {rows}×{cols}");
    Err(Diagnostic::error(Code::Reshape, message))
}

pub fn entry_position(shape: [usize; 2], indices: [i64; 2]) -> Result<[usize; 2], Fault> {
    let along = |axis: usize| {
        let index = indices[axis];
        let position = usize::try_from(index).ok().filter(|&position| position < shape[axis]);
        position.ok_or(Fault::Index { index, axis, shape })
    };
    Ok([along(0)?, along(1)?])
}
