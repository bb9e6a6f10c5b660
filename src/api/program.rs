//! A script compiled once, and run many times from any thread.

use super::header::parameters;
use super::interface::{declare, output_names};
use super::read::Fields;
use super::run::Run;
use super::value::{describe, detach, kind, make_readable};
use super::{Cancel, Element, Error, FromValue, Message, Options, Transcript, Value};
use crate::backend::{Context, Dispatcher, Fault};
use crate::check::Interface;
use crate::diagnostic::{Code, Diagnostic, Sources, counted};
use crate::emit::Field;
use crate::exec::{Host, Plan};
use crate::optimize;
use crate::session::Script;
use crate::value::{self, Memory};
use ndarray::Array2;
use std::fmt;
use std::sync::Arc;

/// A script compiled against declared inputs. Any number of threads may run it at once: runs share
/// no variables, limits or random numbers.
///
/// ```
/// use mx::ndarray::array;
///
/// let inputs = [("A", "f64[n, d]"), ("x", "f64[d, 1]")];
/// let program = mx::Program::compile(&mx::Options::new(), "y = A @ x", &inputs, &["y"])?;
/// let (a, x) = (array![[1.0, 2.0], [3.0, 4.0]], array![[1.0], [1.0]]);
/// let y = program.run([a.view().into(), x.view().into()])?.take::<f64>("y")?;
/// assert_eq!(y, array![[3.0], [7.0]]);
/// # Ok::<(), mx::Error>(())
/// ```
pub struct Program {
    plan: Plan,
    backend: Dispatcher,
    sources: Sources,
    options: Options,
    inputs: Arc<[Field]>,
    outputs: Arc<[Field]>,
    warnings: Vec<Message>,
}

/// What one run of a [`Program`] gave. Nothing in it points into a borrowed input.
#[derive(Debug)]
pub struct Outputs {
    values: Fields,
    transcript: Transcript,
}

impl Program {
    /// Checks `source` for every value of the sizes that `inputs` name, and optimises it.
    ///
    /// Each input is a name and an annotation: `f32[n, 3]`, `[n, d]` (which is `f64`), `int`,
    /// `float`, `bool` or `string`. `outputs` names the variables that a run gives back.
    ///
    /// # Errors
    /// When a declaration or the source is wrong, or checking passes a limit.
    pub fn compile(
        options: &Options,
        source: &str,
        inputs: &[(&str, &str)],
        outputs: &[&str],
    ) -> Result<Self, Error> {
        Self::compile_with(options, source, inputs, outputs, &Cancel::new())
    }

    /// Like [`compile`](Self::compile), and fails once `cancel` is cancelled.
    pub fn compile_with(
        options: &Options,
        source: &str,
        inputs: &[(&str, &str)],
        outputs: &[&str],
        cancel: &Cancel,
    ) -> Result<Self, Error> {
        let mut session = options.session();
        let mut run = Run::begin(options, Some(cancel), &mut session.context)?;
        let declared = declare(inputs, outputs, &mut session.sources)
            .and_then(|header| Ok((parameters(&header)?, output_names(&header)?, header)));
        let (inputs, outputs, header) =
            declared.map_err(|error| run.fail(vec![error], &session.sources))?;
        let annotated =
            header.params.iter().filter_map(|p| Some((&p.name, p.annotation.as_ref()?)));
        let interface = Interface { inputs: &annotated.collect::<Vec<_>>(), outputs: &outputs };
        let script = Script::whole("<program>", source);
        let mut lowered = run.check(&mut session, script, interface)?;
        let interrupt = &session.context.interrupt;
        let plan =
            optimize::run_until(&mut lowered.program, true, session.target(), || interrupt.check())
                .map(|()| Plan::new(&lowered.program))
                .and_then(|plan| interrupt.check().map(|()| plan))
                .map_err(|fault| run.fail(vec![fault.into()], &session.sources))?;
        Ok(Self {
            plan,
            backend: session.backend,
            sources: session.sources,
            options: options.clone(),
            inputs,
            outputs: lowered.writes.into_iter().map(|(var, ty)| (var.name, ty)).collect(),
            warnings: run.transcript().warnings,
        })
    }

