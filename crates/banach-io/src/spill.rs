//! Values that wait on disk.

use crate::error::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

const FORMAT: bincode::config::Configuration = bincode::config::standard();

/// A list in a temporary file that has no name, so the system frees it however the process ends.
pub(crate) struct Spill<T> {
    file: Mutex<File>,
    places: Vec<Range<u64>>,
    values: PhantomData<fn() -> T>,
}

fn failed(source: io::Error) -> Error {
    let folder = std::env::temp_dir();
    let cause = format!(
        "rows past the memory limit cannot be kept here: {source}; \
         name another folder in TMPDIR, or raise --memory"
    );
    Error::in_file(folder.display(), cause)
}

impl<T: Serialize + DeserializeOwned> Spill<T> {
    pub fn new() -> Result<Self> {
        Ok(Self {
            file: Mutex::new(tempfile::tempfile().map_err(failed)?),
            places: Vec::new(),
            values: PhantomData,
        })
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn push(&mut self, value: &T) -> Result<()> {
        let bytes = bincode::serde::encode_to_vec(value, FORMAT);
        let bytes = bytes.map_err(|error| failed(io::Error::other(error)))?;
        let start = self.places.last().map_or(0, |last| last.end);
        self.at(start, |file| file.write_all(&bytes))?;
        self.places.push(start..start + bytes.len() as u64);
        Ok(())
    }

    pub fn get(&self, index: usize) -> Result<T> {
        let Range { start, end } = self.places[index];
        let mut bytes = Vec::with_capacity((end - start) as usize);
        self.at(start, |file| file.take(end - start).read_to_end(&mut bytes))?;
        let decoded = bincode::serde::decode_from_slice(&bytes, FORMAT);
        Ok(decoded.map_err(|error| failed(io::Error::other(error)))?.0)
    }

    fn at<R>(&self, start: u64, work: impl FnOnce(&mut File) -> io::Result<R>) -> Result<R> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        (file
            .seek(SeekFrom::Start(start))
            .and_then(|_| work(&mut file)))
        .map_err(failed)
    }
}
