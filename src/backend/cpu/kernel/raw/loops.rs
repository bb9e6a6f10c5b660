//! One vector loop for each operation and element type, in the best instruction set at hand.

use super::Grid;
use crate::ops::elementwise::{self, Binary, BinaryVisitor, Unary, UnaryVisitor};
use crate::ops::number::Number;
use crate::ops::{BinaryOp, UnaryOp, is_nan};
use crate::value::{DType, Element, with_element};
use pulp::{Arch, Simd, WithSimd};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

/// Loops advance by this many entries, and no more are read of an operand that repeats one value.
pub const CHUNK: usize = 32;

/// Where an operand's entries are.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub first: *mut u8,
    /// Applied to a chunk's position: all ones, or 0 to read the first chunk every time.
    pub mask: usize,
}

impl Place {
    #[inline(always)]
    pub fn whole(first: *mut u8) -> Self {
        Self { first, mask: usize::MAX }
    }
}

/// Takes the result, three operands of which it may ignore the later ones, and their length. The
/// result must overlap no operand.
#[derive(Clone, Copy)]
pub struct Loop(pub(super) unsafe fn(*mut u8, &Place, &Place, &Place, usize));

impl Loop {
    pub fn unary(op: UnaryOp, dtype: DType) -> Option<Self> {
        elementwise::unary(op, dtype, Choose)
    }

    pub fn binary(op: BinaryOp, dtype: DType) -> Option<Self> {
        elementwise::binary(op, dtype, Choose)
    }

    /// `(a inner b) outer c`, or with `flipped`, `c outer (a inner b)`. Each operation rounds as it
    /// does alone. Only the cheapest have such a loop, since only they wait for their stores.
    pub fn pair(inner: BinaryOp, outer: BinaryOp, flipped: bool, dtype: DType) -> Option<Self> {
        fn then<T: Number, const INNER: char>(outer: BinaryOp, flipped: bool) -> Option<Loop> {
            Some(Loop(match (outer, flipped) {
                (BinaryOp::Add, _) => enter::<Pair<T, INNER, '+', false>>,
                (BinaryOp::Mul, _) => enter::<Pair<T, INNER, '*', false>>,
                (BinaryOp::Sub, false) => enter::<Pair<T, INNER, '-', false>>,
                (BinaryOp::Sub, true) => enter::<Pair<T, INNER, '-', true>>,
                _ => return None,
            }))
        }
        fn first<T: Number>(inner: BinaryOp, outer: BinaryOp, flipped: bool) -> Option<Loop> {
            match inner {
                BinaryOp::Add => then::<T, '+'>(outer, flipped),
                BinaryOp::Sub => then::<T, '-'>(outer, flipped),
                BinaryOp::Mul => then::<T, '*'>(outer, flipped),
                _ => None,
            }
        }
        match dtype {
            DType::F32 => first::<f32>(inner, outer, flipped),
            DType::F64 => first::<f64>(inner, outer, flipped),
            _ => None,
        }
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
        let from = &Place::whole(words.as_ptr().cast_mut().cast());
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
    type Output: Copy + PartialOrd;

    /// The result's entry at a chunk's start plus an index in it, which must be inside the operands.
    unsafe fn at(operands: [Place; 3], index: [usize; 2]) -> Self::Output;

    /// Whether to try `quick` on the chunk that starts there.
    #[inline(always)]
    unsafe fn has_quick(_: [Place; 3], _: [usize; 2]) -> bool {
        false
    }

    /// The same as `at`, or else NaN.
    #[inline(always)]
    unsafe fn quick(operands: [Place; 3], index: [usize; 2]) -> Self::Output {
        // SAFETY: the caller's promise.
        unsafe { Self::at(operands, index) }
    }
}

#[inline(always)]
unsafe fn read<T>(operand: Place, [start, index]: [usize; 2]) -> T {
    // SAFETY: the contract of `Body::at`.
    unsafe { operand.first.cast::<T>().add(start & operand.mask).add(index).read() }
}

struct Map<T, F>(PhantomData<(T, F)>);

impl<T, F: Unary<T>> Body for Map<T, F> {
    type Output = F::Output;

    #[inline(always)]
    unsafe fn at([x, ..]: [Place; 3], index: [usize; 2]) -> F::Output {
        // SAFETY: the caller's promise.
        F::apply(unsafe { read(x, index) })
    }

    #[inline(always)]
    unsafe fn has_quick([x, ..]: [Place; 3], index: [usize; 2]) -> bool {
        // SAFETY: the caller's promise.
        unsafe { F::has_quick(read(x, index)) }
    }

    #[inline(always)]
    unsafe fn quick([x, ..]: [Place; 3], index: [usize; 2]) -> F::Output {
        // SAFETY: the caller's promise.
        unsafe { F::quick(read(x, index)) }
    }
}

struct Zip<T, F>(PhantomData<(T, F)>);

impl<T, F: Binary<T>> Body for Zip<T, F> {
    type Output = F::Output;

