use crate::diagnostic::{Code, Diagnostic};
use crate::formats::tests::{
    assert_refused, densified, options, random, show, threads, unconfined,
};
use crate::formats::{self, FileError};
use crate::ir::FileOption;
use crate::value::{DType, DType::*, Matrix, Memory, Sparse, Value};
use std::{fs, io};
use tempfile::TempDir;

struct Folder(TempDir, Memory);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap(), Memory::with_limit(1 << 25))
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    fn load(&self, name: &str, dtype: DType) -> Result<Value, FileError> {
        let context = crate::backend::Context { memory: self.1.clone(), ..unconfined() };
        formats::load(
            &self.path(name),
            dtype,
            &options(&[]),
            &mut io::empty(),
            &threads(),
            &context,
        )
    }

    fn save(&self, name: &str, value: &Value) -> Result<(), FileError> {
        let context = crate::backend::Context { memory: self.1.clone(), ..unconfined() };
        formats::save(&self.path(name), value, &options(&[]), &mut io::sink(), &threads(), &context)
    }

    fn read(&self, bytes: impl AsRef<[u8]>, dtype: DType) -> Result<Value, FileError> {
        fs::write(self.path("a.mtx"), bytes).unwrap();
        self.load("a.mtx", dtype)
    }
}

/// `text` follows the banner's second word, with `|` for a line end.
fn file(text: &str) -> String {
    format!("%%MatrixMarket matrix {}\n", text.replace('|', "\n"))
}

/// The values are worked out by hand from the format's rules.
const READ: &[(&str, &str)] = &[
    ("coordinate real general|% note||2 3 3|2 3 -.27|1 1 1e2|2 1 5.", "100 0 0; 5 0 -0.27"),
    ("coordinate double general|1 3 5|1 1 1.5|1 2 0|1 1 2|1 3 4|1 3 -4", "3.5 0 0"),
    ("coordinate integer symmetric|2 2 2|1 1 7|2 1 -3", "7 -3; -3 0"),
    ("coordinate real symmetric|2 2 2|1 2 4|1 2 1", "0 5; 5 0"),
    ("coordinate real hermitian|2 2 1|2 1 4", "0 4; 4 0"),
    ("coordinate real skew-symmetric|2 2 2|1 1 0|2 1 4", "0 -4; 4 0"),
    ("coordinate pattern general|2 2 3|2 1|1 2|2 1", "0 1; 2 0"),
    ("coordinate pattern symmetric|2 2 2|2 1|2 2", "0 1; 1 1"),
    ("coordinate real general|1 2 0", "0 0"),
    ("array real general|2 3|1|2|3|nan|inf|-Infinity", "1 3 inf; 2 NaN -inf"),
    ("array unsigned-integer general|1 1|18446744073709551615", "18446744073709552000"),
    ("array integer symmetric|3 3|1|2|3|4|5|6", "1 2 3; 2 4 5; 3 5 6"),
    ("array real skew-symmetric|3 3|1|2|3", "0 -1 -2; 1 0 -3; 2 3 0"),
];

#[test]
fn every_kind_of_file_is_read_in_every_spelling() {
    let folder = Folder::new();
    for &(text, expected) in READ {
        let plain = file(text);
        let spellings = [
            plain.to_uppercase(),
            plain.trim_end()[1..].to_string(),
            format!("\u{feff}{}", plain.replace('\n', "\r\n")),
            plain.replace('\n', "\r").replace(' ', "\t"),
            format!("\n{}", plain.replace('\n', " % so\n\n % and\n  ")),
            plain,
        ];
        for spelling in spellings {
            let value = folder.read(&spelling, F64).unwrap();
            assert_eq!(matches!(value, Value::Sparse(_)), text.starts_with("coordinate"));
            assert_eq!(show(&densified(value)), expected, "{spelling}");
        }
    }
}

