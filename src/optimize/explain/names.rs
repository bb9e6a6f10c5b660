//! What the plan calls each value. The instruction list has no names, so they are read off the
//! source, and made up where it gives none.

use crate::diagnostic::{Sources, Span};
use crate::ir::{Id, Instruction, Op, Output, Program, Type};
use crate::optimize::role::is_view;
use std::collections::{HashMap, HashSet};

/// The longest expression that stands for itself, and how far along a line a name is looked for.
const MAX_QUOTED: usize = 24;
const MAX_LINE: usize = 200;

pub struct Names<'a> {
    program: &'a Program,
    sources: &'a Sources,
    names: HashMap<Id, String>,
    /// The matrices whose buffer cannot be taken over.
    views: HashSet<Id>,
    made_up: usize,
    /// The size symbols met so far, numbered.
    sizes: HashMap<Id, usize>,
}

impl<'a> Names<'a> {
    pub fn new(program: &'a Program, sources: &'a Sources) -> Self {
        let (names, views, sizes) = Default::default();
        Self { program, sources, names, views, made_up: 0, sizes }
    }

    pub fn get(&mut self, id: Id) -> String {
        self.names.get(&id).cloned().unwrap_or_else(|| {
            let name = self.fresh();
            self.names.insert(id, name.clone());
            name
        })
    }

    pub fn fresh(&mut self) -> String {
        self.made_up += 1;
        format!("_{}", self.made_up)
    }

    pub fn owns_buffer(&self, matrix: Id) -> bool {
        !self.views.contains(&matrix)
    }

    /// `3×n1 f64`, for a matrix. Sizes that only the run can tell are `n1`, `n2`, …
    pub fn shape(&mut self, id: Id) -> Option<String> {
        let Type::Matrix(dtype, sizes) = self.program.ty(id) else { return None };
        for symbol in sizes.iter().flat_map(|size| size.symbols()) {
            let number = self.sizes.len() + 1;
            self.sizes.entry(symbol).or_insert(number);
        }
        let name = |symbol| format!("n{}", self.sizes[&symbol]);
        let [rows, cols] = sizes.each_ref().map(|size| size.show_grouped(&name));
        Some(format!("{rows}×{cols} {dtype}"))
    }

    pub fn define(&mut self, instruction: &Instruction) {
        let Instruction { op, args, results, blocks, .. } = instruction;
        if let (Op::Loop, [body]) = (op, &blocks[..]) {
            for (at, result) in results.iter().enumerate() {
                let known = self.names.get(&args[3 + at]).filter(|name| is_identifier(name));
                let name = known.cloned().unwrap_or_else(|| self.fresh());
                for id in [body.params[1 + at], body.results[1 + at], *result] {
                    self.names.entry(id).or_insert_with(|| name.clone());
                }
            }
            return;
        }
        if is_view(op) || matches!(op, Op::Fill | Op::Matrix(_)) {
            self.views.extend(results);
        }
        if let Some(&last) = results.last()
            && let Some(name) = self.name_of_last_result(instruction)
        {
            self.names.entry(last).or_insert(name);
        }
    }

    fn name_of_last_result(&mut self, instruction: &Instruction) -> Option<String> {
        let Instruction { op, args, results, site, .. } = instruction;
        let is_kernel = matches!(op, Op::Kernel(_));
        let variable = self.variable(site.span).filter(|_| is_kernel || results.len() == 1);
        let name = match (op, variable) {
            // A constant stands for every variable that holds the same.
            (Op::Scalar(value), _) => return Some(value.to_string()),
            (_, Some(variable)) => return Some(variable.into()),
            (Op::Kernel(kernel), _) => match kernel.outputs.last()? {
                Output::Update { target, .. } => self.get(args[*target]),
                _ => return None,
            },
            (Op::Set, _) => self.get(args[0]),
            (Op::Transpose, _) => format!("{}'", self.get(args[0])),
            (Op::Broadcast { .. }, _) => format!("broadcast({})", self.get(args[0])),
            (Op::Reshape { .. }, _) => format!("reshape({})", self.get(args[0])),
            (Op::Fill, _) => format!("full({})", self.get(args[0])),
            (Op::Cast, _) => self.get(args[0]),
            (Op::Slice | Op::Get | Op::Matrix(_), _) => self.sources.snippet(site.span).into(),
            _ => return None,
        };
        (!name.is_empty() && name.len() <= MAX_QUOTED && !name.contains('\n')).then_some(name)
    }

    /// The variable that takes its value from the source that ends where `span` does.
    fn variable(&self, span: Span) -> Option<&'a str> {
        let (before, after) = self.sources.text(span.source).split_at_checked(span.end as usize)?;
        let mut after = after.chars().take(MAX_LINE).skip_while(|c| " \t\r)".contains(*c));
        if !after.next().is_none_or(|c| "\n;#}".contains(c)) {
            return None;
        }
        let mut backwards = before.char_indices().rev().take(MAX_LINE);
        let start = match backwards.find(|(_, c)| "\n;{".contains(*c)) {
            Some((at, _)) => at + 1,
            None => (before.len() < MAX_LINE).then_some(0)?,
        };
        let (left, right) = before[start..].split_once('=').filter(|at| !at.1.starts_with('='))?;
        let updated = left.strip_suffix(['+', '-', '*', '/']);
        let covered = match updated {
            Some(_) => before[start..].trim_start(),
            None => right.trim_start_matches([' ', '\t', '(']),
        };
        let name = updated.unwrap_or(left).split(':').next()?.trim();
        (is_identifier(name) && span.range().len() >= covered.len()).then_some(name)
    }
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
}
