//! Plots. The data become a `Figure` no larger than its picture, which is drawn as text or as SVG.

mod grid;
mod histogram;
mod scale;
mod series;
mod svg;
mod text;

use crate::backend::{Fault, Interrupt};
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::ir::Chart;
use ndarray::ArrayView2;
use scale::Scale;

const MAX_CAPTION: usize = 200;
/// How many points are read between two looks at the interrupt.
const STRIDE: usize = 1 << 16;

pub struct Plot<'a> {
    pub chart: Chart,
    /// A column with an entry for each row of `y`. When it is empty, the rows are numbered.
    pub x: ArrayView2<'a, f64>,
    /// Each column is a series.
    pub y: ArrayView2<'a, f64>,
    /// One for each series, or none.
    pub labels: Vec<&'a str>,
    /// The title, then the labels of the two axes.
    pub captions: [&'a str; 3],
    pub log: [bool; 2],
    /// 0 chooses by the data.
    pub bins: i64,
    pub interrupt: &'a Interrupt,
}

/// Across and up the plot's area, each from 0 to 1.
type Point = [f64; 2];

enum Marks {
    /// For each series, its unbroken lines.
    Lines(Vec<Vec<Vec<Point>>>),
    /// Each with the number of its series.
    Dots(Vec<(usize, Point)>),
    /// The heights of bars that share the width equally.
    Bars(Vec<f64>),
    /// Row by row from the top, each cell's position on `shades`, or NaN.
    Cells { cols: usize, cells: Vec<f64>, shades: Scale },
}

struct Drawing {
    scales: [Scale; 2],
    marks: Marks,
    /// What the reader should know, such as points that are left out.
    notes: Vec<String>,
}

struct Figure {
    drawing: Drawing,
    captions: [String; 3],
    /// Empty for one series without a label.
    legend: Vec<String>,
}

/// How many places a picture tells apart, across and up.
struct Resolution {
    lines: [usize; 2],
    dots: [usize; 2],
    cells: [usize; 2],
}

impl Plot<'_> {
    /// `width` is the terminal's, if there is one.
    pub fn text(&self, width: Option<usize>) -> Result<String, Diagnostic> {
        let layout = text::Layout::new(width);
        Ok(layout.draw(&self.figure(&layout.resolution())?))
    }

    pub fn svg(&self) -> Result<String, Diagnostic> {
        Ok(svg::draw(&self.figure(&svg::RESOLUTION)?))
    }

    fn figure(&self, resolution: &Resolution) -> Result<Figure, Diagnostic> {
        let series = if self.chart == Chart::Heatmap { 0 } else { self.y.ncols() };
        self.validate(series)?;
        let drawing = match self.chart {
            Chart::Line | Chart::Scatter => series::draw(self, resolution),
            Chart::Histogram => histogram::draw(self),
            Chart::Heatmap => grid::draw(self, resolution.cells),
        }?;
        let legend = match (&self.labels[..], series) {
            ([], 2..) => (0..series).map(|column| format!("column {column}")).collect(),
            (labels, _) => labels.iter().copied().map(printable).collect(),
        };
        Ok(Figure { drawing, captions: self.captions.map(printable), legend })
    }

    fn validate(&self, series: usize) -> Result<(), Diagnostic> {
        let labels = self.labels.len();
        if labels != 0 && labels != series {
            let message = format!("this plot has {series} series and {}", counted(labels, "label"));
            return Err(Diagnostic::error(Code::BadValue, message).help("each column is a series"));
        }
        let x_fits = self.x.is_empty() || self.x.dim() == (self.y.nrows(), 1);
        if !x_fits || series > Chart::MAX_SERIES || !(0..=Chart::MAX_BINS).contains(&self.bins) {
            return Err(Fault::Malformed("a plot's operands do not fit one another").into());
        }
        Ok(())
    }

    /// Visits each row's number and entry in a column of `y`.
    fn each(&self, column: usize, mut visit: impl FnMut(usize, f64)) -> Result<(), Fault> {
        for (row, &entry) in self.y.column(column).into_iter().enumerate() {
            if row % STRIDE == 0 {
                self.interrupt.check()?;
            }
            visit(row, entry);
        }
        Ok(())
    }
}

/// Without the characters that would command a terminal, or that XML forbids.
fn printable(text: &str) -> String {
    let is_banned = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    cropped(text, MAX_CAPTION).replace(is_banned, " ")
}

fn cropped(text: &str, width: usize) -> String {
    match text.chars().nth(width) {
        Some(_) => text.chars().take(width.saturating_sub(1)).chain(['…']).collect(),
        None => text.into(),
    }
}

/// Which of `count` equal parts holds a position from 0 to 1.
fn part(position: f64, count: usize) -> usize {
    ((position * count as f64) as usize).min(count - 1)
}

/// Counts what a picture can and cannot show.
#[derive(Default)]
struct Census {
    shown: usize,
    not_finite: usize,
    not_positive: usize,
}

impl Census {
    /// Whether an item can be shown. Each coordinate comes with whether its scale is logarithmic.
    fn admits(&mut self, coordinates: &[(f64, bool)]) -> bool {
        if coordinates.iter().any(|(value, _)| !value.is_finite()) {
            self.not_finite += 1;
        } else if coordinates.iter().any(|&(value, log)| log && value <= 0.0) {
            self.not_positive += 1;
        } else {
            self.shown += 1;
            return true;
        }
        false
    }

    fn notes(&self, noun: &str) -> Vec<String> {
        let reasons = [
            (self.not_finite, "NaN or infinite"),
            (self.not_positive, "not positive, on a log scale"),
        ];
        let left_out = reasons.into_iter().filter(|(count, _)| *count > 0);
        let notes =
            left_out.map(|(count, why)| format!("{} left out: {why}", counted(count, noun)));
        (self.shown == 0).then(|| "nothing to draw".into()).into_iter().chain(notes).collect()
    }
}