    /// What the checker warned of.
    pub fn warnings(&self) -> &[Message] {
        &self.warnings
    }

    /// Runs it on one value for each input, in the order of their declaration. Random numbers
    /// start at `seed(0)` each time.
    ///
    /// # Errors
    /// When the inputs do not have the declared types and sizes, or the run fails or passes a limit.
    pub fn run<'a>(&self, inputs: impl IntoIterator<Item = Value<'a>>) -> Result<Outputs, Error> {
        self.execute(&mut inputs.into_iter(), None)
    }

    /// Like [`run`](Self::run), and fails once `cancel` is cancelled.
    pub fn run_with<'a>(
        &self,
        inputs: impl IntoIterator<Item = Value<'a>>,
        cancel: &Cancel,
    ) -> Result<Outputs, Error> {
        self.execute(&mut inputs.into_iter(), Some(cancel))
    }

    fn execute(
        &self,
        inputs: &mut dyn Iterator<Item = Value<'_>>,
        cancel: Option<&Cancel>,
    ) -> Result<Outputs, Error> {
        let mut context = Context::new(Memory::with_limit(self.options.memory_limit));
        context.files = self.options.files.clone();
        let args = self.arguments(inputs, &context.memory).map_err(Error::plain)?;
        let mut run = Run::begin(&self.options, cancel, &mut context)?;
        let stopped = context.interrupt.check().map_err(Diagnostic::from);
        let (stdin, sources) = (&mut std::io::empty(), &self.sources);
        let warn = &mut |warning| run.warnings.push(Message::new(warning, sources));
        let mut host =
            Host::new(&self.backend, &mut context, sources, stdin, &mut run.printed, warn);
        let outcome =
            stopped.and_then(|()| self.plan.run(args, &mut host)).and_then(|mut leaves| {
                for leaf in &mut leaves {
                    detach(leaf, &context.memory)?;
                    make_readable(leaf, &context.memory)?;
                }
                Ok(leaves)
            });
        context.memory.release_freed();
        let leaves = outcome.map_err(|error| run.fail(vec![error], &self.sources))?;
        let values =
            Fields { owner: "this program's output", fields: self.outputs.clone(), leaves };
        Ok(Outputs { values, transcript: run.transcript() })
    }

    /// The program's own first instructions check the sizes.
    fn arguments(
        &self,
        given: &mut dyn Iterator<Item = Value<'_>>,
        memory: &Memory,
    ) -> Result<Vec<value::Value>, Diagnostic> {
        let mut args = Vec::with_capacity(self.inputs.len());
        for ((name, ty), mut value) in self.inputs.iter().zip(&mut *given) {
            if !value.conform(ty) {
                let (declared, found) = (kind(ty), describe(&value.inner));
                let message = format!("the input `{name}` must be {declared}, but it is {found}");
                return Err(Diagnostic::error(Code::Annotation, message));
            }
            args.push(value.counted(memory).map_err(Fault::from)?);
        }
        let problem = match self.inputs.get(args.len()) {
            Some((name, _)) => format!("`{name}` is missing"),
            None if given.next().is_some() => "it was given more".into(),
            None => return Ok(args),
        };
        let takes = counted(self.inputs.len(), "input");
        Err(Diagnostic::error(
            Code::Arguments,
            format!("this program takes {takes}, and {problem}"),
        ))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names =
            |fields: &[Field]| fields.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>();
        f.debug_struct("Program")
            .field("inputs", &names(&self.inputs))
            .field("outputs", &names(&self.outputs))
            .finish_non_exhaustive()
    }
}

impl Outputs {
    /// Reads an output, or a part of one: `model.W` in a record, `pair.0` in a tuple.
    ///
    /// # Errors
    /// When there is no such value, or it is not a `T`.
    pub fn get<'a, T: FromValue<'a>>(&'a self, path: &str) -> Result<T, Error> {
        self.values.get(path)
    }

    /// Moves a matrix out, after which it cannot be read here again.
    ///
    /// # Errors
    /// When there is no such value, or it is not a matrix of `T`.
    pub fn take<T: Element>(&mut self, path: &str) -> Result<Array2<T>, Error> {
        self.values.take(path)
    }

    /// What the run printed and warned of.
    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }
}