#[test]
fn numbers_and_vectors_take_the_type_asked_for() {
    let cases = [
        (file("array real general|3 1|1.0D+03|25d-1|+1D2"), F64, "1000; 2.5; 100"),
        (file("coordinate real general|1 2 1|1.0e+00 2.0 3"), U8, "0 3"),
        (file("array real general|2 1|9007199254740993|-2.50e1"), I64, "9007199254740993; -25"),
        // Rounding by way of f64 would give 1.
        (file("array real general|1 1|1.00000005960464477539062501"), F32, "1.0000001192092896"),
        (file("coordinate pattern general|1 2 2|1 2|1 2"), Bool, "0 1"),
        (file("coordinate integer general|1 1 3|1 1 2e9|1 1 2e9|1 1 -2e9"), I32, "2000000000"),
        ("%%MatrixMarket vector coordinate real general\n3 1\n2 5".into(), F64, "0; 5; 0"),
        ("%%MatrixMarket vector array real general\n2\n4\n5".into(), F64, "4; 5"),
    ];
    for (text, dtype, expected) in cases {
        let matrix = densified(Folder::new().read(&text, dtype).unwrap());
        assert_eq!((matrix.dtype(), show(&matrix).as_str()), (dtype, expected), "{text}");
    }
}

#[test]
fn each_fault_is_named_with_its_place() {
    let cases = [
        ("coordinate complex hermitian|1 1 0", F64, "line 1, column 4 | complex"),
        ("sparse real general|1 1 0", F64, "line 1, column 3 | \"sparse\" | `coordinate`"),
        ("coordinate real|1 1 0", F64, "line 1, column 5 | symmetry is missing"),
        ("array pattern general|1 1", F64, "line 1, column 4 | cannot be a pattern"),
        ("array real general|% only", F64, "ends before the line of sizes"),
        ("array real general|1 1 1|1", F64, "line 2, column 3 | extra field"),
        ("array real general|-1 1", F64, "line 2, column 1 | number of rows"),
        ("array real general|2 1|1 2", F64, "line 3, column 2 | only one value"),
        ("array real general|2 1|1", F64, "line 2: | claims 2 entries | holds 1"),
        ("array real general|99999 99999|1", F64, "claims 9999800001 entries | holds 1"),
        ("coordinate real general|9 9 999999999999|1 1 1", F64, "999999999999 entries | holds 1"),
        ("coordinate real general|4e9 4e9 0", F64, "line 2, column 2 | more positions"),
        ("coordinate real general|2 2|1 1 1", F64, "line 2, column 3 | entries is missing"),
        ("coordinate real general|2 2 1|1 1 1||2 2 1", F64, "line 5, column 1 | 1 entry, and"),
        ("coordinate real general|2 2 1|0 1 1", F64, "line 3, column 1 | counts from 1"),
        ("coordinate real general|2 2 1|1 3 1", F64, "line 3, column 2 | is 3 | only 2"),
        ("coordinate real general|2 2 1|1 1.5 1", F64, "line 3, column 2 | be the column"),
        ("coordinate real general|2 2 1|1 1", F64, "line 3, column 3 | value is missing"),
        ("coordinate real general|2 2 1|1 1 1,5", F64, "line 3, column 3 | not a number"),
        ("coordinate real general|2 2 1|1 1 1 2", F64, "line 3, column 4 | extra field"),
        ("coordinate pattern general|2 2 1|1 1 5", F64, "line 3, column 3 | `pattern`"),
        ("coordinate integer general|2 2 1|1 1 1.5", F64, "line 3, column 3 | not an integer"),
        ("coordinate real general|2 2 1|1 1 1.5", I64, "line 3, column 3 | i64 cannot hold"),
        ("coordinate integer general|2 2 1|1 1 256", U8, "line 3, column 3 | u8 cannot hold"),
        ("coordinate integer general|2 2 2|1 2 255|1 2 1", U8, "row 1, column 2 | sum that u8"),
        ("coordinate real symmetric|2 3 0", F64, "line 2, column 2 | 2×3 | square"),
        ("coordinate real symmetric|2 2 2|2 1 1|1 2 1", F64, "line 4 | both triangles | above"),
        ("coordinate real skew-symmetric|2 2 1|2 2 1", F64, "line 3 | diagonal"),
        ("array integer skew-symmetric|2 2|1", U8, "line 3, column 1 | negated | u8"),
    ];
    let folder = Folder::new();
    for (text, dtype, expected) in cases {
        assert_refused(folder.read(file(text), dtype), &format!("a.mtx | {expected}"));
    }
    for text in ["", "2 2 1\n1 1 1\n", "% note\n2 2 1\n1 1 1\n"] {
        assert_refused(folder.read(text, F64), "line 1, column 1 | banner is missing");
    }
    assert_refused(folder.read("x".repeat(5 << 20), F64), "line 1 | longer than 4 MiB");
    let skip = [(FileOption::Skip, Value::from(1))];
    assert_refused(formats::tests::read("a.mtx".as_ref(), F64, &skip), "`skip=` does not apply");
}

