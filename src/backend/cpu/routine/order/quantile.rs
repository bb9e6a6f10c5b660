//! Quantiles, by selection.

use super::key::{Keyed, NAN, wide_keys};
use crate::backend::Fault;
use crate::backend::cpu::routine::job::Job;
use crate::backend::cpu::routine::strided::{Grid, entries_mut, lanes_as_rows};
use crate::value::{DType, Matrix};

pub fn quantile(
    job: Job,
    matrix: &Matrix,
    q: f64,
    axis: usize,
    skip_nan: bool,
) -> Result<Matrix, Fault> {
    if !(0.0..=1.0).contains(&q) {
        return Err(Fault::Quantile(q));
    }
    let mut keys = wide_keys(job, &lanes_as_rows(matrix.clone(), axis), false)?;
    let [lanes, len] = keys.shape();
    // Each lane's answer is left in place of its first key.
    job.row_chunks(entries_mut(&mut keys), len, &|_, keys| {
        for lane in keys.chunks_exact_mut(len) {
            lane[0] = select(lane, q, skip_nan).to_bits() as i64;
        }
        Ok(())
    })?;
    let answers = Grid::<i64>::of(&keys);
    let answer =
        |lane| if len == 0 { f64::NAN } else { f64::from_bits(answers.at(lane, 0) as u64) };
    let result = match matrix.dtype() {
        DType::F32 => job.tabulate([lanes, 1], |lane, _| answer(lane) as f32),
        _ => job.tabulate([lanes, 1], |lane, _| answer(lane)),
    };
    Ok(lanes_as_rows(result?, axis))
}

fn select(keys: &mut [i64], q: f64, skip_nan: bool) -> f64 {
    let count = keys.iter().filter(|&&key| key != NAN).count();
    if count == 0 || count < keys.len() && !skip_nan {
        return f64::NAN;
    }
    let place = q * (count - 1) as f64;
    let (_, &mut key, above) = keys.select_nth_unstable(place as usize);
    let (low, weight) = (f64::from_key(key, false), place.fract());
    if weight == 0.0 {
        return low;
    }
    let high = f64::from_key(above.iter().copied().min().unwrap_or(key), false);
    let gap = high - low;
    if weight == 0.5 {
        low.midpoint(high)
    } else if !gap.is_finite() {
        low * (1.0 - weight) + high * weight
    } else if weight < 0.5 {
        low + gap * weight
    } else {
        high - gap * (1.0 - weight)
    }
}
