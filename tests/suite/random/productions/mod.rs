//! The grammar, as tables of weights and productions.
//!
//! A production gives `None` when it cannot make what is asked, and another is tried. Whatever it
//! writes must run without error and, unless shown with a tolerance, give the same bits in any
//! order of summation. So float sums and products take operands that are `small`.

mod aggregates;
mod containers;
mod control;
mod elementwise;
mod functions;
mod indexing;
mod leaves;
mod scalars;
mod sizes;
mod structure;
mod tall;
mod updates;

use super::generator::Generator;
use super::types::{Scalar, Type};
pub use functions::LIBRARY;
pub use leaves::{leaf, literal_scalar};

type Expression<T> = fn(&mut Generator, T) -> Option<String>;
type Statement = fn(&mut Generator) -> Option<()>;

pub const MATRICES: &[(usize, Expression<Type>)] = &[
    (16, elementwise::arithmetic),
    (3, elementwise::division),
    (8, elementwise::unary),
    (3, elementwise::extreme),
    (2, elementwise::family),
    (8, elementwise::comparison),
    (5, elementwise::logic),
    (3, elementwise::choice),
    (1, elementwise::outer),
    (4, elementwise::cast),
    (8, elementwise::made_small),
    (5, structure::transpose),
    (3, structure::reshape),
    (3, structure::join),
    (1, structure::broadcast),
    (1, structure::rearrange),
    (6, indexing::block),
    (3, indexing::entries),
    (14, aggregates::along_axis),
    (1, aggregates::running),
    (4, aggregates::product),
    (12, functions::call),
    (1, functions::library_call),
    (1, functions::closure),
    (1, control::conditional),
];

pub const SCALARS: &[(usize, Expression<Scalar>)] =
    &[(3, scalars::operator), (3, scalars::entry), (3, aggregates::whole)];

pub const STATEMENTS: &[(usize, Statement)] = &[
    (14, updates::define),
    (4, updates::rebind),
    (5, updates::whole),
    (7, updates::part),
    (2, updates::masked),
    (4, updates::overlap),
    (2, updates::copy),
    (2, updates::show),
    (3, scalars::assign),
    (2, scalars::fill),
    (2, scalars::recurrence),
    (1, scalars::hot_loop),
    (3, aggregates::reduce),
    (3, aggregates::rounded),
    (1, aggregates::chain),
    (3, elementwise::transcendental),
    (3, control::branch),
    (3, control::count),
    (1, control::repeat),
    (1, control::each_entry),
    (10, control::leave),
    (2, functions::define),
    (1, containers::record),
    (1, containers::tuple),
    (1, containers::list),
    (1, sizes::loaded),
    (1, sizes::counted),
    (1, sizes::grown),
    (1, sizes::filtered),
    (2, tall::sweep),
];
