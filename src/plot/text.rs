//! A figure in characters, with no need of colour.

use super::scale::Scale;
use super::{Figure, Marks, Point, Resolution, cropped, part};

const DEFAULT_WIDTH: usize = 72;
const ROWS: usize = 16;
/// The columns kept for the vertical axis and its labels.
const MARGIN: usize = 10;
const MARKERS: [char; 10] = ['•', '+', 'o', '×', '#', '*', '=', '%', '@', '~'];
const SHADES: [char; 5] = ['·', '░', '▒', '▓', '█'];
const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// The bit of each dot in a Braille character, by its row and column.
const BRAILLE_BITS: [[u32; 2]; 4] = [[1, 8], [2, 16], [4, 32], [64, 128]];
const BRAILLE_BLANK: u32 = 0x2800;

pub struct Layout {
    width: usize,
}

impl Layout {
    pub fn new(width: Option<usize>) -> Self {
        Self { width: width.unwrap_or(DEFAULT_WIDTH).clamp(2 * MARGIN, 160) }
    }

    pub fn resolution(&self) -> Resolution {
        let cols = self.width - MARGIN;
        Resolution { lines: [2 * cols, 4 * ROWS], dots: [2 * cols, 4 * ROWS], cells: [cols, ROWS] }
    }

    pub fn draw(&self, Figure { drawing, captions, legend }: &Figure) -> String {
        let ([title, x_label, y_label], [across, up]) = (captions, &drawing.scales);
        let ticks = up.ticks(ROWS / 3);
        let gutter = ticks.iter().map(|tick| tick.1.len()).max().unwrap_or(0);
        let cols = self.width.saturating_sub(MARGIN.max(gutter + 2)).max(1);
        let area = Area::of(&drawing.marks, cols, legend.len() > 1).0;
        let cols = area[0].len();
        let centred = |text: &str| format!("{:gutter$}  {text:^cols$}", "");

        let mut lines = vec![centred(title), y_label.clone()];
        for (row, cells) in area.iter().enumerate() {
            let tick = ticks.iter().find(|tick| part(tick.0, area.len()) + row + 1 == area.len());
            let (label, axis) = tick.map_or(("", '│'), |tick| (&tick.1[..], '┤'));
            lines.push(format!("{label:>gutter$} {axis}{}", String::from_iter(cells)));
        }
        lines.extend(self.horizontal_axis(across, gutter + 2, cols));
        lines.push(centred(x_label));
        lines.extend(self.wrapped(key(&drawing.marks, legend)));
        for note in &drawing.notes {
            lines.extend(self.wrapped(note.split(' ').map(String::from).collect()));
        }
        let lines = lines.iter().map(|line| line.trim_end()).filter(|line| !line.is_empty());
        lines.map(|line| cropped(line, self.width) + "\n").collect()
    }

    /// The rule and its labels, without those that would touch or not fit.
    fn horizontal_axis(&self, scale: &Scale, indent: usize, cols: usize) -> [String; 2] {
        let (mut rule, mut labels) = (vec!['─'; cols], String::new());
        for (position, label) in scale.ticks(cols / 8) {
            let col = part(position, cols);
            let start = (indent + col).saturating_sub(label.len() / 2);
            let start = start.min(self.width.saturating_sub(label.len()));
            if labels.is_empty() || start > labels.len() {
                rule[col] = '┬';
                labels = format!("{labels:start$}{label}");
            }
        }
        [format!("{:>indent$}{}", '└', String::from_iter(rule)), labels]
    }

    fn wrapped(&self, items: Vec<String>) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for item in items {
            match lines.last_mut() {
                Some(line)
                    if line.chars().count() + item.trim_end().chars().count() < self.width =>
                {
                    line.extend([" ", &item])
                }
                _ => lines.push(item),
            }
        }
        lines
    }
}

