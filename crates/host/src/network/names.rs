//! Host names, by the system's resolver.
// Neither the standard library nor `nix` has canonical names, lookups by family, or reverse lookups.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::net::IpAddr;
use std::{mem, ptr};

use nix::sys::socket::{SockaddrLike, SockaddrStorage};

unsafe extern "C" {
    fn gethostbyaddr_r(
        address: *const c_void,
        length: libc::socklen_t,
        family: c_int,
        entry: *mut libc::hostent,
        buffer: *mut c_char,
        buffer_length: usize,
        result: *mut *mut libc::hostent,
        error: *mut c_int,
    ) -> c_int;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Any,
    V4,
    V6,
}

/// What a name stands for. It is empty if the name is unknown.
#[derive(Debug, Default)]
pub struct Resolved {
    pub canonical_name: Option<String>,
    pub addresses: Vec<IpAddr>,
}

pub fn hostname() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn resolve(name: &str, family: Family) -> Resolved {
    let (mut resolved, mut list) = (Resolved::default(), ptr::null_mut());
    let Ok(name) = CString::new(name) else { return resolved };
    // SAFETY: zeroes are a valid `addrinfo`, and the usual start for hints.
    let mut hints: libc::addrinfo = unsafe { mem::zeroed() };
    (hints.ai_flags, hints.ai_socktype) = (libc::AI_CANONNAME, libc::SOCK_STREAM);
    hints.ai_family = match family {
        Family::Any => libc::AF_UNSPEC,
        Family::V4 => libc::AF_INET,
        Family::V6 => libc::AF_INET6,
    };
    // SAFETY: the list is read only after a success, by the lengths that it gives, and is freed once, afterwards.
    unsafe {
        if libc::getaddrinfo(name.as_ptr(), ptr::null(), &hints, &mut list) == 0 {
            for entry in std::iter::successors(list.as_ref(), |entry| entry.ai_next.as_ref()) {
                resolved.canonical_name = resolved.canonical_name.or(text(entry.ai_canonname));
                resolved
                    .addresses
                    .extend(SockaddrStorage::from_raw(entry.ai_addr, Some(entry.ai_addrlen)).and_then(ip));
            }
            libc::freeaddrinfo(list);
        }
    }
    resolved
}

fn ip(socket: SockaddrStorage) -> Option<IpAddr> {
    socket.as_sockaddr_in().map(|v4| v4.ip().into()).or(socket.as_sockaddr_in6().map(|v6| v6.ip().into()))
}

/// # Safety
/// `pointer` is null, or leads to a C string.
unsafe fn text(pointer: *const c_char) -> Option<String> {
    // SAFETY: the caller vouches for a pointer that is not null.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}

/// The name of an address, then its aliases.
pub fn names_of(address: IpAddr) -> Vec<String> {
    let (family, octets) = match address {
        IpAddr::V4(v4) => (libc::AF_INET, v4.octets().to_vec()),
        IpAddr::V6(v6) => (libc::AF_INET6, v6.octets().to_vec()),
    };
    let (mut buffer, mut found, mut error) = (vec![0usize; 1 << 13], ptr::null_mut(), 0);
    let (length, room) = (octets.len() as libc::socklen_t, size_of_val(&*buffer));
    // SAFETY: each pointer goes with its true length. After a success `entry` points into `buffer`, which
    // outlives the reading, and its list of aliases ends with a null.
    unsafe {
        let mut entry: libc::hostent = mem::zeroed();
        let (address, buffer) = (octets.as_ptr().cast(), buffer.as_mut_ptr().cast());
        if gethostbyaddr_r(address, length, family, &mut entry, buffer, room, &mut found, &mut error) != 0
            || found.is_null()
        {
            return Vec::new();
        }
        let alias = |index| (!entry.h_aliases.is_null()).then(|| text(entry.h_aliases.add(index).read_unaligned()))?;
        text(entry.h_name).into_iter().chain((0..).map_while(alias)).collect()
    }
}

/// As Python's `socket.getfqdn`: of the names of the host's address, the first that has a dot.
pub fn qualified(name: &str) -> String {
    let names = resolve(name, Family::Any).addresses.first().copied().map(names_of).unwrap_or_default();
    names.iter().find(|name| name.contains('.')).or(names.first()).map_or(name, String::as_str).into()
}

/// The sorted, qualified names of all addresses but the loopback ones. A few lookups run at a time.
pub fn of_this_machine() -> rocksalt_core::Result<Vec<String>> {
    const AT_A_TIME: usize = 8;
    let mut addresses = super::addresses(&super::interfaces()?);
    addresses.retain(|address| !address.is_loopback());
    let mut names = std::collections::BTreeSet::new();
    for batch in addresses.chunks(AT_A_TIME) {
        std::thread::scope(|scope| {
            let look_up = |address: &IpAddr| names_of(*address).first().map(|name| qualified(name));
            let lookups: Vec<_> = batch.iter().map(|address| scope.spawn(move || look_up(address))).collect();
            names.extend(lookups.into_iter().filter_map(|lookup| lookup.join().ok()?));
        });
    }
    Ok(names.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_resolves_only_in_its_own_family() {
        assert_eq!(resolve("127.0.0.1", Family::V4).addresses, [IpAddr::from([127, 0, 0, 1])]);
        assert!(resolve("127.0.0.1", Family::V6).addresses.is_empty());
    }
}
