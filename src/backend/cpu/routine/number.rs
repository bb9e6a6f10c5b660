//! The arithmetic that routines do on entries: integers wrap, and bools saturate.

use crate::value::Element;
use std::ops::{Add, BitAnd, BitOr, Mul};

pub trait Number: Element {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! number {
    ($($type:ty),*: $plus:ident, $times:ident) => {$(
        impl Number for $type {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.$plus(other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.$times(other)
            }
        }
    )*};
}

number!(bool: bitor, bitand);
number!(u8, i32, i64: wrapping_add, wrapping_mul);
number!(f32, f64: add, mul);
