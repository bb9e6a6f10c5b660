//! Counts the calls to the allocator that a script's thread makes.

use mx::{Options, Session};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// On a new thread, which has no spare buffers.
fn allocations(body: &str, turns: i64) -> usize {
    let script = format!(
        "Z = rand(2000, 4); F = rand(4, 4) / 4; H = eye(4)[:2, :]; P = eye(4); x = rand(4, 1)
        B = rand(5, 3); V = 0 * B; kept = list(x)
        fn slope(v) {{ [v[1]; -v[0]; v[0] * v[1]; -v[3]] }}
        for t in 0..turns {{ {body} }}"
    );
    let count = move || {
        let mut session = Session::new(&Options::new().time_limit(None));
        session.set("turns", turns).unwrap();
        let before = ALLOCATIONS.get();
        session.eval(&script).unwrap();
        ALLOCATIONS.get() - before
    };
    std::thread::spawn(count).join().unwrap()
}

fn extra_allocations(body: &str) -> usize {
    // The process sets some tables up when they are first needed.
    allocations(body, 1000);
    allocations(body, 2000).saturating_sub(allocations(body, 1000))
}

#[test]
fn a_loop_over_tiny_matrices_allocates_nothing_a_turn() {
    for body in [
        "P = F @ P @ F' + eye(4); K = solve(H @ P @ H' + eye(2), H @ P)'
        x += K @ (Z[t, :2]' - H @ x); P -= K @ (H @ P); P = (P + P') / 2",
        "a = slope(x); b = slope(x + 0.01 * a); x += 0.001 * (a + 2 * b); Z[t, :] = x'",
        "D = B - B[t % 5, :]; r = norm(D, axis=1) + 1; V[t % 5, :] += sum(D / r^3, axis=0); B += V / 1e6",
        "x += 0.01 * (1 - Z[t, :] @ x)[0] * Z[t, :]'; x = [x[2:]; x[:2]] / max(1, norm(x))",
        "E = exp(P - max(P)); P = E / sum(E, axis=1); F = F * 0.5 + P; x = F[:, argmax(x)]",
    ] {
        assert_eq!(extra_allocations(body), 0, "{body}");
    }
    assert!(extra_allocations("kept = append(kept, x + t)") >= 1000);
}
