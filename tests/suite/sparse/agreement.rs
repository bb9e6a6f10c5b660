//! Every form in `forms.txt` gives its dense result with each operand sparse, and with all of them.

use super::MODES;
use crate::support::{output, run};
use std::collections::{BTreeMap, HashMap};

const FORMS: &str = include_str!("forms.txt");
const OPERANDS: [&str; 13] = ["A", "B", "C", "u", "v", "s", "W", "M", "b", "i", "j", "Q", "P"];

/// Rows, columns, the density of `A`, and whether there are NaNs and infinities.
const TRIALS: &str = "
    5, 4, 0.4, 0
    3, 4, 1.0, 0
    4, 3, 0.0, 0
    0, 3, 0.5, 0
    1, 1, 1.0, 0
    7, 6, 0.1, 0
    1, 5, 0.5, 0
    4, 1, 0.5, 0
    2, 0, 0.5, 0
    4, 5, 0.5, 1
    3, 2, 1.0, 1
";

/// The built-ins that no form calls.
const TAKE_NO_MATRIX: &str = "zeros ones eye speye range linspace rand randn randint randperm seed \
    sync levels arg clock error";
const TESTED_ELSEWHERE: &str = "issparse print assert gpu";

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

struct Form {
    text: &'static str,
    heading: &'static str,
}

impl Form {
    fn all() -> Vec<Self> {
        let sections = FORMS.split("\n#").skip(1).map(|section| section.split_once('\n').unwrap());
        sections
            .flat_map(|(heading, lines)| lines.lines().map(move |text| Self { text, heading }))
            .collect()
    }

    fn is(&self, tag: &str) -> bool {
        words(self.heading).any(|word| word == tag)
    }

    fn takes(&self, dtype: &str) -> bool {
        !(self.is("numbers") && dtype == "bool"
            || self.is("floats") && !dtype.starts_with('f')
            || self.is("once") && dtype != "f64")
    }

    fn operands(&self) -> Vec<&'static str> {
        OPERANDS.into_iter().filter(|name| words(self.text).any(|word| word == *name)).collect()
    }

    /// Prints `§ number trial storage`, a line with whether the result is sparse, and the result.
    fn code(&self, number: usize) -> String {
        let (before, result) = self.text.split_once(" => ").unwrap_or(("", self.text));
        let shown = match self.is("text") {
            true => "print(false); print(r)",
            false => r#"print(issparse(r)); print(dtype(r), rows(r), cols(r)); save("-", r)"#,
        };
        format!("print(\"§ {number}\", trial, storage)\n{before}\nr = {result}\n{shown}\n")
    }
}

/// Storage 0 is dense, the next make one operand sparse, and the last makes them all so.
fn script(forms: &[Form], dtype: &str) -> String {
    let mut groups = BTreeMap::<_, String>::new();
    for (number, form) in forms.iter().enumerate() {
        let needs = ["filled", "finite"].map(|tag| if form.is(tag) { tag } else { "true" });
        *groups.entry((form.operands(), needs)).or_default() += &form.code(number);
    }
    // Whole numbers make ties and sums that cancel, and large ones wrap.
    let (first_seed, entries) = match dtype {
        "f64" => (0, "where(rand(r, c) < 0.5, x, randn(r, c))"),
        "f32" => (100, "x / 2"),
        "i64" => (200, "x"),
        "i32" => (300, "x * 3"),
        "u8" => (400, "abs(x) * 64"),
        _ => (500, "x"),
    };
    let mut script = format!(
        "TRIALS = [{TRIALS}]
        first_seed = {first_seed}
        fn T(x) {{ {dtype}(x) }}
        fn draw(r, c, density, finite) {{
            x = randint(r, c, 1, 4) * sign(rand(r, c) - 0.4)
            x = {entries}
            if not finite and {} {{
                odd = rand(r, c)
                x = where(odd < 0.1, nan, where(odd < 0.2, inf, where(odd < 0.3, -inf, x)))
            }}
            T(where(rand(r, c) < density, x, 0))
        }}
        for trial in 0..rows(TRIALS) {{\n{}",
        dtype.starts_with('f'),
        include_str!("operands.mx")
    );
    for ((operands, [filled, finite]), code) in groups {
        let last = operands.len() + usize::from(operands.len() > 1);
        script += &format!("if {filled} and {finite} {{ for storage in 0..{} {{\n", last + 1);
        for (own, name) in (1..).zip(operands) {
            let chosen = format!("storage == {own} or storage == {last}");
            script += &format!("{name} = if {chosen} {{ sparse({name}0) }} else {{ {name}0 }}\n");
        }
        script += &format!("{code}}} }}\n");
    }
    script + "}\n"
}

struct Shown<'a> {
    /// The form's number, the trial and the storage.
    key: [usize; 3],
    sparse: &'a str,
    result: &'a str,
}

fn parse(printed: &str) -> Vec<Shown<'_>> {
    let shown = printed.split("§ ").skip(1).map(|text| {
        let (key, rest) = text.split_once('\n').unwrap();
        let key = Vec::from_iter(key.split(' ').map(|number| number.parse::<usize>().unwrap()));
        let (sparse, result) = rest.split_once('\n').unwrap();
        match sparse.parse::<bool>() {
            Ok(_) => Shown { key: key.try_into().unwrap(), sparse, result },
            // The form itself printed something.
            Err(_) => Shown { key: key.try_into().unwrap(), sparse: "", result: rest },
        }
    });
    shown.collect()
}

