//! Quicksort with a vector partition, ending in bitonic networks held in registers.

use crate::backend::cpu::routine::job::{Done, Job, PIECE};
use bytemuck::{Pod, cast};
use pulp::x86::V4;
use std::arch::x86_64::__m512i as Vector;

/// The registers of the largest network.
const NETWORK: usize = 16;
/// The vectors that a partition reads between two unpredictable branches.
const BATCH: usize = 4;

/// The instructions for one width of key. A mask has a bit for each lane.
pub trait Lanes: Pod + Ord + Send {
    const COUNT: usize;
    const LARGEST: Self;

    fn successor(self) -> Option<Self>;
    fn splat(self) -> Vector;
    /// The vector of `lane(0)`, `lane(1)`, …
    fn indices(lane: impl Fn(usize) -> usize) -> Vector;
    /// Lanes past the end of `keys` hold `LARGEST`.
    fn load(simd: V4, keys: &[Self]) -> Vector;
    /// Stores as many lanes as fit.
    fn store(simd: V4, keys: &mut [Self], vector: Vector);
    fn less(simd: V4, a: Vector, b: Vector) -> u32;
    fn smaller(simd: V4, a: Vector, b: Vector) -> Vector;
    /// `b` where the mask holds, else `a`.
    fn blend(simd: V4, mask: u32, a: Vector, b: Vector) -> Vector;
    fn compress(simd: V4, mask: u32, vector: Vector) -> Vector;
    /// Picks from the lanes of `a` followed by those of `b`.
    fn pick(simd: V4, indices: Vector, a: Vector, b: Vector) -> Vector;
}

#[inline(always)]
fn first_lanes<K: Lanes>(count: usize) -> u32 {
    (1 << count.min(K::COUNT)) - 1
}

macro_rules! lanes {
    ($key:ty, $load:ident $store:ident $less:ident $min:ident $blend:ident $compress:ident $pick:ident) => {
        impl Lanes for $key {
            const COUNT: usize = size_of::<Vector>() / size_of::<Self>();
            const LARGEST: Self = Self::MAX;

            fn successor(self) -> Option<Self> {
                self.checked_add(1)
            }

            #[inline(always)]
            fn splat(self) -> Vector {
                cast([self; Self::COUNT])
            }

            #[inline(always)]
            fn indices(lane: impl Fn(usize) -> usize) -> Vector {
                cast::<[Self; Self::COUNT], _>(std::array::from_fn(|index| lane(index) as Self))
            }

            #[inline(always)]
            fn load(simd: V4, keys: &[Self]) -> Vector {
                let mask = first_lanes::<Self>(keys.len()) as _;
                // SAFETY: the mask leaves out every lane past the end of `keys`.
                unsafe { simd.avx512f.$load(Self::MAX.splat(), mask, keys.as_ptr()) }
            }

            #[inline(always)]
            fn store(simd: V4, keys: &mut [Self], vector: Vector) {
                let mask = first_lanes::<Self>(keys.len()) as _;
                // SAFETY: the mask leaves out every lane past the end of `keys`.
                unsafe { simd.avx512f.$store(keys.as_mut_ptr(), mask, vector) }
            }

            #[inline(always)]
            fn less(simd: V4, a: Vector, b: Vector) -> u32 {
                simd.avx512f.$less(a, b).into()
            }

            #[inline(always)]
            fn smaller(simd: V4, a: Vector, b: Vector) -> Vector {
                simd.avx512f.$min(a, b)
            }

            #[inline(always)]
            fn blend(simd: V4, mask: u32, a: Vector, b: Vector) -> Vector {
                simd.avx512f.$blend(mask as _, a, b)
            }

            #[inline(always)]
            fn compress(simd: V4, mask: u32, vector: Vector) -> Vector {
                simd.avx512f.$compress(mask as _, vector)
            }

            #[inline(always)]
            fn pick(simd: V4, indices: Vector, a: Vector, b: Vector) -> Vector {
                simd.avx512f.$pick(a, indices, b)
            }
        }
    };
}

