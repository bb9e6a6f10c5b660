//! Integers that sort as entries do: NaN last in either direction, and both zeros equal.

use crate::backend::Fault;
use crate::backend::cpu::routine::job::{Done, Job, PIECE};
use crate::value::{DType, Element, Matrix, with_element};
use bytemuck::Pod;
use rayon::slice::ParallelSliceMut;

pub trait Key: Pod + Ord + Send + Sync {
    fn sort(job: Job, keys: &mut [Self]) -> Done;
}

/// An entry whose key has its size, so that it can be sorted where it lies.
pub trait Keyed: Element + Pod {
    type Key: Key;

    fn key(self, descending: bool) -> Self::Key;
    fn from_key(key: Self::Key, descending: bool) -> Self;
}

macro_rules! keys {
    ($int:ty, $float:ty) => {
        impl Key for $int {
            fn sort(job: Job, keys: &mut [Self]) -> Done {
                #[cfg(target_arch = "x86_64")]
                if let Some(simd) = pulp::x86::V4::try_new() {
                    return super::avx512::sort(job, simd, keys);
                }
                job.threads.run(keys.len() > PIECE, |pooled| {
                    if pooled { keys.par_sort_unstable() } else { keys.sort_unstable() }
                });
                Ok(())
            }
        }

        impl Keyed for $int {
            type Key = $int;

            #[inline(always)]
            fn key(self, descending: bool) -> $int {
                self ^ -<$int>::from(descending)
            }

            #[inline(always)]
            fn from_key(key: $int, descending: bool) -> Self {
                key.key(descending)
            }
        }

        impl Keyed for $float {
            type Key = $int;

            #[inline(always)]
            fn key(self, descending: bool) -> $int {
                // Adding 0 turns -0 into 0. A negative float's other bits count the wrong way.
                let bits = (self + 0.0).to_bits() as $int;
                let key = bits ^ (bits >> (<$int>::BITS - 1) & <$int>::MAX);
                if self.is_nan() { <$int>::MAX } else { key.key(descending) }
            }

            #[inline(always)]
            fn from_key(key: $int, descending: bool) -> Self {
                let key = key.key(descending);
                let entry = Self::from_bits((key ^ (key >> (<$int>::BITS - 1) & <$int>::MAX)) as _);
                if entry.is_nan() { Self::NAN } else { entry }
            }
        }
    };
}

keys!(i32, f32);
keys!(i64, f64);

/// What `wide_keys` gives for NaN.
pub const NAN: i64 = i64::MAX;

/// A new contiguous matrix of `i64` keys, whatever the element type.
pub fn wide_keys(job: Job, matrix: &Matrix, descending: bool) -> Result<Matrix, Fault> {
    with_element!(matrix.dtype(), T => job.map(matrix, move |entry: T| match T::DTYPE {
        DType::F32 | DType::F64 => entry.cast::<f64>().key(descending),
        _ => entry.cast::<i64>().key(descending),
    }))
}
