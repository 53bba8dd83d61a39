//! Experiments with free centres.

use super::Experiment;

pub fn experiments() -> Vec<Experiment> {
    Vec::new()
}
