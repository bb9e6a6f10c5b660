//! The format of an f-string field, as in `{x:>8.3f}`.

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Format {}
