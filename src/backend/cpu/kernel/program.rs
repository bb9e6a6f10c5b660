//! Compiles a kernel's graph to steps over registers that each hold one tile.

use super::graph::{Graph, Origin, Value};
use super::raw::loops::Loop;
use super::reducer::Reducer;
use crate::backend::Fault;
use crate::backend::operands::Signature;
use crate::ir::{Kernel, Output};
use crate::ops::Axis;
use crate::value::DType;

#[derive(Default)]
pub struct Program {
    pub signature: Signature,
    /// Load `k` fills register `k`.
    pub loads: Vec<Load>,
    pub steps: Vec<Step>,
    pub stores: Vec<Store>,
    pub totals: Vec<Total>,
    pub registers: usize,
    /// The bytes in an entry of the widest type in any register.
    pub widest: usize,
    /// The work for one entry, roughly, in additions.
    pub cost: usize,
}

#[derive(Clone, Copy)]
pub struct Load {
    /// `None` for the updated region.
    pub operand: Option<usize>,
    pub dtype: DType,
    /// The last step that reads it; aggregates come after all steps.
    pub last_use: usize,
}

impl Load {
    pub fn is_aggregated(&self) -> bool {
        self.last_use == END
    }
}

/// The position of the outputs among the steps.
const END: usize = usize::MAX;

pub struct Step {
    pub run: Loop,
    pub result: usize,
    pub operands: [usize; 3],
}

/// Its register is written by one step, and holds nothing else.
pub struct Store {
    pub output: usize,
    pub dtype: DType,
    /// The operand that it updates, if any.
    pub target: Option<usize>,
    pub register: usize,
    pub step: usize,
}

pub struct Total {
    pub output: usize,
    pub dtype: DType,
    /// Never `Both`, which is `Whole` with `as_matrix` set.
    pub axis: Axis,
    pub as_matrix: bool,
    pub register: usize,
    /// The size of the entries in that register.
    pub entry_bytes: usize,
    pub reducer: &'static dyn Reducer,
    /// From the reducer's results to `dtype`.
    pub narrow: Loop,
    /// Whether the result depends on the order of the entries.
    pub ordered: bool,
}

const ILL_TYPED: Fault = Fault::Malformed("a kernel's nodes have the wrong types or order");

impl Program {
    pub fn compile(kernel: &Kernel) -> Result<Self, Fault> {
        let mut graph = Graph::default();
        let mut renamed: Vec<usize> = Vec::new();
        for &node in &kernel.nodes {
            renamed.push(graph.add(node, &renamed).ok_or(ILL_TYPED)?);
        }
        let mut program = Program { signature: Signature::of(kernel)?, ..Program::default() };
        for (output, &kind) in kernel.outputs.iter().enumerate() {
            let value = *renamed.get(kind.node()).ok_or(ILL_TYPED)?;
            match kind {
                Output::Store { .. } => program.stores.push(graph.store(output, value, None)),
                Output::Update { target, .. } => {
                    program.stores.push(graph.store(output, value, Some(target)))
                }
                Output::Aggregate { op, axis, .. } => {
                    program.totals.push(graph.total(output, value, op, axis).ok_or(ILL_TYPED)?);
                }
            }
        }
        let outputs = program.stores.iter().map(|store| store.register);
        graph.pair_steps(outputs.chain(program.totals.iter().map(|total| total.register)));
        program.allocate(&graph.values);
        Ok(program)
    }

    /// Keeps the values that the outputs need, and gives each a register in place of its number.
    fn allocate(&mut self, values: &[Value]) {
        let mut last_reader = vec![None; values.len()];
        let outputs = self.stores.iter().map(|store| store.register);
        for value in outputs.chain(self.totals.iter().map(|total| total.register)) {
            last_reader[value] = Some(END);
        }
        for (index, value) in values.iter().enumerate().rev() {
            if let (Some(_), Origin::Step { operands, .. }) = (last_reader[index], value.origin) {
                operands.iter().for_each(|&operand| _ = last_reader[operand].get_or_insert(index));
            }
        }

        let mut registers = vec![0; values.len()];
        for (index, value) in values.iter().enumerate() {
            if let (Some(_), Origin::Load(operand)) = (last_reader[index], value.origin) {
                registers[index] = self.loads.len();
                self.loads.push(Load { operand, dtype: value.dtype, last_use: END });
            }
        }
        self.registers = self.loads.len();
        self.cost = self.loads.len() + self.stores.len() + 2 * self.totals.len();

        let (mut free, mut steps) = (Vec::new(), vec![0; values.len()]);
        for (index, value) in
            values.iter().enumerate().filter(|&(index, _)| last_reader[index].is_some())
        {
            self.widest = self.widest.max(value.dtype.bytes());
            let Origin::Step { run, operands, cost } = value.origin else { continue };
            registers[index] = if value.stored { None } else { free.pop() }.unwrap_or_else(|| {
                self.registers += 1;
                self.registers - 1
            });
            steps[index] = self.steps.len();
            for (position, &operand) in operands.iter().enumerate() {
                if last_reader[operand] == Some(index) && !operands[..position].contains(&operand) {
                    match self.loads.get_mut(registers[operand]) {
                        Some(load) => load.last_use = steps[index],
                        None => free.push(registers[operand]),
                    }
                }
            }
            let operands = operands.map(|operand| registers[operand]);
            self.steps.push(Step { run, result: registers[index], operands });
            self.cost += cost;
        }

        for store in &mut self.stores {
            (store.register, store.step) = (registers[store.register], steps[store.register]);
        }
        for total in &mut self.totals {
            total.register = registers[total.register];
        }
    }
}
