//! Vectors of either float type, on any instruction set.

use super::Store;
use crate::value::Element;
use pulp::{MemMask, Simd};

pub trait Lanes: Element {
    type Vector<S: Simd>: Copy;
    type Mask<S: Simd>: Copy;

    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn add_lanes<S: Simd>(simd: S, terms: [Self::Vector<S>; 2]) -> Self::Vector<S>;
    fn multiply_lanes<S: Simd>(simd: S, factors: [Self::Vector<S>; 2]) -> Self::Vector<S>;
    /// `x * y + z`, rounded once where the processor can.
    fn multiply_add<S: Simd>(simd: S, xyz: [Self::Vector<S>; 3]) -> Self::Vector<S>;
    fn total<S: Simd>(simd: S, vector: Self::Vector<S>) -> Self;
    fn first_lanes<S: Simd>(simd: S, len: usize) -> Self::Mask<S>;
    /// # Safety
    /// The lanes of the mask must be readable. The others become 0.
    unsafe fn load_masked<S: Simd>(
        simd: S,
        mask: Self::Mask<S>,
        from: *const Self,
    ) -> Self::Vector<S>;
    /// # Safety
    /// The lanes of the mask must be writable.
    unsafe fn store_masked<S: Simd>(
        simd: S,
        mask: Self::Mask<S>,
        to: *mut Self,
        vector: Self::Vector<S>,
    );
}

macro_rules! lanes {
    ($type:ty, $vector:ident, $mask:ident, $splat:ident, $add:ident, $mul:ident, $mul_add:ident, $sum:ident, $between:ident, $load:ident, $store:ident) => {
        impl Lanes for $type {
            type Vector<S: Simd> = S::$vector;
            // A bare mask makes pulp use the masked instruction, and not call a routine.
            type Mask<S: Simd> = S::$mask;

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }

            #[inline(always)]
            fn add_lanes<S: Simd>(simd: S, [x, y]: [S::$vector; 2]) -> S::$vector {
                simd.$add(x, y)
            }

            #[inline(always)]
            fn multiply_lanes<S: Simd>(simd: S, [x, y]: [S::$vector; 2]) -> S::$vector {
                simd.$mul(x, y)
            }

            #[inline(always)]
            fn multiply_add<S: Simd>(simd: S, [x, y, z]: [S::$vector; 3]) -> S::$vector {
                simd.$mul_add(x, y, z)
            }

            #[inline(always)]
            fn total<S: Simd>(simd: S, vector: S::$vector) -> Self {
                simd.$sum(vector)
            }

            #[inline(always)]
            fn first_lanes<S: Simd>(simd: S, len: usize) -> S::$mask {
                simd.$between(0, len as _).mask()
            }

            #[inline(always)]
            unsafe fn load_masked<S: Simd>(
                simd: S,
                mask: S::$mask,
                from: *const Self,
            ) -> S::$vector {
                // SAFETY: the caller's promise.
                unsafe { simd.$load(MemMask::new(mask), from) }
            }

            #[inline(always)]
            unsafe fn store_masked<S: Simd>(simd: S, mask: S::$mask, to: *mut Self, x: S::$vector) {
                // SAFETY: the caller's promise.
                unsafe { simd.$store(MemMask::new(mask), to, x) }
            }
        }
    };
}

lanes! { f32, f32s, m32s, splat_f32s, add_f32s, mul_f32s, mul_add_e_f32s, reduce_sum_f32s,
mask_between_m32s, mask_load_ptr_f32s, mask_store_ptr_f32s }
lanes! { f64, f64s, m64s, splat_f64s, add_f64s, mul_f64s, mul_add_e_f64s, reduce_sum_f64s,
mask_between_m64s, mask_load_ptr_f64s, mask_store_ptr_f64s }

#[inline(always)]
pub const fn lanes<T: Lanes, S: Simd>() -> usize {
    size_of::<T::Vector<S>>() / size_of::<T>()
}

/// The most vectors of a row that a kernel holds at once.
#[inline(always)]
pub const fn widest<S: Simd>() -> usize {
    if S::REGISTER_COUNT >= 32 { 4 } else { 2 }
}

/// Adjacent entries that fill `N` vectors, the last perhaps in part.
#[derive(Clone, Copy)]
pub struct Run<T: Lanes, S: Simd, const N: usize> {
    simd: S,
    len: usize,
    last: T::Mask<S>,
}

impl<T: Lanes, S: Simd, const N: usize> Run<T, S, N> {
    const LANES: usize = lanes::<T, S>();

    #[inline(always)]
    pub fn new(simd: S, len: usize) -> Self {
        debug_assert_eq!(len.div_ceil(Self::LANES), N);
        Self { simd, len, last: T::first_lanes(simd, len - (N - 1) * Self::LANES) }
    }

    #[inline(always)]
    pub fn zeros(self) -> [T::Vector<S>; N] {
        [T::splat(self.simd, T::default()); N]
    }

    /// # Safety
    /// The run must be readable at `from`.
    #[inline(always)]
    pub unsafe fn load(self, from: *const T) -> [T::Vector<S>; N] {
        // Only with AVX-512 does a masked load cost no more than a plain one.
        let is_plain = size_of::<T::Vector<S>>() < 64 && self.len == N * Self::LANES;
        let mut vectors = self.zeros();
        for (at, vector) in vectors.iter_mut().enumerate() {
            // SAFETY: every vector but the last lies inside the run, and so does the mask.
            *vector = unsafe {
                let from = from.add(at * Self::LANES);
                if at + 1 < N || is_plain {
                    from.cast::<T::Vector<S>>().read_unaligned()
                } else {
                    T::load_masked(self.simd, self.last, from)
                }
            };
        }
        vectors
    }

    /// # Safety
    /// The run must be writable at `to`, and readable unless it is replaced.
    #[inline(always)]
    pub unsafe fn store(self, store: Store, to: *mut T, mut sums: [T::Vector<S>; N]) {
        // SAFETY: as in `load`.
        unsafe {
            if store != Store::Replace {
                let (sign, old) = (T::splat(self.simd, store.sign()), self.load(to));
                for at in 0..N {
                    sums[at] = T::multiply_add(self.simd, [sign, sums[at], old[at]]);
                }
            }
            for (at, &sum) in sums.iter().enumerate() {
                let to = to.add(at * Self::LANES);
                if at + 1 < N || self.len == N * Self::LANES {
                    to.cast::<T::Vector<S>>().write_unaligned(sum);
                } else {
                    T::store_masked(self.simd, self.last, to, sum);
                }
            }
        }
    }

    /// Adds `weight` times `row` to `sums`.
    #[inline(always)]
    pub fn add_weighted(self, sums: &mut [T::Vector<S>; N], weight: T, row: [T::Vector<S>; N]) {
        let weight = T::splat(self.simd, weight);
        for at in 0..N {
            sums[at] = T::multiply_add(self.simd, [weight, row[at], sums[at]]);
        }
    }
}
