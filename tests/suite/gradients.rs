//! Derivatives against central differences, to first and second order, optimised and not.

use crate::support::{output, run};
use fastrand::Rng;

const MODES: [&[&str]; 2] = [&[], &["--no-opt"]];

/// `weigh` turns any value into a number that depends differently, and not linearly, on each entry.
const SETUP: &str = "
X = [0.31, 0.72, 0.13; 0.94, 0.25, 0.56; 0.47, 0.68, 0.89]
C = [0.5, -1.5, 0.2; 0.8, 0.3, -0.7; -0.4, 0.9, 1.1]
fn weigh(y) { v = f64(flatten(y)); sum(sin(0.3 * v + range(rows(v)))) }
fn errors(f) {
    first = fn(x) { weigh(f(x)) }
    print(check_grad(first, X), check_grad(fn(x) { weigh(grad(first)(x)) }, X))
}
";

/// Each body is that of a function of `x`, a 3×3 matrix with distinct entries between 0 and 1.
fn assert_derivatives(helpers: &str, bodies: &[impl AsRef<str>]) {
    let calls = bodies.iter().map(|body| format!("errors(fn(x) {{\n{}\n}})\n", body.as_ref()));
    let script = format!("{SETUP}{helpers}\n{}", calls.collect::<String>());
    for flags in MODES {
        let printed = output(&script, flags);
        assert_eq!(printed.lines().count(), bodies.len());
        let is_small = |error: &str| error.parse::<f64>().unwrap() < 1e-6;
        let wrong = printed.lines().zip(bodies).filter(|(line, _)| !line.split(' ').all(is_small));
        let wrong: Vec<_> =
            wrong.map(|(line, body)| format!("{line}: {}", body.as_ref())).collect();
        assert!(wrong.is_empty(), "{flags:?}\n{}", wrong.join("\n"));
    }
}

fn assert_each_line(bodies: &str) {
    assert_derivatives("", &bodies.trim().lines().collect::<Vec<_>>());
}

fn assert_prints(script: &str, expected: &str) {
    for flags in MODES {
        assert_eq!(output(script, flags).trim(), expected, "{flags:?}\n{script}");
    }
}

/// `expected` is the gradient of `body` at `x`, row by row.
fn assert_gradient(body: &str, x: &str, expected: &str) {
    let script = format!("save(\"-\", flatten(grad(fn(x) {{ {body} }})({x}))')");
    assert_prints(&script, &expected.replace(' ', ","));
}

/// Each line is `expression => expected`, which must agree to nine digits in every entry.
fn assert_close(setup: &str, lines: &str) {
    let check = |line: &str| {
        let (found, expected) = line.split_once("=>").unwrap();
        format!(
            "if not allclose({found}, {expected}, atol=1e-30) {{ print({:?}, {found}) }}\n",
            line.trim().replace(['{', '}'], "")
        )
    };
    assert_prints(&format!("{setup}\n{}", lines.lines().map(check).collect::<String>()), "");
}

#[test]
fn unary_functions() {
    let positive = "sqrt log log1p log2 log10 asin acos lgamma";
    let any = "- abs sign relu floor ceil round exp expm1 sin cos tan atan sinh cosh tanh erf erfc \
               sigmoid softplus";
    let body = |name: &str, arg: &str| format!("y = {arg}; ({name}(y), {name}(y[0, 1]))");
    let bodies = (positive.split(' ').map(|name| body(name, "x")))
        .chain(any.split(' ').map(|name| body(name, "x * C")))
        .chain([body("lgamma", "4 * x"), body("lgamma", "-0.1 - 0.7 * x")]);
    assert_derivatives("", &bodies.collect::<Vec<_>>());
}

