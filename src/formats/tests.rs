//! What all formats share, and the helpers of each one's tests.

use super::*;
use crate::diagnostic::{Code, Diagnostic};
use crate::value::{List, Memory, with_element};
use std::num::NonZeroUsize;
use std::path::Path;
use std::{fs, io};

pub fn unconfined() -> Context {
    Context { files: crate::files::Files::Anywhere, ..Context::default() }
}

pub type Settings<'a> = &'a [(FileOption, Value)];

pub fn string(text: &str) -> Value {
    Value::Str(text.into())
}

pub fn strings(texts: &[&str]) -> Value {
    Value::List(List::new(texts.iter().map(|text| string(text)).collect()))
}

pub fn options(settings: Settings) -> Options {
    let mut options = Options::default();
    settings.iter().for_each(|(option, value)| options.set(*option, value).unwrap());
    options
}

pub fn threads() -> Threads {
    Threads::new(NonZeroUsize::new(3))
}

pub fn densified(value: Value) -> Matrix {
    dense(&value, &unconfined()).unwrap()
}

pub fn read(path: &Path, dtype: DType, settings: Settings) -> Result<Matrix, FileError> {
    let (path, context) = (path.to_str().unwrap(), unconfined());
    load(path, dtype, &options(settings), &mut io::empty(), &threads(), &context).map(densified)
}

pub fn read_stream(mut text: &[u8], dtype: DType, settings: Settings) -> Result<Matrix, FileError> {
    load("-", dtype, &options(settings), &mut text, &threads(), &unconfined()).map(densified)
}

/// Gives what went to standard output.
pub fn write(path: &Path, matrix: &Matrix, settings: Settings) -> Result<String, FileError> {
    let (path, mut stdout) = (path.to_str().unwrap(), Vec::new());
    save(path, &matrix.clone().into(), &options(settings), &mut stdout, &threads(), &unconfined())?;
    Ok(String::from_utf8(stdout).unwrap())
}

/// Rows joined by `; `, in a form that tells any two values apart.
pub fn show(matrix: &Matrix) -> String {
    let entry = |row, col| match matrix.get(row, col).unwrap() {
        Scalar::Float(entry) => entry.to_string(),
        entry => i64::from_scalar(entry).to_string(),
    };
    let row = |row| (0..matrix.cols()).map(|col| entry(row, col)).collect::<Vec<_>>().join(" ");
    (0..matrix.rows()).map(row).collect::<Vec<_>>().join("; ")
}

/// Asserts that the message and help hold each of the parts of `expected`, split at ` | `.
#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, FileError>, expected: &str) {
    let diagnostic = Diagnostic::from(outcome.expect_err(expected));
    let text = format!("{}\n{}", diagnostic.message, diagnostic.help.join("\n"));
    assert!(expected.split(" | ").all(|part| text.contains(part)), "{text}\nlacks: {expected}");
}

fn small() -> Matrix {
    Matrix::from_vec(1, 2, vec![1.0, 2.5])
}

pub fn random(dtype: DType, rows: usize, cols: usize, rng: &mut fastrand::Rng) -> Matrix {
    let odd = [f64::NAN, f64::INFINITY, -f64::INFINITY, -0.0, 5e-324, 1e-45, f64::MAX, 1.234, 234.];
    let mut entry = || match (rng.u8(..4), dtype) {
        (0, _) => Scalar::Float(odd[rng.usize(..odd.len())]),
        (1, _) => Scalar::Int(rng.i64(0..3)),
        (_, DType::F64) => Scalar::Float(f64::from_bits(rng.u64(..))),
        (_, DType::F32) => Scalar::Float(f32::from_bits(rng.u32(..)).into()),
        _ => Scalar::Int(rng.i64(..) >> rng.u8(..64)),
    };
    with_element!(dtype, T => {
        Matrix::from_vec(rows, cols, (0..rows * cols).map(|_| T::from_scalar(entry())).collect())
    })
}

#[test]
fn every_value_reads_back_exactly() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let names = ["x", "2019", "NA", "=1+1", "a,b", "say \"hi\"", "two\nlines", "#", "1;2", "a b"];
    for round in 0..900 {
        let dtype = DType::ALL[round % 6];
        let matrix = random(dtype, rng.usize(1..4), rng.usize(1..4), &mut rng);
        let matrix = if rng.bool() { matrix.transposed() } else { matrix };
        let name = ["a.csv", "a.TSV", "a.csv.gz", "a.txt", "a.npy"][round % 5];
        let header: Vec<_> = (0..matrix.cols()).map(|_| names[rng.usize(..names.len())]).collect();
        let settings = [(FileOption::Name, strings(&header))];
        let named = name != "a.npy" && rng.bool();
        let path = folder.path().join(name);
        write(&path, &matrix, &settings[..named.into()]).unwrap();
        let back = read(&path, dtype, &[]).map(|back| show(&back)).map_err(|e| e.to_string());
        assert_eq!(back, Ok(show(&matrix)), "{:?}", fs::read_to_string(&path));
        fs::remove_file(path).unwrap();
    }
}

