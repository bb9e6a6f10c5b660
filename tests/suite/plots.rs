//! Plots as text and as SVG.

use crate::support::{Folder, output, run};

fn svg(call: &str) -> String {
    output(&format!("{}, file=\"-\")", call.strip_suffix(')').unwrap()), &[])
}

/// The data of each path that has this attribute.
fn paths<'a>(svg: &'a str, attribute: &str) -> Vec<&'a str> {
    let own = svg.lines().filter(|line| line.starts_with("<path") && line.contains(attribute));
    own.map(|line| line.split('"').nth(1).unwrap()).collect()
}

#[test]
fn points_land_where_they_should() {
    // The area is 600 by 390, with y downwards.
    let line = |call| paths(&svg(call), "stroke-width=\"1.5\"").concat();
    assert_eq!(line("plot([0, 1, 4], [10, 30, 20])"), "M0.0 390.0L150.0 0.0L600.0 195.0");
    assert_eq!(line("plot(list(1, 100, 10), logy=true)"), "M0.0 390.0L300.0 0.0L600.0 195.0");
    assert_eq!(line("plot([0, 1, nan, 1, 0])"), "M0.0 390.0L150.0 0.0M450.0 0.0L600.0 390.0");
    let dots = svg("scatter([1; 10; 100], [0, 2; 1, 2; 2, 0], logx=true)");
    assert_eq!(paths(&dots, "stroke-width=\"5\"")[0], "M0.0 390.0h0M300.0 195.0h0M600.0 0.0h0");
}

#[test]
fn bars_count_as_numpy_does() {
    // `np.histogram([0, 1, 1, 2, 2, 2, 3], bins=3)` gives 1, 2 and 4.
    let picture = svg("hist([0, 1, 1, 2, 2, 2, 3], bins=3)");
    let bars = paths(&picture, "fill=\"#0072b2\"")[0].split('v').skip(1);
    let heights: Vec<_> = bars.map(|bar| bar.split('h').next().unwrap()).collect();
    assert_eq!(heights, ["-97.5", "-195.0", "-390.0"]);
}

#[test]
fn a_heatmap_has_row_0_at_the_top() {
    let picture = output("heatmap([0, 10; 5, nan])", &[]);
    assert!(picture.starts_with("0 ┤····████\n1 ┤▒▒▒▒\n"), "{picture}");
    assert!(picture.contains("1 value left out: NaN or infinite"), "{picture}");
}

#[test]
fn awkward_data_gives_a_sound_picture() {
    let data = [
        "[]",
        "zeros(0, 3)",
        "zeros(3, 0)",
        "list()",
        "5",
        "zeros(4, 2)",
        "[nan; nan]",
        "[inf; 1; -inf]",
        "[-1.7e308; 1.7e308]",
        "[1.7e308; 1.7e308]",
        "[5e-324; 1e-323]",
        "[1; 1 + eps]",
        "[1e15; 1e15 + 500]",
        "[-1; 0; 2]",
        "[1e-300; 1e300]",
        "[1e-310; 5e-309]",
        "eye(3) > 0",
        "u8([1; 200])",
    ];
    for data in data {
        let calls = [
            "plot(v",
            "plot(v, logx=true, logy=true",
            "hist(v",
            "hist(v, logx=true, logy=true",
            "hist(v, bins=1000",
            "scatter(flatten(v), flatten(v)",
            "heatmap([flatten(v)]",
        ];
        let script = |end: &str| {
            format!("v = {data}\n{}", calls.map(|call| format!("{call}{end}\n")).concat())
        };
        let text = output(&script(")"), &[]);
        assert_eq!(text.matches('└').count(), calls.len(), "{data}");
        assert!(text.lines().all(|line| line.chars().count() <= 72), "{text}");
        for picture in [text, output(&script(", file=\"-\")"), &[])] {
            let picture = picture.replace("NaN or infinite", "");
            assert!(!picture.contains("NaN") && !picture.contains("inf"), "{data}\n{picture}");
        }
    }
}

#[test]
fn the_gaps_in_a_scatter_of_classes_are_not_counted() {
    let picture = |y| output(&format!("scatter([1; 2; 3], {y})"), &[]);
    assert!(!picture("[1, nan; nan, 2; 3, nan]").contains("left out"));
    assert!(picture("[1, nan; nan, nan; nan, 3]").contains("1 point left out"));
    assert!(picture("[1, 1; nan, 2; 3, nan]").contains("2 points left out"));
}

#[test]
fn what_is_left_out_is_counted() {
    let picture = output("plot([1, 0, -2, nan, 5], logy=true)", &[]);
    let notes =
        "1 point left out: NaN or infinite\n2 points left out: not positive, on a log scale\n";
    assert!(picture.ends_with(notes), "{picture}");
    assert!(output("hist([])", &[]).ends_with("nothing to draw\n"));
}

#[test]
fn large_data_makes_small_files_and_keeps_its_spikes() {
    let spike = svg("y = zeros(1e6, 1); y[500000] = 1\nplot(y)");
    assert!(spike.len() < 30_000 && spike.contains("L300.0 0.0L"));
    for call in [
        "plot(v, rand(3e5, 1))",
        "scatter(v, rand(3e5, 2))",
        "hist(v)",
        "heatmap(reshape(v, 600, 500))",
    ] {
        assert!(svg(&format!("v = rand(3e5, 1)\n{call}")).len() < 500_000, "{call}");
    }
}

#[test]
fn text_stays_text() {
    let call = "plot([1, 2], title=\"</text><b a='&'>\", labels=\"x<y\\ny\")";
    let picture = svg(call);
    assert!(
        picture.contains(">&lt;/text&gt;&lt;b a='&amp;'&gt;</text>")
            && picture.contains(">x&lt;y y<")
    );
    assert!(output(call, &[]).ends_with("x<y y\n"));
}

#[test]
fn mistakes_are_found_before_the_run() {
    for (call, expected) in [
        ("plot(ones(3, 1), ones(4, 1))", "3 rows against 4 rows"),
        ("scatter(ones(3, 2), ones(3, 2))", "needs a vector"),
        ("plot(ones(3, 2), labels=(\"a\", \"b\", \"c\"))", "2 series and 3 labels"),
        ("plot(ones(2, 500))", "at most 100 series"),
        ("hist([1], bins=0)", "between 1 and 1000"),
        ("heatmap(eye(2), file=\"a.png\")", "end the name with `.svg`"),
        ("plot(\"text\")", "E0301"),
    ] {
        let outcome = run(&format!("print(1)\n{call}"), &[]);
        assert_eq!((outcome.status, &*outcome.stdout), (Some(1), ""), "{call}");
        assert!(outcome.stderr.contains(expected), "{}", outcome.stderr);
    }
    assert!(
        run("plot([1], labels=list(\"a\", \"b\"))", &[]).stderr.contains("1 series and 2 labels")
    );
    assert!(
        run("plot([1], file=\"absent/a.svg\")", &[]).stderr.contains("cannot write absent/a.svg")
    );
}

#[test]
fn a_plot_survives_the_text_form_and_writes_its_file() {
    let script = "plot([1, 3, 2], title=\"t\", file=\"a.svg\")\nhist([1, 2, 2])";
    let folder = Folder::new();
    let list = folder.mx(&["ir", "-e", script]).stdout;
    let folder = folder.with("a.mxir", list);
    assert_eq!(folder.mx(&["a.mxir"]).stdout, output(script, &["--no-opt"]));
    assert_eq!(
        std::fs::read_to_string(folder.path().join("a.svg")).unwrap(),
        svg("plot([1, 3, 2], title=\"t\")")
    );
}
