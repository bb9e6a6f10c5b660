//! The aggregates that never round.

use super::Fold;
use crate::ops::number::{self, Number, is_nan};
use std::marker::PhantomData;

/// An operation whose order of evaluation does not matter.
pub trait Monoid<T: Number>: 'static {
    const IDENTITY: T;

    fn join(a: T, b: T) -> T;

    /// The join of at least one entry.
    #[inline(always)]
    fn over(entries: &[T]) -> T {
        entries.iter().copied().fold(Self::IDENTITY, Self::join)
    }
}

macro_rules! monoids {
    ($($name:ident $identity:ident $join:path $(, $better:path)?;)*) => {$(
        pub struct $name;

        impl<T: Number> Monoid<T> for $name {
            const IDENTITY: T = T::$identity;

            #[inline(always)]
            fn join(a: T, b: T) -> T {
                $join(a, b)
            }

            $(#[inline(always)]
            fn over(entries: &[T]) -> T {
                extreme(entries, i64::$identity, $better)
            })?
        }
    )*};
}

monoids! {
    Plus ZERO T::plus;
    Times ONE T::times;
    Least HIGHEST number::min, Ord::min;
    Greatest LOWEST number::max, Ord::max;
}

/// Compares floats as integers of the same order, because the compiler vectorises only an integer
/// minimum or maximum.
#[inline(always)]
fn extreme<T: Number>(entries: &[T], worst: i64, better: impl Fn(i64, i64) -> i64) -> T {
    let flip = |bits: i64| if T::DTYPE.is_float() { bits ^ (bits >> 63 & i64::MAX) } else { bits };
    let (mut best, mut any_nan) = (worst, 0);
    for &x in entries {
        best = better(best, flip(bytemuck::cast(x)));
        any_nan |= -i64::from(is_nan(x));
    }
    // All ones is a NaN.
    bytemuck::cast(flip(best) | any_nan)
}

/// Minima and maxima, and the sums and products of integers.
pub struct Exact<T, M>(PhantomData<fn() -> (T, M)>);

impl<T: Number, M: Monoid<T>> Fold for Exact<T, M> {
    type Entry = T;
    type State = T;
    type Output = T;
    const EMPTY: T = M::IDENTITY;
    const SHORT: usize = 12;

    #[inline(always)]
    fn push(state: T, x: T, _: usize) -> T {
        M::join(state, x)
    }

    #[inline(always)]
    fn run(entries: &[T]) -> T {
        M::over(entries)
    }

    #[inline(always)]
    fn merge(a: T, b: T) -> T {
        M::join(a, b)
    }

    #[inline(always)]
    fn finish(state: T, _: usize) -> T {
        state
    }
}

/// Where the least or greatest entry first is. The state is that entry and its position.
pub struct Position<T, M>(PhantomData<fn() -> (T, M)>);

#[inline(always)]
fn same<T: Number>(a: T, b: T) -> bool {
    (a == b) | is_nan(a) & is_nan(b)
}

impl<T: Number, M: Monoid<T>> Fold for Position<T, M> {
    type Entry = T;
    type State = [T; 2];
    type Output = i64;
    const EMPTY: [T; 2] = [M::IDENTITY, T::HIGHEST];
    const SHORT: usize = 16;

    #[inline(always)]
    fn push(state: [T; 2], x: T, position: usize) -> [T; 2] {
        Self::merge(state, [x, T::from_int(position as i64)])
    }

    #[inline(always)]
    fn run(entries: &[T]) -> [T; 2] {
        let best = M::over(entries);
        let mut first = u32::MAX;
        for (index, &x) in entries.iter().enumerate() {
            first = first.min(if same(x, best) { index as u32 } else { u32::MAX });
        }
        [best, T::from_int(first.into())]
    }

    #[inline(always)]
    fn merge([a, a_at]: [T; 2], [b, b_at]: [T; 2]) -> [T; 2] {
        let best = M::join(a, b);
        let candidate = |x, at| if same(x, best) { at } else { T::HIGHEST };
        let (a_at, b_at) = (candidate(a, a_at), candidate(b, b_at));
        [best, if a_at < b_at { a_at } else { b_at }]
    }

    #[inline(always)]
    fn finish([_, position]: [T; 2], _: usize) -> i64 {
        position.cast()
    }

    #[inline(always)]
    fn relocate([best, position]: [T; 2], to: impl Fn(usize) -> usize) -> [T; 2] {
        [best, T::from_int(to(position.cast::<i64>() as usize) as i64)]
    }
}
