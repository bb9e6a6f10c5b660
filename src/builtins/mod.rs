//! The table of built-in functions. The checker, `mx doc` and the reference page all read it.

mod signature;

use crate::emit::{Argument, Builder, Checked, Derived, Val};

pub struct Builtin {
    /// As the manual shows it, such as `zeros(rows, cols, *, dtype=f64)`. Parameters after `*` go
    /// by name only. `name?` may be left out, and `name...` takes all the arguments.
    pub signature: &'static str,
    pub help: &'static str,
    /// A script, which the tests run.
    pub example: &'static str,
    pub rule: Rule,
}

/// Checks a call's types and shapes, and emits it.
#[derive(Clone, Copy)]
pub enum Rule {
    Direct(fn(&mut Builder, &Call) -> Checked<Val>),
    /// These call a function of the script's, which only the checker can do.
    Map,
    Derive(Derived),
}

/// The arguments of a call, with defaults filled in.
pub struct Call {
    pub name: &'static str,
    named: Vec<(&'static str, Val)>,
    /// What a `name...` parameter took.
    pub rest: Vec<Val>,
}

impl Call {
    /// An argument that may have been left out.
    pub fn get(&self, parameter: &str) -> Option<&Val> {
        self.named.iter().find(|(name, _)| *name == parameter).map(|(_, val)| val)
    }
}

impl std::ops::Index<&str> for Call {
    type Output = Val;

    fn index(&self, parameter: &str) -> &Val {
        self.get(parameter).expect("a rule asks only for its own parameters")
    }
}

/// Each section of the reference page, with its functions.
pub const GROUPS: &[(&str, &[Builtin])] = &[];

pub fn all() -> impl Iterator<Item = &'static Builtin> {
    GROUPS.iter().flat_map(|(_, group)| *group)
}

pub fn find(name: &str) -> Option<&'static Builtin> {
    all().find(|builtin| {
        builtin.signature.strip_prefix(name).is_some_and(|rest| rest.starts_with('('))
    })
}

/// How mx spells what NumPy or MATLAB calls `name`.
pub fn foreign_spelling(_name: &str) -> Option<&'static str> {
    None
}
