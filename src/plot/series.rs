//! Lines and scattered points, thinned to what the picture can show.

use super::scale::{Extent, Scale};
use super::{Census, Drawing, Marks, Plot, Point, Resolution, part};
use crate::backend::Fault;
use crate::ir::Chart;

/// Lines that keep more corners than this after thinning would be a blot, and a large file.
const MAX_CORNERS: usize = 100_000;

pub fn draw(plot: &Plot, resolution: &Resolution) -> Result<Drawing, Fault> {
    let (mut census, mut extents) = (Census::default(), [Extent::EMPTY; 2]);
    for column in 0..plot.y.ncols() {
        plot.each(column, |row, y| {
            let x = plot.abscissa(row);
            if census.admits(&[(x, plot.log[0]), (y, plot.log[1])]) {
                extents[0].include(x);
                extents[1].include(y);
            }
        })?;
    }
    if plot.is_scatter_of_classes() {
        census.not_finite -= plot.y.nrows() * (plot.y.ncols() - 1);
    }
    let [across, up] = [0, 1].map(|axis| Scale::new(extents[axis], plot.log[axis]));
    let series = Series { plot, scales: [across.whole_if(plot.x.is_empty()), up] };
    let mut notes = census.notes("point");
    let marks = if plot.chart == Chart::Scatter {
        series.dots(resolution.dots)?
    } else if let Some(lines) = series.lines(resolution.lines[0])? {
        lines
    } else {
        notes.push("too tangled for lines, so only the points are drawn".into());
        series.dots(resolution.dots)?
    };
    Ok(Drawing { scales: series.scales, marks, notes })
}

impl Plot<'_> {
    /// Whether each row is one point, in the column of its class, with NaN in the others.
    fn is_scatter_of_classes(&self) -> bool {
        let mut rows = self.y.rows().into_iter();
        self.chart == Chart::Scatter
            && self.y.ncols() > 1
            && rows.all(|row| row.iter().filter(|y| !y.is_nan()).count() <= 1)
    }

    fn abscissa(&self, row: usize) -> f64 {
        self.x.get((row, 0)).map_or(row as f64, |&x| x)
    }
}

struct Series<'a, 'p> {
    plot: &'a Plot<'p>,
    scales: [Scale; 2],
}

impl Series<'_, '_> {
    /// A point that cannot be shown is `None`.
    fn each(&self, column: usize, mut visit: impl FnMut(Option<Point>)) -> Result<(), Fault> {
        self.plot.each(column, |row, y| {
            let [x, y] =
                [self.scales[0].position(self.plot.abscissa(row)), self.scales[1].position(y)];
            visit((x.is_finite() && y.is_finite()).then_some([x, y]))
        })
    }

    /// The last point in each cell of a grid.
    fn dots(&self, [across, up]: [usize; 2]) -> Result<Marks, Fault> {
        let mut cells = vec![None; across * up];
        for column in 0..self.plot.y.ncols() {
            self.each(column, |point| {
                if let Some(point @ [x, y]) = point {
                    cells[part(y, up) * across + part(x, across)] = Some((column, point));
                }
            })?;
        }
        let mut dots: Vec<_> = cells.into_iter().flatten().collect();
        dots.sort_by_key(|dot| dot.0);
        Ok(Marks::Dots(dots))
    }

    /// `None` when they have too many corners.
    fn lines(&self, across: usize) -> Result<Option<Marks>, Fault> {
        let (mut all, mut corners) = (Vec::new(), 0);
        for column in 0..self.plot.y.ncols() {
            let mut pen = Pen { across, corners, lines: Vec::new(), stroke: None };
            self.each(column, |point| pen.visit(point))?;
            pen.visit(None);
            if pen.corners > MAX_CORNERS {
                return Ok(None);
            }
            corners = pen.corners;
            all.push(pen.lines);
        }
        Ok(Some(Marks::Lines(all)))
    }
}

/// Of each run of points in one column of the picture, keeps the first, lowest, highest and last,
/// which cover the same pixels as all of them.
struct Pen {
    across: usize,
    corners: usize,
    lines: Vec<Vec<Point>>,
    stroke: Option<Stroke>,
}

struct Stroke {
    column: usize,
    /// The first, lowest, highest and last, each with its place in the run.
    kept: [(usize, Point); 4],
}

impl Pen {
    /// `None` breaks the line.
    fn visit(&mut self, point: Option<Point>) {
        if self.corners > MAX_CORNERS {
            return;
        }
        let Some(point) = point else { return self.end_stroke() };
        let column = part(point[0], self.across);
        match &mut self.stroke {
            Some(Stroke { column: own, kept: [_, lowest, highest, last] }) if *own == column => {
                *last = (last.0 + 1, point);
                if point[1] < lowest.1[1] {
                    *lowest = *last;
                } else if point[1] > highest.1[1] {
                    *highest = *last;
                }
                return;
            }
            Some(_) => self.end_stroke(),
            None => self.lines.push(Vec::new()),
        }
        self.stroke = Some(Stroke { column, kept: [(0, point); 4] });
    }

    fn end_stroke(&mut self) {
        if let (Some(Stroke { mut kept, .. }), Some(line)) =
            (self.stroke.take(), self.lines.last_mut())
        {
            kept.sort_by_key(|(place, _)| *place);
            for same in kept.chunk_by(|a, b| a.0 == b.0) {
                line.push(same[0].1);
                self.corners += 1;
            }
        }
    }
}
