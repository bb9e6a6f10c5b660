//! Random matrices from Philox 4×32-10 (Salmon, Moraes, Dror and Shaw, 2011).
//!
//! The key is the seed, low word first. Entries `2k` and `2k + 1` of a draw come from the counter
//! whose low 64 bits are `drawn + k`; its third word counts an integer's retries.

use super::job::{Job, PIECE};
use super::strided::entries_mut;
use crate::backend::routine::interval_len;
use crate::backend::{Fault, RandomState};
use crate::value::{DType, Element, Matrix};
use std::f64::consts::TAU;

#[inline(always)]
pub(super) fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let [a, b, c, d] = counter;
        let (p, q) = (0xD251_1F53 * u64::from(a), 0xCD9E_8D57 * u64::from(c));
        counter =
            [(q >> 32) as u32 ^ b ^ key[0], q as u32, (p >> 32) as u32 ^ d ^ key[1], p as u32];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    counter
}

/// The top `digits` bits, as a number in [0, 1).
#[inline(always)]
fn fraction(word: u64, digits: u32) -> f64 {
    (word >> (64 - digits)) as i64 as f64 / (1u64 << digits) as f64
}

#[derive(Clone, Copy)]
pub struct Stream(pub RandomState);

impl Stream {
    pub fn seeded(seed: i64) -> Self {
        Self(RandomState { seed: seed as u64, drawn: 0 })
    }

    pub fn uniform(&mut self, job: Job, dtype: DType, shape: [usize; 2]) -> Result<Matrix, Fault> {
        // Rounding an `f64` to `f32` could give 1, so each type takes the bits that it can hold.
        if dtype == DType::F32 {
            self.draw(job, shape, |_, words| {
                words.map(|word| fraction(word, f32::MANTISSA_DIGITS) as f32)
            })
        } else {
            self.draw(job, shape, |_, words| words.map(|word| fraction(word, f64::MANTISSA_DIGITS)))
        }
    }

    pub fn normal(&mut self, job: Job, dtype: DType, shape: [usize; 2]) -> Result<Matrix, Fault> {
        let box_muller = |words: [u64; 2]| {
            let [length, turn] = words.map(|word| fraction(word, f64::MANTISSA_DIGITS));
            let radius = (-2.0 * libm::log(1.0 - length)).sqrt();
            let (sin, cos) = libm::sincos(TAU * turn);
            [radius * cos, radius * sin]
        };
        if dtype == DType::F32 {
            self.draw(job, shape, |_, words| box_muller(words).map(|entry| entry as f32))
        } else {
            self.draw(job, shape, |_, words| box_muller(words))
        }
    }

    pub fn integers(
        &mut self,
        job: Job,
        shape: [usize; 2],
        low: i64,
        high: i64,
    ) -> Result<Matrix, Fault> {
        let (stream, count) = (*self, interval_len(low, high)?);
        self.draw(job, shape, |first, words| {
            [0, 1].map(|k| low.wrapping_add_unsigned(stream.below(count, first + k, words[k])))
        })
    }

    /// Fisher and Yates's shuffle, from the inside out, over the choices that it is to make.
    pub fn permutation(&mut self, job: Job, len: usize) -> Result<Matrix, Fault> {
        let stream = *self;
        let mut order = self.draw(job, [len, 1], |first, words| {
            [0, 1].map(|k| stream.below((first + k + 1) as u64, first + k, words[k]) as i64)
        })?;
        let out = entries_mut::<i64>(&mut order);
        for last in 0..len {
            let chosen = out[last] as usize;
            out[last] = out[chosen];
            out[chosen] = last as i64;
        }
        Ok(order)
    }

    /// `pair` is given an even position and its two words.
    fn draw<T: Element>(
        &mut self,
        job: Job,
        shape: [usize; 2],
        pair: impl Fn(usize, [u64; 2]) -> [T; 2] + Sync,
    ) -> Result<Matrix, Fault> {
        const { assert!(PIECE.is_multiple_of(2)) };
        let stream = *self;
        let matrix = job.fill(shape, &|start, out: &mut [T]| {
            for (out, position) in out.chunks_mut(2).zip((start..).step_by(2)) {
                let entries = pair(position, stream.words(position, 0));
                out.iter_mut().zip(entries).for_each(|(out, entry)| *out = entry);
            }
            Ok(())
        })?;
        self.0.advance(matrix.numel());
        Ok(matrix)
    }

    #[inline(always)]
    fn words(self, position: usize, retry: u32) -> [u64; 2] {
        let (seed, block) = (self.0.seed, self.0.drawn.wrapping_add(position as u64 / 2));
        let counter = [block as u32, (block >> 32) as u32, retry, 0];
        let [a, b, c, d] = philox(counter, [seed as u32, (seed >> 32) as u32]).map(u64::from);
        [b << 32 | a, d << 32 | c]
    }

    /// Lemire's method: scales `word`, and retries the few that would favour some results.
    #[inline]
    fn below(self, count: u64, position: usize, mut word: u64) -> u64 {
        let mut retry = 0;
        loop {
            let scaled = u128::from(word) * u128::from(count);
            if scaled as u64 >= count || scaled as u64 >= count.wrapping_neg() % count {
                return (scaled >> 64) as u64;
            }
            retry += 1;
            word = self.words(position, retry)[position % 2];
        }
    }
}
