//! How opcodes and types are spelt.

use crate::diagnostic::{Code, Diagnostic};
use crate::ir::{Chart, FunctionId, Op, Size, Type};
use crate::ops::{AggregateOp, Axis, BinaryOp, UnaryOp, UpdateOp};
use std::sync::Arc;

impl Op {
    pub fn opcode(&self) -> String {
        let name = match self {
            Op::Unary(op) => return format!("unary.{}", op.name()),
            Op::Binary(op) => return format!("binary.{}", op.name()),
            Op::Aggregate(op, axis) => return format!("aggregate.{}.{}", op.name(), axis.name()),
            Op::Update(op) => return format!("update.{}", op.name()),
            Op::Plot(chart) => return format!("plot.{}", chart.name()),
            Op::Scalar(_) | Op::Str(_) | Op::Matrix(_) => "const",
            Op::Placeholder => "placeholder",
            Op::Select => "select",
            Op::Cast => "cast",
            Op::Reshape { by_row: true } => "reshape.by_row",
            Op::Reshape { by_row: false } => "reshape.by_column",
            Op::Transpose => "transpose",
            Op::Broadcast { rows: true, cols: true } => "broadcast.both",
            Op::Broadcast { rows: true, cols: false } => "broadcast.rows",
            Op::Broadcast { rows: false, cols: true } => "broadcast.columns",
            Op::Broadcast { rows: false, cols: false } => "broadcast.none",
            Op::Fill => "fill",
            Op::Dim(0) => "rows",
            Op::Dim(_) => "cols",
            Op::Slice => "slice",
            Op::Get => "get",
            Op::Set => "set",
            Op::Routine(routine) => routine.name(),
            Op::List => "list.new",
            Op::Len => "list.len",
            Op::Append => "list.append",
            Op::Pop => "list.pop",
            Op::Item => "list.item",
            Op::Swap => "list.swap",
            Op::Pack => "pack",
            Op::Unpack => "unpack",
            Op::ZerosLike => "zeros_like",
            Op::Accumulate => "accumulate",
            Op::Format(_) => "format",
            Op::Concat => "concat",
            Op::Print => "print",
            Op::Clock => "clock",
            Op::Load(_) => "load",
            Op::Save(_) => "save",
            Op::LoadLeaves(_) => "load.leaves",
            Op::SaveLeaves(_) => "save.leaves",
            Op::Levels(_) => "levels",
            Op::Host(function) => function.name(),
            Op::Require(_) => "require",
            Op::If => "if",
            Op::Loop => "loop",
            Op::Call(_) => "call",
            Op::Forward(_) => "forward",
            Op::Backward(_) => "backward",
            Op::StopGrad => "stop_grad",
            Op::Kernel(_) => "kernel",
            Op::Sweep(_) => "sweep",
        };
        name.into()
    }
}

/// One of each opcode that the text may hold, with a blank for what its operands will say.
pub fn opcodes() -> Vec<Op> {
    use Op::*;
    let both = [true, false];
    let mut ops = vec![Scalar(crate::value::Scalar::Int(0)), Placeholder, Select, Cast];
    ops.extend(BinaryOp::ALL.iter().copied().map(Binary));
    ops.extend(UnaryOp::ALL.iter().copied().map(Unary));
    for &op in AggregateOp::ALL {
        ops.extend([Axis::Whole, Axis::EachColumn, Axis::EachRow].map(|axis| Aggregate(op, axis)));
    }
    ops.extend(UpdateOp::ALL.iter().copied().map(Update));
    ops.extend(both.map(|by_row| Reshape { by_row }));
    ops.extend(both.iter().flat_map(|&rows| both.map(|cols| Broadcast { rows, cols })));
    ops.extend([Transpose, Fill, Dim(0), Dim(1), Slice, Get, Set]);
    ops.extend(crate::ir::Routine::ALL.iter().copied().map(Routine));
    ops.extend([List, Len, Append, Pop, Item, Swap, Pack, Unpack, ZerosLike, Accumulate]);
    ops.extend([Format(None), Concat, Print, Clock]);
    ops.extend([Load, Save, Levels].map(|file| file(Arc::default())));
    ops.extend([LoadLeaves, SaveLeaves].map(|file| file(crate::ir::Layout::None.into())));
    ops.extend(Chart::ALL.iter().copied().map(Plot));
    ops.push(Require(Arc::new(Diagnostic::error(Code::Raised, "a requirement failed"))));
    ops.extend([If, Loop, Call(FunctionId(0)), StopGrad]);
    ops
}

impl Type {
    /// As the text form spells it, with `size` spelling each size.
    pub fn show(&self, size: &mut impl FnMut(&Size) -> String) -> String {
        match self {
            Type::Bool => "bool".into(),
            Type::Int => "int".into(),
            Type::Float => "float".into(),
            Type::Str => "string".into(),
            Type::Matrix(dtype, [rows, cols]) => format!("{dtype}[{}, {}]", size(rows), size(cols)),
            Type::List(item) => format!("list({})", item.show(size)),
            Type::Pack => "pack".into(),
        }
    }

    /// Like `show`, with every size unknown.
    pub fn kind(&self) -> String {
        self.show(&mut |_| "_".into())
    }
}
