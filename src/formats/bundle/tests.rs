use crate::formats::tests::{assert_refused, random, show, string, unconfined};
use crate::formats::{FileError, load_leaves, save_leaves};
use crate::ir::{Bundle, Layout};
use crate::value::{DType, List, Sparse, Value};
use fastrand::Rng;
use std::fs;
use std::path::{Path, PathBuf};

const MATRIX: &str = "f64[_, _]";
const LAYERS: &str = "record(layers = list(record(W = f32[_, _], b = i32[1, _])))";
const SPARSE: [&str; 7] = ["csr", "csc", "coo", "coords", "dia", "bsr", "repeats"];

fn fixture(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reference/bundles").join(file)
}

fn bundle(path: &Path) -> Bundle {
    Bundle::of(path.to_str().unwrap()).unwrap()
}

fn shown(values: &[Value]) -> String {
    let each = values.iter().map(|value| match value {
        Value::Matrix(m) => format!("{}×{} {}", m.rows(), m.cols(), show(m)),
        Value::Sparse(s) => format!("sparse {}", show(&s.to_dense(&unconfined().memory).unwrap())),
        Value::List(list) => format!("[{}]", shown(list.items())),
        other => other.to_string(),
    });
    Vec::from_iter(each).join(", ")
}

fn load(path: &Path, layout: &str, name: &str) -> Result<String, FileError> {
    let layout = Layout::parse(layout).unwrap();
    Ok(shown(&load_leaves(
        bundle(path),
        path.to_str().unwrap(),
        &layout,
        name,
        false,
        &unconfined(),
    )?))
}

#[test]
fn other_programs_files_are_read() {
    let cases = [
        ("numpy.npz", MATRIX, "big", "2×3 0 1 2; 3 4 5"),
        ("numpy.npz", "u8[_, _]", "fortran", "2×3 0 1 2; 3 4 5"),
        ("numpy.npz", MATRIX, "half", "2×1 1.5; -2"),
        ("numpy.npz", "record(half = f32[1, _], rate = float)", "", "1×2 1.5 -2, 0.5"),
        ("numpy.npz", "record(title = string, raw = string)", "", "größe, abc"),
        (
            "numpy.npz",
            "record(labels = list(string), half = list(float))",
            "",
            "[a, bc], [1.5, -2]",
        ),
        ("net.safetensors", LAYERS, "", "[2×3 0 1 2; 3 4 5, 1×1 1], [1×2 1 2, 1×1 3]"),
        ("net.safetensors", "string", "format", "pt"),
        ("bf16.safetensors", MATRIX, "", "2×1 1.5; -2"),
    ];
    for (file, layout, name, expected) in cases {
        assert_eq!(load(&fixture(file), layout, name).unwrap(), expected);
    }
    for format in SPARSE {
        for layout in [MATRIX, "u8[_, _]"] {
            let found = load(&fixture(&format!("{format}.npz")), layout, "").unwrap();
            assert_eq!(found, "sparse 1 0 2 0; 0 0 0 3", "{format}");
        }
    }
}

/// Every later release must open these two files, so they are never written again.
#[test]
fn models_saved_by_an_earlier_release_are_read() {
    let layout = "record(layers = list(record(W = f32[_, _], b = optional(f64[1, _]))), \
        S = f64[_, _], log = list(float), steps = int, more = tuple(string, type(f32), list(), bool))";
    let expected = "[2×2 1 2; 3 4, 1×2 5 6], [true, false], [1×2 0.5 -1, 0×0 ], \
        sparse 0 2.5; 0 0, [0.5, 0.25], 7, größe, true";
    for file in ["model.npz", "model.safetensors"] {
        assert_eq!(load(&fixture(file), layout, "").unwrap(), expected, "{file}");
    }
}

#[test]
fn refusals_name_the_item() {
    let cases = [
        ("numpy.npz", MATRIX, "", "10 items | `big` | name="),
        ("numpy.npz", MATRIX, "bog", "no item `bog` | `big`"),
        ("numpy.npz", MATRIX, "pickle", "`pickle` | pickled"),
        ("numpy.npz", MATRIX, "complex", "complex numbers"),
        ("numpy.npz", MATRIX, "cube", "2×2×2 | flatten=true"),
        ("numpy.npz", MATRIX, "title", "`title` is a string"),
        ("numpy.npz", "f64[_, 1]", "big", "2×3 | one column"),
        ("numpy.npz", "record(rate = int)", "", "`rate` | 0.5"),
        ("numpy.npz", "record(half = float)", "", "2 numbers | one number"),
        ("numpy.npz", "record(rate = none)", "", "`rate` | `none`"),
        ("numpy.npz", "record(raw = type(f32))", "", "`raw` is not f32"),
        ("numpy.npz", "list(float)", "", "`big` | numbered"),
        ("net.safetensors", "record(gap = list(float))", "", "no item `gap.1`"),
        ("net.safetensors", "record(absent = list(float))", "", "no item `absent`"),
        ("net.safetensors", "list()", "layers", "`list()`"),
        ("net.safetensors", "tuple(record(W = f32[_, _]))", "layers", "2 items | has 1"),
        ("hollow.npz", "list(string)", "a", "`a` | 20000000 strings of no width"),
        ("outside.npz", MATRIX, "", "`coords` has 3, outside 0..3"),
        ("csr.npz", "bool[_, _]", "", "is 2 | bool"),
    ];
    for (file, layout, name, expected) in cases {
        assert_refused(load(&fixture(file), layout, name), expected);
    }
}

