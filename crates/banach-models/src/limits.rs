//! The largest tables that Banach fits. Each is far above real use, and past it a fit is refused.

/// Features, after text columns are one-hot encoded.
pub const MAX_FEATURES: usize = 1 << 22;

/// Classes. Each is an output of every term.
pub const MAX_CLASSES: usize = 1000;

/// Categories in one text column. Each is a feature.
pub const MAX_CATEGORIES: usize = 10_000;
