//! The two ways in which entries fill vectors: one long line along them, or short lines across.

use crate::ops::number::Number;

/// The types in which aggregates read entries.
pub trait Entry: Number {
    /// An integer that stands for an entry, because integer minima and maxima vectorise best.
    type Key: Copy + Ord;

    /// Keys have the order of their entries, with every NaN at one end.
    fn key(self, nan_is_greatest: bool) -> Self::Key;
    fn from_key(key: Self::Key, nan_is_greatest: bool) -> Self;
}

impl Entry for i64 {
    type Key = i64;

    #[inline(always)]
    fn key(self, _: bool) -> i64 {
        self
    }

    #[inline(always)]
    fn from_key(key: i64, _: bool) -> i64 {
        key
    }
}

macro_rules! float_entry {
    ($($type:ty, $key:ty;)*) => {$(
        // Signed bits have NaNs at both ends, and a shift by their number wraps one lot around.
        const _: () = {
            const NANS: $key = (1 << (<$type>::MANTISSA_DIGITS - 1)) - 1;

            #[inline(always)]
            fn flip(bits: $key) -> $key {
                bits ^ (bits >> (<$key>::BITS - 1) & <$key>::MAX)
            }

            impl Entry for $type {
                type Key = $key;

                #[inline(always)]
                fn key(self, nan_is_greatest: bool) -> $key {
                    let shift = if nan_is_greatest { -NANS } else { NANS };
                    flip(self.to_bits().cast_signed()).wrapping_add(shift)
                }

                #[inline(always)]
                fn from_key(key: $key, nan_is_greatest: bool) -> Self {
                    let shift = if nan_is_greatest { -NANS } else { NANS };
                    Self::from_bits(flip(key.wrapping_sub(shift)).cast_unsigned())
                }
            }
        };
    )*};
}

float_entry! {
    f32, i32;
    f64, i64;
}

/// `N` lines of one length, which is not 0. No line's result depends on the others.
pub trait Lines<const N: usize>: Copy {
    type Entry: Entry;

    fn len(self) -> usize;
    fn at(self, line: usize, position: usize) -> Self::Entry;
    /// Joins `lift(line, position, entry)` along each line, in an order that its length decides.
    fn reduce<A: Copy>(
        self,
        empty: A,
        lift: impl Fn(usize, u32, Self::Entry) -> A,
        join: impl Fn(A, A) -> A,
    ) -> [A; N];
}

/// Like `array::from_fn`, but sure to be compiled for its caller's instruction set.
#[inline(always)]
pub fn each<T: Copy, const N: usize>(item: impl Fn(usize) -> T) -> [T; N] {
    let mut all = [item(0); N];
    for (line, slot) in all.iter_mut().enumerate() {
        *slot = item(line);
    }
    all
}

#[derive(Clone, Copy)]
pub struct Along<'a, T>(pub &'a [T]);

impl<T: Entry> Lines<1> for Along<'_, T> {
    type Entry = T;

    #[inline(always)]
    fn len(self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn at(self, _: usize, position: usize) -> T {
        self.0[position]
    }

    /// In 32 interleaved chains, however wide the machine's vectors are, which join pairwise.
    #[inline(always)]
    fn reduce<A: Copy>(
        self,
        empty: A,
        lift: impl Fn(usize, u32, T) -> A,
        join: impl Fn(A, A) -> A,
    ) -> [A; 1] {
        let mut done = 0;
        let Some(last) = self.0.last_chunk::<8>() else {
            let mut all = empty;
            for &x in self.0 {
                (all, done) = (join(all, lift(0, done, x)), done + 1);
            }
            return [all];
        };
        let (long, rest) = self.0.as_chunks::<32>();
        let (short, rest) = rest.as_chunks::<8>();
        let (mut wide, mut lanes) = ([empty; 32], [empty; 8]);
        for chunk in long {
            for lane in 0..32 {
                wide[lane] = join(wide[lane], lift(0, done + lane as u32, chunk[lane]));
            }
            done += 32;
        }
        for lane in 0..8 {
            let (low, high) =
                (join(wide[lane], wide[lane + 8]), join(wide[lane + 16], wide[lane + 24]));
            lanes[lane] = join(low, high);
        }
        for chunk in short {
            for lane in 0..8 {
                lanes[lane] = join(lanes[lane], lift(0, done + lane as u32, chunk[lane]));
            }
            done += 8;
        }
        if !rest.is_empty() {
            // The last eight entries, less those already taken, in place of a scalar tail.
            let start = self.0.len() as u32 - 8;
            for lane in 0..8 {
                let position = start + lane as u32;
                let lifted = lift(0, position, last[lane]);
                lanes[lane] = join(lanes[lane], if position < done { empty } else { lifted });
            }
        }
        for half in [4, 2, 1] {
            for lane in 0..half {
                lanes[lane] = join(lanes[lane], lanes[lane + half]);
            }
        }
        [lanes[0]]
    }
}

/// For each position, the entry of every line.
#[derive(Clone, Copy)]
pub struct Across<'a, T, const N: usize>(pub &'a [[T; N]]);

impl<T: Entry, const N: usize> Lines<N> for Across<'_, T, N> {
    type Entry = T;

    #[inline(always)]
    fn len(self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn at(self, line: usize, position: usize) -> T {
        self.0[position][line]
    }

    /// Each four entries join pairwise first.
    #[inline(always)]
    fn reduce<A: Copy>(
        self,
        empty: A,
        lift: impl Fn(usize, u32, T) -> A,
        join: impl Fn(A, A) -> A,
    ) -> [A; N] {
        let (mut all, mut done) = ([empty; N], 0);
        let (fours, rest) = self.0.as_chunks::<4>();
        for [a, b, c, d] in fours {
            for line in 0..N {
                let low = join(lift(line, done, a[line]), lift(line, done + 1, b[line]));
                let high = join(lift(line, done + 2, c[line]), lift(line, done + 3, d[line]));
                all[line] = join(all[line], join(low, high));
            }
            done += 4;
        }
        for entries in rest {
            for line in 0..N {
                all[line] = join(all[line], lift(line, done, entries[line]));
            }
            done += 1;
        }
        all
    }
}
