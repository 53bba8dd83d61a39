//! An allocator that counts, for the tests that promise no allocation or no huge one.

// An allocator cannot be written without `unsafe`.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

struct Counting;

thread_local!(static BYTES: Cell<usize> = const { Cell::new(0) });

// SAFETY: every call goes unchanged to the system's allocator, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES.set(BYTES.get().saturating_add(layout.size()));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The bytes that `work` asks for on this thread.
pub fn allocated_by(work: impl FnOnce()) -> usize {
    BYTES.set(0);
    work();
    BYTES.get()
}

#[test]
fn scoring_one_row_allocates_nothing() {
    let model = crate::fit(crate::MIXED);
    assert!(allocated_by(|| drop(model.row_scorer())) > 0);
    let (mut scorer, mut found) = (model.row_scorer(), [0.0; 3]);
    assert_eq!(
        allocated_by(|| found.copy_from_slice(scorer.scores(&[3.0, 1.0, 2.25]).unwrap())),
        0
    );
    crate::assert_close(
        &found,
        &crate::scores(&model, crate::MIXED).unwrap()[6..9],
        1e-12,
    );
}
