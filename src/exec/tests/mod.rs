//! Programs in the text form, run on the CPU.

mod control;
mod copies;
mod failures;
#[cfg(feature = "jit")]
mod native;
mod values;

use super::{Host, Plan, Profile};
use crate::backend::{Context, Dispatcher};
use crate::diagnostic::{Diagnostic, Sources};
use crate::ir::{Program, text, verify};
use crate::value::{Element, Matrix, Value};
use std::io::Write;

/// What every test's `main` starts with, on lines 3 to 8.
const CONSTANTS: &str = "%0: int = const 0\n%1: int = const 1\n%2: int = const 2
%3: int = const 3\n%yes: bool = const true\n%half: float = const 0.5";

#[derive(Default)]
struct Bench {
    program: Program,
    sources: Sources,
    context: Context,
    profile: Option<Profile>,
    printed: Vec<u8>,
    warnings: Vec<Diagnostic>,
    broken_pipe: bool,
}

impl Bench {
    /// `body` starts on line 9, and may close `main` and go on to other functions.
    fn new(params: &str, body: &str) -> Self {
        let mut sources = Sources::default();
        let text = format!("mxir 1\nfn @main({params}) {{\n{CONSTANTS}\n{body}\n}}");
        let mut program = text::parse(sources.add("t", &text), &text).unwrap();
        assert_eq!(verify(&program), Ok(()));
        crate::optimize::run(&mut program, false, crate::optimize::Target::Cpu);
        let context = Context { files: crate::files::Files::Anywhere, ..Context::default() };
        Self { program, sources, context, ..Self::default() }
    }

    fn run(&mut self, args: Vec<Value>) -> Result<Vec<Value>, Diagnostic> {
        let mut printed = Vec::new();
        let results = self.run_into(args, &mut printed);
        self.printed = printed;
        results
    }

    fn run_into(
        &mut self,
        args: Vec<Value>,
        out: &mut dyn Write,
    ) -> Result<Vec<Value>, Diagnostic> {
        let (backend, stdin) = (Dispatcher::default(), &mut &b"a,b\n1,2\n3,4\n"[..]);
        let warn = &mut |warning| self.warnings.push(warning);
        let mut host = Host::new(&backend, &mut self.context, &self.sources, stdin, out, warn);
        host.profile = self.profile.as_mut();
        let results = Plan::new(&self.program).run(args, &mut host);
        self.broken_pipe = host.broken_pipe;
        results
    }

    fn line(&self, message: &Diagnostic) -> usize {
        self.sources.position(message.span.unwrap()).0
    }
}

fn run(body: &str) -> Vec<Value> {
    Bench::new("", body).run(Vec::new()).unwrap()
}

/// The entries 0, 1, 2, … row by row.
fn counting(rows: usize, cols: usize) -> Value {
    Matrix::from_vec(rows, cols, (0..rows * cols).map(|entry| entry as f64).collect()).into()
}

fn entries(value: &Value) -> Vec<f64> {
    match value {
        Value::Scalar(scalar) => vec![f64::from_scalar(*scalar)],
        Value::Matrix(matrix) => matrix.scalars().map(f64::from_scalar).collect(),
        Value::List(list) => list.items().iter().flat_map(entries).collect(),
        other => panic!("{other:?} has no entries"),
    }
}

fn all_entries(values: &[Value]) -> Vec<Vec<f64>> {
    values.iter().map(entries).collect()
}

#[test]
fn a_plan_can_be_shared_between_threads() {
    let Bench { program, sources, .. } =
        Bench::new("%x: int", "%y: int = binary.mul %x, %3\nreturn %y");
    let (plan, backend) = (Plan::new(&program), Dispatcher::default());
    let triple = |x: i64| {
        let (context, warn) = (&mut Context::default(), &mut drop);
        let (stdin, stdout) = (&mut std::io::empty(), &mut std::io::sink());
        let mut host = Host::new(&backend, context, &sources, stdin, stdout, warn);
        assert_eq!(
            plan.run(vec![x.into()], &mut host).unwrap()[0].to_string(),
            (3 * x).to_string()
        );
    };
    std::thread::scope(|scope| (0..4).for_each(|x| drop(scope.spawn(move || triple(x)))));
}
