use super::*;

#[test]
fn a_download_into_a_reused_buffer_asks_for_no_more_than_the_device_has() {
    const LEN: usize = 1 << 17;
    for dtype in DType::ALL {
        let memory = Memory::default();
        drop(memory.matrix(dtype, 1, LEN + 100).unwrap());
        let matrix = Matrix::remote(Arc::new(()), dtype, 2, LEN / 2);
        let download = |entries: &mut Matrix| {
            assert_eq!(entries.buffer_len(), LEN + 100);
            entries.write_bytes(|bytes| {
                assert_eq!(bytes.len(), LEN * dtype.bytes());
                Ok::<_, OutOfMemory>(())
            })
        };
        matrix.fetch_with(&memory, download).unwrap();
        assert!(matrix.is_on_host());
    }
}
