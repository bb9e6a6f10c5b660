//! One run: its registers, its stack of calls, and where its messages point.

use super::code::{Function, Kind, Operation, Place, from_bits, to_bits};
use super::profile::Meter;
use super::progress::outermost_loop;
use super::steps::{self, Step, Window};
use super::{Host, MAX_CALL_DEPTH, Plan, small};
use crate::backend::{Fault, Task};
use crate::diagnostic::{CallSite, Code, Diagnostic, Severity, Sources, Span};
use crate::ir::{FunctionId, Op, Program, Site};
use crate::value::{Charge, Value};
use std::collections::HashSet;
use std::mem::take;

pub type Outcome<T = ()> = Result<T, Diagnostic>;

pub struct Machine<'a, 'h> {
    pub plan: &'a Plan,
    pub host: &'a mut Host<'h>,
    /// The operands of the instruction being run, and then its results.
    pub args: Vec<Value>,
    pub meter: Option<Meter>,
    frame: Frame,
    callers: Vec<Frame>,
    scalars: Vec<u64>,
    values: Vec<Value>,
    /// Counts the registers, once there has been a call.
    stack: Option<Charge>,
    warned: HashSet<Span>,
}

#[derive(Clone, Copy)]
struct Frame {
    function: FunctionId,
    step: usize,
    /// Where its registers start in each file.
    scalars: usize,
    values: usize,
}

impl<'a, 'h> Machine<'a, 'h> {
    pub fn new(plan: &'a Plan, args: Vec<Value>, host: &'a mut Host<'h>) -> Self {
        Self {
            meter: host.profile.is_some().then(|| Meter::new(plan, host)),
            plan,
            host,
            args,
            frame: Frame { function: Program::MAIN, step: 0, scalars: 0, values: 0 },
            callers: Vec::new(),
            scalars: Vec::new(),
            values: Vec::new(),
            stack: None,
            warned: HashSet::new(),
        }
    }

    pub fn run(mut self) -> Outcome<Vec<Value>> {
        self.host.context.warnings.clear();
        self.enter(self.frame)?;
        let outcome = self.advance().and_then(|()| Ok(self.host.backend.wait()?));
        if let (Some(meter), Some(profile)) = (self.meter.take(), &mut self.host.profile) {
            meter.finish(self.plan, profile);
        }
        outcome.map_err(|error| self.locate(error))?;
        Ok(self.args)
    }