lanes!(i32, _mm512_mask_loadu_epi32 _mm512_mask_storeu_epi32 _mm512_cmplt_epi32_mask
    _mm512_min_epi32 _mm512_mask_blend_epi32 _mm512_maskz_compress_epi32 _mm512_permutex2var_epi32);
lanes!(i64, _mm512_mask_loadu_epi64 _mm512_mask_storeu_epi64 _mm512_cmplt_epi64_mask
    _mm512_min_epi64 _mm512_mask_blend_epi64 _mm512_maskz_compress_epi64 _mm512_permutex2var_epi64);

pub fn sort<K: Lanes>(job: Job, simd: V4, keys: &mut [K]) -> Done {
    sort_within(job, simd, keys, 2 * (keys.len() | 1).ilog2())
}

fn sort_within<K: Lanes>(job: Job, simd: V4, keys: &mut [K], depth: u32) -> Done {
    // SAFETY: a `V4` exists only on a processor that has these features.
    let level = || unsafe { quicksort(job, simd, keys, depth) };
    // Unoptimised, as in an embedder's debug build, the inlined networks take 400 kB a level.
    stacker::maybe_grow(1 << 20, 16 << 20, level)
}

#[target_feature(enable = "avx512f,avx512dq,avx512vl,avx512bw,popcnt,bmi1,bmi2")]
fn quicksort<K: Lanes>(job: Job, simd: V4, keys: &mut [K], depth: u32) -> Done {
    let len = keys.len();
    match len.div_ceil(K::COUNT) {
        ..=2 => network::<K, 2>(simd, keys),
        3..=4 => network::<K, 4>(simd, keys),
        5..=8 => network::<K, 8>(simd, keys),
        9..=NETWORK => network::<K, NETWORK>(simd, keys),
        // Pivots this bad would make the time quadratic.
        _ if depth == 0 => keys.sort_unstable(),
        _ => {
            let mut sample = [K::LARGEST; 127];
            let sample = &mut sample[..if len > 1 << 13 { 127 } else { 15 }];
            let step = len / sample.len();
            sample.iter_mut().enumerate().for_each(|(k, key)| *key = keys[k * step + step / 2]);
            sort_within(job, simd, sample, 0)?;
            let pivot = sample[sample.len() / 2];

            let (low, high) = partition(simd, keys, pivot);
            let sort = |keys: &mut [K]| sort_within(job, simd, keys, depth - 1);
            if low.is_empty() {
                // The pivot is the smallest key, so its copies are done once they are in front.
                let Some(next) = pivot.successor() else { return Ok(()) };
                return sort(partition(simd, high, next).1);
            } else if len > PIECE {
                return job.join(&mut || sort(low), &mut || sort(high));
            }
            return sort(low).and_then(|()| sort(high));
        }
    }
    Ok(())
}

/// Gives the keys below `pivot`, and the rest. There must be two batches of keys.
#[inline(always)]
fn partition<K: Lanes>(simd: V4, keys: &mut [K], pivot: K) -> (&mut [K], &mut [K]) {
    let (batch, pivot) = (BATCH * K::COUNT, pivot.splat());
    let mut ends = [0, keys.len()];
    // Holding a batch from each end leaves room to write the next one, wherever its keys go.
    let held = [load::<K, BATCH>(simd, keys), load::<K, BATCH>(simd, &keys[keys.len() - batch..])];
    let (mut from, mut to) = (batch, keys.len() - batch);
    while to - from >= batch {
        let front = from - ends[0] <= ends[1] - to;
        let start = if front { from } else { to - batch };
        (from, to) = if front { (from + batch, to) } else { (from, start) };
        for vector in load::<K, BATCH>(simd, &keys[start..start + batch]) {
            deal(simd, keys, &mut ends, vector, K::COUNT, pivot);
        }
    }
    for (index, vector) in load::<K, BATCH>(simd, &keys[from..to]).into_iter().enumerate() {
        deal(simd, keys, &mut ends, vector, (to - from).saturating_sub(index * K::COUNT), pivot);
    }
    for &vector in held.as_flattened() {
        deal(simd, keys, &mut ends, vector, K::COUNT, pivot);
    }
    keys.split_at_mut(ends[0])
}

