//! Finds what is the same on every turn of one loop, and the earliest place for it.

use super::Facts;
use super::once::{self, Kept};
use crate::ir::{Block, Effect, Id, Instruction, Op, Program, Type, deeper};
use crate::ops::UnaryOp;
use crate::optimize::role::{Role, is_cheap, is_view};
use std::collections::{BTreeMap, HashMap, HashSet};

/// The most instructions that are copied to have one value at an earlier place.
const MAX_RECIPE: usize = 32;

/// What an instruction must wait for. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// It cannot fail, and costs next to nothing should the loop never get to it.
    Nothing,
    /// That it is reached, and the checks that may guard its operands' shapes.
    Checks,
    /// Also whatever may refuse the sizes that it is given.
    Sizes,
    /// Everything that can fail or be seen.
    Order,
}

const NEEDS: [Need; 4] = [Need::Nothing, Need::Checks, Need::Sizes, Need::Order];

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Place {
    BeforeLoop,
    /// Before this many of the instructions that stay in the block of this number. A block's number
    /// is above those of the blocks around it.
    In {
        block: usize,
        position: usize,
    },
}

/// Light work that stays, and is copied for whatever needs it earlier.
struct Recipe {
    instruction: Instruction,
    /// With the recipes of its operands.
    length: usize,
}

/// The block that is being walked.
struct Open {
    /// The earliest place for each need.
    floors: [Place; 4],
    top: Place,
    moved: BTreeMap<Place, Vec<Instruction>>,
}

impl Open {
    /// A place in a block around this one is as good as this one's top.
    fn within(&self, place: Place) -> Place {
        if place == Place::BeforeLoop { place } else { place.max(self.top) }
    }
}

pub struct Hoister<'a> {
    program: &'a mut Program,
    facts: &'a Facts<'a>,
    /// Only constants leave a loop that reads the clock.
    is_timed: bool,
    varying: HashSet<Id>,
    /// Where each value of the loop that does not vary is, or could be, computed.
    places: HashMap<Id, Place>,
    recipes: HashMap<Id, Recipe>,
    copies: HashMap<(Id, Place), Id>,
    blocks: usize,
    before: Vec<Instruction>,
    needs_a_turn: bool,
}

impl<'a> Hoister<'a> {
    pub fn new(body: &Block, is_timed: bool, program: &'a mut Program, facts: &'a Facts) -> Self {
        let mut varying = HashSet::new();
        body.each_definition(|id| _ = varying.insert(id));
        let (places, recipes, copies, before) = Default::default();
        Self {
            program,
            facts,
            is_timed,
            varying,
            places,
            recipes,
            copies,
            blocks: 0,
            before,
            needs_a_turn: false,
        }
    }

    /// What goes before the loop, and whether that may run only if the loop has a turn.
    pub fn finish(self) -> (Vec<Instruction>, bool) {
        (self.before, self.needs_a_turn)
    }

    /// What has no more than the need `met` may go from the block's top to before the loop.
    pub fn block(&mut self, block: &mut Block, met: Need) -> Vec<Kept> {
        self.blocks += 1;
        let number = self.blocks;
        let at = |position| Place::In { block: number, position };
        let floors = NEEDS.map(|need| if need <= met { Place::BeforeLoop } else { at(0) });
        let mut open = Open { floors, top: at(0), moved: BTreeMap::new() };
        let (mut staying, mut kept) = (Vec::new(), Vec::new());
        for instruction in std::mem::take(&mut block.instructions) {
            let holds_up = self.holds_up(&instruction);
            let place =
                self.instruction(instruction, &mut open, &mut kept).unwrap_or_else(|stays| {
                    staying.push(stays);
                    at(staying.len())
                });
            let held = holds_up.map_or(&mut [][..], |need| &mut open.floors[need as usize..]);
            held.iter_mut().for_each(|floor| *floor = place.max(*floor));
        }
        for (position, stays) in staying.into_iter().map(Some).chain([None]).enumerate() {
            let work = open.moved.remove(&at(position)).unwrap_or_default();
            if self.facts.may_nest && work.iter().any(|at| self.is_matrix_work(at)) {
                block.instructions.push(once::first_time(work, &mut kept, self.program));
            } else {
                block.instructions.extend(work);
            }
            block.instructions.extend(stays);
        }
        kept
    }

