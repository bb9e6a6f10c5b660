//! Generates `docs/builtins.md` from the table, and checks that the file is current.

use super::{Builtin, GROUPS};

const INTRODUCTION: &str = "\
# Built-in functions

`mx doc NAME` prints any entry of this page, which is generated from the table in `src/builtins`.

- In a signature, parameters after `*` go by name only, `name?` may be left out, and `name...` takes
  any number of arguments.
- `axis` is a constant. `axis=0` works down each column, so an aggregate of n×m gives 1×m; `axis=1`
  works along each row, and gives n×1.
- A vector is n×1 or 1×n. A number counts as a 1×1 matrix, and a 1×1 matrix as a number.
- Elementwise functions take numbers and matrices, broadcast as operators do, and go leaf by leaf
  through tuples, records and lists.
- A function of floats keeps `f32`, and gives `f64` for integers and bools.
- The constants are `pi`, `inf`, `nan` and `eps`, the gap between 1 and the next `f64`.
";

/// The Markdown of `docs/builtins.md`.
fn reference() -> String {
    let mut page = format!("{INTRODUCTION}\n| Group | Functions |\n|---|---|\n");
    for (title, group) in GROUPS {
        let link = |builtin: &Builtin| format!("[`{0}`](#{0})", builtin.name());
        page +=
            &format!("| {title} | {} |\n", group.iter().map(link).collect::<Vec<_>>().join(" "));
    }
    for (title, group) in GROUPS {
        page += &format!("\n## {title}\n");
        for builtin in *group {
            let Builtin { signature, help, example, .. } = builtin;
            let name = builtin.name();
            page += &format!("\n### {name}\n\n`{signature}`\n\n{help}\n\n```mx\n{example}\n```\n");
        }
    }
    page
}

#[test]
fn the_reference_page_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/builtins.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, reference()).unwrap();
    }
    let page = std::fs::read_to_string(path).unwrap_or_default();
    assert!(page == reference(), "regenerate it: UPDATE_DOCS=1 cargo test --lib reference_page");
}