#[test]
fn binary_functions_with_every_broadcast() {
    let forms = "a + b|a - b|a * b|a / b|a % b|a // b|a^b|min(a, b)|max(a, b)|atan2(a, b)|\
                 squared_diff(a, b)|first(a, b)|second(a, b)|add_scaled(a, b, 2, 3)|\
                 where(a > b, a * b, a - b)";
    let body = |form: &str| {
        format!(
            "f = fn(a, b) {{ {form} }}; y = x' + 0.173
            (f(x, y), f(x[0, 1], y), f(x, y[2, 2]), f(x[0, 0], y[1, 2]), f(x, y[0, :]),
             f(x[:, 1], y), f(x, 2), f(3, y))"
        )
    };
    assert_derivatives("", &forms.split('|').map(body).collect::<Vec<_>>());
    assert_each_line("(x^2, x^3, x^4, x^-0.5, (-x)^3, clip(x, 0.3, x[2, 1]), x * (x > 0.5))");
}

#[test]
fn aggregates_along_every_axis() {
    let names = "sum prod min max mean var std median logsumexp norm";
    let whole = names.split(' ').map(|name| {
        format!("y = (x * C)[:2, :]; ({name}(y), {name}(y, axis=0), {name}(y, axis=1))")
    });
    let names = "cumsum cumprod diff sort softmax log_softmax flip";
    let along = names
        .split(' ')
        .map(|name| format!("y = [x * C; x[0, :]]; ({name}(y, axis=0), {name}(y, axis=1))"));
    assert_derivatives("", &whole.chain(along).collect::<Vec<_>>());
    assert_each_line(
        "y = x - [0.31, 0, 0; 0.94, 0, 0.56; 0, 0, 0]; (prod(y), prod(y, axis=0), prod(y, axis=1))
        y = x - [0.31, 0, 0; 0.94, 0, 0.56; 0, 0, 0]; (cumprod(y, axis=0), cumprod(y, axis=1))
        (quantile(x, 0.3), quantile(x, 1, axis=0), quantile(x, x[0, 0], axis=1))
        y = [x, [nan; 0.5; nan]]; (sum(y, skipnan=true), mean(y, axis=1, skipnan=true))
        y = [x, [nan; 0.5; nan]]; (median(y, axis=1, skipnan=true), max(y, skipnan=true))
        y = [x, [nan; 0.5; nan]]; (var(y, skipnan=true), prod(y, axis=1, skipnan=true))
        (sort(x, axis=1, descending=true), unique(flatten(x)), trace(x), dot(x[0, :], x[1, :]))
        (norm(x[0, :], p=1), norm(x, p=3, axis=0), norm(x[:, 1], p=inf), norm((x, x[0, 0])))
        e = x[:0, :]; (sum(e), prod(e, axis=0), cumprod(e, axis=0), sort(e, axis=0), x)",
    );
}

#[test]
fn shapes_reads_and_joins() {
    assert_each_line(
        "(x', reshape(x[:2, :], 3, 2), reshape(x[:2, :], 3, 2, byrow=false), tile(x, 2, 2))
        (broadcast(x[0, :], 2, 3), broadcast(x[:1, :1], 2, 2), full(2, 2, x[1, 1]), kron(x, x))
        (diag(x[0, :]), diag(x[:, 1]), diagonal(x[:2, :]), tril(x), triu(x))
        (x[1, 2], x[-1, :], x[::2, 1:], x[[2, 0, 2], :], x[:, [1, 1]], x[[0; 2; 0], [1, 1]])
        (x'[0, 2], x[::2, 1:][1, 1], x[1:, :]'[2, 0], x[:2, :]'[1:, 0], list(x)[0]'[::2, 1][1])
        (reshape(x[:2, :], 3, 2)[1, 1], reshape(x[:2, :], 3, 2, byrow=false)[2, 0], x[:, 1][-1])
        (x[at([0, 2, 0], [1, 1, 1])], x[x > 0.5], pick(x, [2; 0; 1]), x[x[:, 0] > 0.4, :])
        ([x[0, 0], 1; 2 * x[1, 1], x[0, 0]], [x, C; x[0, :], x[1, :]], [[]; x; []], [x, []])
        (linspace(x[0, 0], x[1, 0], 4), range(x[0, 0], 2.0, step=x[0, 1]), unflatten(flatten(x), C))",
    );
}

