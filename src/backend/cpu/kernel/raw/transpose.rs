//! Transposes small blocks of entries with vector shuffles.

use bytemuck::Pod;
use std::mem::MaybeUninit;

/// The rows that an aggregate takes side by side.
pub const LANES: usize = 16;
/// The most columns of such rows.
pub const NARROW: usize = 32;

/// Room for the columns of a few narrow rows.
#[repr(align(64))]
pub struct Columns<T>(MaybeUninit<[[T; LANES]; NARROW]>);

impl<T: Pod> Columns<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    /// The columns of 1 to `LANES` rows. The first row stands in for those that are missing.
    #[inline(always)]
    pub fn of<'a>(&'a mut self, rows: &'a [T], width: usize) -> &'a [[T; LANES]] {
        assert!((1..=NARROW).contains(&width));
        let (from, to) = (rows.as_ptr(), self.0.as_mut_ptr().cast::<[T; LANES]>());
        let full = rows.len() == LANES * width;
        // SAFETY: every arm reads only `rows`, and writes all of the first `width` columns.
        unsafe {
            match width {
                1 if full => return rows.as_chunks().0,
                2 if full => deal::<T, 2>(from, to),
                3 if full => deal::<T, 3>(from, to),
                _ if full && transpose(from, width, to.cast(), LANES, [LANES, width]) => {}
                _ => {
                    for col in 0..width {
                        to.add(col).write([rows[col]; LANES]);
                        for (lane, &entry) in rows[col..].iter().step_by(width).enumerate() {
                            (*to.add(col))[lane] = entry;
                        }
                    }
                }
            }
            std::slice::from_raw_parts(to, width)
        }
    }
}

/// With a constant width, the compiler finds the shuffles.
#[inline(always)]
unsafe fn deal<T: Pod, const WIDTH: usize>(from: *const T, to: *mut [T; LANES]) {
    // SAFETY: the caller has `LANES` rows at `from`, and room for `WIDTH` columns at `to`.
    let rows = unsafe { from.cast::<[[T; WIDTH]; LANES]>().read() };
    for col in 0..WIDTH {
        let mut column = [T::zeroed(); LANES];
        column.iter_mut().zip(&rows).for_each(|(entry, row)| *entry = row[col]);
        // SAFETY: as above.
        unsafe { to.add(col).write(column) };
    }
}

/// Writes the rows of `from` as the columns of `to`, or gives false when shuffles cannot do that.
///
/// # Safety
/// `from` must have rows of this shape, `from_step` entries apart. `to` must have room for the
/// transposed rows, `to_step` apart, and not overlap `from`.
#[inline(always)]
pub unsafe fn transpose<T>(
    from: *const T,
    from_step: usize,
    to: *mut T,
    to_step: usize,
    shape: [usize; 2],
) -> bool {
    #[cfg(target_arch = "x86_64")]
    if size_of::<T>() >= 4 && shape[0] >= 8 && shape[1] >= 4 && is_x86_feature_detected!("avx") {
        // SAFETY: the caller's promise, on a processor with AVX.
        unsafe { avx::transpose(from, from_step, to, to_step, shape) };
        return true;
    }
    _ = (from, from_step, to, to_step, shape);
    false
}

#[cfg(target_arch = "x86_64")]
mod avx {
    use std::arch::x86_64::*;

    /// In blocks of four columns and as many rows as fill a vector. Those at the edges overlap.
    #[target_feature(enable = "avx")]
    pub unsafe fn transpose<T>(
        from: *const T,
        from_step: usize,
        to: *mut T,
        to_step: usize,
        [rows, cols]: [usize; 2],
    ) {
        let height = size_of::<__m256>() / size_of::<T>();
        for col in (0..cols.div_ceil(4)).map(|block| (4 * block).min(cols - 4)) {
            for row in (0..rows.div_ceil(height)).map(|block| (height * block).min(rows - height)) {
                // SAFETY: the block lies inside the shape, which the caller vouches for.
                unsafe {
                    let (from, to) = (from.add(row * from_step + col), to.add(col * to_step + row));
                    // Half a vector from a row in the block's upper half, and half from the lower.
                    let pair = |row: usize, col: usize| {
                        let upper = from.add(row * from_step + col);
                        _mm256_loadu2_m128(upper.add(height / 2 * from_step).cast(), upper.cast())
                    };
                    let (a, b, c, d) = if height == 4 {
                        (pair(0, 0), pair(1, 0), pair(0, 2), pair(1, 2))
                    } else {
                        let (a, b, c, d) = (pair(0, 0), pair(1, 0), pair(2, 0), pair(3, 0));
                        let (left, right) = (_mm256_unpacklo_ps, _mm256_unpackhi_ps);
                        (left(a, b), left(c, d), right(a, b), right(c, d))
                    };
                    let store =
                        |col: usize, column| _mm256_storeu_ps(to.add(col * to_step).cast(), column);
                    store(0, _mm256_shuffle_ps::<0x44>(a, b));
                    store(1, _mm256_shuffle_ps::<0xee>(a, b));
                    store(2, _mm256_shuffle_ps::<0x44>(c, d));
                    store(3, _mm256_shuffle_ps::<0xee>(c, d));
                }
            }
        }
    }
}