/// Writes the first `count` lanes at the two ends of the gap, which must hold a vector.
#[inline(always)]
fn deal<K: Lanes>(
    simd: V4,
    keys: &mut [K],
    [low, high]: &mut [usize; 2],
    vector: Vector,
    count: usize,
    pivot: Vector,
) {
    // The other lanes hold the largest key, so they are never below, and come last in the rest.
    let below = K::less(simd, vector, pivot);
    let lows = below.count_ones() as usize;
    let highs = count.min(K::COUNT) - lows;
    K::store(simd, &mut keys[*low..][..K::COUNT], K::compress(simd, below, vector));
    K::store(simd, &mut keys[*high - highs..*high], K::compress(simd, !below, vector));
    (*low, *high) = (*low + lows, *high - highs);
}

#[inline(always)]
fn load<K: Lanes, const N: usize>(simd: V4, keys: &[K]) -> [Vector; N] {
    let mut vectors = [K::LARGEST.splat(); N];
    for (index, vector) in vectors.iter_mut().enumerate() {
        *vector = K::load(simd, &keys[keys.len().min(index * K::COUNT)..]);
    }
    vectors
}

/// Key `e` of the network is lane `e / N` of register `e % N`, so most steps need no shuffle.
#[inline(always)]
fn network<K: Lanes, const N: usize>(simd: V4, keys: &mut [K]) {
    let mut vectors = load::<K, N>(simd, keys);
    macro_rules! merge {
        ($size:literal: $($distance:literal)*) => {
            if $size <= N * K::COUNT {
                exchange::<K, N, { $size - 1 }>(simd, &mut vectors);
                $(exchange::<K, N, $distance>(simd, &mut vectors);)*
            }
        };
    }
    merge!(2:);
    merge!(4: 1);
    merge!(8: 2 1);
    merge!(16: 4 2 1);
    merge!(32: 8 4 2 1);
    merge!(64: 16 8 4 2 1);
    merge!(128: 32 16 8 4 2 1);
    merge!(256: 64 32 16 8 4 2 1);

    // Each perfect shuffle moves one bit of the register's number into the lane's.
    let front = K::indices(|lane| lane / 2 + lane % 2 * K::COUNT);
    let back = K::indices(|lane| (lane + K::COUNT) / 2 + lane % 2 * K::COUNT);
    for _ in 0..N.ilog2() {
        let old = vectors;
        for index in 0..N / 2 {
            vectors[2 * index] = K::pick(simd, front, old[index], old[index + N / 2]);
            vectors[2 * index + 1] = K::pick(simd, back, old[index], old[index + N / 2]);
        }
    }
    let len = keys.len();
    for (index, &vector) in vectors.iter().enumerate() {
        K::store(simd, &mut keys[len.min(index * K::COUNT)..], vector);
    }
}

/// Puts each key `e` of the network in order with key `e ^ FLIP`.
#[inline(always)]
fn exchange<K: Lanes, const N: usize, const FLIP: usize>(simd: V4, vectors: &mut [Vector; N]) {
    let lanes = K::indices(|lane| lane ^ (FLIP / N));
    let later_lanes = match FLIP / N {
        0 => 0,
        1 => 0xAAAA,
        2..=3 => 0xCCCC,
        4..=7 => 0xF0F0,
        _ => 0xFF00,
    };
    for index in 0..N {
        let partner = index ^ (FLIP % N);
        if index <= partner {
            let (a, b) = (vectors[index], vectors[partner]);
            let b = K::pick(simd, lanes, b, b);
            let low = K::smaller(simd, a, b);
            // `a ^ b ^ low` is the larger, on a less busy port than a maximum.
            let high = simd.avx512f._mm512_ternarylogic_epi32::<0x96>(a, b, low);
            let other = K::blend(simd, later_lanes, high, low);
            vectors[partner] = K::pick(simd, lanes, other, other);
            vectors[index] = K::blend(simd, later_lanes, low, high);
        }
    }
}
