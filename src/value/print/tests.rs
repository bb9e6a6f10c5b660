use crate::value::{Element, Matrix, Scalar};

fn entry<T: Element>(value: T) -> String {
    let mut text = String::new();
    Matrix::from_vec(1, 1, vec![value]).write_entry(0, 0, &mut text);
    text
}

#[test]
fn floats_take_their_shortest_form() {
    let values = [21.0, 0.5, 1e-4, 1e-7, 5e180, 1e15, 1e16, -0.0, -f64::NAN, f64::NEG_INFINITY];
    let shown = values.map(|value| Scalar::Float(value).to_string()).join(" ");
    assert_eq!(shown, "21 0.5 0.0001 1e-7 5e180 1000000000000000 1e16 -0 nan -inf");
    assert_eq!([entry(0.1f32), entry(f32::INFINITY), entry(200u8)], ["0.1", "inf", "200"]);
}

#[test]
fn entries_read_back_exactly() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let (wide, narrow) = (f64::from_bits(random.u64(..)), f32::from_bits(random.u32(..)));
        assert!(wide.is_nan() || entry(wide).parse() == Ok(wide), "{wide}");
        assert!(narrow.is_nan() || entry(narrow).parse() == Ok(narrow), "{narrow}");
    }
}

#[test]
fn matrices_for_people() {
    let mixed = vec![1.0, -2.5, 1.0 / 3.0, 1234567.0, f64::NAN, 1.23456789e-7, 0.0, 10.25, 3e20];
    let large = Matrix::from_vec(100, 50, (0..5000).map(|k| k as f32 / 7.0).collect());
    let shown = [
        Matrix::from_vec(3, 3, mixed).to_string(),
        Matrix::from_vec(2, 2, vec![true, false, false, false]).to_string(),
        Matrix::from_vec::<i32>(0, 3, Vec::new()).to_string(),
        large.to_string(),
        large.display(30),
    ];
    assert!(shown[3].lines().all(|line| line.chars().count() <= 100));
    assert!(shown[4].lines().all(|line| line.chars().count() <= 30));
    insta::assert_snapshot!(shown.join("\n\n"));
}
