//! The aggregates that never round.

use super::Fold;
use super::lines::{Entry, Lines, each};
use crate::ops::number::{self, Number, is_nan};
use crate::value::Element;
use std::marker::PhantomData;

/// An operation whose order of evaluation does not matter.
pub trait Monoid: 'static {
    const IDENTITY: Identity;

    fn join<T: Number>(a: T, b: T) -> T;

    /// The join of each line.
    #[inline(always)]
    fn over<L: Lines<N>, const N: usize>(lines: L) -> [L::Entry; N] {
        lines.reduce(Self::IDENTITY.of(), |_, _, x| x, Self::join)
    }
}

pub enum Identity {
    Zero,
    One,
    Highest,
    Lowest,
}

impl Identity {
    const fn of<T: Number>(self) -> T {
        match self {
            Self::Zero => T::ZERO,
            Self::One => T::ONE,
            Self::Highest => T::HIGHEST,
            Self::Lowest => T::LOWEST,
        }
    }
}

macro_rules! monoids {
    ($($name:ident $identity:ident $join:path $(, $better:path, $greatest:literal)?;)*) => {$(
        pub struct $name;

        impl Monoid for $name {
            const IDENTITY: Identity = Identity::$identity;

            #[inline(always)]
            fn join<T: Number>(a: T, b: T) -> T {
                $join(a, b)
            }

            $(#[inline(always)]
            fn over<L: Lines<N>, const N: usize>(lines: L) -> [L::Entry; N] {
                let worst = Self::IDENTITY.of::<L::Entry>().key($greatest);
                let best = lines.reduce(worst, |_, _, x| x.key($greatest), $better);
                each(|line| Entry::from_key(best[line], $greatest))
            })?
        }
    )*};
}

monoids! {
    Plus Zero T::plus;
    Times One T::times;
    Least Highest number::min, Ord::min, false;
    Greatest Lowest number::max, Ord::max, true;
}

/// Minima and maxima, and the sums and products of integers.
pub struct Exact<T, M>(PhantomData<fn() -> (T, M)>);

impl<T: Entry, M: Monoid> Fold for Exact<T, M> {
    type Entry = T;
    type State = T;
    type Output = T;
    const EMPTY: T = M::IDENTITY.of();

    #[inline(always)]
    fn push(state: T, x: T, _: usize) -> T {
        M::join(state, x)
    }

    #[inline(always)]
    fn run<const N: usize>(lines: impl Lines<N>) -> [T; N] {
        let joined = M::over(lines);
        each(|line| joined[line].cast())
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

impl<T: Entry, M: Monoid> Fold for Position<T, M> {
    type Entry = T;
    type State = [T; 2];
    type Output = i64;
    const EMPTY: [T; 2] = [M::IDENTITY.of(), T::HIGHEST];

    #[inline(always)]
    fn push(state: [T; 2], x: T, position: usize) -> [T; 2] {
        Self::merge(state, [x, T::from_int(position as i64)])
    }

    #[inline(always)]
    fn run<const N: usize>(lines: impl Lines<N>) -> [[T; 2]; N] {
        let best = M::over(lines);
        let candidate = |line: usize, at, x| if same(x, best[line]) { at } else { u32::MAX };
        let first = lines.reduce(u32::MAX, candidate, Ord::min);
        each(|line| [best[line].cast(), T::from_int(first[line].into())])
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
