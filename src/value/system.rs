//! What the operating system knows about memory.

#[cfg(unix)]
pub fn physical_memory() -> usize {
    // SAFETY: `sysconf` takes no pointers and only reads system settings.
    let (pages, size) =
        unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    match (usize::try_from(pages), usize::try_from(size)) {
        (Ok(pages), Ok(size)) => pages.saturating_mul(size),
        _ => isize::MAX as usize,
    }
}

#[cfg(not(unix))]
pub fn physical_memory() -> usize {
    isize::MAX as usize
}

/// Page faults cost more than the arithmetic when a large result is first written.
#[cfg(target_os = "linux")]
pub fn prefer_huge_pages<T>(entries: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, bytes) = (entries.as_mut_ptr().cast::<u8>(), size_of_val(entries));
    if bytes < 2 * HUGE_PAGE {
        return;
    }
    let skipped = start.align_offset(HUGE_PAGE);
    let whole_pages = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
    // SAFETY: the range lies inside `entries`, and this advice never changes its contents.
    unsafe { libc::madvise(start.add(skipped).cast(), whole_pages, libc::MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
pub fn prefer_huge_pages<T>(_: &mut [T]) {}
