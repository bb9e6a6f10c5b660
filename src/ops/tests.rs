use super::scalar::{ScalarError, binary, cast, unary};
use super::*;
use crate::diagnostic::{Code, Diagnostic};
use crate::value::DType;
use crate::value::Scalar::{self, Bool, Float, Int};

type Functions = (&'static str, fn(f64) -> f64, fn(f32) -> f32, fn(f64) -> f64);

/// Each of ours in both precisions, and a reference.
const FUNCTIONS: [Functions; 5] = [
    ("exp", special::exp, special::exp, libm::exp),
    ("log", special::log, special::log, libm::log),
    ("log1p", special::log1p, special::log1p, libm::log1p),
    ("tanh", special::tanh, special::tanh, libm::tanh),
    ("erf", special::erf, special::erf, libm::erf),
];

const EDGES: [f64; 16] = [
    0.0,
    5e-324,
    1e-310,
    1e-45,
    1e-40,
    0.625,
    1.0,
    4.0,
    6.0,
    88.72,
    103.9,
    709.78,
    745.1,
    f64::MAX,
    f64::INFINITY,
    f64::NAN,
];

fn samples() -> impl Iterator<Item = f64> {
    let mut random = fastrand::Rng::with_seed(1);
    let drawn = (0..30_000).map(move |index| match index % 6 {
        0 => f64::from_bits(random.u64(..)),
        1 => f32::from_bits(random.u32(..)).into(),
        kind => random.f64() * [1.0, 7.0, 110.0, 750.0][kind - 2],
    });
    EDGES.into_iter().chain(drawn).flat_map(|x| [x, -x])
}

#[test]
fn f64_polynomials_are_within_two_ulp_of_libm() {
    for (name, ours, _, reference) in FUNCTIONS {
        for x in samples() {
            let (got, want) = (ours(x), reference(x));
            let close = got.to_bits().abs_diff(want.to_bits()) <= 2;
            let exact = got.to_bits() == want.to_bits();
            let fine =
                if want.is_finite() { close } else { exact || got.is_nan() && want.is_nan() };
            assert!(fine, "{name}({x:e}) = {got:e}, not {want:e}");
        }
    }
}

#[test]
fn f32_polynomials_are_within_two_ulp() {
    for (name, _, ours, reference) in FUNCTIONS {
        for x in samples().map(|x| x as f32) {
            let (got, want) = (ours(x), reference(x.into()));
            let rounded = (want as f32).abs();
            let ulp = f64::from(rounded.next_up() - rounded);
            let close = (f64::from(got) - want).abs() <= 2.0 * ulp;
            let fine = close || got == want as f32 || got.is_nan() && want.is_nan();
            assert!(fine, "{name}({x:e}) = {got:e}, not {want:e}");
        }
    }
}

#[test]
fn every_instruction_set_gives_the_same_bits() {
    for (name, baseline, ..) in FUNCTIONS {
        let op = UnaryOp::from_name(name).unwrap();
        for x in samples().take(5000) {
            assert_same(unary(op, Float(x)), baseline(x));
        }
    }
}

#[test]
fn sines_and_cosines_are_within_an_ulp_of_libm() {
    let near_zeros = (1..3000).map(|k| f64::from(k * k * 67) * std::f64::consts::FRAC_PI_2);
    for x in samples().chain(near_zeros) {
        for (op, want) in [(UnaryOp::Sin, libm::sin(x)), (UnaryOp::Cos, libm::cos(x))] {
            let Ok(Float(got)) = unary(op, Float(x)) else { panic!("{op:?} failed") };
            let fine = got.to_bits().abs_diff(want.to_bits()) <= 1 || got.is_nan() && want.is_nan();
            assert!(fine, "{op:?}({x:e}) = {got:e}, not {want:e}");
        }
    }
}

#[test]
fn a_power_of_a_half_is_that_of_the_system() {
    let half = std::hint::black_box(0.5);
    for x in samples() {
        assert_same(binary(BinaryOp::Pow, Float(x), Float(half)), x.powf(half));
    }
}

/// Tells 0 from -0, and takes all NaNs as one.
#[track_caller]
fn assert_same(got: Result<Scalar, ScalarError>, want: f64) {
    assert_eq!(format!("{:?}", got.unwrap()), format!("{:?}", Float(want)));
}

#[test]
fn sigmoid_and_softplus_keep_their_tails() {
    for x in [-700.0f64, -40.0, -1.0, 0.0, 0.5, 40.0, 700.0] {
        assert!((special::sigmoid(x) * (1.0 + (-x).exp()) - 1.0).abs() < 1e-15, "{x}");
        assert!((special::softplus(x) / x.exp().ln_1p() - 1.0).abs() < 1e-15, "{x}");
    }
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    for (x, sigmoid, softplus) in
        [(1e3, 1.0, 1e3), (inf, 1.0, inf), (-inf, 0.0, 0.0), (nan, nan, nan)]
    {
        assert_same(unary(UnaryOp::Sigmoid, Float(x)), sigmoid);
        assert_same(unary(UnaryOp::Softplus, Float(x)), softplus);
    }
}

#[test]
fn floats_follow_numpy() {
    use {BinaryOp::*, UnaryOp::*};
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    for (a, b, quotient, rest) in [
        (7.5, 2.0, 3.0, 1.5),
        (-7.5, 2.0, -4.0, 0.5),
        (7.5, -2.0, -4.0, -0.5),
        (1.0, 0.1, 9.0, 0.09999999999999995),
        (4.0, -2.0, -2.0, -0.0),
        (-0.0, 3.0, -0.0, 0.0),
        (-1.0, inf, -1.0, inf),
        (1.0, 0.0, inf, nan),
        (inf, 2.0, nan, nan),
    ] {
        assert_same(binary(FloorDiv, Float(a), Float(b)), quotient);
        assert_same(binary(Mod, Float(a), Float(b)), rest);
    }
    for op in [Min, Max] {
        for (a, b, want) in [(nan, 1.0, nan), (1.0, nan, nan), (0.0, -0.0, 0.0), (-0.0, 0.0, -0.0)]
        {
            assert_same(binary(op, Float(a), Float(b)), want);
        }
    }
    assert_same(binary(MulZero, Float(0.0), Float(nan)), 0.0);
    assert_same(binary(MulZero, Float(nan), Float(0.0)), nan);
    assert_same(binary(MulZero, Float(-1.0), Float(0.0)), 0.0);
    for (op, x, want) in [
        (Round, 2.5, 2.0),
        (Round, -3.5, -4.0),
        (Relu, nan, nan),
        (Relu, -0.0, 0.0),
        (Sign, nan, nan),
        (Sign, -0.0, 0.0),
        (Sign, -3.0, -1.0),
    ] {
        assert_same(unary(op, Float(x)), want);
    }
}

#[test]
fn ints_are_exact_or_fail() {
    use BinaryOp::*;
    let edges = [i64::MIN, -(1 << 32), -7, -2, -1, 0, 1, 2, 3, 63, 64, 1 << 32, i64::MAX];
    for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
        let (x, y) = (i128::from(a), i128::from(b));
        let quotient = (y != 0).then(|| (x * y.signum()).div_euclid(y.abs()));
        let exponent = u32::try_from(if y > 200 { 200 + y % 2 } else { y }).ok();
        for (op, want) in [
            (Add, Some(x + y)),
            (Sub, Some(x - y)),
            (Mul, Some(x * y)),
            (FloorDiv, quotient),
            (Mod, quotient.map(|quotient| x - quotient * y)),
            (Pow, exponent.and_then(|exponent| x.checked_pow(exponent))),
            (SquaredDiff, (x - y).checked_pow(2)),
        ] {
            let want = want.and_then(|want| i64::try_from(want).ok()).map(Int);
            assert_eq!(binary(op, Int(a), Int(b)).ok(), want, "{op:?} {a} {b}");
        }
    }
}

