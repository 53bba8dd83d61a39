//! Comparisons for free centres and automatic settings.

use super::Comparison;

pub fn comparisons() -> Vec<Comparison> {
    Vec::new()
}
