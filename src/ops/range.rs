//! The length of a range of floats, on which the checker and the backends must agree.

/// How many of `start + k*step`, as they round, come before `end`. `None` when the step is 0,
/// an argument is not finite, or there are too many to count in floats.
pub fn range_count(start: f64, end: f64, step: f64) -> Option<i64> {
    let before_end = |k: i64| {
        let entry = start + k as f64 * step;
        if step > 0.0 { entry < end } else { entry > end }
    };
    let (mut low, mut high) = (0, 1 << f64::MANTISSA_DIGITS);
    if step == 0.0 || ![start, end, step].iter().all(|x| x.is_finite()) || before_end(high) {
        return None;
    }
    while low < high {
        let middle = (low + high) / 2;
        if before_end(middle) { low = middle + 1 } else { high = middle }
    }
    // An entry that falls short of `end` by rounding alone, as 3 * 0.3 does of 0.9, is `end`.
    Some(low.min(((end - start) / step).ceil().max(0.0) as i64))
}
