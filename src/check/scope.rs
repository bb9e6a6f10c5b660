//! The variables of the function being checked, on the path being checked.

use super::branch::Pending;
use super::usage::Usage;
use super::{Checker, Var};
use crate::diagnostic::Span;
use crate::emit::{Closure, ModuleId, Ty, Val};
use crate::ir::{Id, Ids};
use crate::syntax::ast::Name;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

pub type Slot = usize;

/// The value of the block being checked.
pub const VALUE: Slot = 0;
/// What the function returns.
pub const RESULT: Slot = 1;

#[derive(Debug)]
pub struct Binding {
    /// Its span is where it was set.
    pub val: Val,
    /// For a size, the variable whose annotation bound it.
    pub bound_by: Option<Name>,
}

impl Binding {
    pub fn of(val: Val) -> Option<Rc<Binding>> {
        Some(Rc::new(Binding { val, bound_by: None }))
    }

    /// The same variable after paths have met, still pointing at where it was set.
    pub fn carrying(earlier: Option<&Rc<Binding>>, val: Val) -> Rc<Binding> {
        let span = earlier.map_or(val.span, |earlier| earlier.val.span);
        Rc::new(Binding {
            val: Val { span, ..val },
            bound_by: earlier.and_then(|earlier| earlier.bound_by.clone()),
        })
    }
}

/// How control leaves a block. The order matters: a loop goes on after anything below `Break`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    FallThrough,
    Continue,
    Break,
    Return,
}

/// The ways in which a path may leave; none, if it never ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exits(u8);

impl Exits {
    pub const NONE: Exits = Exits(0);

    pub fn only(exit: Exit) -> Exits {
        Exits(1 << exit as u8)
    }

    pub fn has(self, exit: Exit) -> bool {
        self.0 & Exits::only(exit).0 != 0
    }

    pub fn union(self, other: Exits) -> Exits {
        Exits(self.0 | other.0)
    }

    pub fn without(self, exit: Exit) -> Exits {
        Exits(self.0 & !Exits::only(exit).0)
    }

    /// The number of the exit, unless there are several.
    pub fn code(self) -> Option<i64> {
        (self.0.count_ones() <= 1).then(|| self.0.trailing_zeros().min(3).into())
    }
}

#[derive(Clone, Debug)]
pub struct Path {
    slots: Vec<Option<Rc<Binding>>>,
    pub exits: Exits,
    /// Which exit was taken, when there are several.
    pub taken: Option<Id>,
}

impl Default for Path {
    fn default() -> Self {
        Self { slots: Vec::new(), exits: Exits::only(Exit::FallThrough), taken: None }
    }
}

impl Path {
    pub fn set(&mut self, slot: Slot, binding: Option<Rc<Binding>>) {
        if self.slots.len() <= slot {
            self.slots.resize(slot + 1, None);
        }
        self.slots[slot] = binding;
    }

    /// The slots that the paths have not left as one and the same.
    pub fn differences(&self, other: &Path) -> Vec<Slot> {
        let at = |path: &Path, slot: Slot| path.slots.get(slot)?.as_ref().map(Rc::as_ptr);
        (0..self.slots.len().max(other.slots.len()))
            .filter(|&slot| at(self, slot) != at(other, slot))
            .collect()
    }

    /// Whether anything after this path can read the slot.
    pub fn needs(&self, slot: Slot) -> bool {
        match slot {
            VALUE => self.exits.has(Exit::FallThrough),
            RESULT => self.exits.has(Exit::Return),
            _ => self.exits.without(Exit::Return) != Exits::NONE,
        }
    }
}

#[derive(Default)]
pub struct Scope {
    pub module: ModuleId,
    /// `None` at top level.
    pub function: Option<Function>,
    pub path: Path,
    /// The branches that have left, and that the rest of their block is the `else` of.
    pub pending: Vec<Pending>,
    pub loop_depth: usize,
    /// The first value made inside the outermost loop.
    pub first_in_loops: Option<Id>,
    /// What each deeply nested loop carried when it was last checked.
    pub carried: HashMap<Span, BTreeMap<Slot, Ty>>,
    /// How many reports there were when a condition first had no value.
    pub blind_from: Option<usize>,
    slots: HashMap<Var, Slot>,
    names: Vec<Name>,
    /// The session's variables that this input has mentioned, as they were before it.
    before: BTreeMap<Slot, (Var, Rc<Binding>)>,
}

