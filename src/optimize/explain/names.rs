//! What the plan calls each value: its variable, a short expression, or a made-up name.

use super::formula::{self, Expression};
use crate::diagnostic::Sources;
use crate::ir::{Id, Instruction, Op, Output, Program, Type};
use crate::optimize::role::is_view;
use std::collections::{HashMap, HashSet};

/// The longest expression that stands for itself.
const MAX_QUOTED: usize = 32;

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
            let name =
                self.program.names.get(&id).map_or_else(|| self.fresh(), |name| name.to_string());
            self.names.insert(id, name.clone());
            name
        })
    }

    /// Calls each of `outer` what its counterpart has been called.
    pub fn share(&mut self, inner: &[Id], outer: &[Id]) {
        for (inner, &outer) in inner.iter().zip(outer) {
            self.names.extend(self.names.get(inner).cloned().map(|name| (outer, name)));
        }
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
        if is_view(&instruction.op) || matches!(instruction.op, Op::Fill | Op::Matrix(_)) {
            self.views.extend(&instruction.results);
        }
        if let Some(&last) = instruction.results.last() {
            // A constant stands for every variable that holds the same.
            let named =
                self.program.names.contains_key(&last) && !matches!(instruction.op, Op::Scalar(_));
            let text = if named { None } else { self.expression(instruction) };
            let is_short =
                |text: &String| (1..=MAX_QUOTED).contains(&text.len()) && !text.contains('\n');
            self.names.extend(text.filter(is_short).map(|text| (last, text)));
        }
    }

    /// What an instruction that the plan does not list gives.
    fn expression(&mut self, instruction: &Instruction) -> Option<String> {
        let Instruction { op, args, site, .. } = instruction;
        Some(match op {
            Op::Scalar(value) => value.to_string(),
            Op::Unary(op) => formula::unary(*op, &Expression::atom(self.get(args[0]))).grouped(),
            Op::Binary(op) => {
                let [a, b] = [0, 1].map(|at| Expression::atom(self.get(args[at])));
                formula::binary(*op, &a, &b).grouped()
            }
            Op::Kernel(kernel) => match kernel.outputs.last()? {
                Output::Update { target, .. } => self.get(args[*target]),
                _ => return None,
            },
            Op::Set | Op::Cast => self.get(args[0]),
            Op::Transpose => format!("{}'", self.get(args[0])),
            Op::Broadcast { .. } => format!("broadcast({})", self.get(args[0])),
            Op::Reshape { .. } => format!("reshape({})", self.get(args[0])),
            Op::Fill => format!("full({})", self.get(args[0])),
            Op::Slice | Op::Get | Op::Matrix(_) => self.sources.snippet(site.span).into(),
            _ => return None,
        })
    }
}
