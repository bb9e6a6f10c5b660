//! Time, memory and kernel launches by line of the user's source.

use super::code::Function;
use super::machine::user_span;
use super::{Host, Plan};
use crate::backend::{Dispatcher, Traffic};
use crate::diagnostic::{SourceId, Sources, counted};
use crate::ir::FunctionId;
use crate::value::{Bytes, Memory};
use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem::{replace, take};
use std::time::{Duration, Instant};

const REPORTED_LINES: usize = 25;
const REPORTED_CHARACTERS: usize = 60;

type Line = (SourceId, usize);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub time: Duration,
    /// Of the matrices made, freed since or not.
    pub bytes: usize,
    pub kernels: usize,
    pub traffic: Traffic,
}

impl Cost {
    fn plus(self, more: &Cost) -> Cost {
        Cost {
            time: self.time + more.time,
            bytes: self.bytes + more.bytes,
            kernels: self.kernels + more.kernels,
            traffic: self.traffic + more.traffic,
        }
    }
}

/// Adds up over runs. A line's cost leaves out the user's functions that it calls.
#[derive(Debug, Default)]
pub struct Profile {
    /// `None` is for what no line of the user's caused.
    lines: BTreeMap<Option<Line>, Cost>,
    peak: usize,
    had_device: bool,
    had_hot_loop: bool,
}

#[cfg_attr(not(feature = "cli"), allow(dead_code))]
impl Profile {
    pub fn total(&self) -> Cost {
        self.lines.values().fold(Cost::default(), Cost::plus)
    }

    /// The costliest lines, in source order.
    pub fn report(&self, sources: &Sources) -> String {
        let total = self.total();
        let row = |cost: &Cost, place: &str| {
            let share = 100.0 * cost.time.div_duration_f64(total.time.max(Duration::from_nanos(1)));
            let (time, bytes) =
                (cost.time.as_secs_f64() * 1e3, Bytes(cost.bytes as u128).to_string());
            let Traffic { launches, uploads, downloads } = cost.traffic;
            let [up, down] =
                [uploads, downloads].map(|moved| Bytes(moved.bytes as u128).to_string());
            let device = self.device_columns([&launches.to_string(), &up, &down]);
            format!(
                "{time:>9.3} ms {share:>5.1}% {bytes:>10} {:>8}{device}  {place}\n",
                cost.kernels
            )
        };
        let mut lines: Vec<_> =
            self.lines.iter().filter_map(|(line, cost)| Some(((*line)?, cost))).collect();
        lines.sort_by_key(|(_, cost)| Reverse(cost.time));
        let rest = lines.split_off(lines.len().min(REPORTED_LINES));
        lines.sort_by_key(|(line, _)| *line);

        let device = self.device_columns(["launches", "uploaded", "downloaded"]);
        let mut table = format!(
            "{:>12} {:>6} {:>10} {:>8}{device}  line\n",
            "time", "share", "allocated", "kernels"
        );
        let places: Vec<_> =
            lines.iter().map(|((id, line), _)| format!("{}:{line}", sources.name(*id))).collect();
        let width = places.iter().map(|place| place.chars().count()).max().unwrap_or(0);
        for (((id, line), cost), place) in lines.iter().zip(places) {
            let code = sources.text(*id).lines().nth(line - 1).unwrap_or("").trim();
            let cut = if code.chars().count() > REPORTED_CHARACTERS { "…" } else { "" };
            table += &row(cost, &format!("{place:width$}  {code:.REPORTED_CHARACTERS$}{cut}"));
        }
        if !rest.is_empty() {
            let others = rest.iter().map(|(_, cost)| *cost).fold(Cost::default(), Cost::plus);
            table += &row(&others, &format!("{} more", counted(rest.len(), "line")));
        }
        table += &row(&total, "total");
        table += &format!("peak matrix memory: {}\n", Bytes(self.peak as u128));
        if self.had_device {
            table += &format!("device: {}\n", total.traffic);
        }
        if self.had_hot_loop {
            table += "loops that run as native code without `--profile` were interpreted, which is slower\n";
        }
        table
    }

    fn device_columns(&self, [launches, up, down]: [&str; 3]) -> String {
        if self.had_device { format!(" {launches:>9} {up:>10} {down:>10}") } else { String::new() }
    }
}