    fn function(&self, frame: &Frame) -> &'a Function {
        &self.plan.functions[frame.function.0]
    }

    /// Runs until the entry point returns, leaving its results in `args`.
    fn advance(&mut self) -> Outcome {
        loop {
            self.run_simple_steps();
            if self.run_small_operations()? {
                continue;
            }
            let (function, at) = (self.function(&self.frame), self.frame.step);
            match (function.steps[at], function.operation(at)) {
                (Step::Return, _) | (_, None) => {
                    self.gather(&function.returned);
                    let left = &self.values[self.frame.values..][..function.value_count];
                    debug_assert!(left.iter().all(|value| matches!(value, Value::Empty)));
                    let Some(caller) = self.callers.pop() else { return Ok(()) };
                    self.frame = caller;
                    self.meter.iter_mut().for_each(Meter::leave);
                    if let Some(call) = self.function(&caller).operation(caller.step) {
                        self.scatter(&call.results)?;
                    }
                }
                (Step::Enter(..), _) => {
                    return Err(Diagnostic::error(Code::BadValue, "a loop's step cannot be 0"));
                }
                (Step::Next(..), _) => {
                    self.pause()?;
                    continue;
                }
                (_, Some(Operation { op: Op::Call(callee), args, .. })) => {
                    self.gather(args);
                    self.call(*callee)?;
                    continue;
                }
                (_, Some(operation @ Operation { op: Op::Sweep(sweep), .. })) => {
                    self.sweep(sweep, operation)?;
                }
                (_, Some(operation)) => {
                    self.gather(&operation.args);
                    self.operate(operation)?;
                    self.scatter(&operation.results)?;
                    if !self.host.context.warnings.is_empty() {
                        self.report_warnings();
                    }
                }
            }
            self.frame.step += 1;
        }
    }

    fn run_simple_steps(&mut self) {
        let (function, context) = (self.function(&self.frame), &*self.host.context);
        let interrupt =
            context.progress.as_ref().map_or(&context.interrupt, |progress| &progress.due);
        let Frame { function: id, step, scalars, values } = &mut self.frame;
        loop {
            let window = Window {
                scalars: &mut self.scalars[*scalars..],
                values: &mut self.values[*values..],
            };
            let Some(meter) = &mut self.meter else {
                *step = steps::run(function, *step, window, interrupt);
                return;
            };
            *step =
                steps::run_until(function, *step, window, interrupt, |at| meter.pauses_at(*id, at));
            if !meter.follow(*id, *step) {
                return;
            }
        }
    }

    /// Tells whether it has come to a step that is not left to the machine.
    fn run_small_operations(&mut self) -> Outcome<bool> {
        let (function, Frame { scalars, values, .. }) = (self.function(&self.frame), self.frame);
        while self.host.backend.device().is_none()
            && let Step::General = function.steps[self.frame.step]
            && let Some(operation) = function.operation(self.frame.step)
        {
            let window = Window {
                scalars: &mut self.scalars[scalars..],
                values: &mut self.values[values..],
            };
            if !small::run(operation, window, self.host.backend.threads(), self.host.context)? {
                break;
            }
            if let Op::Kernel(_) = operation.op {
                self.count_launch();
            }
            self.frame.step += 1;
            if self.meter.is_some() || !matches!(function.steps[self.frame.step], Step::General) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A loop has stopped between two turns, for an interrupt or a report of progress.
    fn pause(&self) -> Outcome {
        let Host { context, sources, .. } = &*self.host;
        if let Some(progress) = &context.progress {
            progress.due.clear();
            let found = self.callers.iter().chain([&self.frame]).find_map(|frame| {
                let scalars = &self.scalars[frame.scalars..];
                outermost_loop(self.function(frame), frame.step, scalars, sources)
            });
            if let (Some((span, index, end)), Ok(())) = (found, context.interrupt.check()) {
                progress.report(Task::Loop { location: &sources.location(span), index, end });
            }
        }
        Ok(context.interrupt.check()?)
    }

    fn call(&mut self, callee: FunctionId) -> Outcome {
        self.host.context.interrupt.check()?;
        if self.callers.len() == MAX_CALL_DEPTH {
            let message = format!("recursion is more than {MAX_CALL_DEPTH} calls deep");
            return Err(Diagnostic::error(Code::Recursion, message)
                .help("make sure that the recursion ends, or write it as a loop"));
        }
        let (caller, function) = (self.frame, self.function(&self.frame));
        self.enter(Frame {
            function: callee,
            step: 0,
            scalars: caller.scalars + function.scalar_count,
            values: caller.values + function.value_count,
        })?;
        self.callers.push(caller);
        self.meter.iter_mut().for_each(Meter::enter);
        Ok(())
    }

    /// Starts a function on `args`.
    fn enter(&mut self, frame: Frame) -> Outcome {
        let function = self.function(&frame);
        let scalars = self.scalars.len().max(frame.scalars + function.scalar_count);
        let values = self.values.len().max(frame.values + function.value_count);
        if (scalars, values) != (self.scalars.len(), self.values.len()) {
            if !(self.scalars.is_empty() && self.values.is_empty()) {
                self.count_stack(scalars * size_of::<u64>() + values * size_of::<Value>())?;
            }
            self.scalars.resize(scalars, 0);
            self.values.resize(values, Value::Empty);
        }
        for &(register, bits) in &function.scalar_constants {
            self.scalars[frame.scalars + register as usize] = bits;
        }
        self.frame = frame;
        self.scatter(&function.params)
    }

    fn count_stack(&mut self, register_bytes: usize) -> Outcome {
        let depth = self.callers.len();
        let stack = self.stack.get_or_insert_with(|| self.host.context.memory.charge());
        // A vector that grows keeps as much again in reserve.
        let bytes = 2 * (register_bytes + depth * size_of::<Frame>());
        Ok(stack
            .set(bytes, || format!("a further call, {depth} calls deep,"))
            .map_err(Fault::from)?)
    }

    /// To another step of the function that is running.
    pub fn move_on(&mut self, step: impl FnOnce(&Function, usize) -> usize) {
        self.frame.step = step(self.function(&self.frame), self.frame.step);
    }

    pub fn gather(&mut self, places: &[Place]) {
        self.args.extend(places.iter().map(|place| {
            let register = place.register as usize;
            match place.kind {
                Kind::Scalar(dtype) => {
                    Value::Scalar(from_bits(self.scalars[self.frame.scalars + register], dtype))
                }
                _ if place.moves => take(&mut self.values[self.frame.values + register]),
                _ => self.values[self.frame.values + register].clone(),
            }
        }));
    }

    /// Every value enters a register here, so one that a pack or a host supplied is checked too.
    pub fn scatter(&mut self, places: &[Place]) -> Outcome {
        if self.args.len() != places.len() {
            return malformed("the number of values is not the one declared");
        }
        for (place, value) in places.iter().zip(self.args.drain(..)) {
            let register = place.register as usize;
            match value {
                _ if !place.kind.holds(&value) => {
                    return malformed("a value does not have the type declared for it");
                }
                Value::Scalar(scalar) => {
                    self.scalars[self.frame.scalars + register] = to_bits(scalar)
                }
                value => self.values[self.frame.values + register] = value,
            }
        }
        Ok(())
    }

    /// The operands, then the registers of every call from the innermost outwards.
    pub fn live_values(&mut self) -> (impl Iterator<Item = &mut Value>, &mut Host<'h>) {
        let top = self.frame.values + self.function(&self.frame).value_count;
        (self.args.iter_mut().chain(self.values[..top].iter_mut().rev()), self.host)
    }

    /// Before a string or a list is made. Growing may hold two copies at once.
    pub fn check_memory(&self, bytes: usize, what: impl FnOnce() -> String) -> Outcome {
        Ok(self.host.context.memory.check(2 * bytes as u128, what).map_err(Fault::from)?)
    }

    fn report_warnings(&mut self) {
        for fault in take(&mut self.host.context.warnings) {
            self.warn(Diagnostic { severity: Severity::Warning, ..fault.into() });
        }
    }

    pub fn warn(&mut self, warning: Diagnostic) {
        let in_user_source = |(_, site)| user_span(site, self.host.sources);
        let span = self.sites().find_map(in_user_source).unwrap_or_default();
        if self.warned.insert(span) {
            let warning = self.locate(warning);
            (self.host.warn)(warning);
        }
    }

    /// The instruction being run in each function on the stack, innermost first.
    fn sites(&self) -> impl Iterator<Item = (&'a Function, &'a Site)> {
        [&self.frame].into_iter().chain(self.callers.iter().rev()).filter_map(|frame| {
            let function = self.function(frame);
            Some((function, &function.operation(frame.step)?.site))
        })
    }

    fn locate(&self, mut message: Diagnostic) -> Diagnostic {
        let (mut calls, mut callee) = (Vec::new(), None::<&Function>);
        for (function, site) in self.sites() {
            if let Some(callee) = callee.replace(function) {
                calls.push(CallSite { function: callee.name.clone(), span: site.span });
            } else if message.span.is_none() {
                let label = label(message.code);
                message = message.at(site.span).label(site.span, label);
            }
            let start = calls.len();
            calls.extend(inlined_calls(site));
            calls[start..].reverse();
        }
        message.in_calls(&calls, self.host.sources)
    }
}

pub fn malformed<T>(what: &'static str) -> Outcome<T> {
    Err(Fault::Malformed(what).into())
}

/// Outermost first.
fn inlined_calls(site: &Site) -> impl Iterator<Item = CallSite> {
    std::iter::successors(site.inlined.as_deref(), |call| call.inner.as_deref())
        .map(|call| CallSite { function: call.function.clone(), span: call.span })
}

/// The innermost part of a site that is not in the standard library.
pub fn user_span(site: &Site, sources: &Sources) -> Option<Span> {
    let spans = inlined_calls(site).map(|call| call.span).chain([site.span]);
    spans.filter(|span| !sources.is_library(span.source)).last()
}

fn label(code: Code) -> &'static str {
    match code {
        Code::OutOfRange => "out of range",
        Code::Overflow => "this overflows",
        Code::DivideByZero => "this divides by zero",
        Code::Memory => "not enough memory for this",
        Code::Recursion => "this call is one too many",
        Code::Interrupted => "stopped here",
        Code::HostF64 => "this is the first such work",
        Code::NearlySingular => "this result may be inaccurate",
        _ => "failed here",
    }
}
