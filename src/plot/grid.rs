//! A matrix as shaded cells.

use super::scale::{Extent, Scale};
use super::{Census, Drawing, Marks, Plot};
use crate::backend::Fault;

/// A matrix larger than the picture is cut into blocks, each shown by the mean of its finite entries.
pub fn draw(plot: &Plot, [across, up]: [usize; 2]) -> Result<Drawing, Fault> {
    let (height, width) = if plot.y.is_empty() { (0, 0) } else { plot.y.dim() };
    let (rows, cols) = (height.min(up), width.min(across));
    let (mut census, mut blocks) = (Census::default(), vec![(0.0, 0.0); rows * cols]);
    for column in 0..width {
        let col = column * cols / width;
        plot.each(column, |row, entry| {
            if census.admits(&[(entry, false)]) {
                let (mean, count) = &mut blocks[row * rows / height * cols + col];
                *count += 1.0;
                // A running mean, since a sum could overflow.
                *mean += entry / *count - *mean / *count;
            }
        })?;
    }
    let means = blocks.iter().map(|&(mean, count)| if count > 0.0 { mean } else { f64::NAN });
    let mut extent = Extent::EMPTY;
    means.clone().for_each(|mean| extent.include(mean));
    let shades = Scale::new(extent, false);
    let cells = means.map(|mean| shades.position(mean)).collect();

    let mut notes = census.notes("value");
    if (rows, cols) != (height, width) {
        let block = format!("{}×{}", height.div_ceil(rows), width.div_ceil(cols));
        notes.push(format!("each cell is the mean of up to {block} entries"));
    }
    let [last_row, last_col] = [height, width].map(|size| size.saturating_sub(1) as f64);
    let scales = [Scale::numbering(0.0, last_col), Scale::numbering(last_row, 0.0)];
    Ok(Drawing { scales, marks: Marks::Cells { cols, cells, shades }, notes })
}
