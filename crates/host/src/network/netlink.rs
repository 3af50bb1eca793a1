//! Listing the kernel's network tables, as rtnetlink(7) describes.

use std::io;
use std::os::fd::AsRawFd;

use nix::sys::socket::{self, AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType};
use rocksalt_core::{IoContext, Result};

const MESSAGE_HEADER: usize = 16;
const ATTRIBUTE_HEADER: usize = 4;
const ALIGNMENT: usize = 4;

/// One row of a table: a header of fixed size, then attributes.
pub struct Message {
    bytes: Vec<u8>,
    header_length: usize,
}

fn word_at(bytes: &[u8], at: usize) -> Option<u32> {
    bytes.get(at..)?.first_chunk().copied().map(u32::from_ne_bytes)
}

fn half_word_at(bytes: &[u8], at: usize) -> Option<u16> {
    bytes.get(at..)?.first_chunk().copied().map(u16::from_ne_bytes)
}

impl Message {
    pub fn header(&self) -> &[u8] {
        self.bytes.get(..self.header_length).unwrap_or_default()
    }

    pub fn header_word(&self, at: usize) -> Option<u32> {
        word_at(self.header(), at)
    }

    pub fn attribute(&self, kind: u16) -> Option<&[u8]> {
        let mut rest = self.bytes.get(self.header_length..)?;
        loop {
            let length = usize::from(half_word_at(rest, 0)?);
            let value = rest.get(ATTRIBUTE_HEADER..length)?;
            if half_word_at(rest, 2)? == kind {
                return Some(value);
            }
            rest = rest.get(length.next_multiple_of(ALIGNMENT)..)?;
        }
    }

    pub fn word(&self, kind: u16) -> Option<u32> {
        word_at(self.attribute(kind)?, 0)
    }

    pub fn text(&self, kind: u16) -> Option<String> {
        Some(String::from_utf8_lossy(self.attribute(kind)?).trim_end_matches('\0').into())
    }
}

/// Every row that a request such as `RTM_GETLINK` lists, for all address families.
pub fn dump(request: u16, header_length: usize) -> Result<Vec<Message>> {
    exchange(request, header_length).on("netlink")
}

fn exchange(request: u16, header_length: usize) -> io::Result<Vec<Message>> {
    let kernel =
        socket::socket(AddressFamily::Netlink, SockType::Raw, SockFlag::SOCK_CLOEXEC, SockProtocol::NetlinkRoute)?;
    let (length, flags) = (MESSAGE_HEADER + header_length, (libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16);
    let mut question = [&(length as u32).to_ne_bytes()[..], &request.to_ne_bytes(), &flags.to_ne_bytes()].concat();
    question.resize(length, 0);
    socket::send(kernel.as_raw_fd(), &question, MsgFlags::empty())?;
    let (mut messages, mut buffer) = (Vec::new(), vec![0; 1 << 16]);
    loop {
        let received = match socket::recv(kernel.as_raw_fd(), &mut buffer, MsgFlags::empty()) {
            Err(nix::Error::EINTR) => continue,
            received => received?,
        };
        let mut rest = &buffer[..received];
        while let (Some(length), Some(kind)) = (word_at(rest, 0), half_word_at(rest, 4)) {
            let bytes = rest.get(MESSAGE_HEADER..length as usize).ok_or(io::ErrorKind::InvalidData)?;
            match kind.into() {
                libc::NLMSG_DONE => return Ok(messages),
                libc::NLMSG_ERROR => {
                    let code = word_at(bytes, 0).unwrap_or_default().cast_signed();
                    return Err(io::Error::from_raw_os_error(code.wrapping_neg()));
                }
                _ => messages.push(Message { bytes: bytes.to_vec(), header_length }),
            }
            rest = rest.get((length as usize).next_multiple_of(ALIGNMENT)..).unwrap_or_default();
        }
    }
}
