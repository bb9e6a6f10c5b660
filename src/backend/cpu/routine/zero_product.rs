//! Products in which a 0 in one factor wins against NaN and infinities in the other.

use super::job::{Job, PIECE};
use super::product::{Float, matmul};
use super::require;
use super::strided::{Grid, entries, entries_mut};
use crate::backend::Fault;
use crate::value::{DType, Matrix};

/// The factor whose zeros win.
#[derive(Clone, Copy)]
pub enum Side {
    Left,
    Right,
}

pub fn run(job: Job, a: &Matrix, b: &Matrix, side: Side) -> Result<Matrix, Fault> {
    require(a.dtype().is_float(), "a product's factors must be floats")?;
    let plain = matmul(job, a, b)?;
    match a.dtype() {
        DType::F32 if has_nan::<f32>(job, &plain)? => repair::<f32>(job, plain, a, b, side),
        DType::F64 if has_nan::<f64>(job, &plain)? => repair::<f64>(job, plain, a, b, side),
        _ => Ok(plain),
    }
}

fn has_nan<T: Float + Into<f64>>(job: Job, product: &Matrix) -> Result<bool, Fault> {
    // Without an early exit, the loop is vectorised.
    let scan = |part: &[T]| part.iter().fold(false, |found, &x| found | x.into().is_nan());
    let entries = entries::<T>(product);
    Ok(job.first(entries.len(), &|range| scan(&entries[range]).then_some(0))?.is_some())
}

/// Works out each NaN of the plain product again, at the cost of three more products.
fn repair<T: Float + Into<f64>>(
    job: Job,
    mut plain: Matrix,
    a: &Matrix,
    b: &Matrix,
    side: Side,
) -> Result<Matrix, Fault> {
    let product = |of_winner: fn(f64) -> f64, of_other: fn(f64) -> f64| {
        let [of_a, of_b] = match side {
            Side::Left => [of_winner, of_other],
            Side::Right => [of_other, of_winner],
        };
        let map =
            |matrix, map: fn(f64) -> f64| job.map(matrix, |x: T| T::from_float(map(x.into())));
        matmul(job, &map(a, of_a)?, &map(b, of_b)?)
    };
    // An infinity leaves its sign behind, for when it meets another.
    let tame = product(|x| x, |x| if x.is_finite() { x } else { sign(x) })?;
    // The terms in which NaN or an infinity counts add up to an infinity only if all have one sign.
    let wild = product(|x| sign(x).abs(), |x| if x.is_finite() { 0.0 } else { 1.0 })?;
    let rising = product(sign, |x| if x.is_infinite() { sign(x) } else { 0.0 })?;
    let ([tame, wild, rising], cols) = ([&tame, &wild, &rising].map(Grid::<T>::of), plain.cols());
    job.chunks(entries_mut::<T>(&mut plain), PIECE, &|start, out| {
        for (out, at) in out.iter_mut().zip(start..).filter(|(out, _)| (**out).into().is_nan()) {
            let [tame, wild, rising]: [f64; 3] =
                [tame, wild, rising].map(|grid| grid.at(at / cols, at % cols).into());
            *out = T::from_float(match rising.abs() == wild {
                true if wild == 0.0 => tame,
                true => tame + rising * f64::INFINITY,
                false => f64::NAN,
            });
        }
        Ok(())
    })?;
    Ok(plain)
}

/// 0 for NaN.
fn sign(x: f64) -> f64 {
    f64::from(i8::from(x > 0.0) - i8::from(x < 0.0))
}
