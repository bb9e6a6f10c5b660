use super::cut::{Cut, Lines, UNROLL};
use super::program::Plan;
use super::source::{Access, Variant};
use crate::backend::gpu::driver::MAX_GROUPS;
use crate::ir::{Kernel, Node, NodeOp, Output};
use crate::ops::{AggregateOp, Axis, BinaryOp, UnaryOp};
use crate::value::DType;

const KINDS: [Lines; 3] = [Lines::Rows, Lines::Columns, Lines::Tiles];

#[test]
fn a_cut_fits_its_group_and_keeps_chains_short() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..5000 {
        let shape = [(); 2].map(|()| {
            let most = 1 << random.u32(0..19);
            random.usize(1..=most)
        });
        let (kind, group) = (KINDS[random.usize(..3)], 32 << random.u32(..4));
        let cut = Cut::new(shape, kind, random.bool(), group);
        assert!((1..=group).contains(&(cut.width * cut.lanes)), "{cut:?}");
        // Along rows, nothing keeps a spare thread off the next band's lines.
        assert!(cut.across || cut.width * cut.lanes == group, "{cut:?}");
        assert!((1..=cut.blocks().min(MAX_GROUPS)).contains(&cut.groups), "{cut:?}");
        assert!(cut.span.is_multiple_of(cut.lanes * UNROLL) && cut.span / cut.lanes <= 256);
    }
}

#[test]
fn tall_wide_and_square_aggregates_all_fill_a_device() {
    for shape in [[1 << 24, 1], [1 << 22, 5], [4096, 4096], [5, 1 << 22], [1, 1 << 24]] {
        for kind in [Lines::Rows, Lines::Columns] {
            let cut = Cut::new(shape, kind, true, 256);
            assert!(cut.groups * cut.width * cut.lanes >= 1 << 18, "{cut:?}");
        }
    }
}

/// Every operation that is defined on `dtype`, with each aggregate along each axis.
fn every_operation(dtype: DType) -> Kernel {
    let mut nodes = vec![Node { dtype, op: NodeOp::Input(0) }];
    let node = |dtype: Option<DType>, op| Some(Node { dtype: dtype?, op });
    nodes
        .extend(UnaryOp::ALL.iter().filter_map(|&op| node(op.result(dtype), NodeOp::Unary(op, 0))));
    nodes.extend(
        BinaryOp::ALL.iter().filter_map(|&op| node(op.result(dtype), NodeOp::Binary(op, 0, 0))),
    );
    nodes.extend(DType::ALL[..5].iter().map(|&dtype| Node { dtype, op: NodeOp::Cast(0) }));
    let mut outputs: Vec<_> = (0..nodes.len()).map(|node| Output::Store { node }).collect();
    for &op in AggregateOp::ALL.iter().filter(|op| op.result(dtype).is_some()) {
        outputs.extend(Axis::ALL.iter().map(|&axis| Output::Aggregate { node: 0, op, axis }));
    }
    Kernel { nodes, outputs, ..Kernel::default() }
}

#[test]
fn only_f64_matrices_need_doubles() {
    for dtype in DType::ALL {
        let Plan { main, .. } = Plan::of(&every_operation(dtype)).unwrap();
        let accesses = [Access::Direct].into_iter().collect();
        let mut text =
            main.text(Variant { flat: false, accesses, words_in_memory: false }).to_string();
        text.extend(main.totals.iter().map(|total| total.join.as_str()));
        assert!(!text.contains('$'), "{text}");
        assert_eq!(text.to_lowercase().contains("f64"), dtype == DType::F64, "{text}");
        for word in text.split(|c: char| !c.is_alphanumeric() && c != '.') {
            assert!(!word.contains('.') || word.parse::<f64>().is_err(), "{word} is a double");
        }
    }
}

#[test]
fn aggregates_by_row_and_by_column_go_in_separate_launches() {
    let Plan { first, main, outputs, .. } = Plan::of(&every_operation(DType::F32)).unwrap();
    let first = first.unwrap();
    assert!(first.stores.is_empty() && first.nodes.len() == 1);
    assert!(first.totals.iter().all(|total| total.axis == Axis::EachColumn));
    assert!(main.totals.iter().all(|total| total.axis != Axis::EachColumn));
    assert_eq!(first.totals.len() + main.totals.len() + main.stores.len(), outputs);
}
