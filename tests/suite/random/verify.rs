//! Runs a generated script in every way, and compares what it prints.

use super::generator::{MARK, Script, Shown};
use super::types::Type;
use crate::support::{Folder, Outcome};

/// What is wrong.
type Fault = String;

/// The run that the others are compared with.
const REFERENCE: &[&str] = &["run", "test.mx", "--threads", "2"];

/// Another run.
pub struct Mode<'a> {
    /// What comes before `mx` on the command line.
    pub launcher: &'a [&'a str],
    pub args: &'a [&'a str],
    /// Whether it may round what is shown with a tolerance in another way.
    pub rounds: bool,
}

pub fn verify(script: &Script, folder: Folder, modes: &[Mode]) -> Result<(), Fault> {
    let folder = folder.with("test.mx", &script.text);
    checker_shapes(script, &output(&folder, &["check", "--shapes", "test.mx"])?)?;
    let instructions = output(&folder, &["ir", "test.mx"])?;
    let folder = folder.with("test.mxir", instructions);

    let reference = output(&folder, REFERENCE)?;
    let expected = parts(script, &reference)?;
    for pair in expected.windows(2).filter(|pair| pair[1].shown.repeats) {
        pair[1].equals(&pair[0], None).map_err(|fault| format!("two routes differ: {fault}"))?;
    }
    for &Mode { launcher, args, rounds } in modes {
        let printed = printed(folder.launch(launcher, args), args)?;
        if printed != reference {
            compare(&parts(script, &printed)?, &expected, rounds)
                .map_err(|fault| format!("`mx {}` differs: {fault}", args.join(" ")))?;
        }
    }
    Ok(())
}

fn output(folder: &Folder, args: &[&str]) -> Result<String, Fault> {
    printed(folder.mx(args), args)
}

fn printed(outcome: Outcome, args: &[&str]) -> Result<String, Fault> {
    match outcome.status {
        Some(0) => Ok(outcome.stdout),
        status => Err(format!("`mx {}` ends with {status:?}\n{}", args.join(" "), outcome.stderr)),
    }
}

/// Reads lines such as `test.mx:4:1: v2: n1×3 f32`.
fn checker_shapes(script: &Script, listing: &str) -> Result<(), Fault> {
    let listed: Vec<_> =
        listing.lines().filter_map(|line| line.split_once(": ")?.1.split_once(": ")).collect();
    for (name, &(ty, certain)) in &script.declared {
        let mut beliefs = listed.iter().filter(|entry| entry.0 == name).peekable();
        if certain && beliefs.peek().is_none() {
            return Err(format!("the checker does not list {name}"));
        }
        if let Some((_, belief)) = beliefs.find(|entry| describes(entry.1, ty) != Some(true)) {
            let [rows, cols] = ty.shape;
            return Err(format!("the checker has {belief} for {name}: {ty}, or {rows}×{cols}"));
        }
    }
    Ok(())
}

fn describes(belief: &str, ty: Type) -> Option<bool> {
    let (shape, element) = belief.rsplit_once(' ')?;
    let (rows, cols) = shape.split_once('×')?;
    let sizes_agree = [rows, cols].iter().zip(ty.shape).all(|(text, size)| {
        text.parse().map_or(!size.is_known(), |value: usize| value == size.value)
    });
    Some(sizes_agree && element == ty.element.to_string())
}

/// What follows one mark in the output.
struct Part<'a> {
    index: usize,
    shown: Shown,
    /// A line for each row, or the one line of a scalar.
    rows: Vec<&'a str>,
}

fn parts<'a>(script: &Script, printed: &'a str) -> Result<Vec<Part<'a>>, Fault> {
    let parts: Vec<_> = printed
        .split(MARK)
        .skip(1)
        .map(|text| Part::read(script, text))
        .collect::<Result<_, _>>()?;
    // The script ends with its last mark, at top level.
    match parts.last().map(|part| part.index) == script.shown.len().checked_sub(1) {
        true => Ok(parts),
        false => Err("the output stops early".into()),
    }
}

fn compare(found: &[Part], expected: &[Part], rounds: bool) -> Result<(), Fault> {
    if !found.iter().map(|part| part.index).eq(expected.iter().map(|part| part.index)) {
        return Err("it takes another path".into());
    }
    let mut pairs = found.iter().zip(expected);
    pairs.try_for_each(|(a, b)| a.equals(b, a.shown.tolerance.filter(|_| rounds)))
}

impl<'a> Part<'a> {
    fn read(script: &Script, text: &'a str) -> Result<Self, Fault> {
        let lines: Vec<_> = text.lines().collect();
        let index: usize = lines[0].parse().unwrap();
        let shown = script.shown[index];
        let [_, sizes, header, rest @ ..] = &lines[..] else {
            return Ok(Self { index, shown, rows: lines[1..].into() });
        };
        // The rows that `print` shows are indented, and those of `save` are not.
        let rows: Vec<_> = rest.iter().copied().filter(|line| !line.starts_with(' ')).collect();
        let believed = sizes.replace(' ', "×");
        let saved = rows.first().map(|row| format!("{}×{}", rows.len(), row.split(',').count()));
        let empty = sizes.split(' ').any(|size| size == "0");
        if !header.starts_with(&format!("{believed} ")) || !(empty || saved == Some(believed)) {
            return Err(format!("{MARK}{index}: sizes {sizes}, printed {header}, saved {saved:?}"));
        }
        match shown.ty {
            Some(ty) if *header != ty.to_string() => {
                Err(format!("{MARK}{index} is {header}, not {ty}"))
            }
            _ => Ok(Self { index, shown, rows }),
        }
    }

    fn equals(&self, other: &Self, tolerance: Option<f64>) -> Result<(), Fault> {
        let widths = |part: &Self| -> Vec<_> {
            part.rows.iter().map(|row| row.split(',').count()).collect()
        };
        if widths(self) != widths(other) {
            return Err(format!("{MARK}{} has another shape", self.index));
        }
        for (i, (left, right)) in self.rows.iter().zip(&other.rows).enumerate() {
            for (j, (a, b)) in left.split(',').zip(right.split(',')).enumerate() {
                if a != b && !tolerance.is_some_and(|tolerance| close(a, b, tolerance)) {
                    return Err(format!("{MARK}{} has {a} at [{i}, {j}], not {b}", self.index));
                }
            }
        }
        Ok(())
    }
}

fn close(a: &str, b: &str, tolerance: f64) -> bool {
    let (Ok(a), Ok(b)) = (a.parse::<f64>(), b.parse::<f64>()) else { return false };
    (a - b).abs() <= tolerance * a.abs().min(b.abs()).max(1.0)
}