/// The sign of a zero is not compared, since an absent entry has none.
fn agree(found: &str, wanted: &str, tolerance: f64) -> bool {
    let cells = |text| Vec::from_iter(str::split(text, [' ', ',', '\n']));
    let close = |(a, b): (&&str, &&str)| match (a.parse::<f64>(), b.parse::<f64>()) {
        _ if a == b => true,
        (Ok(a), Ok(b)) if b.is_finite() => (a - b).abs() <= tolerance * b.abs().max(1.0),
        _ => false,
    };
    let (found, wanted) = (cells(found), cells(wanted));
    found.len() == wanted.len() && found.iter().zip(&wanted).all(close)
}

fn compare(dtype: &str) {
    let forms = Vec::from_iter(Form::all().into_iter().filter(|form| form.takes(dtype)));
    let script = script(&forms, dtype);
    let printed = MODES.map(|flags| {
        let outcome = run(&script, flags);
        assert_eq!(outcome.status, Some(0), "{flags:?}\n{}", outcome.stderr);
        outcome.stdout
    });
    let [optimised, plain] = printed.each_ref().map(|printed| parse(printed));
    assert!(optimised.iter().map(|shown| shown.key).eq(plain.iter().map(|shown| shown.key)));
    let dense: HashMap<_, _> = plain.iter().map(|shown| (shown.key, shown.result)).collect();
    assert!((0..forms.len()).all(|number| dense.contains_key(&[number, 0, 1])));
    let mut wrong = BTreeMap::new();
    for (optimised, plain) in optimised.iter().zip(&plain) {
        let [number, trial, storage] = plain.key;
        let (form, wanted) = (&forms[number], dense[&[number, trial, 0]]);
        let tolerance = match form.is("rounded") {
            true if dtype == "f32" || wanted.starts_with("f32") => 1e-4,
            true => 1e-10,
            false => 0.0,
        };
        let mut report = |fault: String| {
            let place = format!("{}, trial {trial}, storage {storage}", form.text);
            wrong.entry(number).or_insert(format!("{place}: {fault}"));
        };
        for (shown, flags) in [optimised, plain].into_iter().zip(MODES) {
            if !agree(shown.result, wanted, tolerance) {
                report(format!("{flags:?} gives\n{}and not\n{wanted}", shown.result));
            }
        }
        if optimised.sparse != plain.sparse {
            report(format!("issparse is {} only when optimised", optimised.sparse));
        }
    }
    assert!(wrong.is_empty(), "{}", Vec::from_iter(wrong.into_values()).join("\n"));
}

macro_rules! element_types {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            compare(stringify!($name));
        }
    )*};
}

element_types!(f64 f32 i64 i32 u8 bool);

#[test]
fn every_built_in_is_in_a_form_or_takes_no_matrix() {
    let page = include_str!("../../../docs/builtins.md");
    let forms = Form::all();
    let names = page.lines().filter_map(|line| line.strip_prefix("### "));
    let missing = Vec::from_iter(names.filter(|name| {
        let mut texts =
            forms.iter().map(|form| form.text).chain([TAKE_NO_MATRIX, TESTED_ELSEWHERE]);
        !texts.any(|text| words(text).any(|word| word == *name))
    }));
    assert!(missing.is_empty(), "forms.txt lacks {missing:?}");
}

#[test]
fn an_absent_entry_gives_zero_against_nan_and_infinity() {
    let script = "
        D = [0, 2; -1, 0; 0, 0]
        S = sparse(D)
        N = [nan, inf; inf, -inf; nan, 1]
        K = [inf, 1; 3, nan]
        fn same(found, wanted) { all(found == wanted or isnan(found) and isnan(wanted)) }
        for X in (S * N, N * S, S * sparse(N), (S' * N')') {
            assert(same(X, [0, inf; -inf, 0; 0, 0]))
        }
        for X in (S * inf, inf * S, S * [inf, inf], S * [inf; inf; nan]) {
            assert(same(X, [0, inf; -inf, 0; 0, 0]))
        }
        for X in (S @ K, S @ sparse(K), (K' @ S')', sparse(D')' @ K) {
            assert(same(X, [6, nan; -inf, -1; 0, 0]))
        }
        assert(same(S * N + 1, [1, inf; -inf, 1; 1, 1]))
        assert(sum(S * [nan, 1; 1, inf; nan, nan]) == 1)
        # A dense 0 is not absent, whatever it meets.
        assert(same(D * sparse(N), D * N))
        assert(same(D @ sparse(K), D @ K))
        assert(sparse([true]))
        print(issparse(S), issparse(D), issparse(dense(S)))";
    for flags in MODES {
        assert_eq!(output(script, flags), "true false false\n");
    }
}
