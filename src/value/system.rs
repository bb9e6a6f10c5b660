//! What the operating system knows about memory and disks.

use std::fs::File;
use std::io;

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

/// All of them, whichever this process is bound to.
#[cfg(feature = "cli")]
pub fn machine_cores() -> usize {
    // SAFETY: `sysconf` takes no pointers and only reads system settings.
    cfg_select! { unix => { unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize } _ => { 1 } }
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

#[cfg(unix)]
pub fn free_space(file: &File) -> io::Result<u128> {
    let status = rustix::fs::fstatvfs(file)?;
    Ok(u128::from(status.f_bavail) * u128::from(status.f_frsize))
}

/// False if the disk lacks the room. A file system that cannot set room aside promises nothing.
#[cfg(target_os = "linux")]
pub fn reserve(file: &File, bytes: u64) -> bool {
    use rustix::{fs, io::Errno};
    let outcome = fs::fallocate(file, fs::FallocateFlags::empty(), 0, bytes);
    !matches!(outcome, Err(Errno::NOSPC | Errno::DQUOT))
}

#[cfg(not(target_os = "linux"))]
pub fn reserve(_: &File, _: u64) -> bool {
    true
}

#[cfg(unix)]
pub fn read_at(file: &File, bytes: &mut [u8], address: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, address)
}

#[cfg(unix)]
pub fn write_at(file: &File, bytes: &[u8], address: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, address)
}

#[cfg(not(unix))]
pub use elsewhere::*;

/// Nothing goes to disk here.
#[cfg(not(unix))]
mod elsewhere {
    use super::*;

    pub fn free_space(_: &File) -> io::Result<u128> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn read_at(_: &File, _: &mut [u8], _: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn write_at(_: &File, _: &[u8], _: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
