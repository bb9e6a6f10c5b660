//! Random programs over 3×3 matrices give the same output, results and error when optimised.

use super::read_with_sources;
use crate::backend::{Context, Dispatcher};
use crate::diagnostic::Diagnostic;
use crate::exec::{Host, Plan};
use crate::optimize::{Target, run};
use crate::value::{Element, Matrix, Value};
use fastrand::Rng;

#[derive(Clone, Default)]
struct Scope {
    matrices: Vec<String>,
    floats: Vec<String>,
    /// Whether to favour the function's parameters, which no turn of a loop changes.
    invariant: bool,
}

struct Writer {
    rng: Rng,
    text: String,
    values: usize,
    scope: Scope,
    /// How many functions are already written, and may be called.
    functions: usize,
    /// The whole aggregates to choose from.
    aggregates: &'static str,
}

impl Writer {
    fn name(&mut self) -> String {
        self.values += 1;
        format!("%v{}", self.values)
    }

    fn define(&mut self, ty: &str, operation: String) -> String {
        let name = self.name();
        self.text += &format!("{name}: {ty} = {operation}\n");
        name
    }

    fn int(&mut self, value: i64) -> String {
        self.define("int", format!("const {value}"))
    }

    /// Mostly a recent value, so that chains form.
    fn pick(&mut self, of: fn(&Scope) -> &Vec<String>) -> String {
        let values = of(&self.scope);
        if self.scope.invariant && self.rng.bool() {
            return values[0].clone();
        }
        let recent = if self.rng.u8(..4) == 0 { 0 } else { values.len().saturating_sub(3) };
        values[self.rng.usize(recent..values.len())].clone()
    }

