//! mimalloc, since a render makes and frees many small values, on which the system's allocator spends a fifth of the time.
//!
//! The `mimalloc` crate asks for every block with an alignment. That way is slower, and often takes a size larger.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};

use libmimalloc_sys as sys;

pub struct Allocator;

/// SQLite's caches come from glibc, which gives each thread a heap. A page that one thread frees is then of no use to the
/// next, so under a pool of threads every heap creeps towards the size of the caches.
pub fn share_c_heap() {
    // SAFETY: this only sets a parameter of `malloc`, under its lock.
    unsafe { nix::libc::mallopt(nix::libc::M_ARENA_MAX, 1) };
}

/// Every block is aligned for a pointer.
fn is_aligned_anyway(layout: Layout) -> bool {
    layout.align() <= align_of::<usize>()
}

// SAFETY: each method hands its own contract on to the function of mimalloc that has the same one.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (size, align) = (layout.size(), layout.align());
        // SAFETY: these take any size, and `align` is a power of two.
        unsafe { if is_aligned_anyway(layout) { sys::mi_malloc(size) } else { sys::mi_malloc_aligned(size, align) } }
            .cast()
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { sys::mi_zalloc_aligned(layout.size(), layout.align()) }.cast()
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the caller promises that the block is ours, and is not used again.
        unsafe { sys::mi_free(block.cast()) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that the block is ours. For a pointer's alignment this is plain `mi_realloc`.
        unsafe { sys::mi_realloc_aligned(block.cast(), size, layout.align()) }.cast()
    }
}
