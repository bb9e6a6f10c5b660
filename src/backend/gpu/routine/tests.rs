//! Random operands of every layout, on the CPU and on the first device of each kind.

use super::{run, runs};
use crate::backend::choice::Choice;
use crate::backend::cpu::Cpu;
use crate::backend::gpu::{Device, fetch};
use crate::backend::{Context, RandomState};
use crate::ir::Routine::{self, *};
use crate::value::{DType, Element, Matrix, Range, Scalar, Value};
use fastrand::Rng;

struct Maker {
    rng: Rng,
    /// Where to leave about half of the matrices.
    device: Option<Device>,
    dtype: DType,
}

impl Maker {
    fn size(&mut self) -> usize {
        [0, 1, 1, 2, 3, 5, 8, 9, 17, 33, 70][self.rng.usize(..11)]
    }

    /// At most one is long.
    fn sizes<const N: usize>(&mut self) -> [usize; N] {
        let mut sizes = [(); N].map(|()| self.size());
        if self.rng.usize(..3) == 0 {
            sizes = sizes.map(|size| if self.rng.bool() { size.min(3) } else { size.min(17) });
            sizes[self.rng.usize(..N)] = self.rng.usize(250..5000);
        }
        sizes
    }

    fn view(&mut self, dtype: DType, shape: [usize; 2], entry: &dyn Fn(&mut Rng) -> f64) -> Value {
        let rng = &mut self.rng;
        let transposes = rng.bool();
        let [rows, cols] = if transposes { [shape[1], shape[0]] } else { shape };
        let ranges = [rows, cols].map(|len| match rng.usize(..10) {
            0 => Range::new(0, 1),
            1 => Range { start: 1, len, step: 2 },
            2 => Range::new(2, len),
            _ => Range::new(0, len),
        });
        let [height, width] = ranges.map(|range| range.start + range.len * range.step);
        let entries = Vec::from_iter((0..height * width).map(|_| Scalar::Float(entry(rng))));
        let mut whole = Matrix::from_scalars(dtype, height, width, &entries);
        if let (true, Some(device)) = (rng.bool(), &self.device) {
            device.writing(&mut whole).unwrap();
        }
        let view = whole.slice(ranges[0], ranges[1]).broadcast(rows, cols).unwrap();
        if transposes { view.transposed() } else { view }.into()
    }

    /// Sums of these are exact in any order.
    fn data(&mut self, shape: [usize; 2]) -> Value {
        let scale = if self.dtype.is_integer() && self.rng.bool() { 5e8 } else { 1.0 };
        self.view(self.dtype, shape, &|rng| f64::from(rng.i32(-4..=4)) * scale)
    }

    fn among(&mut self, shape: [usize; 2], common: &[f64], rare: &[f64]) -> Value {
        let odds = shape[0] * shape[1] + 2;
        self.view(self.dtype, shape, &|rng| {
            let pool = if rng.usize(..odds) == 0 { rare } else { common };
            pool[rng.usize(..pool.len())]
        })
    }

    fn indices(&mut self, shape: [usize; 2], limit: usize) -> Value {
        let (limit, slack) = (limit.max(1) as i32, if self.rng.usize(..10) == 0 { 3 } else { 0 });
        self.view(DType::I64, shape, &|rng| rng.i32(-slack..limit + slack).into())
    }

    fn vector(&mut self, len: usize, limit: usize) -> Value {
        match self.rng.usize(..40) {
            0 => self.indices([len + 1, 2], limit),
            1 => self.indices([len + 1, 1], limit),
            2..8 => Matrix::from_vec(len, 1, (0..len as i64).collect()).into(),
            8..20 => self.indices([1, len], limit),
            _ => self.indices([len, 1], limit),
        }
    }

