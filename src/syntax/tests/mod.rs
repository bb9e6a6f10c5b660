mod limits;
mod messages;
mod outline;
mod salvage;
mod trees;

use super::ast::Block;
use crate::diagnostic::{Diagnostic, SourceId};

fn parsed(text: &str) -> Block {
    let (block, errors) = super::parse(SourceId::default(), text);
    assert!(errors.is_empty(), "{text:.200}\n{errors:?}");
    block
}

fn errors(text: &str) -> Vec<Diagnostic> {
    super::parse(SourceId::default(), text).1
}