/// What a function sees from outside.
pub struct Function {
    /// `None` for the function that a derivative wraps round its objective.
    pub closure: Option<(Closure, Rc<Usage>)>,
    pub captured: Vec<(Name, Val)>,
    pub globals: HashMap<Var, Val>,
    /// Its variables once the parameters are bound, which is what its result annotation sees.
    pub entry: Path,
}

impl Scope {
    pub fn of_function(module: ModuleId, function: Function) -> Self {
        Self { module, function: Some(function), ..Self::default() }
    }

    pub fn slot_count(&self) -> usize {
        self.slots.len() + 2
    }

    pub fn name_of(&self, slot: Slot) -> Option<Name> {
        self.names.get(slot.checked_sub(2)?).cloned()
    }

    pub fn binding<'s>(&'s self, path: &'s Path, slot: Slot) -> Option<&'s Rc<Binding>> {
        path.slots
            .get(slot)
            .and_then(Option::as_ref)
            .or_else(|| self.before.get(&slot).map(|(_, binding)| binding))
    }

    /// The names that have a value on this path.
    pub fn names(&self) -> impl Iterator<Item = &Var> {
        self.slots
            .iter()
            .filter(|(_, slot)| self.binding(&self.path, **slot).is_some())
            .map(|(var, _)| var)
    }

    pub fn session_variables(&self) -> impl Iterator<Item = (Var, Ids)> {
        self.before.values().map(|(var, binding)| (var.clone(), binding.val.ids.clone()))
    }

    pub fn changed_variables(&self) -> Vec<(Var, Val)> {
        let changed = |(var, &slot): (&Var, &Slot)| {
            Some((var.clone(), self.path.slots.get(slot)?.as_ref()?.val.clone()))
        };
        let mut variables: Vec<_> = self.slots.iter().filter_map(changed).collect();
        variables.sort_by(|a, b| a.0.cmp(&b.0));
        variables
    }
}

pub fn same_binding(a: Option<&Rc<Binding>>, b: Option<&Rc<Binding>>) -> bool {
    a.map(Rc::as_ptr) == b.map(Rc::as_ptr)
}

impl Checker<'_> {
    /// A session's variable becomes a parameter of the input when it is first mentioned.
    fn slot(&mut self, var: &Var) -> Slot {
        if let Some(&slot) = self.scope.slots.get(var) {
            return slot;
        }
        let slot = self.scope.slot_count();
        self.scope.slots.insert(var.clone(), slot);
        self.scope.names.push(var.name.clone());
        if let (None, Some(stored)) = (&self.scope.function, self.variables.get(var)) {
            let val =
                Val::new(stored.ty.clone(), &self.b.new_values(stored.ty.leaves()), self.b.span);
            let bound_by = self.modules.get(var.module).bound_sizes.get(&var.name).cloned();
            self.b.name_value(&val, &var.name);
            self.scope.before.insert(slot, (var.clone(), Rc::new(Binding { val, bound_by })));
        }
        slot
    }

    /// A variable of this function, or at top level of any module.
    pub(super) fn own(&mut self, var: &Var) -> Option<Rc<Binding>> {
        let slot = self.slot(var);
        self.scope.binding(&self.scope.path, slot).cloned()
    }

    pub(super) fn global(&mut self, var: &Var) -> Option<Val> {
        match &self.scope.function {
            Some(function) => function.globals.get(var).cloned(),
            None => self.own(var).map(|binding| binding.val.clone()),
        }
    }

    pub(super) fn set(&mut self, name: &Name, val: Val, bound_by: Option<Name>) {
        // `ans` is not the user's name for anything.
        if &**name != "ans" {
            self.b.name_value(&val, name);
        }
        let slot = self.slot(&self.var(name));
        self.scope.path.set(slot, Some(Rc::new(Binding { val, bound_by })));
    }

    /// Keeps for later inputs which variable's annotation, if any, has bound this name.
    pub(super) fn keep_binder(&mut self, var: &Var) {
        let binder = self.own(var).and_then(|binding| binding.bound_by.clone());
        if binder.as_ref() != self.modules.get(var.module).bound_sizes.get(&var.name) {
            let sizes = Arc::make_mut(&mut self.modules.get_mut(var.module).bound_sizes);
            match binder {
                Some(binder) => sizes.insert(var.name.clone(), binder),
                None => sizes.remove(&var.name),
            };
        }
    }

    /// Whether the next statement can be reached.
    pub(super) fn flows(&self) -> bool {
        !self.b.frame.stopped && self.scope.path.exits.has(Exit::FallThrough)
    }

    pub(super) fn poison(&self) -> Val {
        self.b.leafless(Ty::Error)
    }
}
