//! The largest inputs that Banach reads. Anything past one is refused before it is allocated.

pub use banach_models::limits::{MAX_CATEGORIES, MAX_CLASSES, MAX_FEATURES};

/// Bytes in one line of a text file: room for a dense row of a million numbers at full precision.
pub const MAX_LINE_BYTES: usize = 32 << 20;

/// Bytes in a model file.
pub const MAX_MODEL_BYTES: usize = 1 << 30;
