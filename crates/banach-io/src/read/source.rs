//! The bytes of a file or of standard input, decompressed and decoded.

use super::compression::{Compression, Stream};
use crate::error::{Error, Result};
use crate::limits::{ANY_EXPANSION_BYTES, MAX_EXPANSION};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How much of a file the formats see when asked whether it is theirs.
pub(super) const HEAD_BYTES: usize = 1 << 16;

/// The size of a file as it is stored.
#[derive(Clone, Default)]
pub(super) struct Size {
    /// It is not known of a pipe.
    pub length: Option<u64>,
    read: Arc<AtomicU64>,
}

impl Size {
    /// The bytes that have been read.
    pub fn so_far(&self) -> u64 {
        self.read.load(Relaxed)
    }
}

struct Counted(Stream, Size);

impl Read for Counted {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0
            .read(out)
            .inspect(|&count| _ = self.1.read.fetch_add(count as u64, Relaxed))
    }
}

/// A named stream whose first bytes can be looked at before it is read.
pub(super) struct Source {
    pub name: String,
    pub head: Vec<u8>,
    pub size: Size,
    rest: Stream,
    /// The file itself, if it is a regular one and holds these very bytes.
    #[cfg_attr(not(any(feature = "parquet", feature = "excel")), allow(dead_code))]
    file: Option<File>,
}

impl Source {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new("standard input".into(), Box::new(io::stdin()));
        }
        let name = path.display().to_string();
        let opened =
            File::open(path).and_then(|file| Ok((file.metadata()?, file.try_clone()?, file)));
        let (metadata, copy, file) = opened.map_err(|source| Error::io(&name, source))?;
        let size = Size {
            length: metadata.is_file().then_some(metadata.len()),
            ..Size::default()
        };
        let mut source = Self::peek(name, Box::new(Counted(Box::new(file), size.clone())), size)?;
        source.file = metadata.is_file().then_some(copy);
        source.decompressed()
    }

    pub fn new(name: String, stream: Stream) -> Result<Self> {
        let size = Size::default();
        Self::peek(name, Box::new(Counted(stream, size.clone())), size)?.decompressed()
    }

    fn decompressed(self) -> Result<Self> {
        let Some(compression) = Compression::of(&self.head) else {
            return Ok(self);
        };
        let size = self.size.clone();
        let (name, stream) = self.into_stream();
        let stream = compression
            .decode(stream)
            .map_err(|source| Error::io(&name, source))?;
        Self::peek(name, stream, size)
    }

    fn peek(name: String, mut rest: Stream, size: Size) -> Result<Self> {
        let mut head = Vec::new();
        match rest.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head) {
            Ok(_) => Ok(Self {
                name,
                head,
                size,
                rest,
                file: None,
            }),
            Err(source) => Err(Error::io(name, source)),
        }
    }

    /// The same stream as UTF-8 without a byte-order mark. The encoding that a model `remembers`
    /// gives way to text that is plainly UTF-8.
    pub fn decoded(self, label: Option<&str>, remembered: Option<&str>) -> Result<Self> {
        let is_broken =
            std::str::from_utf8(&self.head).is_err_and(|error| error.error_len().is_some());
        let is_wide = |label: &str| {
            Encoding::for_label(label.as_bytes()).is_some_and(|known| !known.is_ascii_compatible())
        };
        let remembered = remembered.filter(|label| match is_wide(label) {
            true => self.head.contains(&0),
            false => is_broken || self.head.is_ascii(),
        });
        let encoding = label.or(remembered).map(|label| {
            Encoding::for_label(label.as_bytes()).ok_or_else(|| {
                Error::Options(format!(
                    "unknown encoding `{label}`; try windows-1252 or utf-16"
                ))
            })
        });
        let size = self.size.clone();
        let (name, stream) = self.into_stream();
        let text = DecodeReaderBytesBuilder::new()
            .encoding(encoding.transpose()?)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(stream);
        Self::peek(name, Box::new(text), size)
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

    /// The bytes in a file that can be read in any order: a temporary one, for a stream.
    #[cfg(any(feature = "parquet", feature = "excel"))]
    pub fn into_file(mut self) -> Result<(String, File)> {
        const STEP_BYTES: u64 = 1 << 24;
        if let Some(file) = self.file.take() {
            self.size.read.store(self.size.length.unwrap_or(0), Relaxed);
            return Ok((self.name, file));
        }
        let size = self.size.clone();
        let (name, mut stream) = self.into_stream();
        let failed = |source| Error::io(&name, source);
        let (mut file, mut total) = (tempfile::tempfile().map_err(failed)?, 0);
        while let copied @ 1.. =
            io::copy(&mut stream.by_ref().take(STEP_BYTES), &mut file).map_err(failed)?
        {
            total += copied;
            check_expansion(&name, total as f64, size.so_far())?;
        }
        Ok((name, file))
    }
}

/// Refuses what takes far more memory than its file has bytes.
pub(super) fn check_expansion(file: &str, bytes: f64, file_bytes: u64) -> Result<()> {
    if bytes <= (file_bytes as f64 * MAX_EXPANSION as f64).max(ANY_EXPANSION_BYTES as f64) {
        return Ok(());
    }
    let cause = format!(
        "{file_bytes} bytes of it expand to {:.2} GB, over the limit of {MAX_EXPANSION} times as \
         many; if the rows are real, give them as uncompressed text, with every cell",
        bytes * 1e-9
    );
    Err(Error::in_file(file, cause))
}
