//! Layouts, and what is copied.

use super::options;
use mx::ndarray::{Array2, ArrayView2, ShapeBuilder, array, s};
use mx::{Element, Error, Program, Session, Value};

fn counting(rows: usize, cols: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, cols), |(row, col)| (row * cols + col) as f64)
}

fn compile(source: &str, outputs: &[&str]) -> Program {
    Program::compile(&options(), source, &[("A", "[n, d]")], outputs).unwrap()
}

#[test]
fn owned_arrays_go_in_and_out_without_a_copy() -> Result<(), Error> {
    let program = compile("A[1:, :] += 1; A[0, :] += 1", &["A"]);
    for a in [counting(30, 20), counting(30, 20).reversed_axes()] {
        let (address, expected) = (a.as_ptr(), &a + 1.0);
        let result = program.run([a.into()])?.take::<f64>("A")?;
        assert_eq!((result.as_ptr(), result), (address, expected));
    }

    let (mut session, a) = (Session::new(&options()), counting(30, 20));
    let address = a.as_ptr();
    session.set("A", a)?;
    session.eval("total = sum(A)")?;
    assert_eq!(session.get::<ArrayView2<f64>>("A")?.as_ptr(), address);
    assert_eq!(session.take::<f64>("A")?.as_ptr(), address);
    Ok(())
}

#[test]
fn a_borrowed_array_is_read_where_it_lies() -> Result<(), Error> {
    let options = options().function("address(X: [n, d]) -> int", |args| {
        Ok((args.get::<ArrayView2<f64>>("X")?.as_ptr().addr() as i64).into())
    })?;
    let program = Program::compile(&options, "at = address(A)", &[("A", "[n, d]")], &["at"])?;
    let a = counting(6, 5);
    let row = a.row(2);
    for view in [a.view(), a.t(), a.slice(s![2..4, ..]), row.broadcast((7, 5)).unwrap()] {
        assert_eq!(program.run([view.into()])?.get::<i64>("at")?, view.as_ptr().addr() as i64);
    }
    Ok(())
}

#[test]
fn a_borrowed_array_is_never_written_or_kept() -> Result<(), Error> {
    let sources = [
        "B = A",
        "B = A'",
        "B = A[1:3, :]",
        "B = A + 1",
        "A += 1; B = A",
        "A[0, 0] = 5; B = A",
        "for i in 0..n { A[i, 0] = -1 }; B = A",
        "A[1:, :] = A[:-1, :]; B = A",
        "A[[0; 2], :] += 1; B = A",
        "A[A > 3] = 0; B = A",
        "B = [A[:-1, :]; ones(1, d)]",
        "B = sort(A, axis=0, descending=true)",
        "B = lu(A)[2]",
    ];
    for source in sources {
        let (program, mut a) = (compile(source, &["B"]), counting(20, 10));
        let outputs = program.run([(&a).into()])?;
        assert_eq!(a, counting(20, 10), "{source}");
        a.fill(f64::NAN);
        let expected = program.run([counting(20, 10).into()])?.take::<f64>("B")?;
        assert_eq!(outputs.get::<ArrayView2<f64>>("B")?, expected, "{source}");
    }

    let (mut session, mut a) = (Session::new(&options()), counting(2, 2));
    session.set("A", &a)?;
    a.fill(f64::NAN);
    assert_eq!(session.take::<f64>("A")?, counting(2, 2));
    Ok(())
}

#[test]
fn every_layout_gives_the_right_answer() -> Result<(), Error> {
    let source = "same = A; G = A' @ A; sums = sum(A, axis=1); J = [A; A]; A *= 2";
    let program = compile(source, &["same", "G", "sums", "J", "A"]);
    let check = |value: Value, a: ArrayView2<f64>| {
        let mut outputs = program.run([value])?;
        let (rows, cols) = a.dim();
        let sums = Array2::from_shape_fn((rows, 1), |(row, _)| a.row(row).sum());
        assert_eq!(outputs.take::<f64>("G")?, a.t().dot(&a));
        assert_eq!(outputs.take::<f64>("sums")?, sums);
        assert_eq!(outputs.take::<f64>("A")?, &a * 2.0);
        assert_eq!(outputs.take::<f64>("same")?, a);
        let twice = Array2::from_shape_fn((2 * rows, cols), |(row, col)| a[[row % rows, col]]);
        assert_eq!(outputs.take::<f64>("J")?, twice);
        Ok::<_, Error>(())
    };
    let cuts = [(0, 12, 1), (0, 12, -1), (1, 12, 2), (2, 11, -3), (4, 5, 1), (4, 5, -1), (3, 3, 1)];
    for base in [counting(12, 12), counting(12, 12).reversed_axes()] {
        for (top, bottom, down) in cuts {
            for (left, right, across) in cuts {
                let cut = s![top..bottom; down, left..right; across];
                check(base.slice(cut).into(), base.slice(cut))?;
                check(base.clone().slice_move(cut).into(), base.slice(cut))?;
            }
        }
    }
    let entries = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    for strides in [(0, 1), (1, 0), (0, 0), (0, 2), (1, 1)] {
        let view = ArrayView2::from_shape((4, 3).strides(strides), &entries).unwrap();
        check(view.into(), view)?;
    }
    Ok(())
}

#[test]
fn each_element_type_makes_the_round_trip() {
    fn check<T: Element + PartialEq + std::fmt::Debug>(name: &str, a: Array2<T>) {
        let mut session = Session::new(&options());
        session.set("A", a.clone()).unwrap();
        let printed = session.eval("B = [A; A]'; print(dtype(B))").unwrap().printed;
        assert_eq!(printed.trim(), name);
        assert_eq!(session.take::<T>("B").unwrap().slice(s![.., 1..]), a.t());
    }
    check("f64", array![[1.5f64, -2.0]]);
    check("f32", array![[1.5f32, -2.0]]);
    check("i64", array![[i64::MAX, -2]]);
    check("i32", array![[i32::MIN, 2]]);
    check("u8", array![[255u8, 2]]);
    check("bool", array![[true, false]]);
}