    /// Gives the place that it moved to, or gives it back.
    fn instruction(
        &mut self,
        mut instruction: Instruction,
        open: &mut Open,
        kept: &mut Vec<Kept>,
    ) -> Result<Place, Instruction> {
        let recipes = instruction.args.iter().filter_map(|arg| self.recipes.get(arg));
        let length = 1 + recipes.map(|recipe| recipe.length).sum::<usize>();
        let is_long = length > MAX_RECIPE;
        let is_unstored = instruction.results.iter().any(|id| self.facts.unstored.contains(id));
        let place = self.earliest(&instruction, open).filter(|_| !(is_long && is_unstored));
        if let Some(place) = place {
            for &id in &instruction.results {
                self.varying.remove(&id);
                self.places.insert(id, place);
            }
            if is_long || self.is_worth_moving(&instruction, place) {
                self.put(instruction, place, open);
                return Ok(place);
            }
        }
        // Elementwise work that a routine or a view reads is stored in any case.
        let reads_stored =
            matches!(instruction.op, Op::Routine(_) | Op::Get) || is_view(&instruction.op);
        let written = instruction.written_operand();
        for arg in instruction.args.iter_mut().filter(|arg| reads_stored && Some(**arg) != written)
        {
            if self.recipes.get(arg).is_some_and(|recipe| self.is_matrix_work(&recipe.instruction))
            {
                *arg = self.copy(*arg, open.within(self.places[arg]), open);
            }
        }
        if place.is_some() {
            let recipe = Recipe { instruction: instruction.clone(), length };
            self.recipes.insert(instruction.results[0], recipe);
        }
        if let Op::If = instruction.op {
            for side in 0..2 {
                for inner in deeper(|| self.block(&mut instruction.blocks[side], Need::Nothing)) {
                    kept.push(once::pass_on(&mut instruction, side, inner, self.program));
                }
            }
        }
        Err(instruction)
    }

    fn earliest(&self, instruction: &Instruction, open: &Open) -> Option<Place> {
        let args = &instruction.args;
        if args.iter().any(|id| self.varying.contains(id)) || self.is_timed && !args.is_empty() {
            return None;
        }
        let floor = open.floors[self.need(instruction)? as usize];
        Some(
            open.within(
                args.iter().filter_map(|id| self.places.get(id)).fold(floor, |a, &b| a.max(b)),
            ),
        )
    }

    fn is_worth_moving(&self, instruction: &Instruction, place: Place) -> bool {
        use UnaryOp::{Ceil, Floor, Round, Sqrt};
        if Role::of(instruction, self.program) == Role::Elementwise {
            return !is_cheap(&instruction.op)
                && !matches!(instruction.op, Op::Unary(Ceil | Floor | Round | Sqrt))
                && !self.facts.unstored.contains(&instruction.results[0]);
        }
        // What can fail moves too, so that it does not hold up what follows.
        place == Place::BeforeLoop
            || self.is_matrix_work(instruction)
            || instruction.effect(self.program) == Effect::Fallible
    }

    fn is_matrix_work(&self, instruction: &Instruction) -> bool {
        matches!(instruction.op, Op::Routine(_))
            || Role::of(instruction, self.program).runs_in_kernel()
    }

    fn put(&mut self, mut instruction: Instruction, place: Place, open: &mut Open) {
        instruction.args.iter_mut().for_each(|arg| *arg = self.copy(*arg, place, open));
        if place == Place::BeforeLoop {
            self.needs_a_turn |= self.need(&instruction) != Some(Need::Nothing);
            self.before.push(instruction);
        } else {
            open.moved.entry(place).or_default().push(instruction);
        }
    }

    /// The same value, available at `place`.
    fn copy(&mut self, value: Id, place: Place, open: &mut Open) -> Id {
        let Some(recipe) = self.recipes.get(&value) else { return value };
        if let Some(&copy) = self.copies.get(&(value, place)) {
            return copy;
        }
        let mut instruction = recipe.instruction.clone();
        let copy = once::like(value, self.program);
        instruction.results[0] = copy;
        self.copies.insert((value, place), copy);
        self.places.insert(copy, place);
        deeper(|| self.put(instruction, place, open));
        copy
    }

    fn need(&self, instruction: &Instruction) -> Option<Need> {
        let is_int = |&id: &Id| *self.program.ty(id) == Type::Int;
        let when_pure = match instruction.op {
            _ if Role::of(instruction, self.program) == Role::Elementwise => Need::Checks,
            Op::Scalar(_) | Op::Str(_) | Op::Matrix(_) | Op::Placeholder => Need::Nothing,
            Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Cast => instruction
                .results
                .iter()
                .all(|&id| self.program.ty(id).is_scalar())
                .then_some(Need::Nothing)?,
            Op::Dim(_) | Op::Len | Op::Transpose => Need::Nothing,
            Op::Fill | Op::Broadcast { .. } | Op::Reshape { .. } => Need::Sizes,
            Op::Routine(_) if instruction.args.iter().any(is_int) => Need::Sizes,
            Op::Aggregate(..) | Op::Routine(_) => Need::Checks,
            Op::Require(_) | Op::Slice | Op::Get => Need::Order,
            _ => return None,
        };
        match instruction.effect(self.program) {
            Effect::Pure => Some(when_pure),
            Effect::Fallible => Some(Need::Order),
            Effect::Effectful => None,
        }
    }

    /// The least need that keeps later work from passing this instruction.
    fn holds_up(&self, instruction: &Instruction) -> Option<Need> {
        (self.facts.effects.of(instruction, self.program) != Effect::Pure).then_some(
            match instruction.op {
                Op::Unary(_) | Op::Binary(_) | Op::Cast | Op::Get | Op::Set | Op::Item => {
                    Need::Order
                }
                Op::Slice | Op::Update(_) | Op::Routine(_) | Op::Print => Need::Sizes,
                _ => Need::Checks,
            },
        )
    }
}