    fn operands(&mut self, routine: Routine) -> Vec<Value> {
        const WILD: [f64; 3] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
        let ([n, m, k], axis) = (self.sizes(), self.rng.usize(..2));
        let int = |size: usize| Value::from(size as i64);
        let mask = |maker: &mut Self| maker.view(DType::Bool, [n, m], &|rng| rng.u8(..2).into());
        match routine {
            MatMul => vec![self.data([n, k]), self.data([k, m])],
            MatMulZeroLeft | MatMulZeroRight => {
                [[n, k], [k, m]].map(|shape| self.among(shape, &[0.0, 1.0, -2.0], &WILD)).into()
            }
            JoinRows => [n, k.min(1), k].map(|rows| self.data([rows, m])).into(),
            JoinCols => [n, k.min(1), k].map(|cols| self.data([m, cols])).into(),
            Iota => vec![int(n)],
            Diag => vec![self.data([n.min(70), 1 + k / 70])],
            Diagonal => vec![self.data([n, m])],
            Tril | Triu => vec![self.data([n, m]), [i64::MIN, -2, 0, 1, i64::MAX][k % 5].into()],
            Flip => vec![self.data([n, m]), int(axis)],
            GatherRows => vec![self.data([n, m]), self.vector(k, n)],
            GatherCols => vec![self.data([n, m]), self.vector(k, m)],
            GatherAt => vec![self.data([n, m]), self.vector(k, n), self.vector(k, m)],
            GatherAlong => {
                let positions = self.indices([[k, m], [n, k]][axis], [n, m][axis]);
                vec![self.data([n, m]), positions, int(axis)]
            }
            PutBlock | AddBlock => {
                let [i, j] = self.sizes();
                vec![self.data([n, m]), self.data([i, j]), self.vector(i, n), self.vector(j, m)]
            }
            PutAt | AddAt => {
                vec![self.data([n, m]), self.data([k, 1]), self.vector(k, n), self.vector(k, m)]
            }
            Compress => vec![self.data([n, m]), mask(self)],
            Find => vec![mask(self)],
            WholeNumbers => {
                let edge = 2f64.powi(63);
                vec![self.among([n, m], &[0.0, -7.0, 1e15, -edge], &[0.5, edge, WILD[0], WILD[1]])]
            }
            OneHot => vec![self.vector(n, m), int(m)],
            CumSum => vec![self.among([n, m], &[-0.0, 1.0, -3.0, 1e8, -1e8], &WILD), int(axis)],
            CumProd => {
                let rare = [0.0, WILD[0], WILD[1]];
                vec![self.among([n, m], &[1.0, -1.0, 1.01, 1.0 / 1.01, 1.0003], &rare), int(axis)]
            }
            Uniform | Normal => vec![int(n), int(m)],
            RandInt => {
                let (low, high) = [(1, 7), (3, 3), (i64::MIN, 1), (i64::MIN, i64::MAX)][k % 4];
                vec![int(n), int(m), low.into(), high.into()]
            }
            _ => panic!("{routine:?} has no operands here"),
        }
    }
}

fn dtypes(routine: Routine) -> &'static [DType] {
    match routine {
        CumSum | CumProd => &DType::ALL[3..],
        _ if routine.signature().contains('F') => &DType::ALL[4..],
        _ if routine.signature().contains('T') => &DType::ALL,
        _ => &[DType::I64],
    }
}

