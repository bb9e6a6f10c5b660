//! From values to positions along an axis, and the round values that label it.

/// A range narrower than this share of its values has no distinct labels, so it counts as one value.
const NARROWEST: f64 = 1e-13;

/// The least and greatest of the values seen.
#[derive(Clone, Copy)]
pub struct Extent {
    pub low: f64,
    pub high: f64,
}

impl Extent {
    pub const EMPTY: Extent = Extent { low: f64::INFINITY, high: f64::NEG_INFINITY };

    pub fn include(&mut self, value: f64) {
        *self = Extent { low: self.low.min(value), high: self.high.max(value) };
    }
}

#[derive(Clone, Copy)]
pub struct Scale {
    /// The values at positions 0 and 1, or their logarithms.
    start: f64,
    end: f64,
    log: bool,
    /// Whether it measures something that has no fractions.
    whole: bool,
}

impl Scale {
    /// Widens an extent that is empty or one value.
    pub fn new(extent: Extent, log: bool) -> Scale {
        let [low, high] = match extent {
            Extent { low, high } if low > high => [0.0, 1.0],
            Extent { low, high } if log => [low.log10(), high.log10()],
            Extent { low, high } => [low, high],
        };
        let size = low.abs().max(high.abs()).max(if log { 1.0 } else { 0.0 });
        let margin = match high - low > (size * NARROWEST).max(1e-300) {
            true => 0.0,
            false if log || size < 1e-280 => 1.0,
            false => size / 10.0,
        };
        let (start, end) = ((low - margin).max(f64::MIN), (high + margin).min(f64::MAX));
        Scale { start, end, log, whole: false }
    }

    /// For the whole numbers from `first` to `last`, in either order, each in the middle of its share.
    pub fn numbering(first: f64, last: f64) -> Scale {
        let half = 0.5f64.copysign(last - first);
        Scale { start: first - half, end: last + half, log: false, whole: true }
    }

    pub fn whole_if(self, whole: bool) -> Scale {
        Scale { whole, ..self }
    }

    /// From 0 to 1. NaN or infinite for a value that this scale cannot show.
    pub fn position(&self, value: f64) -> f64 {
        let value = if self.log { value.log10() } else { value };
        // The difference of two finite floats can overflow, but not that of their halves.
        (value / 2.0 - self.start / 2.0) / (self.end / 2.0 - self.start / 2.0)
    }

    pub fn value(&self, position: f64) -> f64 {
        let value = self.start * (1.0 - position) + self.end * position;
        if self.log { 10f64.powf(value).min(f64::MAX) } else { value }
    }

    /// At most `most` + 1 round values, as positions and labels, by rising position.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let mut ticks: Vec<_> = if self.log && self.end - self.start >= 2.0 {
            let tick = |power: f64| {
                let label = match power as i32 {
                    power @ -3..=4 => 10f64.powi(power).to_string(),
                    power => format!("1e{power}"),
                };
                ((power - self.start) / (self.end - self.start), label)
            };
            multiples(self.start, self.end, most, true).0.into_iter().map(tick).collect()
        } else {
            let [a, b] = [0.0, 1.0].map(|end| self.value(end));
            let (values, step) = multiples(a.min(b), a.max(b), most, self.whole);
            let size = a.abs().max(b.abs());
            let tick = |value| (self.position(value), label(value, size, step));
            values.into_iter().map(tick).filter(|tick| tick.0.is_finite()).collect()
        };
        ticks.sort_by(|a, b| a.0.total_cmp(&b.0));
        ticks
    }

    /// The value at a position, with enough digits to tell it from others on this scale.
    pub fn describe(&self, position: f64) -> String {
        let step = (self.end / 200.0 - self.start / 200.0).abs();
        label(self.value(position), self.start.abs().max(self.end.abs()), step)
    }
}

/// The multiples, between two values, of a step that is 1, 2 or 5 times a power of ten; and the step.
fn multiples(low: f64, high: f64, most: usize, whole: bool) -> (Vec<f64>, f64) {
    let parts = most.max(4) as f64;
    let least = (high / parts - low / parts).max(if whole { 1.0 } else { 1e-305 });
    let unit = 10f64.powi(exponent(least));
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * unit);
    let step = steps.find(|&step| step >= least * (1.0 - 1e-9)).unwrap_or(10.0 * unit);
    let (first, last) = ((low / step - 1e-9).ceil() as i64, (high / step + 1e-9).floor() as i64);
    ((first..=last).map(|multiple| multiple as f64 * step).collect(), step)
}

fn exponent(value: f64) -> i32 {
    (value.log10() + 1e-9).floor() as i32
}

/// `value` to the precision of `step`, in the notation that suits values up to `size`.
fn label(value: f64, size: f64, step: f64) -> String {
    if value.abs() < step / 2.0 {
        "0".into()
    } else if (1e-3..1e7).contains(&size) {
        format!("{value:.*}", (-exponent(step)).max(0) as usize)
    } else {
        format!("{value:.*e}", (exponent(value.abs()) - exponent(step)).max(0) as usize)
    }
}
