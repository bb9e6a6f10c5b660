//! Shares a product among threads. Sums are cut by shape alone, because that changes their
//! rounding. The result is cut to suit the threads, because that does not.

use super::block::steps;
use super::plan::Plan;
use super::{Float, Store};
use crate::backend::cpu::routine::job::{Done, Job};
use crate::backend::cpu::routine::strided::mat_mut;
use crate::value::DType;
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use pulp::Arch;

/// In `f64` multiplications: what one thread finishes before another has woken.
const SMALLEST_PIECE: usize = 1 << 22;
/// About a tenth of a second, so that an interrupt is seen soon.
const LARGEST_PIECE: usize = 1 << 31;
/// Spare pieces even out threads that run at different speeds.
const PIECES_A_THREAD: usize = 4;
/// Longer sums of products are added pairwise: in one `f32` run they would lose their last terms.
const LONGEST_F32_SUM: usize = 1 << 12;

/// Stores `a @ b` in `out`.
pub fn multiply<T: Float>(
    job: Job,
    out: MatMut<T>,
    store: Store,
    a: MatRef<T>,
    b: MatRef<T>,
) -> Done {
    multiply_on(Arch::new(), job, out, store, a, b)
}

#[inline(always)]
pub fn multiply_on<T: Float>(
    arch: Arch,
    job: Job,
    mut out: MatMut<T>,
    store: Store,
    a: MatRef<T>,
    b: MatRef<T>,
) -> Done {
    if a.nrows().min(a.ncols()).min(b.ncols()) == 0 {
        if store == Store::Replace {
            out.fill(T::default());
        }
        return Ok(());
    }
    let (mut plan, cycles) = Plan::new(arch, out.rb(), a, b);
    let is_symmetric = store == Store::Replace && is_transpose(a, b);
    let (turned, turned_cycles) =
        Plan::new(arch, out.rb().transpose(), b.transpose(), a.transpose());
    let (mut out, a, b) = if turned_cycles < cycles {
        plan = turned;
        (out.transpose_mut(), b.transpose(), a.transpose())
    } else {
        (out, a, b)
    };
    plan.diagonal = is_symmetric.then_some(0);
    let whole = cost(a, b);
    if whole <= SMALLEST_PIECE && !loses_terms(a) {
        plan.run(out.rb_mut(), store, a, b);
    } else {
        job.context.interrupt.check()?;
        let longest = (whole / (whole / SMALLEST_PIECE).max(1).isqrt()).min(LARGEST_PIECE);
        job.threads.run(whole > SMALLEST_PIECE, |pooled| {
            let share = if pooled { PIECES_A_THREAD * rayon::current_num_threads() } else { 1 };
            Piece { job, plan, store, a, b, share, longest }.run(out.rb_mut())
        })?;
    }
    if is_symmetric {
        mirror(out);
    }
    Ok(())
}

fn is_transpose<T>(a: MatRef<T>, b: MatRef<T>) -> bool {
    let layout = |m: MatRef<T>| (m.as_ptr(), m.shape(), m.row_stride(), m.col_stride());
    layout(a) == layout(b.transpose())
}

/// Copies the lower triangle to the upper.
fn mirror<T: Copy>(mut out: MatMut<T>) {
    let order = out.nrows();
    for cols in steps(order, 8) {
        for row in 0..cols.end.min(order) {
            for col in cols.start.max(row + 1)..cols.end.min(order) {
                out[(row, col)] = out[(col, row)];
            }
        }
    }
}

/// In `f64` multiplications; an entry read from memory costs about as much as sixteen.
fn cost<T>(a: MatRef<T>, b: MatRef<T>) -> usize {
    let (rows, inner, cols) = (a.nrows(), a.ncols(), b.ncols());
    let entries = rows * inner + inner * cols + rows * cols;
    (rows * inner).saturating_mul(cols).saturating_add(16 * entries) / (8 / size_of::<T>())
}

fn loses_terms<T: Float>(a: MatRef<T>) -> bool {
    T::DTYPE == DType::F32 && a.ncols() > LONGEST_F32_SUM
}

#[derive(Clone, Copy)]
struct Piece<'a, T> {
    job: Job<'a>,
    plan: Plan,
    store: Store,
    a: MatRef<'a, T>,
    b: MatRef<'a, T>,
    /// How many pieces the threads would like this one cut into.
    share: usize,
    /// The cost above which long sums are cut.
    longest: usize,
}

impl<T: Float> Piece<'_, T> {
    fn run(self, out: MatMut<T>) -> Done {
        let (a, b) = (self.a, self.b);
        let is_long = a.ncols() >= 4 * a.nrows().max(b.ncols());
        if is_long && (cost(a, b) > self.longest || loses_terms(a)) {
            self.cut_sums(out)
        } else {
            self.cut_result(out)
        }
    }

    fn cut_sums(self, mut out: MatMut<T>) -> Done {
        let Self { job, store, a, b, .. } = self;
        let (half, share) = (half(a.ncols(), 16), self.share.div_ceil(2));
        let ((a0, a1), (b0, b1)) = (a.split_at_col(half), b.split_at_row(half));
        // The second half's sums are laid out as `out` is, which the plan was made for.
        let (rows, cols) = out.shape();
        let mut rest = match out.col_stride() {
            1 => job.matrix(T::DTYPE, [rows, cols])?,
            _ => job.matrix(T::DTYPE, [cols, rows])?.transposed(),
        };
        let mut rest = mat_mut::<T>(&mut rest);
        job.join(&mut || Self { a: a0, b: b0, share, ..self }.run(out.rb_mut()), &mut || {
            Self { a: a1, b: b1, share, store: Store::Replace, ..self }.run(rest.rb_mut())
        })?;
        let store = if store == Store::Replace { Store::Add } else { store };
        faer::zip!(out, rest).for_each(|faer::unzip!(out, rest)| store.apply(out, *rest));
        Ok(())
    }

    fn cut_result(self, out: MatMut<T>) -> Done {
        let Self { job, plan, store, a, b, .. } = self;
        let (rows, cols) = out.shape();
        let limit = if self.share > 1 { SMALLEST_PIECE } else { LARGEST_PIECE };
        if cost(a, b) <= limit || rows.max(cols) == 1 {
            plan.run(out, store, a, b);
            return Ok(());
        }
        let part = Self { share: self.share.div_ceil(2), ..self };
        let shifted = |by: isize| {
            let mut plan = plan;
            plan.diagonal = plan.diagonal.map(|diagonal| diagonal + by);
            plan
        };
        // Pieces one above another each pack `b` again, so wide ones are cut the other way first.
        let is_wide = cols > plan.col_step() * 3 / 2;
        let ((mut first, mut second), one, other) = if is_wide || cols > rows {
            let half = half(cols, if is_wide { plan.col_step() } else { 32 });
            let ((b0, b1), plan) = (b.split_at_col(half), shifted(-(half as isize)));
            (out.split_at_col_mut(half), Self { b: b0, ..part }, Self { b: b1, plan, ..part })
        } else {
            let half = half(rows, 12);
            let ((a0, a1), plan) = (a.split_at_row(half), shifted(half as isize));
            (out.split_at_row_mut(half), Self { a: a0, ..part }, Self { a: a1, plan, ..part })
        };
        job.join(&mut || one.cut_result(first.rb_mut()), &mut || other.cut_result(second.rb_mut()))
    }
}

/// About half of `size`, which is at least 2: the nearest multiple of `step` if that is not 0.
fn half(size: usize, step: usize) -> usize {
    if size > step { (size + step) / (2 * step) * step } else { size / 2 }
}
