//! Stable sorting.

use super::key::{Key, Keyed, wide_keys};
use crate::backend::Fault;
use crate::backend::cpu::routine::job::{Done, Job, PIECE};
use crate::backend::cpu::routine::select::compress;
use crate::backend::cpu::routine::strided::{entries, entries_mut, lanes_as_rows};
use crate::value::{DType, Element, Matrix, with_element};

pub fn sort(job: Job, matrix: &Matrix, axis: usize, descending: bool) -> Result<Matrix, Fault> {
    let lanes = &job.contiguous(&lanes_as_rows(matrix.clone(), axis))?;
    let sorted = match lanes.dtype() {
        DType::Bool => sort_as_i32::<bool>(job, lanes, descending),
        DType::U8 => sort_as_i32::<u8>(job, lanes, descending),
        DType::I32 => sort_rows::<i32>(job, lanes, descending),
        DType::I64 => sort_rows::<i64>(job, lanes, descending),
        DType::F32 => sort_rows::<f32>(job, lanes, descending),
        DType::F64 => sort_rows::<f64>(job, lanes, descending),
    };
    Ok(lanes_as_rows(sorted?, axis))
}

fn sort_as_i32<T: Element>(job: Job, rows: &Matrix, descending: bool) -> Result<Matrix, Fault> {
    let sorted = sort_rows::<i32>(job, &job.map(rows, T::cast::<i32>)?, descending)?;
    job.map(&sorted, i32::cast::<T>)
}

fn sort_rows<T: Keyed>(job: Job, rows: &Matrix, descending: bool) -> Result<Matrix, Fault> {
    let len = rows.cols();
    let mut sorted =
        job.map(rows, move |entry: T| bytemuck::cast::<_, T>(entry.key(descending)))?;
    job.row_chunks(entries_mut::<T>(&mut sorted), len, &|first, out| {
        let source = &entries::<T>(rows)[first * len..][..out.len()];
        for row in out.chunks_exact_mut(len) {
            T::Key::sort(job, bytemuck::cast_slice_mut(row))?;
        }
        job.chunks(out, PIECE, &|_, out| {
            out.iter_mut().for_each(|key| *key = T::from_key(bytemuck::cast(*key), descending));
            Ok(())
        })?;
        if T::DTYPE.is_float() {
            for (row, source) in out.chunks_exact_mut(len).zip(source.chunks_exact(len)) {
                restore_zeros(row, source, descending);
            }
        }
        Ok(())
    })?;
    Ok(sorted)
}

/// 0 and -0 share a key, and a stable sort leaves them in the order in which they came.
fn restore_zeros<T: Keyed>(sorted: &mut [T], source: &[T], descending: bool) {
    let zero = T::default();
    let first = sorted.partition_point(|&x| if descending { x > zero } else { x < zero });
    let zeros = sorted[first..].iter_mut().take_while(|entry| **entry == zero);
    zeros.zip(source.iter().filter(|&&entry| entry == zero)).for_each(|(out, &entry)| *out = entry);
}

pub fn unique(job: Job, matrix: &Matrix) -> Result<Matrix, Fault> {
    let sorted = sort(job, &job.flattened(matrix)?, 0, false)?;
    let is_new = with_element!(sorted.dtype(), T => first_of_each::<T>(job, &sorted))?;
    compress(job, &sorted, &is_new)
}

fn first_of_each<T: Element>(job: Job, sorted: &Matrix) -> Result<Matrix, Fault> {
    let all = entries::<T>(sorted);
    job.tabulate(sorted.shape(), move |k, _| {
        // Only NaN cannot be compared with itself, and only NaN follows it.
        k == 0 || (all[k - 1] != all[k]) & all[k - 1].partial_cmp(&all[k - 1]).is_some()
    })
}

pub fn argsort(job: Job, matrix: &Matrix, axis: usize, descending: bool) -> Result<Matrix, Fault> {
    let keys = wide_keys(job, &lanes_as_rows(matrix.clone(), axis), descending)?;
    let len = keys.cols();
    let mut order = job.tabulate(keys.shape(), |_, position| position as i64)?;
    job.row_chunks(entries_mut(&mut order), len, &|first, out| {
        let keys = entries(&keys)[first * len..].chunks_exact(len);
        out.chunks_exact_mut(len).zip(keys).try_for_each(|(out, keys)| arrange(job, out, keys))
    })?;
    Ok(lanes_as_rows(order, axis))
}

/// Orders positions by their keys, and then by themselves. Each is sorted as one integer, under as
/// many leading bits of its key as fit; those that tie there are then arranged by the rest.
fn arrange(job: Job, positions: &mut [i64], keys: &[i64]) -> Done {
    let (low, high) = positions.iter().fold((i64::MAX, i64::MIN), |(low, high), &position| {
        (low.min(keys[position as usize]), high.max(keys[position as usize]))
    });
    if low >= high {
        return Ok(());
    }
    let position_bits = keys.len().ilog2() + 1;
    let dropped = (high.abs_diff(low).ilog2() + 1).saturating_sub(63 - position_bits);
    job.chunks(positions, PIECE, &|_, positions| {
        for position in positions {
            let leading = keys[*position as usize].wrapping_sub(low) as u64 >> dropped;
            *position |= (leading << position_bits) as i64;
        }
        Ok(())
    })?;
    i64::sort(job, positions)?;

    let leading = |packed: &i64| packed >> position_bits;
    let mut starts: Vec<usize> = (PIECE..positions.len())
        .step_by(PIECE)
        .map(|k| positions.partition_point(|packed| leading(packed) < leading(&positions[k])))
        .collect();
    starts.dedup();
    let start = |piece: usize| piece.checked_sub(1).map_or(0, |piece| starts[piece]);
    job.pieces(positions, 0..starts.len() + 1, &start, &|_, positions| {
        for tied in positions.chunk_by_mut(|a, b| leading(a) == leading(b)) {
            tied.iter_mut().for_each(|packed| *packed &= (1 << position_bits) - 1);
            if dropped > 0 && tied.len() > 1 {
                arrange(job, tied, keys)?;
            }
        }
        Ok(())
    })
}