fn compare(device: &Device, routine: Routine, dtype: DType, seed: u64) {
    let [want, got] = [None, Some(device)].map(|device| {
        let mut maker = Maker { rng: Rng::with_seed(seed), device: device.cloned(), dtype };
        let (args, context) = (&mut maker.operands(routine), &mut Context::default());
        context.random = RandomState { seed: seed.wrapping_neg(), drawn: u64::from(u32::MAX) };
        let results = match device {
            Some(device) => run(device, routine, dtype, args, context),
            None => Cpu::default().routine(routine, dtype, args, context),
        };
        let result = results.map_err(|fault| fault.to_string())?[0].as_matrix().unwrap().clone();
        fetch(&result, &context.memory).unwrap();
        Ok::<_, String>(((result.dtype(), result.shape(), context.random.drawn), result))
    });
    let case = format!("{routine:?} of {dtype}, seed {seed}");
    assert_eq!(got.as_ref().map(|got| got.0), want.as_ref().map(|want| want.0), "{case}");
    let (Ok((_, got)), Ok((_, want))) = (got, want) else { return };
    let tolerance = match (routine, dtype) {
        (Normal | CumProd, DType::F32) => 2e-7,
        (Normal, _) => 2e-15,
        (CumProd, _) => 1e-12,
        _ => 0.0,
    };
    for (got, want) in got.scalars().zip(want.scalars()) {
        let [x, y] = [got, want].map(f64::from_scalar);
        let close = dtype.is_float() && (x - y).abs() <= tolerance * y.abs();
        assert!(got == want || close || x.is_nan() && y.is_nan(), "{case}: {got:?}, not {want:?}");
    }
}

fn each_device(test: impl Fn(&Device)) {
    let open = |name: &str| name.parse::<Choice>().ok()?.open(Default::default()).ok()?;
    let tested = ["cuda", "opencl"].into_iter().filter_map(open).map(|device| test(&device));
    assert!(tested.count() > 0, "no device was found");
}

fn on(device: &Device, routine: Routine, operands: impl Into<Vec<Value>>) -> Matrix {
    let results = run(device, routine, DType::F64, &mut operands.into(), &mut Context::default());
    results.unwrap()[0].as_matrix().unwrap().clone()
}

fn floats(matrix: &Matrix) -> Vec<f64> {
    fetch(matrix, &Default::default()).unwrap();
    matrix.scalars().map(f64::from_scalar).collect()
}

fn column<T: Element>(entries: impl IntoIterator<Item = T>) -> Value {
    let entries = Vec::from_iter(entries);
    Matrix::from_vec(entries.len(), 1, entries).into()
}

#[test]
#[ignore = "needs a device"]
fn results_and_faults_are_the_cpus() {
    each_device(|device| {
        for &routine in Routine::ALL.iter().filter(|&&routine| runs(routine)) {
            for &dtype in dtypes(routine).iter().filter(|&&dtype| device.need(dtype).is_ok()) {
                (0..25).for_each(|seed| compare(device, routine, dtype, seed));
            }
        }
    });
}

#[test]
#[ignore = "needs a device"]
fn appending_a_row_seldom_copies_the_others() {
    each_device(|device| {
        let (mut grown, before) = (column([0f32]), device.traffic());
        for row in 1..1000 {
            grown = on(device, JoinRows, [grown, column([row as f32])]).into();
        }
        assert!(device.traffic().launches - before.launches < 1050);
        assert_eq!(floats(grown.as_matrix().unwrap()), Vec::from_iter((0..1000).map(f64::from)));
    });
}

#[test]
#[ignore = "needs a device"]
fn a_zero_outlasts_pieces_of_a_product_that_overflow() {
    each_device(|device| {
        let products = on(device, CumProd, [column((0..1000).map(|k| k as f32)), 0.into()]);
        assert_eq!(floats(&products), [0.0; 1000]);
    });
}

#[test]
#[ignore = "needs a device"]
fn long_sums_keep_their_last_terms() {
    const LEN: usize = 300_000;
    each_device(|device| {
        let (tenths, zeros) = (column(vec![0.1f32; LEN]), column(vec![0i64; LEN]));
        let ones = Matrix::from_vec(1, LEN, vec![1f32; LEN]).into();
        let sums = [
            on(device, MatMul, [ones, tenths.clone()]),
            on(device, CumSum, [tenths.clone(), 0.into()]),
            on(device, AddAt, [column([0f32]), tenths, zeros.clone(), zeros]),
        ];
        for sum in sums.iter().map(|sums| floats(sums).pop().unwrap()) {
            assert!((sum - 30_000.0).abs() < 0.3, "{sum}");
        }
    });
}
