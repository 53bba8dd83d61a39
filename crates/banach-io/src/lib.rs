#![doc = include_str!("../README.md")]

mod atomic;
mod error;
pub mod export;
pub mod limits;
pub mod model_file;
mod read;
mod spill;

pub use atomic::{OutputFile, check_writable, would_replace, write_atomically};
pub use error::Error;
pub use read::{DataFile, Part, ReadOptions, Ready, Streamed, Tables, read_labels};
