//! The entries, or the positions, that a mask chooses.

use super::job::{Job, PIECE};
use super::strided::{entries, entries_mut};
use crate::backend::Fault;
use crate::backend::routine::check_mask;
use crate::value::{Element, Matrix, with_element};

pub fn find(job: Job, mask: &Matrix) -> Result<Matrix, Fault> {
    choose(job, mask, |position| position as i64)
}

pub fn compress(job: Job, matrix: &Matrix, mask: &Matrix) -> Result<Matrix, Fault> {
    check_mask(matrix, mask)?;
    let matrix = job.contiguous(matrix)?;
    with_element!(matrix.dtype(), T => {
        let source = entries::<T>(&matrix);
        choose(job, mask, move |position| source[position])
    })
}

fn choose<T: Element>(
    job: Job,
    mask: &Matrix,
    entry: impl Fn(usize) -> T + Sync,
) -> Result<Matrix, Fault> {
    let mask = job.contiguous(mask)?;
    let mask: &[u8] = bytemuck::cast_slice(entries::<bool>(&mask));
    let starts = piece_starts(job, mask)?;
    let pieces = starts.len() - 1;
    let mut chosen = job.matrix(T::DTYPE, [starts[pieces], 1])?;
    job.pieces(entries_mut(&mut chosen), 0..pieces, &|piece| starts[piece], &|piece, out| {
        let (mut next, mut first, mut bits) = (piece * PIECE, 0, 0);
        for out in out {
            while bits == 0 {
                (first, bits) = (next, packed(&mask[next..]));
                next += 64;
            }
            *out = entry(first + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
        Ok(())
    })?;
    Ok(chosen)
}

/// How many are chosen before each piece of the mask, and in all.
fn piece_starts(job: Job, mask: &[u8]) -> Result<Vec<usize>, Fault> {
    let mut starts = vec![0; mask.len().div_ceil(PIECE) + 1];
    job.chunks(&mut starts[1..], 1, &|piece, count| {
        let piece = &mask[piece * PIECE..mask.len().min((piece + 1) * PIECE)];
        count[0] = piece.chunks(128).map(|run| usize::from(run.iter().sum::<u8>())).sum();
        Ok(())
    })?;
    (1..starts.len()).for_each(|piece| starts[piece] += starts[piece - 1]);
    Ok(starts)
}

/// The first 64 flags as bits, so that the loop over them branches once for all 64.
#[inline]
fn packed(flags: &[u8]) -> u64 {
    let Some(flags) = flags.first_chunk::<64>() else {
        return flags.iter().rfold(0, |bits, &flag| bits << 1 | u64::from(flag));
    };
    // The product gathers the low bit of each byte in its top byte.
    let byte =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rfold(0, |bits, eight| bits << 8 | byte(eight))
}
