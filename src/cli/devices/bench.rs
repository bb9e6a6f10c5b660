//! `--bench`: times workloads on a device, beside the device's own copy.

use super::{evaluate, peer};
use crate::backend::Fault;
use crate::backend::gpu::Device;
use crate::cli::terminal::{Failure, Terminal};
use crate::diagnostic::{Code, Diagnostic};
use crate::session::Session;
use crate::value::{Bytes, DType, Scalar, Value};
use Cost::{Passes, Product};
use std::time::Instant;

/// The share of a copy's bandwidth that a fused kernel should reach.
const TARGET: f64 = 0.8;
/// A time is the best of this many turns, or of as many as fit in `PATIENCE` seconds.
pub const TURNS: usize = 20;
pub const PATIENCE: f64 = 0.5;
/// A product's side is this fraction of the other matrices'.
const PRODUCT_DIVISOR: usize = 4;

#[derive(Clone, Copy)]
enum Cost {
    /// How many times the least possible traffic reads or writes an n×n `f32` matrix.
    Passes(u32),
    Product(DType),
}

pub struct Workload {
    pub name: &'static str,
    cost: Cost,
    /// Whether `TARGET` applies: the step is one fused kernel.
    is_fused: bool,
    setup: &'static str,
    step: &'static str,
}

const fn fused(name: &'static str, passes: u32, step: &'static str) -> Workload {
    Workload { name, cost: Passes(passes), is_fused: true, setup: "", step }
}

/// `X` is n×n, and `draw` makes other `f32` matrices. `peer.py` has the same steps.
pub const WORKLOADS: &[Workload] = &[
    Workload {
        setup: "A = draw(n, n); B = draw(n, n)",
        ..fused("chain", 4, "Y = relu(2 * X + A * B - 1) * A")
    },
    Workload {
        setup: "W = draw(n, n); M = draw(n, n); V = draw(n, n)",
        ..fused(
            "adam",
            7,
            "M = 0.9 * M + 0.1 * X; V = 0.999 * V + 0.001 * X^2; W -= 0.001 * M / (sqrt(V) + 1e-8)",
        )
    },
    fused("sum", 1, "y = sum(X)"),
    fused("sum_columns", 1, "y = sum(X, axis=0)"),
    fused("sum_rows", 1, "y = sum(X, axis=1)"),
    fused("transpose", 2, "Y = 2 * X'"),
    fused("stencil", 2, "Y = 0.25 * (X[:-2, 1:-1] + X[2:, 1:-1] + X[1:-1, :-2] + X[1:-1, 2:])"),
    Workload { is_fused: false, ..fused("softmax", 2, "Y = softmax(X, axis=1)") },
    Workload { is_fused: false, setup: "i = randperm(n)", ..fused("gather", 2, "Y = X[i, :]") },
    Workload {
        is_fused: false,
        setup: "w = draw(n, 1) / n; y = round(draw(n, 1))",
        ..fused("logistic", 2, "w -= 0.1 / n * (X' @ (sigmoid(X @ w) - y))")
    },
    product("matmul_f32", DType::F32, "A = draw(m, m); B = draw(m, m)"),
    product("matmul_f64", DType::F64, "A = rand(m, m); B = rand(m, m)"),
];

const fn product(name: &'static str, dtype: DType, setup: &'static str) -> Workload {
    Workload { name, cost: Product(dtype), is_fused: false, setup, step: "Y = A @ B" }
}

