//! Variables and functions that outlive an input. A script is a session with one input.

#[cfg(feature = "cli")]
pub mod analysis;
#[cfg(feature = "cli")]
mod devices;
#[cfg(feature = "cli")]
pub mod inspect;
#[cfg(feature = "cli")]
pub mod names;
#[cfg(test)]
mod tests;

use crate::backend::{Context, Dispatcher, Placement};
use crate::check::survey::Survey;
use crate::check::{self, Interface, Lowered, Modules, Stored, Variables};
use crate::diagnostic::{Code, Diagnostic, SourceId, Sources};
use crate::exec::{Host, Plan, Profile};
use crate::value::{Memory, Threads};
use crate::{grad, ir, optimize};
use std::io::{Read, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Instant;

#[derive(Clone, Debug)]
pub struct Options {
    pub optimize: bool,
    /// `None` means one for each core.
    pub threads: Option<NonZeroUsize>,
    /// In bytes; `None` means the machine's memory.
    pub memory_limit: Option<usize>,
    /// Its device is opened by `use_device`.
    pub placement: Placement,
}

impl Default for Options {
    fn default() -> Self {
        Self { optimize: true, threads: None, memory_limit: None, placement: Placement::default() }
    }
}

/// A piece of source: mx, or the instruction list's text if its name ends in `.mxir`.
pub struct Script<'a> {
    pub name: &'a str,
    pub text: &'a str,
    pub path: Option<&'a Path>,
    pub arguments: Vec<(String, String)>,
    /// Whether later inputs follow it.
    pub interactive: bool,
}

impl<'a> Script<'a> {
    /// A script with no file and no arguments.
    pub fn whole(name: &'a str, text: &'a str) -> Self {
        Self { name, text, path: None, arguments: Vec::new(), interactive: false }
    }

    /// One of a session's inputs.
    pub fn input(name: &'a str, text: &'a str) -> Self {
        Self { interactive: true, ..Self::whole(name, text) }
    }
}

/// Where a run reads and writes.
pub struct Streams<'a> {
    pub stdin: &'a mut dyn Read,
    pub stdout: &'a mut dyn Write,
    /// That of the terminal behind `stdout`, if there is one.
    pub width: Option<usize>,
    pub warn: &'a mut dyn FnMut(Diagnostic, &Sources),
    pub profile: Option<&'a mut Profile>,
}

/// Why a run ended early.
pub enum Stop {
    Error(Diagnostic),
    /// Nothing reads its output any more.
    BrokenPipe,
}

pub struct Session {
    pub sources: Sources,
    pub variables: Variables,
    pub modules: Modules,
    pub context: Context,
    pub backend: Dispatcher,
    optimize: bool,
    start: Instant,
}

impl Session {
    pub fn new(options: &Options) -> Self {
        let memory = options.memory_limit.map_or_else(Memory::default, Memory::with_limit);
        Self {
            sources: Sources::default(),
            variables: Variables::new(),
            modules: Modules::default(),
            context: Context::new(memory),
            backend: Dispatcher::new(Threads::new(options.threads), options.placement),
            optimize: options.optimize,
            start: Instant::now(),
        }
    }

    #[cfg(feature = "cli")]
    pub fn interrupt(&self) -> &crate::backend::Interrupt {
        &self.context.interrupt
    }

    /// Checks a script and changes nothing. Gives its program unless a diagnostic is an error.
    #[cfg(any(test, feature = "cli"))]
    pub fn check(&mut self, script: Script) -> (Option<Lowered>, Vec<Diagnostic>) {
        self.check_against(script, Interface::default())
    }

    pub fn check_against(
        &mut self,
        script: Script,
        interface: Interface,
    ) -> (Option<Lowered>, Vec<Diagnostic>) {
        self.lower(script, interface, None)
    }

