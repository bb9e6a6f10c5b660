//! Counts of what a device was asked to do.

use crate::diagnostic::counted;
use crate::value::Bytes;
use std::fmt;
use std::ops::{Add, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transfers {
    pub times: usize,
    pub bytes: usize,
}

impl Transfers {
    pub fn count(&mut self, bytes: usize) {
        self.times += 1;
        self.bytes += bytes;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub launches: usize,
    pub uploads: Transfers,
    /// Each of these waits for the device.
    pub downloads: Transfers,
}

impl Traffic {
    fn with(self, other: Self, join: fn(usize, usize) -> usize) -> Self {
        let transfers = |a: Transfers, b: Transfers| Transfers {
            times: join(a.times, b.times),
            bytes: join(a.bytes, b.bytes),
        };
        Self {
            launches: join(self.launches, other.launches),
            uploads: transfers(self.uploads, other.uploads),
            downloads: transfers(self.downloads, other.downloads),
        }
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} launch{}", self.launches, if self.launches == 1 { "" } else { "es" })?;
        for (moved, noun) in [(self.uploads, "upload"), (self.downloads, "download")] {
            write!(f, ", {} ({})", counted(moved.times, noun), Bytes(moved.bytes as u128))?;
        }
        Ok(())
    }
}

impl Add for Traffic {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        self.with(more, usize::saturating_add)
    }
}

impl Sub for Traffic {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        self.with(earlier, usize::saturating_sub)
    }
}