#[test]
fn updates_of_every_form() {
    let targets = [
        ("y[1, 2]", "x[0, 1]"),
        ("y[1:, ::2]", "y[:2, 1:]"),
        ("y[:, 0]", "x[2, 2]"),
        ("y[:2, :]", "x[2, :]"),
        ("y[[2, 0], :]", "x[:2, :]"),
        ("y[:, [1]]", "2"),
        ("y[at([0, 2], [1, 1])]", "x[:2, 0]"),
        ("y[x > 0.5]", "x[0, 0]"),
        ("y", "x'"),
    ];
    let with = |op: &str, (target, value)| format!("y = x; {target} {op} {value}; (y, y * x)");
    let mut bodies: Vec<_> =
        ["=", "+=", "-=", "*=", "/="].iter().flat_map(|op| targets.map(|t| with(op, t))).collect();
    let repeats = [
        ("y[[1, 0, 1], :]", "x"),
        ("y[[2; 2], [0, 1, 0]]", "x[:2, :]"),
        ("y[at([0, 1, 0], [2, 2, 2])]", "x[:, 0]"),
    ];
    bodies.extend(["=", "+="].iter().flat_map(|op| repeats.map(|target| with(op, target))));
    assert_derivatives("", &bodies);
}

#[test]
fn linear_algebra() {
    assert_each_line(
        "(x @ x', x[0, :] @ C @ x[:, 1], where(C > 0, x @ x, 0))
        (solve(x + eye(3), x[:, :2]), try_solve(x + eye(3), C) + 0, inv(x + eye(3)))
        (solve_triangular(x + eye(3), x', lower=true), solve_triangular(x + eye(3), C, lower=false))
        (det(x), det(x[:2, :2]), logdet(x + eye(3)), expm(x), cond(x + eye(3)))
        det(x - X + [1, 2, 3; 2, 4, 6; 1, 0, 1])
        (det(x - X + [1, 2, 3; 2, 4, 6; 3, 6, 9]), det(x - X + diag([1; 1; 0])), det(x[:0, :0]))
        lu(x[:2, :2] - X[:2, :2] + [1, 2; 2, 4])
        (cholesky(x @ x' + eye(3)), try_cholesky(x + x' + 3 * eye(3)) + 0)
        if try_cholesky(x + x' - 9 * eye(3)) == none { x } else { x * x }
        (lstsq(x[:, :2], x * C), lstsq(x[:2, :], x[1:, :]), lstsq(x[:, :1] @ x[:1, :], C))
        (pinv(x[:, :2]), pinv(x[:2, :]), pinv(x + eye(3)))
        (lu(x), lu(x[:, :2]), lu(x[:2, :]))
        (qr(x), qr(x[:, :2]), qr(x[:2, :]))
        values, vectors = eigh(x + x'); (values, vectors^2, vectors @ diag(values^2) @ vectors')
        (svd(x)[1], svd(x[:, :2])[1], svd(x[:2, :])[1])
        U, _, V = svd(x[:, :2]); P, _, Q = svd(x[:2, :]); (U @ V', U^2, P @ Q', Q^2)",
    );
}

const FUNCTIONS: &str = "
fn power(a, n) { if n == 0 { eye(3) } else { a @ power(a, n - 1) } }
fn tree(a, n) { if n < 2 { return a[n % 2, 1] * a }; sin(tree(a, n - 1)) * tree(a', n - 2) }
fn ping(a, b, n) { if n <= 0 { a } else { pong(b, sin(a), n - 1) } }
fn pong(a, b, n) { ping(a * 0.9, b + a, n - 1) }
fn bump(a, i) { if a[i, 0] > 0.9 { return a }; a[i, i] *= a[0, 2] + 1; a }
fn both(a, b) { (a * sin(b), a + 1) }
";

#[test]
fn control_flow_calls_and_containers() {
    let bodies = "y = x; for i in 0..3 { for j in 0..i { y[i, j] *= y[j, i] + x[i, i] } }; y
        y = x; for i in 2..-1 by -2 { y[i, :] = sin(y[i, :] * y[1, :]) }; y
        y = x; for i in 0..0 { y = y * y }; y
        y = x; while sum(y) < 20 { y = y * 1.3 + sin(x) }; y
        s = 0; for i in 0..9 { if i == 1 { continue }; s += x[i % 3, 0] * i; if s > 3 { break } }; s
        for i in 0..3 { if x[i, 0] > 0.9 { return x * x[i, 1] } }; x
        best = none; for i in 0..3 { if x[i, 1] > 0.5 { best = x[i, :]^2 } }; best + 0
        a = C; b = C; for i in 0..3 { t = a; a = sin(b); b = t * x }; a
        H = []; for i in 0..3 { H = [H; sin(x[i, :])]; H[-1, :] *= H[0, :] }; H
        (power(x, 3), tree(x, 4), ping(C, x, 5))
        y = x; for i in 0..3 { y = bump(y, i) }; (y, both(y, y), both(C, y)[0], both(y, C)[1])
        xs = list(x[0, :]); for i in 0..3 { xs = append(xs, sin(xs[-1]) * xs[0] + x[i, :]) }; xs
        xs = list(x, x[:2, :]); xs[1] *= xs[0][0, :]; xs[0] = xs[1]'; map(fn(a) { a * a }, xs)
        xs = list(list(x[0, 0]), list(x[1, 1], 2.0)); s = 1.0; for a in xs { for b in a { s *= b } }; s
        xs = list(x); for i in 0..3 { if i == 1 { xs = list(sin(xs[0])) } }; xs[0]
        xs = list(list(x), list(C, x')); for i in 0..3 { xs[0][0][i, 1] *= xs[1][1][i, 0] * xs[0][0][0, i] }; xs
        p = (W = x, k = x[0, 0]); p.W *= p.k; p * p
        jacobian(fn(v) { sin(x @ v) })(x[:, 0])
        grad(fn(p) { sum(p[0].W @ p[1].W) * p[1].k })(list((W = x, k = 1.0), (W = x', k = x[0, 0])))
        grad(fn(a) { weigh(grad(fn(b) { weigh(tree(b * a, 3)) })(a)) })(x)";
    assert_derivatives(FUNCTIONS, &bodies.lines().collect::<Vec<_>>());
}

/// Writes statements over the 3×3 matrices `a` and `b`, the float `s`, the int `i` and the list `xs`.
struct Writer {
    random: Rng,
    loops: usize,
}

impl Writer {
    /// Fills a template, in which `M`, `S`, `K` and `B` stand for a matrix, a scalar, an index and
    /// a block, and `V` for a matrix variable.
    fn pick(&mut self, templates: &str, shallow: usize, depth: usize) -> String {
        let templates: Vec<_> = templates.split('|').collect();
        let template =
            templates[self.random.usize(..if depth == 0 { shallow } else { templates.len() })];
        let below = depth.saturating_sub(1);
        let fill = |letter| match letter {
            'M' => self.matrix(below.min(2)),
            'S' => self.scalar(below.min(2)),
            'K' => self.pick("0|1|2|i % 3|(i + 1) % 3", 5, 0),
            'V' => self.pick("a|b", 2, 0),
            'B' => self.block(below),
            'L' => {
                self.loops += 1;
                let body = self.block(below);
                self.loops -= 1;
                body
            }
            other => other.to_string(),
        };
        template.chars().map(fill).collect()
    }

    fn matrix(&mut self, depth: usize) -> String {
        let templates = "a|b|x|C|xs[-1]|sin(M)|(M * M)|(M - S)|tanh(M @ M)|(M)'|bump(M, K)|\
                         both(M, M)[0]|tree(M, 2)|ping(M, M, 3)|(M)[[2, 0, 2], :]|softmax(M, axis=1)";
        self.pick(templates, 5, depth)
    }

    fn scalar(&mut self, depth: usize) -> String {
        self.pick("s|0.7|V[K, K]|mean(M)|cos(S)|(S * S)|xs[0][K, K]", 3, depth)
    }

    fn block(&mut self, depth: usize) -> String {
        let simple = "V = sin(M)|s = cos(S)|V[K, K] = S|V[K, :] *= cos(M)[K, :]|V[:, K] += S|\
                      V -= 0.5 * M|xs = append(xs, sin(M))|xs[0] = cos(M)|a, b = (b, a)";
        let nested = "if S > 0.4321 {\nB}|if i % 2 == 0 {\nB} else {\nB}|for i in 0..3 {\nL}|\
                      while len(xs) < 3 {\nxs = append(xs, V)\nL}|\
                      if S > 0.8765 { return (b, a, s, xs) }";
        let statement = |writer: &mut Self| match writer.random.usize(..8) {
            0 if writer.loops > 0 => {
                writer.pick("if S > 0.61 { break }|if i == 1 { continue }", 2, 1)
            }
            1..4 if depth > 0 => writer.pick(nested, 0, depth),
            _ => writer.pick(simple, 0, 3),
        };
        (0..self.random.usize(1..5)).map(|_| statement(self) + "\n").collect()
    }
}

#[test]
fn random_scripts() {
    let body = |seed| {
        let mut writer = Writer { random: Rng::with_seed(seed), loops: 0 };
        let statements = writer.block(3) + &writer.block(2);
        format!("a = x; b = C; s = x[1, 1]; i = 0; xs = list(x)\n{statements}(a, b, s, xs)")
    };
    let count = std::env::var("MX_RANDOM_SCRIPTS").map_or(40, |count| count.parse().unwrap());
    for batch in (0..count).collect::<Vec<_>>().chunks(10) {
        assert_derivatives(FUNCTIONS, &batch.iter().map(|&seed| body(seed)).collect::<Vec<_>>());
    }
}

#[test]
fn a_side_not_chosen_gives_zero() {
    assert_gradient("sum(where(x > 0, sqrt(x) + log(x), 0))", "[-1, 0, 1]", "0 0 1.5");
    assert_gradient("sum(max(0, log(x)))", "[0, 4]", "0 0.25");
    let with_gap = "y = [1, 2; nan, inf] @ x; sum(where(isnan(y), 0, y))";
    assert_gradient(with_gap, "[1; 1]", "1 2");
    assert_gradient("sum(where([true; true], [1, 2; nan, 1] @ x, 0))", "[1; 1]", "nan 3");
}

#[test]
fn entries_not_read_give_zero() {
    assert_gradient("max([1, 2; -inf, 1; 3, 4] @ x)", "[1; 1]", "3 4");
    assert_gradient("sum(relu([1, 2; -inf, 1; 3, 4] @ x))", "[1; 1]", "4 6");
    assert_gradient("sum(([1, 2; nan, 1; 3, 4] @ x)[[true; false; true]])", "[1; 1]", "4 6");
    assert_gradient("(x @ [1, nan; 2, 1])[0]", "[1, 1]", "1 2");
    for solver in ["solve(x, B)", "lstsq(x, B)", "solve_triangular(x, B, lower=false)"] {
        let body = format!("B = [1, nan; 2, 1]; {solver}[0, 0]");
        assert_gradient(&body, "eye(2)", "-1 -2 0 0");
    }
    assert_gradient("solve_triangular([2, nan; nan, 1], x, lower=true)[0]", "[1; 1]", "0.5 0");
    assert_gradient("solve_triangular([2, 0; nan, 1], x, lower=true)[1]", "[1; 1]", "nan 1");
    let hessian = "jacobian(grad(fn(w) { ([1, 2; nan, 1] @ w)[0]^2 }))([1; 1])";
    assert_close("", &format!("{hessian} => [2, 4; 4, 8]"));
}

#[test]
fn an_infinite_slope_is_not_lost() {
    let script = "
        print(any(isfinite(grad(fn(z) { -log(softmax(z)[0]) })(f32([0; 110])))))
        print(grad(fn(z) { -sum(log(1 - sigmoid(z))) })(f32([17]))[0])";
    assert_prints(script, "false\ninf");
    assert_gradient("sqrt(x^2)", "0.0", "nan");
    assert_gradient("norm(x)", "[inf, 1]", "nan 0");
    assert_gradient("sum(sqrt(expm(x) - eye(1)))", "zeros(1, 1)", "nan");
    for flat in
        ["abs(x)", "relu(x)", "norm(x)", "norm(x, p=3)", "std(x)", "x^0 - 1", "x^[0, 0] - 1"]
    {
        assert_gradient(&format!("sum([sqrt({flat})])"), "[0, 0]", "0 0");
    }
    assert_gradient("sqrt(median(x))", "[-1, 0, 1]", "0 inf 0");
}

#[test]
fn scales_far_apart() {
    // The fit is linear in `y`, so an entry of its gradient is the fit of a unit vector.
    let setup = "
        t = linspace(1e5, 1e6, 1000); y = sin(t / 2e5); unit = f64(range(1000) == 0)
        X = [t^0, t, t^2, t^3]; Z = [X, t]; d = [1; 1; 1e8]
        H = [0, 0, 0, 1; 0, 0, -1, 0; 0, -1, 0, 0; 1, 0, 0, 0]";
    assert_close(
        setup,
        "grad(fn(y) { lstsq(X, y)[0] })(y)[0] => lstsq(X, unit)[0]
        grad(fn(y) { sum(lstsq(X, y)) })(y)[0] => sum(lstsq(X, unit))
        grad(fn(y) { lstsq(Z, y)[3] })(y)[0] => lstsq(X, unit)[3]
        grad(det)([2, 1, 0.5; 1, 3, 1; 0.5, 1, 4] * d * d')[1, 1] => 7.75e16
        grad(det)([1, 2, 3; 4, 5, 6; 7, 8, 9] * d * d')[1, 1] => -12e16
        1e200 * diagonal(grad(det)(1e-200 * eye(2))) => [1; 1]
        jacobian(grad(det))(diag([1e8; 1; 1]))[4, [0, 8]] => [1, 1e8]
        jacobian(grad(det))(zeros(2, 2)) => H
        grad(fn(x) { logsumexp(x) })([1e16; 1e16]) => [0.5; 0.5]
        grad(fn(x) { sum(logsumexp(x, axis=1)) })([1e16, 1e16]) => [0.5, 0.5]
        grad(fn(x) { log_softmax(x)[0] })([1e16; 1e16]) => [0.5; -0.5]
        grad(fn(x) { softmax(x)[0] })([1e16; 1e16]) => [0.25; -0.25]
        grad(sigmoid)(40.0) => 4.248354255291589e-18",
    );
}

#[test]
fn degenerate_matrices() {
    assert_prints(
        "print(rows(grad(fn(x) { sum(cumprod(x, axis=0)) })(zeros(10^15, 0))))",
        "1000000000000000",
    );
    let top = "_, V = eigh(x); V[0, 2] * V[2, 2]";
    assert_gradient(top, "diag([1; 1; 3])", "0 0 0.25 0 0 0 0.25 0 0");
    let top = "U, _, _ = svd(x); U[0, 0] * U[2, 0]";
    assert_gradient(top, "diag([1; 1; 3])", "0 0 0.375 0 0 0 0.125 0 0");
    let script = "
        fn is_finite(f, x) { all(isfinite(grad(f)(x))) }
        print(is_finite(fn(A) { sum(qr(A)[1]) }, [1, 2; 0, 0]), is_finite(det, [inf, 1; 1, 2]))
        print(is_finite(fn(A) { sum(lu(A)[2]) }, [0, 1; 0, 2]))
        print(is_finite(fn(A) { sum(eigh(A)[1]) }, eye(2)))
        print(is_finite(fn(A) { grad(fn(B) { grad(det)(B)[0, 0] })(A)[1, 1] }, zeros(3, 3)))";
    assert_prints(script, "false false\nfalse\nfalse\nfalse");
}

#[test]
fn ties_and_kinks() {
    assert_gradient("max(x[0], x[1]) + 2 * min(x[0], x[1])", "[1, 1]", "3 0");
    assert_gradient("max(x) + 2 * sum(min(x, axis=0))", "[1, 1; 1, 1]", "3 2 0 0");
    assert_gradient("sum(abs(x) + relu(x)) + norm(x) + sum(x^0)", "[0, 0]", "0 0");
    assert_gradient("det(x)", "zeros(2, 2)", "0 0 0 0");
    assert_gradient("sum(x * stop_grad(x)) + int(x[0])", "[2, 3]", "2 3");
    assert_gradient("1.0", "(a = [1, 2], b = list(3.0))", "0 0 0");
}

#[test]
fn single_precision_stays_single() {
    let script = "
        fn f(x) { sum(tanh(x @ x * x[0, 0]) + lgamma(x)) + median(x) + det(x) + norm(f64(x)) }
        x = [0.5, 0.2; 0.3, 0.9]; g = grad(f)(f32(x))
        print(dtype(g), norm(g - grad(f)(x)) < 1e-5, check_grad(f, f32(x)) < 1e-2)";
    assert_prints(script, "f32 true true");
}

#[test]
fn effects_and_checks_run_once() {
    let script = "
        fn f(x) { print(\"ran\"); sum(x * rand(1, 2)) }
        g = grad(f)([1, 1]); after = rand(1, 1); seed(0)
        print(all(g == rand(1, 2)), all(after == rand(1, 1)))";
    assert_prints(script, "ran\ntrue true");
    let outcome = run("grad(fn(x) { assert(x > 0, \"too low\"); x })(-1.0)", &[]);
    assert!(outcome.status == Some(1) && outcome.stderr.contains("too low"), "{outcome:?}");
}

#[test]
fn check_grad_sees_a_wrong_gradient() {
    let script = "
        print(round(100 * check_grad(fn(x) { x * stop_grad(x) }, 3.0)) == 50)
        print(check_grad(fn(p) { sqrt(p.a) + sum(p.b) }, (a = -1.0, b = [1, 2])))";
    assert_prints(script, "true\nnan");
}

#[test]
fn a_missing_rule_is_an_error_before_the_run() {
    let script = "print(1)\nfn f(x) {\n    sum(eigvals(x)[0])\n}\ngrad(f)(eye(2))";
    let outcome = run(script, &[]);
    assert_eq!((outcome.status, &*outcome.stdout), (Some(1), ""));
    for part in ["E0601", "test.mx:3:9", "`eigvals`", "stop_grad"] {
        assert!(outcome.stderr.contains(part), "{part}\n{}", outcome.stderr);
    }
    assert_gradient("if max(eigvals(x)[0]) > 0 { sum(x) } else { 0.0 }", "eye(2)", "1 1 1 1");

    let outcome = run("fn f(x) -> float { if x < 1 { x } else { grad(f)(x - 1) } }\nf(3.0)", &[]);
    assert!(outcome.stderr.contains("E0602"), "{}", outcome.stderr);
}

/// Keeping a copy of `x` for each update would take 3 GB.
#[test]
fn updates_in_a_loop_keep_no_copies() {
    let updates = [
        "x[i] = x[i - 1] * x[i]",
        "if x[i] > 0 { x[i] *= x[i - 1] }",
        "x = step(x, i)",
        "x[i:i + 1] *= x[i - 1:i]",
        "x[[i]] = x[[i - 1]] * x[[i]]",
    ];
    for update in updates {
        let script = format!(
            "fn step(x, i) {{ if x[i] < 0 {{ return x }}; x[i] *= x[i - 1]; x }}
            fn f(x) {{ for i in 1..rows(x) {{ {update} }}; x[-1] }}
            print(all(grad(f)(ones(20000, 1)) == 1))"
        );
        for flags in MODES {
            assert_eq!(output(&script, &[flags, &["--memory-limit", "64M"]].concat()), "true\n");
        }
    }
}
