//! Comparisons for multi-kernel regression and the certified search.

use super::Comparison;

pub fn comparisons() -> Vec<Comparison> {
    Vec::new()
}
