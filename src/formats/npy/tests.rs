use crate::formats::FileError;
use crate::formats::tests::{Settings, assert_refused, read, show};
use crate::ir::FileOption;
use crate::value::{DType, DType::*, Matrix};

fn file(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let text = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes(), data].concat()
}

fn load(bytes: &[u8], dtype: DType, settings: Settings) -> Result<Matrix, FileError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    std::fs::write(&path, bytes).unwrap();
    read(&path, dtype, settings)
}

#[test]
fn stored_types_are_widened() {
    let cases: [(&str, &[u8], DType, &str); 10] = [
        ("'|b1'", &[2], Bool, "1"),
        ("'|i1'", &[0xff], F64, "-1"),
        ("'>i2'", &[0xff, 0xfe], I32, "-2"),
        ("'<u2'", &[0xff, 0xff], I32, "65535"),
        ("'>u4'", &[0x80, 0, 0, 0], I64, "2147483648"),
        ("'>i8'", &[0, 0x20, 0, 0, 0, 0, 0, 1], I64, "9007199254740993"),
        ("'>u8'", &[0x80, 0, 0, 0, 0, 0, 0, 0], F64, "9223372036854776000"),
        ("'<f2'", &[0x00, 0x3e], F64, "1.5"),
        ("'>f4'", &[0x40, 0x40, 0, 0], U8, "3"),
        ("'>f8'", &[0xbf, 0xf8, 0, 0, 0, 0, 0, 0], F64, "-1.5"),
    ];
    for (descr, data, dtype, expected) in cases {
        assert_eq!(show(&load(&file(descr, "False", "()", data), dtype, &[]).unwrap()), expected);
    }
}

#[test]
fn shapes_and_orders() {
    let data: Vec<u8> = (0..12).collect();
    let cases = [
        ("False", "(3,)", 3, "0; 1; 2"),
        ("False", "(2, 3)", 6, "0 1 2; 3 4 5"),
        ("False", "(2L, 3L)", 6, "0 1 2; 3 4 5"),
        ("True", "(2, 3)", 6, "0 2 4; 1 3 5"),
        ("False", "(2, 2, 3)", 12, "0 1 2 3 4 5; 6 7 8 9 10 11"),
        ("True", "(2, 2, 3)", 12, "0 4 8 2 6 10; 1 5 9 3 7 11"),
        ("True", "(0, 2, 3)", 0, ""),
    ];
    for (fortran, shape, len, expected) in cases {
        for dtype in [U8, F32] {
            let bytes = file("'|u1'", fortran, shape, &data[..len]);
            let matrix = load(&bytes, dtype, &[(FileOption::Flatten, true.into())]).unwrap();
            assert_eq!(show(&matrix), expected);
        }
    }
}

#[test]
fn refusals_name_their_cause() {
    let nested = "(".repeat(5000);
    let cases: [(&str, &str, &[u8], &str); 13] = [
        ("'<c16'", "()", &[0; 16], "complex"),
        ("'|O'", "()", &[], "pickled"),
        ("[('a', '<f8')]", "()", &[0; 8], "structured"),
        ("'<U1'", "()", &[0; 4], "strings"),
        ("'|u1'", "(1, 1, 1)", &[0], "flatten=true"),
        ("'<f8'", "(1000000, 1000000)", &[0; 8], "truncated"),
        ("'<f8'", "(4294967296, 4294967296)", &[], "no file holds"),
        ("'|u1'", "(1,)", &[0, 0], "goes on"),
        ("'|u1'", "(-1,)", &[], "malformed"),
        ("'|u1'", &nested, &[], "malformed"),
        ("'<f2'", "(2,)", &[0, 0, 0x00, 0x3e], "entry 1 is 1.5 | i32"),
        ("'<f2'", "()", &[0x00, 0x7e], "nan | i32"),
        ("'<u8'", "()", &[0xff; 8], "i32 cannot hold"),
    ];
    for (descr, shape, data, expected) in cases {
        assert_refused(load(&file(descr, "False", shape, data), I32, &[]), expected);
    }
    assert_refused(load(b"\x93NUMPY\x02\x00\xff\xff\xff\xff", F64, &[]), "header claims");
    assert_refused(load(b"\x93NUMPY\x01\x00\x40\x00{", F64, &[]), "truncated");
    assert_refused(load(b"1,2\n", F64, &[]), "a.npy | does not start");
}
