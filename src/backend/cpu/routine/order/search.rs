//! Looking entries up in a sorted vector.

use super::key::{Key, NAN, wide_keys};
use crate::backend::Fault;
use crate::backend::cpu::routine::job::Job;
use crate::backend::cpu::routine::strided::{entries, entries_mut};
use crate::backend::routine::column;
use crate::value::{Element, Matrix};
use std::hint::select_unpredictable;

/// Searches that advance together, so that their cache misses overlap.
const TOGETHER: usize = 32;

pub fn search_sorted(job: Job, sorted: &Matrix, matrix: &Matrix) -> Result<Matrix, Fault> {
    let sorted = wide_keys(job, &column(sorted)?, false)?;
    let sorted = entries::<i64>(&sorted);
    let descent = job.first(sorted.len().saturating_sub(1), &|mut range| {
        range.find(|&position| sorted[position] > sorted[position + 1])
    })?;
    if let Some(position) = descent {
        return Err(Fault::Unsorted { position });
    }
    look_up(job, sorted, &wide_keys(job, matrix, false)?, |_, before| before as i64)
}

pub fn is_in(job: Job, matrix: &Matrix, values: &Matrix) -> Result<Matrix, Fault> {
    let keys = wide_keys(job, matrix, false)?;
    let mut members = wide_keys(job, values, false)?;
    let members = entries_mut::<i64>(&mut members);
    let floats = matrix.dtype().is_float();
    let (low, high) = members
        .iter()
        .fold((i64::MAX, i64::MIN), |(low, high), &key| (low.min(key), high.max(key)));
    if !floats && high.abs_diff(low) / 8 < (keys.numel() + members.len()) as u64 {
        let last = high.abs_diff(low) as usize + 1;
        let mut table = job.tabulate([1, last / 8 + 1], |_, _| 0u8)?;
        let table = entries_mut::<u8>(&mut table);
        // Keys outside the table all land on its last bit, which stays clear.
        let bit = move |key: i64| (key.wrapping_sub(low) as u64).min(last as u64) as usize;
        members.iter().for_each(|&key| table[bit(key) / 8] |= 1 << (bit(key) % 8));
        let table = &*table;
        return job.map(&keys, move |key| table[bit(key) / 8] >> (bit(key) % 8) & 1 == 1);
    }
    i64::sort(job, members)?;
    let members = &members[..members.partition_point(|&key| !floats || key != NAN)];
    look_up(job, members, &keys, |key, before| members.get(before) == Some(&key))
}

/// `answer` is given each key, and how many of `sorted` are below it.
fn look_up<T: Element>(
    job: Job,
    sorted: &[i64],
    keys: &Matrix,
    answer: impl Fn(i64, usize) -> T + Sync,
) -> Result<Matrix, Fault> {
    job.fill(keys.shape(), &|start, out: &mut [T]| {
        let keys = entries::<i64>(keys)[start..].chunks(TOGETHER);
        for (out, keys) in out.chunks_mut(TOGETHER).zip(keys) {
            let mut before = [0; TOGETHER];
            // Each answer is one of the `candidates` counts from its `before` on.
            let mut candidates = sorted.len() + 1;
            while candidates > 1 {
                let half = candidates / 2;
                for (before, &key) in before.iter_mut().zip(keys) {
                    let next = *before + half;
                    *before = select_unpredictable(sorted[next - 1] < key, next, *before);
                }
                candidates -= half;
            }
            for ((out, &key), before) in out.iter_mut().zip(keys).zip(before) {
                *out = answer(key, before);
            }
        }
        Ok(())
    })
}
