//! The interface for embedders. Everything that is public in the crate is defined here.

mod error;
mod header;
mod host;
mod interface;
mod options;
mod program;
mod read;
mod run;
mod session;
pub(crate) mod stop;
mod value;

pub use error::{Error, Location, Message, Transcript};
pub use host::Arguments;
pub use options::Options;
pub use program::{Outputs, Program};
pub use read::FromValue;
pub use session::Session;
pub use stop::Cancel;
pub use value::{Element, Value};