#[test]
fn many_blocks_read_back_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let matrix = random(DType::F64, 40_000, 7, &mut fastrand::Rng::with_seed(2));
    let path = folder.path().join("a.csv");
    write(&path, &matrix, &[]).unwrap();
    let bits = |matrix: &Matrix| -> Vec<u64> {
        matrix.view::<f64>().iter().map(|x| if x.is_nan() { 1 } else { x.to_bits() }).collect()
    };
    assert!(bits(&read(&path, DType::F64, &[]).unwrap()) == bits(&matrix));
}

#[test]
fn mutated_files_never_panic() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(3));
    let npy = folder.path().join("a.npy");
    write(&npy, &small(), &[]).unwrap();
    let originals = [
        ("a.npy", fs::read(&npy).unwrap()),
        (
            "a.csv",
            b"Title\n# note\n\"\",a,\"b \"\"c\"\"\"\n\"1\",1.5,x\r\n\"2\",NA,\"y\nz\"\n".to_vec(),
        ),
        ("a.csv", b"a;b;\n1,5;1.234,5;\n;;\n".to_vec()),
        ("a.csv", b"x y\n---\n 1  2e3\n".to_vec()),
    ];
    let alphabet = b",;\t| \"\n\r#.-0129eD()x\xff";
    let mut outcomes = [0, 0];
    for round in 0..4000 {
        let (name, mut bytes) = originals[round % originals.len()].clone();
        for _ in 0..rng.usize(1..6) {
            let (at, byte) = (rng.usize(..=bytes.len()), alphabet[rng.usize(..alphabet.len())]);
            match rng.u8(..8) {
                0 => bytes.truncate(at),
                1 | 2 => bytes.insert(at, byte),
                3 => drop(bytes.drain(..at)),
                _ => bytes.get_mut(at).into_iter().for_each(|old| *old = byte),
            }
        }
        let dtype = DType::ALL[rng.usize(..6)];
        let outcome = if name == "a.npy" {
            fs::write(&npy, bytes).unwrap();
            read(&npy, dtype, &[])
        } else {
            read_stream(&bytes, dtype, &[(FileOption::Text, string("codes"))])
        };
        outcomes[usize::from(outcome.is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}

#[test]
fn other_formats_are_never_taken_for_text() {
    for name in ["a.npz.gz", "a.safetensors.gz", "a.npy.gz"] {
        assert_refused(read(Path::new(name), DType::F64, &[]), "cannot read | not supported");
        assert_refused(write(Path::new(name), &small(), &[]), "cannot write | not supported");
    }
}

#[test]
fn options_are_checked() {
    let bad = [
        (FileOption::Separator, string(", "), "`sep=`"),
        (FileOption::Separator, string("e"), "`sep=`"),
        (FileOption::Skip, Value::from(-1), "`skip=`"),
        (FileOption::Skip, Value::from(1.5), "`skip=`"),
        (FileOption::Decimal, string(";"), "`decimal=`"),
        (FileOption::Text, string("code"), "`text=`"),
        (FileOption::Column, Value::from(-1), "`columns=`"),
        (FileOption::Name, string(""), "`header=`"),
    ];
    for (option, value, expected) in bad {
        assert_refused(Options::default().set(option, &value), expected);
    }
    let skip = [(FileOption::Skip, Value::from(1))];
    assert_refused(read(Path::new("a.npy"), DType::F64, &skip), "`skip=` does not apply");
    assert_refused(write(Path::new("-"), &small(), &skip), "`skip=` does not apply");
    let flatten = [(FileOption::Flatten, Value::from(true))];
    assert_refused(read_stream(b"1", DType::F64, &flatten), "`flatten=` does not apply");
}

#[test]
fn each_kind_of_failure_has_its_code() {
    let code = |path, context: &Context| {
        let (options, stdin) = (Options::default(), &mut &b"1,2\n3,4"[..]);
        Diagnostic::from(load(path, DType::F64, &options, stdin, &threads(), context).unwrap_err())
            .code
    };
    let context = Context { memory: Memory::with_limit(31), ..unconfined() };
    assert_eq!(code("no such file.csv", &context), Code::File);
    assert_eq!(code("-", &context), Code::Memory);
    context.interrupt.raise();
    assert_eq!(code("-", &context), Code::Interrupted);

    let (reader, mut pipe) = io::pipe().unwrap();
    drop(reader);
    let closed = save("-", &small().into(), &options(&[]), &mut pipe, &threads(), &unconfined());
    assert!(closed.unwrap_err().lost_reader("-"));
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.csv");
    fs::write(&path, "old").unwrap();
    assert_refused(write(&path, &small(), &[(FileOption::Name, string("a"))]), "1 name for 2");
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn save_keeps_permissions_and_follows_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [usual, target, link] = ["usual", "a.csv", "link.csv"].map(|name| folder.path().join(name));
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&usual, "").unwrap();
    symlink("a.csv", &link).unwrap();
    write(&link, &small(), &[]).unwrap();
    assert_eq!(mode(&target), mode(&usual));

    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    write(&link, &small().transposed(), &[]).unwrap();
    assert_eq!((mode(&target), link.is_symlink()), (0o640, true));
    assert_eq!(fs::read_to_string(&target).unwrap(), "1\n2.5\n");
    assert_eq!(write(Path::new("/dev/stdout"), &small(), &[]).unwrap(), "1,2.5\n");
}