fn random_layout(depth: usize, rng: &mut Rng) -> Layout {
    let (dtype, kind, len) = (DType::ALL[rng.usize(..6)], rng.u8(..5), rng.usize(..4));
    let is_leaf = depth == 0 || depth < 3 && rng.bool();
    let mut inner = || random_layout(depth - 1, rng);
    match (is_leaf, kind) {
        (true, 0) => Layout::Scalar(dtype.widened()),
        (true, 1) => {
            [Layout::Str, Layout::None, Layout::DType(dtype), Layout::List(None)][len].clone()
        }
        (true, 2) => Layout::Optional(Layout::Scalar(dtype.widened()).into()),
        (true, _) => Layout::Matrix(dtype, [false; 2]),
        (false, 0) => Layout::Tuple((0..len).map(|_| inner()).collect()),
        (false, 1 | 2) => Layout::List(Some(inner().into())),
        (false, _) => Layout::Record(
            ["W", "Wé", "data"][..len].iter().map(|&k| (k.into(), inner())).collect(),
        ),
    }
}

fn random_leaves(layout: &Layout, rng: &mut Rng) -> Vec<Value> {
    match layout {
        Layout::Scalar(dtype) => random(*dtype, 1, 1, rng).scalars().map(Value::Scalar).collect(),
        Layout::Str => vec![string(["", "a\0b", "\"ü\"\n😀 "][rng.usize(..3)])],
        Layout::Matrix(dtype, _) if rng.bool() => {
            vec![random(*dtype, rng.usize(..4), rng.usize(..4), rng).transposed().into()]
        }
        Layout::Matrix(dtype, _) => {
            let places = [(); 3].map(|()| [rng.usize(..4), rng.usize(..3)]);
            let (values, memory) = (random(*dtype, 3, 1, rng), unconfined().memory);
            vec![Sparse::from_entries([4, 3], &|k| places[k], &values, &memory).unwrap().into()]
        }
        Layout::DType(_) | Layout::None | Layout::List(None) => Vec::new(),
        Layout::Optional(inner) if rng.bool() => {
            [vec![true.into()], random_leaves(inner, rng)].concat()
        }
        Layout::Optional(_) => layout.leaves().iter().map(super::like::placeholder).collect(),
        Layout::Record(fields) => fields.iter().flat_map(|(_, f)| random_leaves(f, rng)).collect(),
        Layout::Tuple(items) => items.iter().flat_map(|item| random_leaves(item, rng)).collect(),
        Layout::List(Some(item)) => {
            let rows = Vec::from_iter((0..rng.usize(..4)).map(|_| random_leaves(item, rng)));
            let column = |k| rows.iter().map(move |row| row.get(k).cloned().unwrap_or(true.into()));
            let columns = (0..layout.leaves().len()).map(|k: usize| List::new(column(k).collect()));
            columns.map(Value::List).collect()
        }
    }
}

#[test]
fn random_containers_read_back() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    for round in 0..300 {
        let layout = random_layout(3, &mut rng);
        assert_eq!(Layout::parse(&layout.to_string()).as_ref(), Some(&layout));
        let leaves = random_leaves(&layout, &mut rng);
        let save = |stem: &str| {
            let path =
                folder.path().join(format!("{stem}{round}.{}", ["npz", "safetensors"][round % 2]));
            save_leaves(bundle(&path), path.to_str().unwrap(), &layout, &leaves, &unconfined())
                .unwrap();
            path
        };
        let (first, second) = (save("a"), save("b"));
        assert_eq!(load(&first, &layout.to_string(), "").unwrap(), shown(&leaves), "{layout}");
        assert_eq!(fs::read(first).unwrap(), fs::read(second).unwrap());
    }
}

/// A changed `.npz` is refused or reads the same. `.safetensors` has no checksum, so there, changed
/// sparse indices reach their checks.
#[test]
fn damaged_files_are_never_misread() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(2));
    let mut cases = vec![
        (fixture("numpy.npz"), "record(big = f64[_, _], labels = list(string))"),
        (fixture("net.safetensors"), LAYERS),
    ];
    cases.extend(SPARSE.map(|format| (fixture(&format!("{format}.npz")), MATRIX)));
    let model = "list(u8[_, _])";
    for file in ["own.npz", "own.safetensors"] {
        let (path, layout) = (folder.path().join(file), Layout::parse(model).unwrap());
        let items =
            (0..5).flat_map(|_| random_leaves(&Layout::Matrix(DType::U8, [false; 2]), &mut rng));
        let list = Value::List(List::new(items.collect()));
        save_leaves(bundle(&path), path.to_str().unwrap(), &layout, &[list], &unconfined())
            .unwrap();
        cases.push((path, model));
    }
    for (path, layout) in cases {
        let (whole, expected) = (fs::read(&path).unwrap(), load(&path, layout, "").unwrap());
        let copy = folder.path().join("copy").with_extension(path.extension().unwrap());
        let parsed = Layout::parse(layout).unwrap();
        for _ in 0..100 {
            let (mut bytes, place) = (whole.clone(), rng.usize(..whole.len()));
            fs::write(&copy, &bytes[..place]).unwrap();
            assert!(load(&copy, layout, "").is_err(), "{path:?} cut at {place}");
            bytes[place] ^= 1 << rng.u8(..8);
            fs::write(&copy, bytes).unwrap();
            let outcome = load_leaves(
                bundle(&copy),
                copy.to_str().unwrap(),
                &parsed,
                "",
                false,
                &unconfined(),
            );
            if let (Ok(leaves), true) = (outcome, copy.ends_with("copy.npz")) {
                assert_eq!(shown(&leaves), expected, "{path:?} changed at {place}");
            }
        }
    }
}