#[test]
fn errors_show_their_operands() {
    for (result, code, message) in [
        (binary(BinaryOp::Pow, Int(-3), Int(50)), Code::Overflow, "int overflow in (-3)^50"),
        (unary(UnaryOp::Square, Int(1 << 32)), Code::Overflow, "int overflow in 4294967296^2"),
        (binary(BinaryOp::Mod, Int(7), Int(0)), Code::DivideByZero, "by zero in 7 % 0"),
        (binary(BinaryOp::Pow, Int(2), Int(-1)), Code::BadValue, "2^-1 is a negative power"),
        (cast(Float(f64::NAN), DType::I64), Code::BadValue, "nan"),
        (cast(Float(i64::MAX as f64), DType::I64), Code::Overflow, "overflow in converting 9.2"),
        (binary(BinaryOp::Add, Int(1), Float(1.0)), Code::IrInvalid, "`add`"),
    ] {
        let diagnostic = Diagnostic::from(result.unwrap_err());
        assert_eq!(diagnostic.code, code);
        assert!(diagnostic.message.contains(message), "{}", diagnostic.message);
    }
    assert_eq!(cast(Float(-2.9), DType::I64), Ok(Int(-2)));
    assert_eq!(cast(Float(i64::MIN as f64), DType::I64), Ok(Int(i64::MIN)));
}

#[test]
fn operations_have_the_declared_types() {
    for x in [Bool(true), Int(2), Float(0.5)] {
        for &op in UnaryOp::ALL {
            assert_eq!(unary(op, x).ok().map(Scalar::dtype), op.result(x.dtype()), "{op:?}");
        }
        for &op in BinaryOp::ALL {
            assert_eq!(binary(op, x, x).ok().map(Scalar::dtype), op.result(x.dtype()), "{op:?}");
        }
    }
}
