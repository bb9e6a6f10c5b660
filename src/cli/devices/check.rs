//! `--check`: runs scripts that reach every kind of kernel, on the CPU and on a device.

use super::compare::differences;
use super::evaluate;
use crate::backend::gpu::Device;
use crate::check::Variables;
use crate::cli::terminal::{Failure, Terminal};
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::session::{Options, Session};
use crate::value::DType::{self, Bool, F32, F64, I32, I64, U8};

pub struct Case {
    pub name: &'static str,
    pub text: &'static str,
    /// It runs once with `T` as each of these. Only the runs in `f64` may use that type.
    pub dtypes: &'static [DType],
}

macro_rules! cases {
    ($($name:literal $dtypes:expr;)*) => {
        &[$(Case {
            name: $name,
            text: include_str!(concat!("scripts/", $name, ".mx")),
            dtypes: &$dtypes,
        }),*]
    };
}

// Work that only moves entries runs in a few types of different sizes, since each kernel is compiled.
pub const CASES: &[Case] = cases! {
    "comparisons" DType::ALL;
    "arithmetic" [U8, I32, I64, F32, F64];
    "functions" [F32, F64];
    "widening" [F64];
    "views" [U8, F32];
    "aggregates" DType::ALL;
    "extremes" [F32, F64];
    "fusion" [F32];
    "updates" [I32, F64];
    "indexing" [Bool, F32, I64];
    "structure" [U8, F64];
    "scans" [I64, F32];
    "products" [I32, F32, F64];
    "random" [F32, F64];
    "quantize" [F32, F64];
    "gradients" [F32];
};

pub fn run(terminal: &mut Terminal, device: &Device) -> Result<(), Failure> {
    let mut cpu = Session::new(&Options::default());
    let (mut runs, mut failures, mut skips) = (0, 0, 0);
    for case in CASES {
        for &dtype in case.dtypes {
            let title = format!("  {:<12}{:<6}", case.name, dtype.name());
            if device.need(dtype).is_err() {
                skips += 1;
                terminal.print(&format!("{title}skipped: the device has no f64\n"))?;
                continue;
            }
            let (inputs, expected) = reference(&mut cpu, case, dtype).map_err(|error| {
                terminal.report(&error, &cpu.sources);
                Failure::Reported
            })?;
            let before = device.traffic().launches;
            let mut faults = match attempt(&mut terminal.session, case, inputs, &expected) {
                Ok(differences) => differences,
                Err(error) if terminal.fail(&error) == Failure::Interrupted => {
                    return Err(Failure::Interrupted);
                }
                Err(error) => vec![format!("it stopped with {}", error.code.number())],
            };
            let launches = device.traffic().launches - before;
            if launches == 0 && faults.is_empty() {
                faults.push("nothing ran on the device".into());
            }
            let verdict = if faults.is_empty() { "ok" } else { "FAILED" };
            let details: String = faults.iter().map(|fault| format!("      {fault}\n")).collect();
            terminal.print(&format!("{title}{verdict:<7}launches: {launches}\n{details}"))?;
            runs += 1;
            failures += usize::from(!faults.is_empty());
        }
    }
    let (id, launches) = (&device.info().id, device.traffic().launches);
    terminal.print(&format!(
        "{id}: {} of {runs} scripts agree with the CPU, {skips} skipped; {} distinct kernels, \
         {launches} launches\n",
        runs - failures,
        device.kernel_count(),
    ))?;
    if failures == 0 {
        return Ok(());
    }
    let message = format!("{} failed on {id}", counted(failures, "script"));
    Err(terminal.fail(&Diagnostic::error(Code::Device, message).help(
        "do not rely on this device's results; report this output, with the driver's version",
    )))
}

/// The variables before and after the script, on the CPU.
pub fn reference(
    cpu: &mut Session,
    case: &Case,
    dtype: DType,
) -> Result<(Variables, Variables), Diagnostic> {
    cpu.reset();
    evaluate(cpu, "inputs.mx", &format!("T = {dtype}\n{}", include_str!("scripts/inputs.mx")))?;
    let inputs = cpu.variables.clone();
    from_inputs(cpu, case, inputs.clone())?;
    Ok((inputs, std::mem::take(&mut cpu.variables)))
}

/// How the session's results differ from those expected.
pub fn attempt(
    session: &mut Session,
    case: &Case,
    inputs: Variables,
    expected: &Variables,
) -> Result<Vec<String>, Diagnostic> {
    from_inputs(session, case, inputs)?;
    Ok(differences(expected, &session.variables, &session.context.memory)?)
}

fn from_inputs(session: &mut Session, case: &Case, inputs: Variables) -> Result<(), Diagnostic> {
    session.reset();
    session.variables = inputs;
    evaluate(session, &format!("{}.mx", case.name), case.text)
}
