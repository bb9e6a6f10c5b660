//! A figure as SVG.

use super::scale::Scale;
use super::{Figure, Marks, Point, Resolution, cropped, part};

/// The plot's area, in pixels.
const SIZE: [usize; 2] = [600, 390];
const WIDTH: f64 = SIZE[0] as f64;
const HEIGHT: f64 = SIZE[1] as f64;
const LINE_HEIGHT: f64 = 18.0;
/// A generous guess, for leaving room.
const CHARACTER_WIDTH: f64 = 7.5;
const MAX_LABEL: usize = 40;
const LEGEND_ROWS: usize = 20;
/// Mostly Okabe and Ito's, which colour-blind readers can tell apart.
const COLORS: [&str; 8] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"];
/// Five points along viridis, whose lightness rises evenly.
const RAMP: [[f64; 3]; 5] =
    [[68., 1., 84.], [59., 82., 139.], [33., 145., 140.], [94., 201., 98.], [253., 231., 37.]];
const SHADES: usize = 65;

pub const RESOLUTION: Resolution =
    Resolution { lines: SIZE, dots: [SIZE[0] / 3, SIZE[1] / 3], cells: [SIZE[0] / 3, SIZE[1] / 3] };

pub fn draw(Figure { drawing, captions, legend }: &Figure) -> String {
    let [title, x_label, y_label] = captions;
    let mut page = Page { body: String::new(), right: WIDTH + 40.0 };
    let left = page.axes(&drawing.scales) + 40.0;
    page.marks(&drawing.marks);
    page.add(format!(r##"<rect width="{WIDTH}" height="{HEIGHT}" fill="none" stroke="#444"/>"##));
    page.legend(legend);
    page.text([WIDTH / 2.0, -16.0], r#"text-anchor="middle" font-size="16""#, title);
    page.text([WIDTH / 2.0, HEIGHT + 40.0], r#"text-anchor="middle""#, x_label);
    let upright = r#"text-anchor="middle" transform="rotate(-90)""#;
    page.text([-HEIGHT / 2.0, 20.0 - left], upright, y_label);
    let mut bottom = HEIGHT + 54.0;
    for note in &drawing.notes {
        page.text([0.0, bottom + 8.0], r##"fill="#666""##, note);
        bottom += LINE_HEIGHT;
    }
    let (width, height) = ((left + page.right).ceil(), bottom + 44.0);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">
<rect width="{width}" height="{height}" fill="white"/>
<g transform="translate({left} 44)">
{}</g>
</svg>
"#,
        page.body
    )
}

/// Its origin is the top left corner of the plot's area.
struct Page {
    body: String,
    right: f64,
}

impl Page {
    fn add(&mut self, element: String) {
        self.body.extend([&element, "\n"]);
    }

    fn text(&mut self, [x, y]: [f64; 2], attributes: &str, text: &str) {
        if !text.is_empty() {
            let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            self.add(format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{text}</text>"#));
        }
    }

    /// Text beside the plot's area, for which the page grows.
    fn side_text(&mut self, [x, y]: [f64; 2], text: &str) {
        self.text([x, y + 4.0], "", text);
        self.right = self.right.max(x + room(text) + 12.0);
    }

    fn stroke(&mut self, path: &str, color: &str, width: f64) {
        self.add(format!(
            r#"<path d="{path}" fill="none" stroke="{color}" stroke-width="{width}" stroke-linecap="round" stroke-linejoin="round"/>"#
        ));
    }

    /// Gives the room that the labels take on the left.
    fn axes(&mut self, [across, up]: &[Scale; 2]) -> f64 {
        let (mut grid, mut free_from, mut left) = (String::new(), f64::MIN, 0f64);
        for (position, label) in across.ticks(10) {
            let x = position * WIDTH;
            if x - room(&label) / 2.0 > free_from {
                free_from = x + room(&label) / 2.0;
                grid += &format!("M{x:.1} 0v{}", HEIGHT + 5.0);
                self.text([x, HEIGHT + 19.0], r#"text-anchor="middle""#, &label);
            }
        }
        for (position, label) in up.ticks(10) {
            let y = (1.0 - position) * HEIGHT;
            left = left.max(room(&label));
            grid += &format!("M-5 {y:.1}H{WIDTH}");
            self.text([-8.0, y + 4.0], r#"text-anchor="end""#, &label);
        }
        self.stroke(&grid, "#ddd", 1.0);
        left.ceil()
    }

    fn marks(&mut self, marks: &Marks) {
        match marks {
            Marks::Lines(all) => {
                for (series, lines) in all.iter().enumerate() {
                    let line = |corners: &Vec<Point>| {
                        let corners: Vec<_> = corners.iter().copied().map(pixel).collect();
                        format!("M{}", corners.join("L"))
                    };
                    let joined = lines.iter().filter(|corners| corners.len() > 1);
                    self.stroke(&joined.map(line).collect::<String>(), color(series), 1.5);
                    self.dots(series, lines.iter().filter(|line| line.len() == 1).flatten());
                }
            }
            Marks::Dots(dots) => {
                for same in dots.chunk_by(|a, b| a.0 == b.0) {
                    self.dots(same[0].0, same.iter().map(|dot| &dot.1));
                }
            }
            Marks::Bars(heights) => {
                let step = WIDTH / heights.len() as f64;
                let width = if step > 4.0 { step - 1.0 } else { step.max(1.0) };
                let bar = |(bin, height): (usize, &f64)| {
                    let (x, height) = (bin as f64 * step, (height * HEIGHT).max(1.0));
                    format!("M{x:.1} {HEIGHT}v-{height:.1}h{width:.1}V{HEIGHT}z")
                };
                let bars = heights.iter().enumerate().filter(|(_, height)| **height > 0.0);
                let path: String = bars.map(bar).collect();
                self.add(format!(r#"<path d="{path}" fill="{}"/>"#, color(0)));
            }
            Marks::Cells { cells, .. } if cells.iter().all(|cell| cell.is_nan()) => {}
            Marks::Cells { cols, cells, shades } => {
                self.cells(cells, *cols, 0.0, WIDTH);
                let ramp = (0..SHADES).rev().map(|level| (level as f64 + 0.5) / SHADES as f64);
                self.cells(&ramp.collect::<Vec<_>>(), 1, WIDTH + 16.0, 16.0);
                for (position, label) in shades.ticks(8) {
                    self.side_text([WIDTH + 38.0, (1.0 - position) * HEIGHT], &label);
                }
            }
        }
    }

    /// A line of no length with round ends is the shortest way to write a dot.
    fn dots<'p>(&mut self, series: usize, points: impl Iterator<Item = &'p Point>) {
        let path: String = points.map(|&point| format!("M{}h0", pixel(point))).collect();
        if !path.is_empty() {
            self.stroke(&path, color(series), 5.0);
        }
    }

    /// One path for each shade, in units of a cell.
    fn cells(&mut self, cells: &[f64], cols: usize, left: f64, width: f64) {
        let mut paths = vec![String::new(); SHADES];
        for (index, &cell) in cells.iter().enumerate().filter(|(_, cell)| !cell.is_nan()) {
            paths[part(cell, SHADES)] += &format!("M{} {}h1v1h-1z", index % cols, index / cols);
        }
        let (across, down) = (width / cols as f64, HEIGHT / (cells.len() / cols) as f64);
        self.add(format!(
            r#"<g transform="translate({left} 0) scale({across:.5} {down:.5})" shape-rendering="crispEdges">"#
        ));
        for (level, path) in paths.iter().enumerate().filter(|(_, path)| !path.is_empty()) {
            self.add(format!(r#"<path d="{path}" fill="{}"/>"#, shade(level)));
        }
        self.add("</g>".into());
    }

    fn legend(&mut self, labels: &[String]) {
        let mut x = WIDTH + 16.0;
        for (column, labels) in labels.chunks(LEGEND_ROWS).enumerate() {
            for (row, label) in labels.iter().enumerate() {
                let y = 8.0 + row as f64 * LINE_HEIGHT;
                self.stroke(&format!("M{x} {y}h14"), color(column * LEGEND_ROWS + row), 4.0);
                self.side_text([x + 22.0, y], &cropped(label, MAX_LABEL));
            }
            x = self.right;
        }
    }
}

fn room(text: &str) -> f64 {
    text.chars().count() as f64 * CHARACTER_WIDTH
}

fn pixel([x, y]: Point) -> String {
    format!("{:.1} {:.1}", x * WIDTH, (1.0 - y) * HEIGHT)
}

fn color(series: usize) -> &'static str {
    COLORS[series % COLORS.len()]
}

fn shade(level: usize) -> String {
    let along = (level * (RAMP.len() - 1)) as f64 / (SHADES - 1) as f64;
    let below = (along as usize).min(RAMP.len() - 2);
    let mix = |channel: usize| {
        let (from, to) = (RAMP[below][channel], RAMP[below + 1][channel]);
        (from + (to - from) * (along - below as f64)).round() as u8
    };
    format!("#{:02x}{:02x}{:02x}", mix(0), mix(1), mix(2))
}