    #[inline(always)]
    unsafe fn at([a, b, _]: [Place; 3], index: [usize; 2]) -> F::Output {
        // SAFETY: the caller's promise.
        unsafe { F::apply(read(a, index), read(b, index)) }
    }

    #[inline(always)]
    unsafe fn has_quick([a, b, _]: [Place; 3], index: [usize; 2]) -> bool {
        // SAFETY: the caller's promise.
        unsafe { F::has_quick(read(a, index), read(b, index)) }
    }

    #[inline(always)]
    unsafe fn quick([a, b, _]: [Place; 3], index: [usize; 2]) -> F::Output {
        // SAFETY: the caller's promise.
        unsafe { F::quick(read(a, index), read(b, index)) }
    }
}

struct Pair<T, const INNER: char, const OUTER: char, const FLIPPED: bool>(PhantomData<T>);

#[inline(always)]
fn arithmetic<T: Number, const OP: char>(a: T, b: T) -> T {
    match OP {
        '+' => a.plus(b),
        '-' => a.minus(b),
        _ => a.times(b),
    }
}

impl<T: Number, const INNER: char, const OUTER: char, const FLIPPED: bool> Body
    for Pair<T, INNER, OUTER, FLIPPED>
{
    type Output = T;

    #[inline(always)]
    unsafe fn at([a, b, c]: [Place; 3], index: [usize; 2]) -> T {
        // SAFETY: the caller's promise.
        let (a, b, c) = unsafe { (read(a, index), read(b, index), read(c, index)) };
        let inner = arithmetic::<T, INNER>(a, b);
        if FLIPPED { arithmetic::<T, OUTER>(c, inner) } else { arithmetic::<T, OUTER>(inner, c) }
    }
}

struct Cast<T, U>(PhantomData<(T, U)>);

impl<T: Element, U: Element> Body for Cast<T, U> {
    type Output = U;

    #[inline(always)]
    unsafe fn at([x, ..]: [Place; 3], index: [usize; 2]) -> U {
        // SAFETY: the caller's promise.
        unsafe { read::<T>(x, index) }.cast()
    }
}

struct Select<T>(PhantomData<T>);

impl<T: Copy + PartialOrd> Body for Select<T> {
    type Output = T;

    #[inline(always)]
    unsafe fn at([condition, a, b]: [Place; 3], index: [usize; 2]) -> T {
        // SAFETY: the caller's promise.
        let (condition, a, b) = unsafe { (read(condition, index), read(a, index), read(b, index)) };
        std::hint::select_unpredictable(condition, a, b)
    }
}

unsafe fn enter<B: Body>(result: *mut u8, a: &Place, b: &Place, c: &Place, len: usize) {
    Arch::new().dispatch(Call::<B> { result: result.cast(), operands: [a, b, c], len });
}

struct Call<'a, B: Body> {
    result: *mut B::Output,
    operands: [&'a Place; 3],
    len: usize,
}

impl<B: Body> WithSimd for Call<'_, B> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { result, operands: [&a, &b, &c], len } = self;
        let Some(last) = len.checked_sub(CHUNK) else {
            for index in 0..len {
                // SAFETY: whoever calls a `Loop` passes `len` entries of the right types.
                unsafe { result.add(index).write(B::at([a, b, c], [0, index])) };
            }
            return;
        };
        let mut next = 0;
        while next < len {
            // The last chunk overlaps the one before it, in place of a scalar tail.
            let start = next.min(last);
            // SAFETY: as above.
            unsafe {
                let (out, operands) = (result.add(start), [a, b, c]);
                if B::has_quick(operands, [start, 0]) {
                    chunk(
                        out,
                        #[inline(always)]
                        |index| B::quick(operands, [start, index]),
                    );
                    let mut left = 0u32;
                    for index in 0..CHUNK {
                        left |= u32::from(is_nan(out.add(index).read())) << index;
                    }
                    while left != 0 {
                        let index = left.trailing_zeros() as usize;
                        out.add(index).write(B::at(operands, [start, index]));
                        left &= left - 1;
                    }
                } else {
                    chunk(
                        out,
                        #[inline(always)]
                        |index| B::at(operands, [start, index]),
                    );
                }
            }
            next += CHUNK;
        }
    }
}

/// Reads all before it writes, so that the compiler need not test for overlap.
#[inline(always)]
unsafe fn chunk<T>(out: *mut T, entry: impl Fn(usize) -> T) {
    let mut chunk = [const { MaybeUninit::uninit() }; CHUNK];
    for (index, slot) in chunk.iter_mut().enumerate() {
        slot.write(entry(index));
    }
    // SAFETY: the caller has room for a chunk.
    unsafe { out.cast::<[MaybeUninit<T>; CHUNK]>().write(chunk) };
}
