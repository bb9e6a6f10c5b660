//! Entries that are not all in this process's memory. Views of such a buffer cost nothing, as of
//! any other; `backend::scale` reads and writes them.

use super::memory::{Buffer, Data};
use super::{Bytes, DType, Matrix, system};
use std::fs::File;
use std::sync::Arc;

#[derive(Debug)]
pub struct Far {
    pub dtype: DType,
    pub len: usize,
    place: Place,
}

#[derive(Debug)]
enum Place {
    Disk(Disk),
    Ranks(Shares),
}

/// Entries one after another in a file, in this machine's byte order.
#[derive(Debug)]
pub struct Disk {
    file: File,
    start: u64,
    /// Differs from the buffer's type only when that is a float.
    pub stored: DType,
    /// `None` for a temporary file, which has no name and so goes away with the process.
    path: Option<String>,
}

/// Entries dealt out to ranks, a run to each.
#[derive(Debug)]
pub struct Shares {
    /// Where each rank's run starts, and then where the last one ends.
    pub bounds: Vec<usize>,
    /// This rank's, contiguous.
    pub own: Matrix,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum DiskError {
    #[error(
        "a {}×{} {dtype} matrix needs {}, which is more than the memory limit, and {folder} has {} free",
        .shape[0], .shape[1], Bytes(*.needed), Bytes(*.free)
    )]
    Full { dtype: DType, shape: [usize; 2], needed: u128, free: u128, folder: String },
    #[error("cannot use a temporary file in {folder}: {cause}")]
    Temporary { folder: String, cause: Arc<std::io::Error> },
    #[error("cannot go on reading {path}: {cause}")]
    Source { path: String, cause: Arc<std::io::Error> },
}

fn temporary_folder() -> String {
    std::env::temp_dir().display().to_string()
}

/// An empty one, if the disk has room for such a matrix and `reserve` gets those bytes.
fn temporary_file(
    dtype: DType,
    shape: [usize; 2],
    reserve: fn(&File, u64) -> bool,
) -> Result<File, DiskError> {
    let fail = |cause| DiskError::Temporary { folder: temporary_folder(), cause: Arc::new(cause) };
    let file = tempfile::tempfile().map_err(fail)?;
    let needed = (shape[0] as u128 * shape[1] as u128).saturating_mul(dtype.bytes() as u128);
    if needed <= system::free_space(&file).map_err(fail)? && reserve(&file, needed as u64) {
        return Ok(file);
    }
    // A reservation that fails may keep some of what it asked for.
    let free = file.set_len(0).and_then(|()| system::free_space(&file)).map_err(fail)?;
    Err(DiskError::Full { dtype, shape, needed, free, folder: temporary_folder() })
}

impl Disk {
    pub fn is_temporary(&self) -> bool {
        self.path.is_none()
    }

    /// Fills `bytes` from the entry at `position` on.
    pub fn read(&self, position: usize, bytes: &mut [u8]) -> Result<(), DiskError> {
        system::read_at(&self.file, bytes, self.address(position))
            .map_err(|cause| self.error(cause))
    }

    fn address(&self, position: usize) -> u64 {
        self.start + position as u64 * self.stored.bytes() as u64
    }

    fn error(&self, cause: std::io::Error) -> DiskError {
        let cause = Arc::new(match cause.kind() {
            std::io::ErrorKind::UnexpectedEof => {
                std::io::Error::other("the file has become shorter")
            }
            _ => cause,
        });
        match self.path.clone() {
            Some(path) => DiskError::Source { path, cause },
            None => DiskError::Temporary { folder: temporary_folder(), cause },
        }
    }
}

impl Matrix {
    fn far(place: Place, dtype: DType, [rows, cols]: [usize; 2]) -> Self {
        let far = Far { dtype, len: rows * cols, place };
        Self::over(Buffer::unowned(Data::Far(Box::new(far))), dtype, rows, cols)
    }

    /// Over a file that has the entries row by row from byte `start`, and that is never written.
    pub fn in_file(
        (file, path): (File, &str),
        start: u64,
        [stored, dtype]: [DType; 2],
        shape: [usize; 2],
    ) -> Self {
        Self::far(Place::Disk(Disk { file, start, stored, path: Some(path.into()) }), dtype, shape)
    }

    /// With no entries written yet. Their room is set aside, or it is refused.
    pub fn on_disk(dtype: DType, shape: [usize; 2]) -> Result<Self, DiskError> {
        let file = temporary_file(dtype, shape, system::reserve)?;
        Ok(Self::far(Place::Disk(Disk { file, start: 0, stored: dtype, path: None }), dtype, shape))
    }

    pub fn fits_on_disk(dtype: DType, shape: [usize; 2]) -> bool {
        temporary_file(dtype, shape, |_, _| true).is_ok()
    }

    /// `bounds` are in rows, and `own` is contiguous.
    pub fn dealt_out(bounds: &[usize], own: Matrix) -> Self {
        let (dtype, shape) = (own.dtype(), [bounds[bounds.len() - 1], own.cols()]);
        let bounds = bounds.iter().map(|row| row * shape[1]).collect();
        Self::far(Place::Ranks(Shares { bounds, own }), dtype, shape)
    }

    /// If so, `get` gives `None` and the typed accessors panic.
    #[inline]
    pub fn is_far(&self) -> bool {
        matches!(self.buffer.data, Data::Far(_))
    }

    pub fn disk(&self) -> Option<&Disk> {
        let Data::Far(far) = &self.buffer.data else { return None };
        if let Place::Disk(disk) = &far.place { Some(disk) } else { None }
    }

    pub fn shares(&self) -> Option<&Shares> {
        let Data::Far(far) = &self.buffer.data else { return None };
        if let Place::Ranks(shares) = &far.place { Some(shares) } else { None }
    }

    /// Overwrites whole rows of a contiguous matrix in a temporary file.
    pub fn write_rows_on_disk(&self, first: usize, bytes: &[u8]) -> Result<(), DiskError> {
        let disk = self.disk().filter(|disk| disk.is_temporary()).expect("the caller made it");
        let address = disk.address(self.offset() + first * self.cols());
        system::write_at(&disk.file, bytes, address).map_err(|cause| disk.error(cause))
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_temporary_file_takes_its_room_before_it_is_written() {
    let can_reserve = |file| rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, 1);
    let expected = if can_reserve(tempfile::tempfile().unwrap()).is_ok() { 24_000 } else { 0 };
    let matrix = Matrix::on_disk(DType::F64, [1000, 3]).unwrap();
    assert_eq!(matrix.disk().unwrap().file.metadata().unwrap().len(), expected);
}
