//! Where matrices are kept.

use super::Call;
use super::Rule::Direct;
use crate::emit::{Builder, Checked, Ty, Val};
use crate::ir::{Op, Routine};

table! {
    /// A copy of `x` on the device, leaf by leaf through containers; large work on it runs there. Under
    /// `--device cpu` it opens the first GPU, and fails if there is none. Under `--device auto`
    /// with no GPU it is `x`. Other choices of `--device` move matrices without it.
    "gpu(x)" => Direct(|b, call| moved(b, call, Routine::ToDevice)),
        "A = ones(2, 2)\nif arg(\"gpu\", false) { A = gpu(A) }\nsum(A)";
    /// A copy of `x` on the host, leaf by leaf through containers.
    "cpu(x)" => Direct(|b, call| moved(b, call, Routine::ToHost)), "cpu((W = eye(2), rate = 0.1)).W";
    /// Where a matrix was made or last changed: `"cpu"`, or a device such as `"cuda:0"`. Reading it
    /// elsewhere keeps a copy there, and does not change this.
    "device(x)" => Direct(device), "device(cpu(eye(2)))";
    /// Waits until the device has done all the work that is queued. `clock()` does so too.
    "sync()" => Direct(|b, _| Ok(b.emit_effect(Op::Routine(Routine::Sync), &[]))),
        "A = eye(2) * 2\nsync()\nsum(A)";
}

fn moved(b: &mut Builder, call: &Call, routine: Routine) -> Checked<Val> {
    b.map_leaves(&[call["x"].clone()], |b, leaves| {
        let (leaf, _) = b.numeric(&leaves[0])?;
        let is_matrix = leaf.ty.as_matrix().is_some();
        Ok(if is_matrix { b.emit(Op::Routine(routine), &leaf.ids, leaf.ty.clone()) } else { leaf })
    })
}

fn device(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (x, _) = b.numeric(&call["x"])?;
    Ok(match x.ty.as_matrix() {
        Some(_) => b.emit(Op::Routine(Routine::DeviceOf), &x.ids, Ty::Str(None)),
        None => b.string("cpu"),
    })
}
