//! Reads the commonest numbers, such as `-12.345`, eight bytes at a time.
//!
//! Their digits and their power of ten are both exact as floats, so one division rounds correctly.
//! The general parser takes three times as long, mostly on branches that it cannot predict.

const TENS: [u64; 8] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000];
const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

pub struct Short {
    pub negative: bool,
    pub digits: u64,
    pub divisor: u64,
    pub len: usize,
}

/// The value and the count of the one to seven digits at the start.
#[inline(always)]
fn digits(text: &[u8]) -> Option<(u64, usize)> {
    let word = u64::from_le_bytes(*text.first_chunk()?);
    let values = word.wrapping_sub(0x30 * EACH_BYTE);
    let others = (word.wrapping_add(0x46 * EACH_BYTE) | values) & (0x80 * EACH_BYTE);
    let count =
        Some(others.trailing_zeros() as usize / 8).filter(|count| (1..8).contains(count))?;
    let ones = values << (64 - 8 * count);
    let pairs = (ones.wrapping_mul(10).wrapping_add(ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100).wrapping_add(pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some(((fours.wrapping_mul(10_000).wrapping_add(fours >> 32)) & 0xffff_ffff, count))
}

/// `None` for any other spelling, and near the end of `text`.
#[inline(always)]
pub fn prefix(text: &[u8]) -> Option<Short> {
    let negative = *text.first()? == b'-';
    let (whole, count) = digits(&text[usize::from(negative)..])?;
    let mut short =
        Short { negative, digits: whole, divisor: 1, len: usize::from(negative) + count };
    if text[short.len] == b'.' {
        let (fraction, places) = digits(&text[short.len + 1..])?;
        short.divisor = TENS[places];
        short.digits = whole * short.divisor + fraction;
        short.len += 1 + places;
    }
    (!text[short.len].eq_ignore_ascii_case(&b'e')).then_some(short)
}

#[test]
fn short_numbers_are_read_as_the_standard_library_reads_them() {
    use super::FromText;
    let (mut rng, mut short) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..50_000 {
        let mut run = || String::from_iter((0..rng.usize(1..10)).map(|_| rng.digit(10)));
        let (whole, fraction) = (run(), run());
        let ending = [String::new(), format!(".{fraction}"), format!(".{fraction}E-2")];
        let number = format!("{}{whole}{}", ["", "-"][rng.usize(..2)], ending[rng.usize(..3)]);
        let text = format!("{number}{}99999999", [',', '/', ':', '\t', 'é'][rng.usize(..5)]);
        short += usize::from(prefix(text.as_bytes()).is_some());
        let (wide, len) = f64::from_prefix(text.as_bytes()).unwrap();
        assert_eq!((wide.to_bits(), len), (number.parse::<f64>().unwrap().to_bits(), number.len()));
        let (narrow, _) = f32::from_prefix(text.as_bytes()).unwrap();
        assert_eq!(narrow.to_bits(), number.parse::<f32>().unwrap().to_bits(), "{number}");
    }
    assert!(short > 15_000, "{short}");
}
