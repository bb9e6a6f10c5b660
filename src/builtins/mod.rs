//! The table of built-in functions. The checker, `mx doc` and the reference page all read it.

/// Declares a file's `TABLE`: for each function its help, then `signature => rule, example;`.
macro_rules! table {
    ($($(#[doc = $help:literal])+ $signature:literal => $rule:expr, $example:literal;)*) => {
        pub const TABLE: &[super::Builtin] = &[$(super::Builtin {
            signature: $signature,
            help: concat!($($help),+).trim_ascii_start(),
            example: $example,
            rule: $rule,
        }),*];
    };
}

mod aggregate;
mod along;
mod containers;
mod convert;
mod derivatives;
mod device;
mod elementwise;
mod files;
mod foreign;
mod habits;
mod linalg;
mod make;
#[cfg(any(test, feature = "cli"))]
mod manual;
mod operands;
mod plot;
mod quantize;
#[cfg(test)]
mod reference;
mod script;
mod select;
mod shape;
mod signature;
mod sparse;
mod vectors;

pub use foreign::foreign_spelling;
#[cfg(feature = "cli")]
pub use manual::wrapped;

use crate::emit::{Builder, Checked, Derived, Val};

#[cfg_attr(not(feature = "cli"), allow(dead_code))]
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
    /// Written in mx: checks a call, and passes it on.
    Source(fn(&mut Builder, &Call) -> Checked<PreludeCall>),
}

/// A function of `stdlib/prelude.mx`, and its arguments.
pub type PreludeCall = (&'static str, Vec<Val>);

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
pub const GROUPS: &[(&str, &[Builtin])] = &[
    ("Making matrices", make::TABLE),
    ("Shapes", shape::TABLE),
    ("Conversions", convert::TABLE),
    ("Elementwise", elementwise::TABLE),
    ("Aggregates", aggregate::TABLE),
    ("Norms and closeness", vectors::TABLE),
    ("Along an axis", along::TABLE),
    ("Selecting", select::TABLE),
    ("Linear algebra", linalg::TABLE),
    ("Sparse matrices", sparse::TABLE),
    ("Containers", containers::TABLE),
    ("Derivatives", derivatives::TABLE),
    ("Devices", device::TABLE),
    ("Quantising", quantize::TABLE),
    ("Files", files::TABLE),
    ("Plots", plot::TABLE),
    ("The script", script::TABLE),
];

pub fn all() -> impl Iterator<Item = &'static Builtin> {
    GROUPS.iter().flat_map(|(_, group)| *group)
}

pub fn find(name: &str) -> Option<&'static Builtin> {
    all().find(|builtin| {
        builtin.signature.strip_prefix(name).is_some_and(|rest| rest.starts_with('('))
    })
}
