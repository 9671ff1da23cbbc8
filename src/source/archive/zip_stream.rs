//! Reads a zip from front to back, for a pipe and for a file that has lost the index at its end.
//!
//! The `zip` crate cannot, where an entry's size follows its content, as in what macOS and Go write.

use std::io::{self, BufRead, Read};
use std::ops::ControlFlow;

use flate2::bufread::DeflateDecoder;

use super::{ArchiveEntry, Visit, exactly};
use crate::source::limits::Meter;

pub const ENTRY: [u8; 4] = *b"PK\x03\x04";
const INDEX: [u8; 4] = *b"PK\x01\x02";
const STORED: u16 = 0;
const DEFLATED: u16 = 8;
const ENCRYPTED: u16 = 1;
const SIZE_FOLLOWS: u16 = 1 << 3;

pub fn walk(mut input: impl BufRead, meter: &Meter, visit: &mut Visit) -> io::Result<()> {
    while next_signature(&mut input)? == ENTRY {
        let mut header = [0; 26];
        input.read_exact(&mut header)?;
        let field = |at: usize| u16::from_le_bytes([header[at], header[at + 1]]);
        let (flags, method) = (field(2), field(4));
        let packed_size = u64::from(field(14)) | u64::from(field(16)) << 16;
        let mut name = vec![0; usize::from(field(22)) + usize::from(field(24))];
        input.read_exact(&mut name)?;
        let path = String::from_utf8_lossy(&name[..field(22).into()]).replace('\\', "/");

        let mut content: Box<dyn Read> = match method {
            _ if flags & ENCRYPTED != 0 => return Err(io::Error::other("it is encrypted")),
            DEFLATED => Box::new(meter.unpacked(DeflateDecoder::new(&mut input))),
            STORED if flags & SIZE_FOLLOWS == 0 || path.ends_with('/') => {
                Box::new(exactly(&mut input, packed_size))
            }
            _ => {
                return Err(io::Error::other(format!(
                    "{path} cannot be read without the archive's index"
                )));
            }
        };
        // Looking ahead tells an empty file, which is all that the size is needed for.
        let mut first = Vec::new();
        content.by_ref().take(1).read_to_end(&mut first)?;
        let size = first.is_empty().then_some(0);
        let mut whole = first.as_slice().chain(&mut content);
        if let ControlFlow::Break(()) = visit(ArchiveEntry {
            path,
            size,
            modified: None,
            content: Ok(&mut whole),
        }) {
            break;
        }
        io::copy(&mut content, &mut io::sink())?;
    }
    Ok(())
}

/// Passes over the sizes that may follow an entry, which come in several lengths.
fn next_signature(input: &mut impl BufRead) -> io::Result<[u8; 4]> {
    let mut window = [0; 4];
    while window != ENTRY && window != INDEX {
        window.rotate_left(1);
        input.read_exact(&mut window[3..])?;
    }
    Ok(window)
}