    fn lower(
        &mut self,
        script: Script,
        interface: Interface,
        survey: Option<&mut Survey>,
    ) -> (Option<Lowered>, Vec<Diagnostic>) {
        let source = self.sources.add(script.name, script.text);
        if Path::new(script.name)
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("mxir"))
        {
            return self
                .instruction_list(source, &script)
                .map_or_else(|error| (None, vec![error]), |lowered| (Some(lowered), Vec::new()));
        }
        let Script { path, arguments, interactive, .. } = script;
        let input = check::Input {
            source,
            path,
            arguments,
            interactive,
            interface,
            variables: &self.variables,
            modules: &self.modules,
            files: &self.context.files,
            watch: &|bytes| self.context.may_check(bytes).err().map(Diagnostic::from),
            survey,
        };
        let (lowered, mut diagnostics) = check::check(input, &mut self.sources);
        let Some(mut lowered) = lowered else { return (None, diagnostics) };
        ir::prune(&mut lowered.program, true);
        let watch = |values| self.may_differentiate(values).err();
        if let Err(errors) = grad::expand(&mut lowered.program, &self.sources, &watch) {
            diagnostics.extend(errors);
            return (None, diagnostics);
        }
        if let Err(bug) = verify_own_work(&lowered.program) {
            diagnostics.push(bug);
            return (None, diagnostics);
        }
        (Some(lowered), diagnostics)
    }

    /// Derivatives are held to the limits of checking.
    fn may_differentiate(&self, values: usize) -> Result<(), Diagnostic> {
        self.context.may_check(values.saturating_mul(check::VALUE_BYTES))?;
        if values <= check::MAX_VALUES as usize {
            return Ok(());
        }
        let millions = check::MAX_VALUES / 1_000_000;
        let message = format!("this derivative takes more than {millions} million instructions");
        Err(Diagnostic::error(Code::Limit, message)
            .help("each `grad` of a `grad` makes the code several times longer"))
    }

    fn instruction_list(&self, source: SourceId, script: &Script) -> Result<Lowered, Diagnostic> {
        if let Some((name, _)) = script.arguments.first() {
            let error = Diagnostic::error(
                Code::ScriptArgument,
                format!("an instruction list takes no arguments, so not `{name}`"),
            );
            return Err(error.help("give them to `mx ir`, which writes their values into the list"));
        }
        let program = ir::text::parse(source, self.sources.text(source))?;
        ir::verify(&program)?;
        Ok(Lowered {
            program,
            reads: Vec::new(),
            writes: Vec::new(),
            modules: self.modules.clone(),
            shapes: Default::default(),
        })
    }

    /// The plan that `run` would follow, for people.
    #[cfg(feature = "cli")]
    pub fn explain(&self, mut lowered: Lowered, distributed: bool) -> String {
        optimize::run(&mut lowered.program, self.optimize, self.target());
        let split = distributed.then_some(self.context.scale.split);
        let native = self.optimize && cfg!(feature = "jit");
        optimize::explain(&lowered.program, &self.sources, split, native, &|op, entries| {
            self.backend.place_of(op, entries)
        })
    }

    /// Runs what `check` has just given. Variables, functions and the random state change only if
    /// it succeeds.
    pub fn run(&mut self, lowered: Lowered, streams: Streams) -> Result<(), Stop> {
        let Lowered { mut program, reads, writes, modules, .. } = lowered;
        optimize::run_until(&mut program, self.optimize, self.target(), || {
            self.context.interrupt.check()
        })
        .map_err(|fault| Stop::Error(fault.into()))?;
        let plan = if self.optimize { Plan::new(&program) } else { Plan::interpreted(&program) };
        drop(program);
        let args =
            reads.iter().flat_map(|var| self.variables[var].leaves.iter().cloned()).collect();
        let random = self.context.random;
        let Streams { stdin, stdout, width, warn, profile } = streams;
        let warn = &mut |warning| warn(warning, &self.sources);
        let host = Host::new(&self.backend, &mut self.context, &self.sources, stdin, stdout, warn);
        let mut host = Host { width, profile, start: self.start, ..host };
        // An interrupt that came during the last instruction must still undo the input.
        let outcome = plan.run(args, &mut host).and_then(|results| {
            host.context.interrupt.check()?;
            Ok(results)
        });
        let outcome = outcome
            .map_err(|error| if host.broken_pipe { Stop::BrokenPipe } else { Stop::Error(error) });
        let mut results = outcome.inspect_err(|_| self.context.random = random)?.into_iter();
        self.modules = modules;
        for (var, ty) in writes {
            let stored = Stored::take(&ty, &mut results);
            if stored.is_set() {
                self.variables.insert(var, stored);
            }
        }
        Ok(())
    }

    pub fn target(&self) -> optimize::Target {
        let has_f64 = self.backend.device().is_none_or(|device| device.info().has_f64);
        self.backend
            .chosen()
            .map_or(optimize::Target::Cpu, |_| optimize::Target::Device { has_f64 })
    }

    /// Gives back the buffers that are kept for reuse, before the session waits for more input.
    pub fn rest(&self) {
        self.context.memory.release_freed();
        self.backend.device().inspect(|device| device.release_freed());
    }
}

/// The checker's programs always verify, unless mx itself is wrong.
fn verify_own_work(program: &ir::Program) -> Result<(), Diagnostic> {
    ir::verify(program).map_err(|mistake| {
        let message = format!("a bug in mx: {}", mistake.message);
        Diagnostic { code: Code::Internal, message, ..mistake }.note("the script is not at fault")
    })
}