#[test]
fn a_long_file_has_its_sums_and_its_line_numbers() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(4));
    let (size, count) = (400, 400_000);
    let (mut expected, mut body) = (vec![0i64; size * size], String::new());
    for _ in 0..count {
        let (row, value) = (rng.usize(..size), rng.i64(-99..99));
        let col = rng.usize(..=row);
        expected[row * size + col] += value;
        expected[col * size + row] = expected[row * size + col];
        body += &format!("{} {} {value}\r\n", row + 1, col + 1);
    }
    let read = |claimed: usize, last: &str| {
        let head = file(&format!("coordinate integer symmetric|{size} {size} {claimed}"));
        folder.read(head + &body + last, I64)
    };
    assert!(densified(read(count, "").unwrap()).as_slice() == Some(&expected[..]));
    assert_refused(read(count + 1, "1 2 3"), "line 400003, | both triangles");
    assert_refused(read(count + 1, "1 1 x"), "line 400003, column 3");
    assert_refused(read(count / 2, ""), "line 200003, | here is another");
}

#[test]
fn a_huge_shape_stays_sparse() {
    let folder = Folder::new();
    let text = file("coordinate real general|3000000000 2000000000 1|3000000000 7 0.5");
    let value = folder.read(&text, F64).unwrap();
    folder.save("b.mtx", &value).unwrap();
    assert_eq!(fs::read_to_string(folder.path("b.mtx")).unwrap(), text);
    for name in ["b.csv", "b.npy"] {
        assert_refused(folder.save(name, &value), "zeros too | 48.0 EB | `.mtx`");
        assert_eq!(Diagnostic::from(folder.save(name, &value).unwrap_err()).code, Code::Memory);
    }
}

#[test]
fn every_value_reads_back_exactly() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(5));
    for round in 0..300 {
        let (dtype, most) = (DType::ALL[round % 6], if round < 6 { 300 } else { 4 });
        let matrix = random(dtype, rng.usize(..most), rng.usize(..most), &mut rng);
        let name = ["a.mtx", "a.MTX.gz"][rng.usize(..2)];
        for value in [
            Value::from(Sparse::from_dense(&matrix, &folder.1).unwrap()),
            matrix.transposed().into(),
        ] {
            folder.save(name, &value).unwrap();
            let (back, expected) = (densified(folder.load(name, dtype).unwrap()), densified(value));
            assert_eq!((back.shape(), show(&back)), (expected.shape(), show(&expected)));
            fs::remove_file(folder.path(name)).unwrap();
        }
    }
    // It has more entries than its file has bytes.
    let ones = Matrix::from_vec(100, 100, vec![0.1f32; 10_000]);
    folder.save("a.mtx.gz", &ones.into()).unwrap();
    let back = densified(folder.load("a.mtx.gz", F64).unwrap());
    assert!(back.numel() == 10_000 && back.view::<f64>().iter().all(|&x| x == f64::from(0.1f32)));
}

#[test]
fn mutated_files_never_panic() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(6));
    let alphabet = b" \t\n\r%.-+01239eD\xff";
    let mut outcomes = [0, 0];
    for round in 0..4000 {
        let mut bytes = file(READ[round % READ.len()].0).into_bytes();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..=bytes.len()).max(rng.usize(bytes.len() / 2..=bytes.len()));
            let byte = alphabet[rng.usize(..alphabet.len())];
            match rng.u8(..6) {
                0 => bytes.truncate(at),
                1 => drop(bytes.splice(at..at, vec![byte; rng.usize(..20)])),
                2 => bytes.insert(at, byte),
                _ => bytes.get_mut(at).into_iter().for_each(|old| *old = byte),
            }
        }
        outcomes[usize::from(folder.read(bytes, DType::ALL[rng.usize(..6)]).is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}

#[test]
fn a_bool_is_neither_a_value_nor_an_index() {
    for (entry, expected) in [("1 1 true", "not a number"), ("TRUE 1 1", "cannot be")] {
        let text = file(&format!("coordinate real general|2 2 1|{entry}"));
        assert_refused(Folder::new().read(text, F64), expected);
    }
}
