//! faer's sparse factorisations, each refused once its size is known if it cannot be afforded.
//! They run on one thread, so that the rounding does not vary.

use crate::backend::Fault;
use crate::backend::cpu::routine::job::{Done, Job};
use crate::backend::cpu::routine::linalg::{refuse_operations, workspace};
use crate::ir::Routine;
use crate::value::{Charge, OutOfMemory, Pattern};
use faer::dyn_stack::{MemStack, StackReq};
use faer::perm::PermRef;
use faer::sparse::linalg::cholesky::{self, LltRef, SymbolicCholeskyRaw, SymmetricOrdering};
use faer::sparse::linalg::{LuError, lu, qr};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Conj, MatMut, Par, Side};

/// Replaces a vector `x` by `inv(A) @ x`, or when told so by `inv(A') @ x`.
pub type Inverse<'a> = Box<dyn Fn(&mut [f64], bool) -> Done + Sync + 'a>;

/// `None` unless the symmetric matrix is positive definite. No row may be empty.
pub fn cholesky<'a>(
    job: Job<'a>,
    a: &Pattern,
    values: &[f64],
) -> Result<Option<Inverse<'a>>, Fault> {
    let (mut charge, structure) = (ordering_charge(job, a)?, transpose_of(a));
    let ordering = SymmetricOrdering::Amd;
    let symbolic =
        cholesky::factorize_symbolic_cholesky(structure, Side::Upper, ordering, Default::default())
            .map_err(|_| exhausted(&charge))?;
    let (entry_bytes, operations) = match symbolic.raw() {
        SymbolicCholeskyRaw::Simplicial(_) => (16, symbolic.len_val() as f64),
        SymbolicCholeskyRaw::Supernodal(nodes) => {
            let cost = |node: usize| {
                let width = (nodes.supernode_end()[node] - nodes.supernode_begin()[node]) as f64;
                let below = nodes.supernode(node).pattern().len() as f64;
                width * (width * width / 3.0 + below * (width + below))
            };
            (8, (0..nodes.n_supernodes()).map(cost).sum())
        }
    };
    afford(job, a, &mut charge, symbolic.len_val().saturating_mul(entry_bytes), operations)?;
    let needed = symbolic.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default());
    let (mut scratch, mut factor) = (workspace(job, needed)?, vec![0.0; symbolic.len_val()]);
    let outcome = symbolic.factorize_numeric_llt(
        &mut factor,
        SparseColMatRef::new(structure, values),
        Side::Upper,
        Default::default(),
        Par::Seq,
        MemStack::new(&mut scratch),
        Default::default(),
    );
    if outcome.is_err() {
        return Ok(None);
    }
    Ok(Some(Box::new(move |x, _| {
        let _held = &charge;
        let mut scratch = workspace(job, symbolic.solve_in_place_scratch::<f64>(1, Par::Seq))?;
        let (llt, stack) = (LltRef::new(&symbolic, &factor), MemStack::new(&mut scratch));
        llt.solve_in_place_with_conj(Conj::No, column(x), Par::Seq, stack);
        Ok(())
    })))
}

