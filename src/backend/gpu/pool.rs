//! Device memory, kept for reuse when freed.

use super::DeviceError;
use super::driver::{Allocation, Driver};
use std::collections::BTreeMap;

/// Work runs in order, so what is freed may be handed out again while earlier work still uses it.
#[derive(Default)]
pub struct Pool {
    freed: BTreeMap<usize, Vec<Allocation>>,
    /// The bytes handed out, and the most that there have been.
    pub live: usize,
    peak: usize,
    spare: usize,
}

/// One of eight sizes in each doubling, so that a size that drifts still finds its block.
pub fn size_class(bytes: usize) -> Option<usize> {
    let bytes = bytes.max(256);
    bytes.checked_next_multiple_of(1 << (bytes.ilog2() - 3))
}

impl Pool {
    /// `bytes` is a size class. `None` when the device has no room.
    pub fn take(
        &mut self,
        bytes: usize,
        driver: &dyn Driver,
    ) -> Result<Option<Allocation>, DeviceError> {
        let mut found = self.freed.get_mut(&bytes).and_then(Vec::pop);
        if found.is_some() {
            self.spare -= bytes;
        } else {
            // Blocks of sizes that are no longer asked for must not pile up.
            if self.spare > self.peak {
                self.release();
            }
            found = driver.allocate(bytes)?;
        }
        if found.is_none() && self.spare > 0 {
            self.release();
            driver.wait()?;
            found = driver.allocate(bytes)?;
        }
        if found.is_some() {
            self.live += bytes;
            self.peak = self.peak.max(self.live);
        }
        Ok(found)
    }

    pub fn give_back(&mut self, bytes: usize, allocation: Allocation) {
        self.live -= bytes;
        self.spare += bytes;
        self.freed.entry(bytes).or_default().push(allocation);
    }

    /// Returns the spare blocks to the driver.
    pub fn release(&mut self) {
        self.freed.clear();
        self.spare = 0;
    }
}
