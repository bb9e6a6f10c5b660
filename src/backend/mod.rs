//! Where matrix work runs.

pub mod choice;
mod context;
pub mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod dispatch;
mod fault;
pub mod gpu;
mod interrupt;
mod layout;
#[cfg(feature = "opencl")]
mod opencl;
mod operands;
mod progress;
mod routine;
pub mod scale;
pub mod sparse;
pub mod sweep;
mod traffic;

pub use context::{Context, RandomState};
pub use dispatch::{Dispatcher, Placement};
pub use fault::Fault;
pub use interrupt::Interrupt;
pub use operands::{Slots, region};
pub use progress::{Progress, Task};
pub use traffic::Traffic;

use crate::value::Value;
use smallvec::SmallVec;

pub type Values = SmallVec<[Value; 2]>;