/// With partial pivoting. `values` go with `turned`, the pattern of the transpose, and neither
/// pattern may have an empty row. After a pivot of 0, no solution is finite.
pub fn lu<'a>(
    job: Job<'a>,
    a: &Pattern,
    turned: &Pattern,
    values: &[f64],
) -> Result<Inverse<'a>, Fault> {
    let (mut charge, structure) = (ordering_charge(job, a)?, transpose_of(turned));
    let symbolic =
        lu::factorize_symbolic_lu(structure, Default::default()).map_err(|_| exhausted(&charge))?;
    let counts = fill_bounds(job, structure, transpose_of(a), symbolic.col_perm())?;
    let operations = counts.iter().map(|&count| (count as f64).powi(2)).sum();
    // There are two factors, in which neighbouring entries often share an index.
    afford(job, a, &mut charge, counts.iter().sum::<usize>().saturating_mul(24), operations)?;
    let needed = symbolic.factorize_numeric_lu_scratch::<f64>(Par::Seq, Default::default());
    let (mut scratch, mut numeric) = (workspace(job, needed)?, lu::NumericLu::new());
    let (matrix, stack) = (SparseColMatRef::new(structure, values), MemStack::new(&mut scratch));
    match symbolic.factorize_numeric_lu(&mut numeric, matrix, Par::Seq, stack, Default::default()) {
        Err(LuError::SymbolicSingular { .. }) => return Err(Fault::Singular),
        Err(LuError::Generic(_)) => return Err(exhausted(&charge)),
        Ok(_) => {}
    }
    Ok(Box::new(move |x, transposed| {
        let _held = &charge;
        let needed = symbolic.solve_in_place_scratch::<f64>(1, Par::Seq);
        let needed = needed.or(symbolic.solve_transpose_in_place_scratch::<f64>(1, Par::Seq));
        let mut scratch = workspace(job, needed)?;
        let (lu, stack) =
            (lu::LuRef::new_unchecked(&symbolic, &numeric), MemStack::new(&mut scratch));
        match transposed {
            true => lu.solve_transpose_in_place_with_conj(Conj::No, column(x), Par::Seq, stack),
            false => lu.solve_in_place_with_conj(Conj::No, column(x), Par::Seq, stack),
        }
        Ok(())
    }))
}

/// The column counts of the Cholesky factor of `A' @ A`, which bound `L` and `U` whatever the pivots.
fn fill_bounds(
    job: Job,
    a: SymbolicSparseColMatRef<usize>,
    turned: SymbolicSparseColMatRef<usize>,
    ordering: PermRef<usize>,
) -> Result<Vec<usize>, Fault> {
    let order = a.nrows();
    let needed = StackReq::any_of(&[
        qr::col_etree_scratch::<usize>(order, order),
        qr::postorder_scratch::<usize>(order),
        qr::column_counts_aat_scratch::<usize>(order, order),
    ]);
    let mut scratch = workspace(job, needed)?;
    let stack = MemStack::new(&mut scratch);
    let [mut parents, mut post, mut counts, mut firsts] = [(); 4].map(|()| vec![0; order]);
    let tree = qr::col_etree(a, Some(ordering), &mut parents, stack);
    qr::postorder(&mut post, tree, stack);
    qr::column_counts_ata(&mut counts, &mut firsts, turned, Some(ordering), tree, &post, stack);
    Ok(counts)
}

/// faer reads by columns what a pattern stores by rows.
fn transpose_of(pattern: &Pattern) -> SymbolicSparseColMatRef<'_, usize> {
    let order = pattern.shape()[0];
    SymbolicSparseColMatRef::new_checked(order, order, pattern.starts(), None, pattern.columns())
}

fn column(x: &mut [f64]) -> MatMut<'_, f64> {
    let order = x.len();
    MatMut::from_column_major_slice_mut(x, order, 1)
}

/// About what faer takes for itself to choose the order of elimination.
fn ordering_charge(job: Job, a: &Pattern) -> Result<Charge, Fault> {
    let mut charge = job.context.memory.charge();
    let words = 4 * a.len() + 16 * a.shape()[0];
    charge.set(words * size_of::<usize>(), || "ordering this sparse system".into())?;
    Ok(charge)
}

fn afford(job: Job, a: &Pattern, charge: &mut Charge, bytes: usize, operations: f64) -> Done {
    let [rows, cols] = a.shape();
    job.context.interrupt.check()?;
    charge
        .set(bytes, || format!("the fill-in from factorising this sparse {rows}×{cols} matrix"))?;
    refuse_operations(job, Routine::Solve, a.shape(), operations)
}

fn exhausted(charge: &Charge) -> Fault {
    let what = "factorising this sparse matrix".into();
    OutOfMemory { what, needed: charge.bytes() as u128, available: 0 }.into()
}
