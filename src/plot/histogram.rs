//! Counts in bins of equal width.

use super::scale::{Extent, Scale};
use super::{Census, Drawing, Marks, Plot, Point, part};
use crate::backend::Fault;

const MAX_CHOSEN_BINS: usize = 50;

pub fn draw(plot: &Plot) -> Result<Drawing, Fault> {
    let ([log_x, log_y], series) = (plot.log, plot.y.ncols());
    let (mut census, mut extent, mut whole) = (Census::default(), Extent::EMPTY, !log_x);
    for column in 0..series {
        plot.each(column, |_, value| {
            if census.admits(&[(value, log_x)]) {
                extent.include(value);
                whole &= value == f64::from(value as i32);
            }
        })?;
    }
    let (across, bins) = match plot.bins as usize {
        // Bins that held unequal numbers of whole values would show a pattern that is not there.
        0 if whole && census.shown > 0 => {
            let values = (extent.high - extent.low) as usize + 1;
            let each = values.div_ceil(MAX_CHOSEN_BINS);
            let bins = values.div_ceil(each);
            (Scale::numbering(extent.low, extent.low + (bins * each - 1) as f64), bins)
        }
        0 => {
            let bins = (census.shown / series.max(1)).isqrt().clamp(1, MAX_CHOSEN_BINS);
            (Scale::new(extent, log_x), bins)
        }
        bins => (Scale::new(extent, log_x), bins),
    };

    let mut counts = vec![vec![0.0; bins]; series];
    for (column, counts) in counts.iter_mut().enumerate() {
        plot.each(column, |_, value| {
            let position = across.position(value);
            if position.is_finite() {
                // A value on an edge belongs to the upper bin, whichever way its position rounded.
                counts[part(position + 4.0 * f64::EPSILON, bins)] += 1.0;
            }
        })?;
    }
    let high = counts.iter().flatten().copied().fold(1.0, f64::max);
    let up = Scale::new(Extent { low: if log_y { 0.5 } else { 0.0 }, high }, log_y).whole_if(true);
    counts.iter_mut().flatten().for_each(|count| *count = up.position(*count).max(0.0));
    let marks = match &counts[..] {
        [heights] => Marks::Bars(heights.clone()),
        several => Marks::Lines(several.iter().map(|heights| vec![outline(heights)]).collect()),
    };
    Ok(Drawing { scales: [across, up], marks, notes: census.notes("value") })
}

/// The tops of bars as one line, which hides no other series.
fn outline(heights: &[f64]) -> Vec<Point> {
    let (mut corners, mut done) = (Vec::new(), 0);
    for level in heights.chunk_by(|a, b| a == b) {
        let edges = [done, done + level.len()];
        corners.extend(edges.map(|edge| [edge as f64 / heights.len() as f64, level[0]]));
        done = edges[1];
    }
    corners
}
