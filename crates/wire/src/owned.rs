//! An object of AWS-LC's, for the code that calls it past its safe wrapper.
#![allow(unsafe_code)]

use std::ptr::NonNull;

/// Freed when dropped.
pub struct Owned<T>(NonNull<T>, unsafe extern "C" fn(*mut T));

impl<T> Owned<T> {
    /// `pointer` must be fresh from the library, and `free` the function for its type.
    pub fn new(pointer: *mut T, free: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        NonNull::new(pointer).map(|pointer| Self(pointer, free))
    }

    pub fn get(&self) -> *mut T {
        self.0.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer came with this function to free it, and nothing else owns it.
        unsafe { (self.1)(self.get()) }
    }
}
