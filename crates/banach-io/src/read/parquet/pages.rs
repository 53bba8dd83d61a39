//! A Parquet file's pages, decompressed here so that no size in the file is trusted.

use crate::limits::MAX_PAGE_BYTES;
use bytes::Bytes;
use parquet::basic::Compression;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

/// A place in a file that several threads read at once.
#[derive(Clone)]
pub(super) struct Shared {
    file: Arc<Mutex<File>>,
    length: u64,
    position: u64,
}

impl Shared {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self {
            length: file.metadata()?.len(),
            file: Arc::new(Mutex::new(file)),
            position: 0,
        })
    }
}

impl Read for Shared {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        file.read(out)
            .inspect(|&count| self.position += count as u64)
    }
}

impl Length for Shared {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for Shared {
    type T = BufReader<Self>;

    fn get_read(&self, position: u64) -> Result<Self::T> {
        Ok(BufReader::with_capacity(
            1024,
            Self {
                position,
                ..self.clone()
            },
        ))
    }

    fn get_bytes(&self, position: u64, length: usize) -> Result<Bytes> {
        if position.saturating_add(length as u64) > self.length {
            return Err(ParquetError::General(
                "a part lies past the end of the file".into(),
            ));
        }
        let mut bytes = room_for(length)?;
        Self {
            position,
            ..self.clone()
        }
        .read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

fn too_large() -> ParquetError {
    ParquetError::General(format!(
        "a page is over the limit of {} MiB",
        MAX_PAGE_BYTES >> 20
    ))
}

fn room_for(length: usize) -> Result<Vec<u8>> {
    (length <= MAX_PAGE_BYTES)
        .then(|| vec![0; length])
        .ok_or_else(too_large)
}

pub(super) struct Pages {
    stored: SerializedPageReader<Shared>,
    codec: Compression,
}

impl Pages {
    pub fn new(file: &Shared, chunk: &ColumnChunkMetaData, rows: usize) -> Result<Self> {
        let as_stored = chunk
            .clone()
            .into_builder()
            .set_compression(Compression::UNCOMPRESSED)
            .build()?;
        let stored = SerializedPageReader::new(Arc::new(file.clone()), &as_stored, rows, None)?;
        Ok(Self {
            stored,
            codec: chunk.compression(),
        })
    }

    /// Decompresses what follows the first `plain` bytes.
    fn expand(&self, page: &mut Bytes, plain: usize) -> Result<()> {
        let failed = |error: &dyn std::fmt::Display| ParquetError::General(error.to_string());
        let (levels, packed) = page
            .split_at_checked(plain)
            .ok_or_else(|| failed(&"a page is shorter than its levels"))?;
        let all_of = |decoder: &mut dyn Read| {
            let mut bytes = Vec::with_capacity(2 * packed.len());
            decoder
                .take(MAX_PAGE_BYTES as u64 + 1)
                .read_to_end(&mut bytes)?;
            (bytes.len() <= MAX_PAGE_BYTES)
                .then_some(bytes)
                .ok_or_else(too_large)
        };
        let values = match self.codec {
            _ if packed.is_empty() => return Ok(()),
            Compression::UNCOMPRESSED => return Ok(()),
            Compression::SNAPPY => {
                let mut bytes =
                    room_for(snap::raw::decompress_len(packed).map_err(|error| failed(&error))?)?;
                snap::raw::Decoder::new()
                    .decompress(packed, &mut bytes)
                    .map_err(|error| failed(&error))?;
                bytes
            }
            Compression::GZIP(_) => all_of(&mut flate2::bufread::MultiGzDecoder::new(packed))?,
            Compression::ZSTD(_) => all_of(&mut zstd::Decoder::with_buffer(packed)?)?,
            Compression::BROTLI(_) => {
                all_of(&mut brotli_decompressor::Decompressor::new(packed, 1 << 12))?
            }
            Compression::LZ4_RAW => lz4_block(packed)?,
            // Spark frames its blocks as Hadoop does, and fastparquet does not.
            Compression::LZ4 => hadoop_lz4(packed).map_or_else(|| lz4_block(packed), Ok)?,
            other => {
                return Err(failed(&format!(
                    "{other} is an obsolete compression; save the file again with snappy or zstd"
                )));
            }
        };
        *page = if levels.is_empty() {
            values.into()
        } else {
            [levels, &values].concat().into()
        };
        Ok(())
    }
}

/// A block does not say how large it will be.
fn lz4_block(packed: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = room_for(2 * packed.len())?;
    let length = loop {
        match lz4_flex::block::decompress_into(packed, &mut bytes) {
            Err(lz4_flex::block::DecompressError::OutputTooSmall { .. }) => {
                bytes = room_for(2 * bytes.len())?
            }
            outcome => break outcome.map_err(|error| ParquetError::General(error.to_string()))?,
        }
    };
    bytes.truncate(length);
    Ok(bytes)
}

/// Runs of blocks. A run starts with its plain length, and a block with its packed one.
fn hadoop_lz4(mut packed: &[u8]) -> Option<Vec<u8>> {
    let length = |packed: &mut &[u8]| {
        Some(u32::from_be_bytes(packed.split_off(..4)?.try_into().ok()?) as usize)
    };
    let (mut bytes, mut filled) = (Vec::new(), 0);
    while !packed.is_empty() {
        // LZ4 shrinks nothing by more than 255 times.
        let end = length(&mut packed).filter(|plain| plain / 255 <= packed.len())? + filled;
        bytes.resize((end <= MAX_PAGE_BYTES).then_some(end)?, 0);
        while filled < end {
            let block = length(&mut packed).and_then(|length| packed.split_off(..length))?;
            filled += lz4_flex::block::decompress_into(block, &mut bytes[filled..]).ok()?;
        }
    }
    Some(bytes)
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let mut page = self.stored.get_next_page()?;
        match &mut page {
            Some(Page::DataPage { buf, .. }) => self.expand(buf, 0)?,
            Some(Page::DataPageV2 {
                buf,
                def_levels_byte_len,
                rep_levels_byte_len,
                is_compressed: true,
                ..
            }) => {
                self.expand(
                    buf,
                    *def_levels_byte_len as usize + *rep_levels_byte_len as usize,
                )?;
            }
            Some(Page::DictionaryPage {
                buf, num_values, ..
            }) => {
                self.expand(buf, 0)?;
                if *num_values as usize > buf.len() + 2 {
                    return Err(ParquetError::General(
                        "a dictionary has more values than bytes".into(),
                    ));
                }
            }
            _ => {}
        }
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.stored.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.stored.skip_next_page()
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
