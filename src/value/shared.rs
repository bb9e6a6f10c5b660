//! The handle on a buffer. The last one keeps a small buffer for the thread's next matrix of that
//! size, so that a loop over tiny matrices does not allocate.

use super::DType;
use super::memory::Buffer;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{Ordering::Acquire, fence};

const SPARE_BYTES: usize = 1 << 13;
const SPARE_BUFFERS: usize = 64;

/// A buffer that no session counts or is kept alive by.
struct Spare {
    layout: (DType, usize),
    buffer: Arc<Buffer>,
}

thread_local! {
    /// Roughly from the oldest to the latest.
    static SPARES: RefCell<Vec<Spare>> = const { RefCell::new(Vec::new()) };
}

/// It never has weak references.
#[derive(Clone, Debug)]
pub(super) struct Shared(ManuallyDrop<Arc<Buffer>>);

impl Shared {
    pub fn new(buffer: Buffer) -> Self {
        Self(ManuallyDrop::new(Arc::new(buffer)))
    }

    /// With one holder, no owner, and entries left over from earlier use.
    #[inline]
    pub fn spare(dtype: DType, len: usize) -> Option<Self> {
        if len * dtype.bytes() > SPARE_BYTES {
            return None;
        }
        let take = |spares: &RefCell<Vec<Spare>>| {
            let mut spares = spares.borrow_mut();
            let index = spares.iter().rposition(|spare| spare.layout == (dtype, len))?;
            Some(Self(ManuallyDrop::new(spares.swap_remove(index).buffer)))
        };
        SPARES.try_with(take).ok()?
    }

    #[inline]
    pub fn holders(&self) -> usize {
        Arc::strong_count(&self.0)
    }

    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// `None` unless this is the only holder. It spares `Arc::get_mut`'s lock on the weak count.
    #[inline]
    pub fn get_mut(&mut self) -> Option<&mut Buffer> {
        (self.holders() == 1).then(|| {
            fence(Acquire);
            // SAFETY: there is no other reference, strong or weak, and the fence orders this after
            // whatever the former holders did.
            unsafe { &mut *Arc::as_ptr(&self.0).cast_mut() }
        })
    }
}

impl std::ops::Deref for Shared {
    type Target = Buffer;

    #[inline]
    fn deref(&self) -> &Buffer {
        &self.0
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let layout = self.get_mut().and_then(|buffer| buffer.disown(SPARE_BYTES));
        // SAFETY: the field is not used again.
        let buffer = unsafe { ManuallyDrop::take(&mut self.0) };
        let Some(layout) = layout else { return };
        _ = SPARES.try_with(|spares| {
            let mut spares = spares.borrow_mut();
            if spares.len() == SPARE_BUFFERS {
                spares.drain(..SPARE_BUFFERS / 4);
            }
            spares.push(Spare { layout, buffer });
        });
    }
}
