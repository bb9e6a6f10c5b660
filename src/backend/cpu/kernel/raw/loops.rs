//! One vector loop for each operation and element type, in the best instruction set at hand.

use super::Grid;
use crate::ops::elementwise::{self, Binary, BinaryVisitor, Unary, UnaryVisitor};
use crate::ops::{BinaryOp, UnaryOp};
use crate::value::{DType, Element, with_element};
use pulp::{Arch, Simd, WithSimd};
use std::marker::PhantomData;

/// Takes the result, three operands of which it may ignore the later ones, and their length. The
/// result must overlap no operand.
#[derive(Clone, Copy)]
pub struct Loop(pub(super) unsafe fn(*mut u8, *const u8, *const u8, *const u8, usize));

impl Loop {
    pub fn unary(op: UnaryOp, dtype: DType) -> Option<Self> {
        elementwise::unary(op, dtype, Choose)
    }

    pub fn binary(op: BinaryOp, dtype: DType) -> Option<Self> {
        elementwise::binary(op, dtype, Choose)
    }

    pub fn cast(from: DType, to: DType) -> Self {
        with_element!(from, T => with_element!(to, U => Self(enter::<Cast<T, U>>)))
    }

    pub fn select(dtype: DType) -> Self {
        match dtype.bytes() {
            1 => Self(enter::<Select<u8>>),
            4 => Self(enter::<Select<u32>>),
            _ => Self(enter::<Select<u64>>),
        }
    }

    /// Applies a loop of one operand.
    ///
    /// # Safety
    /// `words` must hold entries of the operand's type. `to` must be dense and writable for as
    /// many of the result's type, which no other thread uses.
    pub unsafe fn apply(self, words: &[u64], to: Grid) {
        let from = words.as_ptr().cast();
        // SAFETY: the caller's promise.
        unsafe { self.0(to.first(), from, from, from, words.len()) }
    }
}

struct Choose;

impl UnaryVisitor for Choose {
    type Output = Loop;

    fn visit<T: Element, F: Unary<T>>(self) -> Loop {
        Loop(enter::<Map<T, F>>)
    }
}

impl BinaryVisitor for Choose {
    type Output = Loop;

    fn visit<T: Element, F: Binary<T>>(self) -> Loop {
        Loop(enter::<Zip<T, F>>)
    }
}

trait Body {
    type Output;

    /// The result's entry at `index`, which must be inside the operands.
    unsafe fn at(operands: [*const u8; 3], index: usize) -> Self::Output;
}

#[inline(always)]
unsafe fn read<T>(operand: *const u8, index: usize) -> T {
    // SAFETY: the contract of `Body::at`.
    unsafe { operand.cast::<T>().add(index).read() }
}

struct Map<T, F>(PhantomData<(T, F)>);

impl<T, F: Unary<T>> Body for Map<T, F> {
    type Output = F::Output;

    #[inline(always)]
    unsafe fn at([x, ..]: [*const u8; 3], index: usize) -> F::Output {
        // SAFETY: the caller's promise.
        F::apply(unsafe { read(x, index) })
    }
}

struct Zip<T, F>(PhantomData<(T, F)>);

impl<T, F: Binary<T>> Body for Zip<T, F> {
    type Output = F::Output;

    #[inline(always)]
    unsafe fn at([a, b, _]: [*const u8; 3], index: usize) -> F::Output {
        // SAFETY: the caller's promise.
        unsafe { F::apply(read(a, index), read(b, index)) }
    }
}

struct Cast<T, U>(PhantomData<(T, U)>);

impl<T: Element, U: Element> Body for Cast<T, U> {
    type Output = U;

    #[inline(always)]
    unsafe fn at([x, ..]: [*const u8; 3], index: usize) -> U {
        // SAFETY: the caller's promise.
        unsafe { read::<T>(x, index) }.cast()
    }
}

struct Select<T>(PhantomData<T>);

impl<T> Body for Select<T> {
    type Output = T;

    #[inline(always)]
    unsafe fn at([condition, a, b]: [*const u8; 3], index: usize) -> T {
        // SAFETY: the caller's promise.
        let (condition, a, b) = unsafe { (read(condition, index), read(a, index), read(b, index)) };
        std::hint::select_unpredictable(condition, a, b)
    }
}

unsafe fn enter<B: Body>(result: *mut u8, a: *const u8, b: *const u8, c: *const u8, len: usize) {
    Arch::new().dispatch(Call::<B> { result: result.cast(), operands: [a, b, c], len });
}

struct Call<B: Body> {
    result: *mut B::Output,
    operands: [*const u8; 3],
    len: usize,
}

impl<B: Body> WithSimd for Call<B> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for index in 0..self.len {
            // SAFETY: whoever calls a `Loop` passes `len` entries of the right types.
            unsafe { self.result.add(index).write(B::at(self.operands, index)) };
        }
    }
}
