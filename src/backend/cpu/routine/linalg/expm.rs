//! The matrix exponential, by scaling and squaring a Padé approximant (Higham, 2005).

use super::lu::Lu;
use super::solve::one_norm;
use super::{identity, largest, scaled, unit_scale};
use crate::backend::Fault;
use crate::backend::cpu::routine::job::Job;
use crate::backend::cpu::routine::product::matmul;
use crate::backend::cpu::routine::strided::{entries, entries_mut};
use crate::value::Matrix;

/// Up to this norm, the approximant of degree 13 is exact to rounding.
const REACH: f64 = 5.371_920_351_148_152;
/// The most halvings that small powers may save; more could hide an underflow in them.
const MOST_SAVED: i32 = 64;

pub fn expm(job: Job, a: &Matrix) -> Result<Matrix, Fault> {
    let a = job.contiguous(a)?;
    let product = |a: &Matrix, b: &Matrix| matmul(job, a, b);
    let unit = unit_scale(largest(entries(&a))).min(1.0);
    let a1 = scaled(job, &a, |_, _| unit)?;
    let a2 = product(&a1, &a1)?;
    let a4 = product(&a2, &a2)?;
    let a6 = product(&a4, &a2)?;

    // The powers' norms bound the error too, and ask for fewer squarings, each of which costs
    // accuracy (Al-Mohy and Higham, 2009).
    let size = libm::pow(one_norm(&a4), 1.0 / 4.0).max(libm::pow(one_norm(&a6), 1.0 / 6.0));
    let halved = -libm::ilogb(unit);
    let more = (libm::log2(size / REACH).ceil() as i32).max(-halved.min(MOST_SAVED));

    // The numerator's coefficients, with the remaining halvings folded in.
    let mut c = [1.0; 14];
    for k in 1..14 {
        c[k] = libm::ldexp(c[k - 1] * (14 - k) as f64 / (k * (27 - k)) as f64, -more);
    }
    let eye = identity(job, a.rows())?;
    let even_powers = |c: &[f64]| {
        let high = product(&a6, &sum(job, &[(c[12], &a6), (c[10], &a4), (c[8], &a2)])?)?;
        sum(job, &[(1.0, &high), (c[6], &a6), (c[4], &a4), (c[2], &a2), (c[0], &eye)])
    };
    let (even, odd) = (even_powers(&c)?, product(&a1, &even_powers(&c[1..])?)?);
    let mut result = sum(job, &[(1.0, &even), (1.0, &odd)])?;
    let denominator = Lu::new(job, sum(job, &[(1.0, &even), (-1.0, &odd)])?)?;
    denominator.solve(job, entries_mut(&mut result), a.cols())?;
    (0..halved + more).try_fold(result, |result, _| product(&result, &result))
}

/// A weighted sum of contiguous matrices of one shape.
fn sum(job: Job, terms: &[(f64, &Matrix)]) -> Result<Matrix, Fault> {
    job.fill(terms[0].1.shape(), &|start, out: &mut [f64]| {
        out.fill(0.0);
        for &(weight, term) in terms {
            let term = &entries::<f64>(term)[start..];
            out.iter_mut().zip(term).for_each(|(out, entry)| *out += weight * entry);
        }
        Ok(())
    })
}
