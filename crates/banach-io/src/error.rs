use std::fmt::Display;

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused, or a compressed stream is damaged.
    #[error("{file}: {source}")]
    Io {
        /// The file's name.
        file: String,
        /// The underlying failure.
        source: std::io::Error,
    },
    /// The contents are damaged, ambiguous or past a stated limit.
    #[error("{file}{}: {cause}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
    Contents {
        /// The file's name.
        file: String,
        /// The line, counted from 1, where the file has lines and one is to blame.
        line: Option<usize>,
        /// What is wrong, and what to try.
        cause: String,
    },
    /// The options do not suit the file: an unknown column, say.
    #[error("{0}")]
    Options(String),
    /// The format cannot hold this model.
    #[error("cannot export to {format}: {reason}")]
    Export {
        /// The format's name.
        format: &'static str,
        /// What it lacks.
        reason: String,
    },
    /// The rows were read but do not form a table.
    #[error(transparent)]
    Model(#[from] banach_models::Error),
}

impl Error {
    /// Whether the call was wrong, as opposed to the file or the machine.
    pub fn is_wrong_call(&self) -> bool {
        match self {
            Self::Options(_) | Self::Export { .. } => true,
            Self::Model(error) => error.is_wrong_call(),
            Self::Io { .. } | Self::Contents { .. } => false,
        }
    }

    pub(crate) fn io(file: impl Display, source: std::io::Error) -> Self {
        Self::Io {
            file: file.to_string(),
            source,
        }
    }

    pub(crate) fn in_file(file: impl Display, cause: impl Into<String>) -> Self {
        Self::Contents {
            file: file.to_string(),
            line: None,
            cause: cause.into(),
        }
    }

    pub(crate) fn at_line(file: impl Display, line: usize, cause: impl Into<String>) -> Self {
        Self::Contents {
            file: file.to_string(),
            line: Some(line),
            cause: cause.into(),
        }
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
