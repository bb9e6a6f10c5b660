//! `quantize` and `dequantize`, against NumPy, the `half` crate and plain arithmetic.

use crate::support::{Folder, output, run};
use half::f16;

const CODE: &str = "fn code(q) { i64(q.bytes[0]) * 256 + q.bytes[1] }\n";

fn numbers(text: &str) -> Vec<f64> {
    text.split([',', '\n']).filter(|cell| !cell.is_empty()).map(|x| x.parse().unwrap()).collect()
}

#[test]
fn half_precision_rounds_once_as_numpy_does() {
    // `np.float16(x).view(np.uint16)`
    let cases = [
        ("0.1", 0x2e66),
        ("-0.0", 0x8000),
        ("0.3333333333333333", 0x3555),
        ("65504", 0x7bff),
        ("65519.999", 0x7bff),
        ("65520", 0x7c00),
        ("-1e+300", 0xfc00),
        ("5.960464477539063e-08", 0x0001),
        ("2.9802322387695312e-08", 0x0000),
        ("2.980232238769534e-08", 0x0001),
        ("6.1e-05", 0x03ff),
        ("1.00048828125", 0x3c00),
        ("1.0004882812500009", 0x3c01),
        ("1.00146484375", 0x3c02),
        ("2047.5", 0x6800),
        ("-2.5e-07", 0x8004),
    ];
    let entries = cases.map(|(text, _)| text).join(", ");
    let script = format!("{CODE}save(\"-\", code(quantize([{entries}], bits=16)))");
    assert_eq!(numbers(&output(&script, &[])), cases.map(|(_, code)| f64::from(code)));
}

#[test]
fn every_half_and_every_tie_is_coded_and_decoded() {
    let halves = (0..=u16::MAX).map(|bits| f16::from_bits(bits).to_f32());
    let ties = halves.clone().zip(halves.clone().skip(1)).map(|(a, b)| (a + b) / 2.0);
    let entries: Vec<f32> = halves.chain(ties).collect();
    let text: String = entries.iter().map(|&x| format!("{:?}\n", f64::from(x))).collect();
    let folder = Folder::new().with("x.csv", text);
    for dtype in ["f32", "f64"] {
        let script = format!(
            "{CODE}q = quantize(load(\"x.csv\", dtype={dtype}), bits=16); back = dequantize(q)
             assert(dtype(back) == {dtype}); save(\"-\", [f64(code(q)), f64(back)])"
        );
        let found = numbers(&folder.mx(&["-e", &script]).stdout);
        assert_eq!(found.len(), 2 * entries.len());
        for (&x, pair) in entries.iter().zip(found.chunks(2)) {
            let (half, code) = (f16::from_f32(x), f16::from_bits(pair[0] as u16));
            let same =
                code.to_bits() == half.to_bits() && pair[1].to_bits() == half.to_f64().to_bits();
            assert!(if x.is_nan() { code.is_nan() && pair[1].is_nan() } else { same }, "{x}");
        }
    }
}

#[test]
fn eight_bits_are_even_steps_between_the_bounds() {
    let script =
        "q = quantize([-1, 0.2, 4, 3.99, 1.01]); save(\"-\", q.bytes[0]); save(\"-\", q.bounds)";
    // `np.round((x - x.min()) / np.ptp(x) * 255)`
    assert_eq!(output(script, &[]), "0,61,255,254,103\n-1,4\n");
    let script = "A = randn(40, 30, dtype=f32); B = dequantize(quantize(A))
        print(dtype(B), max(abs(A - B)) <= (max(A) - min(A)) / 509, min(A) == min(B), max(A) == max(B))";
    assert_eq!(output(script, &[]), "f32 true true true\n");
}

#[test]
fn eight_bits_keep_constant_empty_huge_and_tiny_ranges() {
    for matrix in [
        "full(2, 3, 0.1)",
        "zeros(0, 3)",
        "[-1.7976931348623157e308, 1.7976931348623157e308]",
        "f32([-3.4e38, 3.4e38])",
        "[0, 5e-324]",
        "i32([1, 256])",
        "[true, false]",
    ] {
        let script = format!("A = {matrix}; B = dequantize(quantize(A)); print(all(A == B))");
        assert_eq!(output(&script, &[]), "true\n", "{matrix}");
    }
}

#[test]
fn any_number_of_shapes_may_be_quantised() {
    let call = |n| format!("n += rows(dequantize(quantize(ones({n}, 2), bits=16)))\n");
    let calls: String = (1..=70).map(call).collect();
    assert_eq!(output(&format!("n = 0\n{calls}n"), &[]), "2485\n");
}

#[test]
fn mistakes_are_named() {
    for (script, message) in [
        ("quantize([1, nan])", "8 bits cannot hold NaN or infinity"),
        ("quantize([1, -inf])", "8 bits cannot hold NaN or infinity"),
        ("quantize([1], bits=4)", "`bits` must be 8 or 16, but this is 4"),
        ("quantize([1], bits=randint(1, 1, 8, 9)[0])", "`bits` must be a constant"),
        ("quantize((W = [1],))", "expected a matrix for `quantize`"),
        ("dequantize([1, 2])", "expected a result of `quantize`"),
        ("dequantize((bytes = ([1],), bounds = [0, 1]))", "expected a result of `quantize`"),
    ] {
        let outcome = run(script, &[]);
        assert!(
            outcome.status == Some(1) && outcome.stderr.contains(message),
            "{}",
            outcome.stderr
        );
    }
}
