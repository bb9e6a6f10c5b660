//! A matrix's entries as bytes, for files, devices and other ranks.

use super::{DType, Element, Matrix, with_element};

impl Matrix {
    /// The whole buffer as the host has it.
    pub fn bytes(&self) -> &[u8] {
        with_element!(self.dtype(), T => bytemuck::cast_slice(self.buffer::<T>()))
    }

    /// The entries of a contiguous matrix on the host.
    pub fn entry_bytes(&self) -> &[u8] {
        assert!(self.is_contiguous());
        let size = self.dtype().bytes();
        &self.bytes()[self.offset() * size..][..self.numel() * size]
    }

    /// Has `write` overwrite the entries of a new matrix, whose buffer may have spare room.
    pub fn write_bytes<E>(
        &mut self,
        write: impl FnOnce(&mut [u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        fn entries<T: Element>(matrix: &mut Matrix) -> &mut [T] {
            matrix.as_slice_mut().expect("a new matrix is contiguous and has one holder")
        }
        match self.dtype() {
            // A byte that is neither 0 nor 1 must never be seen as a `bool`.
            DType::Bool => {
                let mut bytes = vec![0; self.numel()];
                write(&mut bytes)?;
                entries(self).iter_mut().zip(bytes).for_each(|(entry, byte)| *entry = byte != 0);
                Ok(())
            }
            DType::U8 => write(entries(self)),
            DType::I32 => write(bytemuck::cast_slice_mut(entries::<i32>(self))),
            DType::I64 => write(bytemuck::cast_slice_mut(entries::<i64>(self))),
            DType::F32 => write(bytemuck::cast_slice_mut(entries::<f32>(self))),
            DType::F64 => write(bytemuck::cast_slice_mut(entries::<f64>(self))),
        }
    }
}
