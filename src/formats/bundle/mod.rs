//! Files of named arrays, `.npz` and `.safetensors`, and how containers are laid out in them.

mod catalog;
mod like;
mod npz;
mod parts;
mod safetensors;
mod scipy;
#[cfg(test)]
mod tests;

use super::error::Problem;
use super::npy::Header;
use super::output;
use super::source::Source;
use crate::backend::Context;
use crate::ir::{Bundle, Layout};
use crate::value::Value;
use catalog::Catalog;
use std::io::{self, BufWriter, Read, Write};

/// What a matrix saved alone is called, as by `numpy.savez`.
const LONE_NAME: &str = "arr_0";
/// The shape of the array that stands for `none`, which no matrix or list has.
const NONE_SHAPE: [usize; 3] = [0; 3];

/// An open file. Nothing of an array is read until it is asked for.
trait Archive {
    fn names(&self) -> Vec<String>;

    /// Whether it is a string beside the arrays, such as other programs add unasked.
    fn is_note(&self, _name: &str) -> bool {
        false
    }

    /// A header that claims just what the file holds.
    fn header(&mut self, name: &str) -> Result<Header, Problem>;

    /// The bytes after that header, once they are known to be intact.
    fn entries(&mut self, name: &str, header: &Header) -> Result<Box<dyn Read + '_>, Problem>;
}

impl Bundle {
    /// The leaves of the item called `name`, or of the whole file when that is empty.
    pub(super) fn load(
        self,
        path: &str,
        layout: &Layout,
        name: &str,
        flatten: bool,
        context: &Context,
    ) -> Result<Vec<Value>, Problem> {
        let check = match self {
            Self::Npz => npz::check_start,
            Self::Safetensors => safetensors::check_start,
        };
        let source = Source::open(path, &mut io::empty(), check, context)?;
        let archive: Box<dyn Archive + '_> = match self {
            Self::Npz => Box::new(npz::Reader::open(&source, context)?),
            Self::Safetensors => Box::new(safetensors::Reader::open(&source, context)?),
        };
        like::load(&mut Catalog::new(archive, flatten, context), layout, name)
    }

    /// The matrices among the leaves must be on the host.
    pub(super) fn save(
        self,
        path: &str,
        layout: &Layout,
        leaves: &[Value],
        context: &Context,
    ) -> Result<(), Problem> {
        let parts = parts::split(layout, leaves, context)?;
        output::replace(path, &context.files, &mut io::sink(), &|out| {
            let mut out = BufWriter::new(out);
            match self {
                Self::Npz => npz::write(&mut out, &parts, context)?,
                Self::Safetensors => safetensors::write(&mut out, &parts, context)?,
            }
            Ok(out.flush()?)
        })
    }
}

/// The name of a field or an item of `parent`. The whole file's name is empty.
fn join(parent: &str, key: impl std::fmt::Display) -> String {
    if parent.is_empty() { key.to_string() } else { format!("{parent}.{key}") }
}