pub fn run(terminal: &mut Terminal, device: &Device) -> Result<(), Failure> {
    let (n, copy) = size(device).map_err(|fault| terminal.fail(&fault.into()))?;
    let (m, bytes) = (n / PRODUCT_DIVISOR, matrix_bytes(n));
    let bandwidth = 2.0 * bytes as f64 / copy;
    let peer = peer::measure(&device.info().id, n, m);
    let rival = peer.as_ref().map_or(String::new(), |peer| format!("{:>12}", peer.library));
    terminal.print(&format!(
        "  f32 matrices of {n}×{n} ({}), products of {m}×{m}; the best of up to {TURNS} warm turns\n  \
         {:<12}{:>12}{rival}{:>17}  share of the copy\n  {:<12}{}{:blank$}{:>9.1} GB/s\n",
        Bytes(bytes as u128),
        "workload",
        "mx",
        "rate    ",
        "copy",
        milliseconds(copy),
        "",
        bandwidth / 1e9,
        blank = rival.len(),
    ))?;
    for workload in WORKLOADS {
        let title = format!("  {:<12}", workload.name);
        if matches!(workload.cost, Product(dtype) if device.need(dtype).is_err()) {
            terminal.print(&format!("{title}skipped: the device has no f64\n"))?;
            continue;
        }
        let seconds =
            time(&mut terminal.session, workload, n).map_err(|error| terminal.fail(&error))?;
        let theirs = peer.as_ref().map_or(String::new(), |peer| {
            peer.seconds.get(workload.name).map_or(format!("{:>12}", "-"), |&t| milliseconds(t))
        });
        let rate = rate(workload, n, seconds, bandwidth);
        terminal.print(&format!("{title}{}{theirs}{rate}\n", milliseconds(seconds)))?;
    }
    terminal.session.reset();
    peer.err().map_or(Ok(()), |why| terminal.print(&format!("  {why}\n")))
}

fn milliseconds(seconds: f64) -> String {
    format!("{:>9.3} ms", seconds * 1e3)
}

fn matrix_bytes(n: usize) -> usize {
    n * n * DType::F32.bytes()
}

/// `bandwidth` is a copy's, in bytes read and written a second.
pub fn rate(workload: &Workload, n: usize, seconds: f64, bandwidth: f64) -> String {
    let Passes(passes) = workload.cost else {
        let operations = 2.0 * ((n / PRODUCT_DIVISOR) as f64).powi(3);
        return format!("{:>9.1} GFLOP/s", operations / seconds / 1e9);
    };
    let speed = f64::from(passes) * matrix_bytes(n) as f64 / seconds;
    let share = speed / bandwidth;
    let verdict = if share >= TARGET { "meets" } else { "below" };
    let mark = workload.is_fused.then(|| format!("  {verdict} the {}% target", TARGET * 100.0));
    format!(
        "{:>9.1} GB/s    {:>4.0}%{}",
        speed / 1e9,
        (share * 100.0).floor(),
        mark.unwrap_or_default()
    )
}

/// The side of the matrices, and the seconds that a copy of one takes. It doubles until a copy
/// outlasts the cost of a launch by far, or the workloads would not fit.
fn size(device: &Device) -> Result<(usize, f64), Fault> {
    const LONG_ENOUGH: f64 = 5e-4;
    const MATRICES: usize = 16;
    let mut n = 256;
    loop {
        let seconds = copy_time(device, matrix_bytes(n))?;
        device.release_freed();
        if seconds > LONG_ENOUGH || matrix_bytes(2 * n) > device.info().memory / MATRICES {
            return Ok((n, seconds));
        }
        n *= 2;
    }
}

fn copy_time(device: &Device, bytes: usize) -> Result<f64, Fault> {
    let (from, to) = (device.scratch(bytes)?, device.scratch(bytes)?);
    // Memory that was never written may not be there to read.
    device.copy(&to, &from, bytes)?;
    device.wait()?;
    (0..TURNS).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        device.copy(&from, &to, bytes)?;
        device.wait()?;
        Ok(best.min(start.elapsed().as_secs_f64()))
    })
}

/// The step is timed inside one script, so checking is left out and updates are in place.
pub fn time(session: &mut Session, workload: &Workload, n: usize) -> Result<f64, Diagnostic> {
    let Workload { name, setup, step, .. } = workload;
    let script = format!(
        "n = {n}; m = n // {PRODUCT_DIVISOR}
         fn draw(r, c) {{ rand(r, c, dtype=f32) }}
         X = draw(n, n)
         {setup}
         best = inf; spent = 0.0
         for turn in 0..{TURNS} + 1 {{
             sync()
             start = clock()
             {step}
             sync()
             took = clock() - start
             # The first turn compiles the kernels.
             if turn > 0 {{ best = min(best, took); spent += took }}
             if spent > {PATIENCE} {{ break }}
         }}"
    );
    session.reset();
    evaluate(session, name, &script)?;
    let best = session.variables.iter().find(|(var, _)| &*var.name == "best");
    match best.map(|(_, stored)| &stored.leaves[..]) {
        Some([Value::Scalar(Scalar::Float(seconds))]) => Ok(*seconds),
        _ => Err(Diagnostic::error(Code::Internal, "a bug in mx: a workload left no time")),
    }
}
