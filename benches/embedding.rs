//! What an embedder pays for one small call, and whether a session slows as it ages.

use mx::ndarray::Array2;
use mx::{Error, Options, Program, Session};
use std::hint::black_box;
use std::time::Instant;

const CALLS: usize = 2_000;
const BATCHES: usize = 101;
const INPUTS: usize = 10_000;
const COMPARED: usize = 200;

fn median(times: &[f64]) -> f64 {
    let mut times = times.to_vec();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// In microseconds, for each of `count` turns.
fn times(
    count: usize,
    mut turn: impl FnMut(usize) -> Result<(), Error>,
) -> Result<Vec<f64>, Error> {
    let timed = |index| {
        let start = Instant::now();
        turn(index).map(|()| start.elapsed().as_secs_f64() * 1e6)
    };
    (0..count).map(timed).collect()
}

/// From borrowed inputs to an owned result, under the default limits.
fn call(source: &str) -> Result<(), Error> {
    let inputs = [("A", "f64[n, n]"), ("B", "f64[n, n]")];
    let program = Program::compile(&Options::new(), source, &inputs, &["C"])?;
    let a = Array2::from_shape_fn((4, 4), |(row, col)| (row * 4 + col) as f64);
    let b = &a * 0.5;
    let batches = times(BATCHES, |_| {
        for _ in 0..CALLS {
            let mut outputs = program.run([black_box(a.view()).into(), b.view().into()])?;
            black_box(outputs.take::<f64>("C")?);
        }
        Ok(())
    })?;
    println!("4×4 call, {source:<36}{:8.3} µs", median(&batches) / CALLS as f64);
    Ok(())
}

/// Each `#` in `input` becomes its number.
fn aging(input: &str) -> Result<(), Error> {
    let mut session = Session::new(&Options::new());
    session.eval("A = eye(4)")?;
    let all =
        times(INPUTS, |index| session.eval(&input.replace('#', &index.to_string())).map(drop))?;
    let (first, last) = (median(&all[..COMPARED]), median(&all[INPUTS - COMPARED..]));
    println!("{INPUTS} inputs, {input:<32}{first:8.1} µs at first, {last:.1} µs at last");
    Ok(())
}

fn main() -> Result<(), Error> {
    ["C = A + B", "C = A @ B", "C = tanh(A @ B + A)"].into_iter().try_for_each(call)?;
    let inputs = [
        "x# = sum(A @ A) + #",
        "fn f(x) { x + # }; y = f(A)",
        "fn f#(x) { x + # }; y = f#(A)",
        "import stats; C = stats.cov(A)",
    ];
    inputs.into_iter().try_for_each(aging)
}