/// What each marker or shade stands for.
fn key(marks: &Marks, legend: &[String]) -> Vec<String> {
    match marks {
        Marks::Cells { cells, shades, .. } if cells.iter().any(|cell| !cell.is_nan()) => {
            let edge = |level: usize| shades.describe(level as f64 / SHADES.len() as f64);
            let entry =
                |(level, shade)| format!("{shade} {} to {}  ", edge(level), edge(level + 1));
            SHADES.iter().enumerate().map(entry).collect()
        }
        _ if legend.len() == 1 => legend.to_vec(),
        _ => {
            let entry = |(label, marker)| format!("{marker} {label}  ");
            legend.iter().zip(MARKERS.iter().cycle()).map(entry).collect()
        }
    }
}

/// Rows of characters, from the top.
struct Area(Vec<Vec<char>>);

impl Area {
    /// One series is drawn in Braille dots, and `several` in a marker for each.
    fn of(marks: &Marks, cols: usize, several: bool) -> Area {
        let mut area = Area(vec![vec![' '; cols]; ROWS]);
        let marker = |series: usize| several.then_some(MARKERS[series % MARKERS.len()]);
        match marks {
            Marks::Lines(all) => {
                for (series, lines) in all.iter().enumerate() {
                    lines.iter().for_each(|line| area.line(line, marker(series)));
                }
            }
            Marks::Dots(dots) => dots.iter().for_each(|&(series, at)| area.dot(at, marker(series))),
            Marks::Bars(heights) => area = Area::bars(heights, cols),
            Marks::Cells { cells, .. } if cells.is_empty() => area.0.truncate(1),
            Marks::Cells { cols: count, cells, .. } => area = Area::cells(cells, *count, cols),
        }
        area
    }

    fn dot(&mut self, [x, y]: Point, marker: Option<char>) {
        let (across, down) = (part(x, 2 * self.0[0].len()), 4 * ROWS - 1 - part(y, 4 * ROWS));
        let cell = &mut self.0[down / 4][across / 2];
        let dots = u32::from(*cell).max(BRAILLE_BLANK) | BRAILLE_BITS[down % 4][across % 2];
        *cell = marker.or(char::from_u32(dots)).unwrap_or(' ');
    }

    fn line(&mut self, corners: &[Point], marker: Option<char>) {
        let dots = [2 * self.0[0].len(), 4 * ROWS];
        for (from, to) in corners.iter().take(1).chain(corners).zip(corners) {
            let apart =
                |axis: usize| part(from[axis], dots[axis]).abs_diff(part(to[axis], dots[axis]));
            let steps = apart(0).max(apart(1)).max(1);
            for step in 1..=steps {
                let along = step as f64 / steps as f64;
                self.dot([0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * along), marker);
            }
        }
    }

    /// Where bars share a column, it shows the tallest.
    fn bars(heights: &[f64], room: usize) -> Area {
        let (bins, cols) =
            (heights.len(), (room / heights.len() * heights.len()).max(room.min(heights.len())));
        let eighths = |col: usize| {
            let first = col * bins / cols;
            let shared = &heights[first..((col + 1) * bins / cols).max(first + 1)];
            (shared.iter().copied().fold(0.0, f64::max) * (8 * ROWS) as f64).ceil() as usize
        };
        let row = |below: usize| {
            (0..cols).map(|col| EIGHTHS[eighths(col).saturating_sub(8 * below).min(8)]).collect()
        };
        Area((0..ROWS).rev().map(row).collect())
    }

    fn cells(cells: &[f64], cols: usize, room: usize) -> Area {
        let shade =
            |&cell: &f64| if cell.is_nan() { ' ' } else { SHADES[part(cell, SHADES.len())] };
        let each = (room / cols).clamp(1, 4);
        let row = |row: &[f64]| row.iter().flat_map(|cell| vec![shade(cell); each]).collect();
        Area(cells.chunks(cols).map(row).collect())
    }
}
