//! The experiments of Aziznejad and Unser's paper.

use super::Experiment;

pub fn experiments() -> Vec<Experiment> {
    Vec::new()
}
