//! Password hashes, by the library that also checks them at login.

use std::ffi::{CStr, CString, c_char};
use std::sync::{Mutex, PoisonError};

use rocksalt_core::{Error, Result};

type Crypt = unsafe extern "C" fn(*const c_char, *const c_char) -> *const c_char;

/// `crypt(3)`. `None` if the library refuses the setting, which names the method and the salt.
#[allow(unsafe_code)]
pub fn crypt(password: &str, setting: &str) -> Result<Option<String>> {
    static RESULT_BUFFER: Mutex<()> = Mutex::new(());
    let (Ok(password), Ok(setting)) = (CString::new(password), CString::new(setting)) else {
        return Err(Error::exception("ValueError", "embedded null character"));
    };
    let crypt = load().ok_or_else(|| Error::command("Passwords cannot be hashed without the system's libcrypt"))?;
    let _held = RESULT_BUFFER.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: both arguments are C strings. The result is null or a C string that lasts while the lock is held.
    let hash = unsafe { crypt(password.as_ptr(), setting.as_ptr()).as_ref().map(|start| CStr::from_ptr(start)) };
    Ok(hash.map(|hash| hash.to_string_lossy().into_owned()).filter(|hash| !hash.starts_with('*')))
}

/// Loaded on first use, so that neither the build nor start-up needs it.
#[allow(unsafe_code)]
fn load() -> Option<Crypt> {
    // SAFETY: the names are C strings, the library is never unloaded, and `Crypt` is the function's type in POSIX.
    [c"libcrypt.so.1", c"libcrypt.so.2"].into_iter().find_map(|name| unsafe {
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY);
        let symbol = (!library.is_null()).then(|| libc::dlsym(library, c"crypt".as_ptr()))?;
        std::mem::transmute::<*mut libc::c_void, Option<Crypt>>(symbol)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_that_of_the_specification() {
        let expected = "$5$saltstring$5B8vYYiY.CVt1RlTTf8KbXBH3hsxY/GNooZaBBGWEc5";
        assert_eq!(crypt("Hello world!", "$5$saltstring").unwrap().as_deref(), Some(expected));
        assert_eq!(crypt("Hello world!", "$unknown$").unwrap(), None);
    }
}