    fn one_of(&mut self, words: &'static str) -> &'static str {
        self.rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap()
    }

    /// Two rows by two columns, now and then out of range.
    fn region(&mut self) -> String {
        let row = if self.rng.u8(..40) == 0 { 2 } else { self.rng.i64(0..2) };
        let col = self.rng.i64(0..2);
        [row, row + 2, 1, col, col + 2, 1].map(|bound| self.int(bound)).join(", ")
    }

    fn matrix(&mut self, [a, b]: [&str; 2], x: &str) -> String {
        let three = self.int(3);
        let binary = self.one_of("add sub mul min max");
        let update = self.one_of("assign add sub mul");
        let operation = match self.rng.u8(..17) {
            0..4 => format!("binary.{binary} {a}, {b}"),
            4 | 5 => format!("binary.{binary} {x}, {a}"),
            6 => format!("unary.{} {a}", self.one_of("neg abs tanh sin")),
            7 => format!("update.{update} {a}, {b}"),
            8 => format!("transpose {a}"),
            9 if self.rng.u8(..8) == 0 => format!("inv {a}"),
            9 => format!("matmul {a}, {b}"),
            10 => format!("fill {x}, {three}, {three}"),
            11 => {
                let mask = self.define("bool[_, _]", format!("binary.lt {a}, {b}"));
                let narrow = self.define("f32[_, _]", format!("cast {a}"));
                let chosen = self.define("f32[_, _]", format!("select {mask}, {narrow}, {x}"));
                format!("cast {chosen}")
            }
            12 => {
                let (op, axis) = (self.one_of("max min"), self.rng.usize(..2));
                let [along, across] = [axis, 1 - axis].map(|axis| ["rows", "columns"][axis]);
                let lanes = self.define("M", format!("aggregate.{op}.{along} {a}"));
                format!("broadcast.{across} {lanes}, {three}, {three}")
            }
            13 => {
                let (from, to) = (self.region(), self.region());
                let source = if self.rng.bool() { a } else { b };
                let part = self.define("M", format!("slice {source}, {from}"));
                let value = self.define("M", format!("binary.{binary} {part}, {x}"));
                format!("update.{update} {a}, {value}, {to}")
            }
            14 => format!("update.{update} {a}, {x}, {}", self.region()),
            15 => {
                let entries = [(); 9].map(|()| self.pick(|scope| &scope.floats));
                format!("literal {three}, {three}, {}", entries.join(", "))
            }
            _ => {
                let (rows, one) = (self.define("int", format!("rows {b}")), self.int(1));
                let last = self.define("int", format!("binary.sub {rows}, {one}"));
                format!("set {a}, {last}, {one}, {x}")
            }
        };
        self.define("M", operation)
    }

    fn float(&mut self, a: &str, [x, y]: [&str; 2]) -> String {
        let aggregate = self.one_of(self.aggregates);
        let operation = match self.rng.u8(..12) {
            0..3 => format!("aggregate.{aggregate}.whole {a}"),
            3 | 5 => format!("binary.{} {x}, {y}", self.one_of("add sub mul div")),
            6 | 7 => {
                let narrow = self.define("f32[_, _]", format!("cast {a}"));
                format!("aggregate.{aggregate}.whole {narrow}")
            }
            8 => format!("unary.{} {x}", self.one_of("neg abs square sqrt tanh")),
            9 => format!("select {}, {x}, {y}", self.define("bool", format!("binary.lt {y}, {x}"))),
            10 => format!("cast {}", self.define("int", format!("aggregate.argmax.whole {a}"))),
            4 => format!("const {}", self.one_of("0.0 -0.0 1.0 0.5 -1.5")),
            _ => {
                let at = if self.rng.u8(..30) == 0 { 3 } else { 1 };
                format!("get {a}, {0}, {0}", self.int(at))
            }
        };
        self.define("float", operation)
    }

    /// Brings a new matrix and float into scope, and gives their declarations.
    fn declare_pair(&mut self) -> String {
        let (matrix, float) = (self.name(), self.name());
        let declarations = format!("{matrix}: M, {float}: float");
        self.scope.matrices.push(matrix);
        self.scope.floats.push(float);
        declarations
    }

    /// Statements, then `last` with a matrix and a float. `header` may declare parameters.
    fn block(&mut self, header: impl Fn(&mut Self) -> String, depth: u32, last: &str) -> String {
        let (outer_text, outer_scope) = (std::mem::take(&mut self.text), self.scope.clone());
        let header = header(self);
        (0..self.rng.u32(..8 * (depth + 1))).for_each(|_| self.statement(depth));
        let (matrix, float) = (self.pick(|at| &at.matrices), self.pick(|at| &at.floats));
        self.scope = outer_scope;
        let body = std::mem::replace(&mut self.text, outer_text);
        format!("{header} {{\n{body}{last} {matrix}, {float}\n}}")
    }

    fn statement(&mut self, depth: u32) {
        let [a, b] = [(); 2].map(|()| self.pick(|scope| &scope.matrices));
        let [x, y] = [(); 2].map(|()| self.pick(|scope| &scope.floats));
        let operation = match self.rng.u8(..24) {
            0 | 1 => {
                let text = self.define("string", format!("format {x}"));
                return self.text += &format!("print {text}\n");
            }
            2 if depth > 0 => {
                let condition = self.define("bool", format!("binary.le {x}, {y}"));
                let [then, otherwise] =
                    [(); 2].map(|()| self.block(|_| "".into(), depth - 1, "yield"));
                format!("if {condition}{then} else{otherwise}")
            }
            3 if depth > 0 => {
                let [start, mut end, step] =
                    [0, self.rng.i64(0..4), 1].map(|bound| self.int(bound));
                if self.rng.bool() {
                    let (unknown, most) =
                        (self.define("int", format!("aggregate.argmax.whole {b}")), self.int(4));
                    end = self.define("int", format!("binary.mod {unknown}, {most}"));
                }
                let last = format!("yield {},", self.define("bool", "const true".into()));
                let header = |writer: &mut Self| {
                    writer.scope.invariant |= writer.rng.bool();
                    format!("({}: int, {})", writer.name(), writer.declare_pair())
                };
                format!(
                    "loop {start}, {end}, {step}, {a}, {x} {}",
                    self.block(header, depth - 1, &last)
                )
            }
            4 if self.functions > 0 => {
                format!("call @f{}, {a}, {x}", self.rng.usize(..self.functions))
            }
            5 => format!("unpack {}", self.define("pack", format!("pack {a}, {x}"))),
            6 if self.rng.u8(..3) == 0 => {
                let limit = self.define("float", "const 1.2".into());
                let fails = self.define("bool", format!("binary.gt {x}, {limit}"));
                let holds = self.define("bool", format!("unary.not {fails}"));
                return self.text += &format!("require {holds}\n");
            }
            6..11 => {
                let float = self.float(&a, [&x, &y]);
                return self.scope.floats.push(float);
            }
            _ => {
                let matrix = self.matrix([&a, &b], &x);
                return self.scope.matrices.push(matrix);
            }
        };
        let results = self.declare_pair();
        self.text += &format!("{results} = {operation}\n");
    }
}

fn program(seed: u64, aggregates: &'static str) -> String {
    let (rng, (text, scope)) = (Rng::with_seed(seed), Default::default());
    let mut writer = Writer { rng, text, values: 0, scope, functions: 0, aggregates };
    let mut functions = Vec::new();
    for (name, depth) in [("f0", 0), ("f1", 1), ("main", 3)] {
        let header = |writer: &mut Writer| format!("fn @{name}({})", writer.declare_pair());
        functions.insert(0, writer.block(header, depth, "return"));
        writer.functions += 1;
    }
    functions.join("\n")
}

/// What was printed, and then the results' bits or the error.
fn observe(text: &str, optimise: bool, target: Target) -> (String, Result<Vec<u64>, Diagnostic>) {
    let (mut program, sources) = read_with_sources(text);
    run(&mut program, optimise, target);
    let (backend, context, mut printed) =
        (Dispatcher::default(), &mut Context::default(), Vec::new());
    let (stdin, warn) = (&mut std::io::empty(), &mut drop);
    let mut host = Host::new(&backend, context, &sources, stdin, &mut printed, warn);
    let start = Matrix::from_vec(3, 3, vec![0.3, -1.1, 0.7, 0.0, 0.9, -0.2, 1.3, -0.6, 0.1]);
    let results = Plan::new(&program).run(vec![start.into(), 0.4.into()], &mut host);
    let bits = results.map(|results| {
        let [Value::Matrix(matrix), Value::Scalar(float)] = &results[..] else { panic!() };
        let entries = matrix.scalars().chain([*float]).map(f64::from_scalar);
        entries.map(|entry| if entry.is_nan() { u64::MAX } else { entry.to_bits() }).collect()
    });
    (String::from_utf8(printed).unwrap(), bits)
}

#[test]
fn optimisation_changes_no_output_result_or_error() {
    let mut failed = 0;
    for seed in 0..300 {
        let text = program(seed, "max min");
        let expected = observe(&text, false, Target::Cpu);
        assert_eq!(observe(&text, true, Target::Cpu), expected, "seed {seed}:\n{text}");
        failed += usize::from(expected.1.is_err());
    }
    assert!((10..150).contains(&failed), "{failed} programs failed");
}

#[test]
fn scalars_held_for_a_device_keep_their_bits() {
    for seed in 0..400 {
        let text = program(seed, "max sum mean norm");
        let expected = observe(&text, true, Target::Cpu);
        for has_f64 in [true, false] {
            let got = observe(&text, true, Target::Device { has_f64 });
            assert_eq!(got, expected, "seed {seed}, f64 {has_f64}:\n{text}");
        }
    }
}
