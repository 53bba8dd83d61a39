//! The bytes of a file or of standard input, decompressed and decoded.

use crate::error::{Error, Result};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use std::io::{Cursor, Read};
use std::path::Path;

/// How much of a file the formats see when asked whether it is theirs.
const HEAD_BYTES: u64 = 1 << 16;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

type Stream = Box<dyn Read + Send>;

/// A named stream whose first bytes can be looked at before it is read.
pub(super) struct Source {
    pub name: String,
    pub head: Vec<u8>,
    rest: Stream,
}

impl Source {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new("standard input".into(), Box::new(std::io::stdin()));
        }
        let name = path.display().to_string();
        let file = std::fs::File::open(path).map_err(|source| Error::io(&name, source))?;
        Self::new(name, Box::new(file))
    }

    pub fn new(name: String, stream: Stream) -> Result<Self> {
        let source = Self::peek(name, stream)?;
        if !source.head.starts_with(&GZIP_MAGIC) {
            return Ok(source);
        }
        let (name, stream) = source.into_stream();
        Self::peek(name, Box::new(MultiGzDecoder::new(stream)))
    }

    fn peek(name: String, mut rest: Stream) -> Result<Self> {
        let mut head = Vec::new();
        match rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head) {
            Ok(_) => Ok(Self { name, head, rest }),
            Err(source) => Err(Error::io(name, source)),
        }
    }

    /// The same stream as UTF-8 without a byte-order mark.
    pub fn decoded(self, label: Option<&str>) -> Result<Self> {
        let encoding = label.map(|label| {
            Encoding::for_label(label.as_bytes()).ok_or_else(|| {
                Error::Options(format!(
                    "unknown encoding `{label}`; try windows-1252 or utf-16"
                ))
            })
        });
        let (name, stream) = self.into_stream();
        let text = DecodeReaderBytesBuilder::new()
            .encoding(encoding.transpose()?)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(stream);
        Self::peek(name, Box::new(text))
    }

    pub fn into_stream(self) -> (String, Stream) {
        self.into_stream_from(0)
    }

    /// The stream after a header, which lies within the head.
    pub fn into_stream_from(self, offset: usize) -> (String, Stream) {
        let mut head = Cursor::new(self.head);
        head.set_position(offset as u64);
        (self.name, Box::new(head.chain(self.rest)))
    }
}
