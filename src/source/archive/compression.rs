//! Undoes gzip, xz, bzip2 and zstd, each known by its first bytes.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use bzip2::bufread::MultiBzDecoder;
use flate2::bufread::MultiGzDecoder;
use lzma_rust2::XzReader;

use crate::source::fault::FileFault;
use crate::source::limits::{self, Limit, Meter};

const MAGIC_BYTES: u64 = 6;

pub fn decompress<'a>(
    mut input: Box<dyn Read + 'a>,
    meter: &'a Meter,
) -> Result<Box<dyn Read + 'a>, FileFault> {
    for _ in 0..=limits::LAYERS {
        let (start, content) = look_ahead(input, MAGIC_BYTES);
        input =
            match start[..] {
                [0x1f, 0x8b, ..] => Box::new(meter.unpacked(MultiGzDecoder::new(content))),
                [0xfd, b'7', b'z', b'X', b'Z', 0] => Box::new(meter.unpacked(
                    XzReader::new_mem_limit(content, true, limits::XZ_MEMORY_KIB),
                )),
                [b'B', b'Z', b'h', b'1'..=b'9', ..] => {
                    Box::new(meter.unpacked(MultiBzDecoder::new(content)))
                }
                // The second is a skippable frame, with which pzstd begins.
                [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                    Box::new(meter.unpacked(zstd::Decoder::with_buffer(content)?))
                }
                _ => return Ok(Box::new(content)),
            };
    }
    Err(Limit::Layers.into())
}

/// The first bytes of the input, and all of it.
pub fn look_ahead<R: Read>(mut input: R, length: u64) -> (Vec<u8>, impl BufRead + use<R>) {
    let mut start = Vec::new();
    let failure = input.by_ref().take(length).read_to_end(&mut start).err();
    let whole = Cursor::new(start.clone())
        .chain(Failing(failure))
        .chain(input);
    (start, BufReader::with_capacity(1 << 16, whole))
}

/// Gives an error that a look ahead met to the reader that comes to the same place.
struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
