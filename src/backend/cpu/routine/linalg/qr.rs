//! Householder QR, as a recursion over products. faer's own drops what is left of a column once it
//! is under 16 roundings a row, which costs a tall, ill-conditioned fit most of its digits.

use super::triangular::{Triangle, substitute};
use super::{column_major_copy, column_major_zeros};
use crate::backend::Fault;
use crate::backend::cpu::routine::job::{Done, Job};
use crate::backend::cpu::routine::product::{Store, multiply};
use crate::backend::cpu::routine::strided::{mat, mat_mut};
use crate::value::{Matrix, Range};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};

/// The full `Q` is `I - V @ inv(T) @ V'`, with `T` upper triangular.
pub struct Qr {
    v: Matrix,
    t: Matrix,
    pub r: Matrix,
}

impl Qr {
    pub fn new(job: Job, a: &Matrix) -> Result<Self, Fault> {
        let [rows, cols] = a.shape();
        let steps = rows.min(cols);
        let mut v = column_major_copy(job, a)?;
        let mut t = column_major_zeros(job, [steps, steps])?;
        let mut r = column_major_zeros(job, [steps, cols])?;
        if steps > 0 {
            let (mut left, mut right) = mat_mut(&mut v).split_at_col_mut(steps);
            let (square, mut beside) = mat_mut(&mut r).split_at_col_mut(steps);
            factor(job, left.rb_mut(), mat_mut(&mut t), square)?;
            if cols > steps {
                reflect(job, left.rb(), mat(&t), true, right.rb_mut(), beside.rb_mut())?;
                beside.copy_from(right);
            }
        }
        Ok(Self { v: v.slice(Range::new(0, rows), Range::new(0, steps)), t, r })
    }

    /// The thin `Q` times `matrix`.
    pub fn q_times(&self, job: Job, matrix: &Matrix) -> Result<Matrix, Fault> {
        let mut x = column_major_zeros(job, [self.v.rows(), matrix.cols()])?;
        mat_mut(&mut x).subrows_mut(0, matrix.rows()).copy_from(mat::<f64>(matrix));
        self.apply(job, false, x)
    }

    /// The thin `Q'` times `matrix`.
    pub fn q_transposed_times(&self, job: Job, matrix: &Matrix) -> Result<Matrix, Fault> {
        let x = self.apply(job, true, column_major_copy(job, matrix)?)?;
        job.copy(&x.slice(Range::new(0, self.r.rows()), Range::new(0, matrix.cols())))
    }

    fn apply(&self, job: Job, transposed: bool, mut x: Matrix) -> Result<Matrix, Fault> {
        let mut scratch = column_major_zeros(job, [self.t.rows(), x.cols()])?;
        if scratch.numel() > 0 {
            let (v, t) = (mat(&self.v), mat(&self.t));
            reflect(job, v, t, transposed, mat_mut(&mut x), mat_mut(&mut scratch))?;
        }
        Ok(x)
    }
}

/// Turns the columns of `v`, which is not wide, into reflectors.
fn factor(job: Job, v: MatMut<f64>, mut t: MatMut<f64>, mut r: MatMut<f64>) -> Done {
    if v.ncols() == 1 {
        (t[(0, 0)], r[(0, 0)]) = make_reflector(v);
        return Ok(());
    }
    let half = v.ncols() / 2;
    let (mut left, mut right) = v.split_at_col_mut(half);
    let (mut t_left, mut t_between, _, t_right) = t.split_at_mut(half, half);
    let (r_left, mut r_between, _, r_right) = r.split_at_mut(half, half);
    factor(job, left.rb_mut(), t_left.rb_mut(), r_left)?;
    reflect(job, left.rb(), t_left.rb(), true, right.rb_mut(), t_between.rb_mut())?;
    let (mut top, mut bottom) = right.split_at_row_mut(half);
    r_between.copy_from(top.rb());
    top.fill(0.0);
    factor(job, bottom.rb_mut(), t_right, r_right)?;
    multiply(job, t_between, Store::Replace, left.rb().get(half.., ..).transpose(), bottom.rb())
}

/// Gives the column's entries of `T` and `R`, with LAPACK's signs.
fn make_reflector(column: MatMut<f64>) -> (f64, f64) {
    let mut column = column.col_mut(0);
    let (head, tail) = (column[0], column.rb().get(1..).norm_l2());
    if tail == 0.0 {
        column.fill(0.0);
        return (1.0, head);
    }
    let diagonal = -libm::hypot(head, tail).copysign(head);
    let pivot = head - diagonal;
    faer::zip!(column.rb_mut()).for_each(|faer::unzip!(entry)| *entry /= pivot);
    column[0] = 1.0;
    ((1.0 + (tail / pivot).powi(2)) / 2.0, diagonal)
}

/// Multiplies `x` by `Q`, or by `Q'`.
fn reflect(
    job: Job,
    v: MatRef<f64>,
    t: MatRef<f64>,
    transposed: bool,
    x: MatMut<f64>,
    mut scratch: MatMut<f64>,
) -> Done {
    multiply(job, scratch.rb_mut(), Store::Replace, v.transpose(), x.rb())?;
    let (t, triangle) =
        if transposed { (t.transpose(), Triangle::Lower) } else { (t, Triangle::Upper) };
    substitute(job, t, triangle, scratch.rb_mut())?;
    multiply(job, x, Store::Subtract, v, scratch.rb())
}
