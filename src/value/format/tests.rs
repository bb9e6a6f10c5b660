use super::{Format, FormatError};
use crate::value::{DType, Matrix, Value};

fn assert_formats(value: Value, text: &str, expected: &str) {
    let format = Format::parse(text).unwrap();
    assert_eq!(format.apply(&value), expected, "{value:?} as {text}");
    assert_eq!(format.to_string(), text);
}

/// The expected texts are those of Python's `format`.
#[test]
fn formats_agree_with_python() {
    let floats = [
        (3.14259, ".3f", "3.143"),
        (2.5, ".0f", "2"),
        (-0.001, ".1f", "-0.0"),
        (1.5, "f", "1.500000"),
        (1234.5678, "+12.2e", "   +1.23e+03"),
        (0.0, "e", "0.000000e+00"),
        (1e-300, ".0e", "1e-300"),
        (999999.5, "g", "1e+06"),
        (0.0001, "g", "0.0001"),
        (1.234e-05, ".2g", "1.2e-05"),
        (100.0, ".3g", "100"),
        (12.0, ".0g", "1e+01"),
        (0.256, ".1%", "25.6%"),
        (1234567.891, ",.2f", "1,234,567.89"),
        (-1234.5, "012,.1f", "-0,001,234.5"),
        (-1.5, "08.2f", "-0001.50"),
        (1.5, "*^9.2f", "**1.50***"),
        (1.5, " .1f", " 1.5"),
        (1.5, "<06", "1.5000"),
        (-1.5, "=8", "-    1.5"),
        (0.123456, ".3", "0.123"),
        (f64::NAN, "+8.2f", "    +nan"),
        (f64::NEG_INFINITY, "08,.1e", "-0000inf"),
        (f64::INFINITY, "%", "inf%"),
    ];
    let ints = [
        (42, "5d", "   42"),
        (-42, "05", "-0042"),
        (1234567, "_", "1_234_567"),
        (1234, "08,", "0,001,234"),
        (1234, "07,", "001,234"),
        (1234, "09,d", "0,001,234"),
        (123, "0>8,", "00000123"),
        (7, ".2f", "7.00"),
        (i64::MIN, ",d", "-9,223,372,036,854,775,808"),
    ];
    let strings = [
        ("é", ">4", "   é"),
        ("abc", "6", "abc   "),
        ("abcdef", ".3s", "abc"),
        ("ab", "·^5", "·ab··"),
        ("ab", "05", "ab000"),
    ];
    for (value, text, expected) in floats {
        assert_formats(value.into(), text, expected);
    }
    for (value, text, expected) in ints {
        assert_formats(value.into(), text, expected);
    }
    for (value, text, expected) in strings {
        assert_formats(Value::Str(value.into()), text, expected);
    }
}

#[test]
fn bools_and_matrices() {
    assert_formats(true.into(), "6", "  true");
    assert_formats(true.into(), "d", "1");
    let matrix = Matrix::from_vec(2, 2, vec![1.0, -20.126, 300.0, 4.0]);
    assert_formats(matrix.into(), ".2f", "2×2 f64\n    1.00  -20.13\n  300.00    4.00");
}

#[test]
fn refusals() {
    assert_eq!(Format::parse("5x"), Err(FormatError::Unknown("5x".into())));
    assert_eq!(Format::parse(".f"), Err(FormatError::MissingPrecision));
    assert_eq!(Format::parse(".2d"), Err(FormatError::IntegerPrecision));
    assert_eq!(Format::parse("1001"), Err(FormatError::TooLarge));
    assert_eq!(Format::parse(".99999999999999999999f"), Err(FormatError::TooLarge));
    let accepts = |text, kind| Format::parse(text).unwrap().accepts(kind);
    assert_eq!(accepts("d", Some(DType::F32)), Err(FormatError::FloatAsInteger));
    assert_eq!(accepts("s", Some(DType::I64)), Err(FormatError::NumberAsText));
    assert_eq!(accepts(".2f", None), Err(FormatError::TextAsNumber('f', "string")));
    assert_eq!(accepts(".2f", Some(DType::U8)), Ok(()));
    assert_eq!(accepts(">8.3", None), Ok(()));
}