/// Follows one run from line to line.
pub struct Meter {
    /// By function and step. Library code has none, and so stays on the line that called it.
    lines: Vec<Vec<Option<Line>>>,
    /// How often each step has run, likewise.
    visits: Vec<Vec<Cell<usize>>>,
    line: Option<Line>,
    callers: Vec<Option<Line>>,
    memory: Memory,
    backend: Dispatcher,
    /// The readings when the line last changed, and the launches since.
    since: Instant,
    requested: usize,
    traffic: Traffic,
    kernels: usize,
    costs: BTreeMap<Option<Line>, Cost>,
}

impl Meter {
    pub fn new(plan: &Plan, host: &Host) -> Self {
        let lines = plan.functions.iter().map(|function| {
            let line = |step| {
                let span = user_span(&function.operation(step)?.site, host.sources)?;
                Some((span.source, host.sources.position(span).0))
            };
            (0..function.steps.len()).map(line).collect()
        });
        let memory = host.context.memory.clone();
        Self {
            lines: lines.collect(),
            visits: plan.functions.iter().map(|it| vec![Cell::new(0); it.steps.len()]).collect(),
            line: None,
            callers: Vec::new(),
            since: Instant::now(),
            requested: memory.requested(),
            traffic: host.backend.traffic(),
            memory,
            backend: host.backend.clone(),
            kernels: 0,
            costs: BTreeMap::new(),
        }
    }

    /// Pauses a step that is on another line, and otherwise counts it.
    pub fn pauses_at(&self, function: FunctionId, step: usize) -> bool {
        let pauses = self.changes_line(function, step);
        self.visits[function.0][step].update(|visits| visits + usize::from(!pauses));
        pauses
    }

    fn changes_line(&self, function: FunctionId, step: usize) -> bool {
        let line = self.lines[function.0][step];
        line.is_some() && line != self.line
    }

    /// Moves to a step's line, and says whether that was a change.
    pub fn follow(&mut self, function: FunctionId, step: usize) -> bool {
        let changes = self.changes_line(function, step);
        if changes {
            self.move_to(self.lines[function.0][step]);
        }
        changes
    }

    pub fn enter(&mut self) {
        self.callers.push(self.line);
    }

    pub fn leave(&mut self) {
        if let Some(line) = self.callers.pop().filter(|&line| line != self.line) {
            self.move_to(line);
        }
    }

    pub fn count_launch(&mut self) {
        self.kernels += 1;
    }

    pub fn finish(mut self, plan: &Plan, profile: &mut Profile) {
        self.move_to(None);
        for (line, cost) in self.costs {
            charge(&mut profile.lines, line, &cost);
        }
        profile.peak = profile.peak.max(self.memory.peak());
        profile.had_device |= self.backend.device().is_some();
        let mut functions = plan.functions.iter().zip(&self.visits);
        profile.had_hot_loop |= functions.any(|(function, visits)| has_hot_loop(function, visits));
    }

    fn move_to(&mut self, line: Option<Line>) {
        let traffic = self.backend.traffic();
        if traffic.launches > self.traffic.launches {
            // A line pays for the work that it queued. A lost device fails the next call too.
            let _ = self.backend.wait();
        }
        let (now, requested) = (Instant::now(), self.memory.requested());
        let cost = Cost {
            time: now - replace(&mut self.since, now),
            bytes: requested - replace(&mut self.requested, requested),
            kernels: take(&mut self.kernels),
            traffic: traffic - replace(&mut self.traffic, traffic),
        };
        charge(&mut self.costs, replace(&mut self.line, line), &cost);
    }
}

/// Whether a loop had enough turns without the machine to be compiled, were there no meter.
#[cfg(feature = "jit")]
fn has_hot_loop(function: &Function, visits: &[Cell<usize>]) -> bool {
    use super::steps::Step;
    function.steps.iter().enumerate().any(|(end, step)| {
        let (&Step::Next(_, body), Some(needed)) = (step, function.loops.turns_left(end)) else {
            return false;
        };
        let general =
            (body as usize..end).filter(|&at| matches!(function.steps[at], Step::General));
        visits[end].get() > needed + general.map(|at| visits[at].get()).sum::<usize>()
    })
}

#[cfg(not(feature = "jit"))]
fn has_hot_loop(_: &Function, _: &[Cell<usize>]) -> bool {
    false
}

fn charge(costs: &mut BTreeMap<Option<Line>, Cost>, line: Option<Line>, more: &Cost) {
    let cost = costs.entry(line).or_default();
    *cost = cost.plus(more);
}
