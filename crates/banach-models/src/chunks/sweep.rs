//! The search for peaks of |η| among rows that are held in chunks.
//!
//! η(z) = Σᵢ uᵢ k(xᵢ, z) is a sum over the chunks, so each block of candidates z visits them all.
//! The driver learns only where the highest lie.

use banach_kernels::{KernelSum, Row, Rows};
use banach_optim::Query;
use faer::Mat;
use serde::{Deserialize, Serialize};

use super::draw::Draw;
use crate::error::Result;
use crate::model::Expansion;
use crate::plan::Plan;
use crate::table::gather;
use crate::validation::Samples;

/// The most peaks that a sweep reports.
pub(super) const SHORTLIST: usize = 1024;
/// The rows of a chunk that are laid out at a time.
const ROWS_AT_ONCE: usize = 3072;

/// A chunk's number, and a row of it.
pub(super) type Place = (usize, usize);

/// One of the given kernels, at a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Atom {
    pub kernel: usize,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Peak {
    pub(super) atom: Atom,
    pub(super) height: f64,
}

/// Some rows: those listed, and each of the others with a chance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pick {
    pub(super) listed: Vec<Place>,
    pub(super) chance: f64,
    pub(super) seed: u64,
}

/// The rows of one chunk that were picked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Picked {
    places: Vec<Place>,
    centres: Rows<'static>,
}

impl Pick {
    pub(super) fn among(&self, number: usize, rows: &Rows<'_>) -> Picked {
        let mut picked = Draw::of(self.chance).rows(rows.len(), self.seed, number);
        let listed = self.listed.iter().filter(|place| place.0 == number);
        picked.extend(listed.map(|place| place.1).filter(|&row| row < rows.len()));
        picked.sort_unstable();
        picked.dedup();
        Picked {
            places: picked.iter().map(|&row| (number, row)).collect(),
            centres: rows.select(picked),
        }
    }
}

/// Every row of a block, with its place.
pub(super) fn rows_of(block: &[Picked]) -> impl Iterator<Item = (Place, Row<'_>)> {
    let rows = block.iter();
    rows.flat_map(|picked| picked.places.iter().copied().zip(picked.centres.iter()))
}

/// A search among the picked rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sweep {
    pub(super) pick: Pick,
    pub(super) blocks: usize,
    pub(super) outputs: usize,
    /// The columns of the last solve, and its dual vector u.
    pub(super) terms: Expansion,
    pub(super) dual: Query,
}

impl Sweep {
    /// The chunk's share of η for each kernel, candidate and output, the last changing fastest.
    pub(super) fn meet(
        &self,
        chunk: &Samples<'_>,
        block: &[Picked],
        plan: &Plan,
    ) -> Result<Vec<f64>> {
        let sparse = block.iter().any(|picked| picked.centres.is_sparse());
        let candidates = rows_of(block).map(|(_, row)| row);
        let candidates = gather(candidates, chunk.rows().features(), sparse)?;
        let (model, loss) = (&self.terms, plan.build_loss());
        let kernels = plan.kernels.given();
        let mut etas = vec![Mat::<f64>::zeros(candidates.len(), self.outputs); kernels.len()];
        for rows in Vec::from_iter(0..chunk.len()).chunks(ROWS_AT_ONCE) {
            let part = chunk.select(rows);
            let problem = part.problem(&*loss, plan.bias)?;
            let dual = self
                .dual
                .dual(&problem, model.columns(part.rows())?.as_ref())?;
            // Under the squared hinge, most rows have no say.
            let support = Vec::from_iter((0..part.len()).filter(|&i| dual.row(i).norm_max() > 0.0));
            let dual = Mat::from_fn(support.len(), self.outputs, |i, c| dual[(support[i], c)]);
            let support = part.rows().select(support);
            for (eta, &kernel) in etas.iter_mut().zip(kernels) {
                let sum = KernelSum::new(vec![kernel; support.len()], support.view())?;
                *eta += sum.apply(&candidates, dual.as_ref())?;
            }
        }
        let rows = etas.iter().flat_map(Mat::row_iter);
        Ok(rows.flat_map(|row| row.iter().copied()).collect())
    }

    pub(super) fn rank(&self, block: &[Picked], eta: &[f64]) -> Vec<Peak> {
        let atoms =
            (0..).flat_map(|kernel| rows_of(block).map(move |(place, _)| Atom { kernel, place }));
        let heights = eta.chunks(self.outputs).map(|eta| {
            let height = eta.iter().map(|eta| eta * eta).sum::<f64>().sqrt();
            if height.is_nan() {
                f64::INFINITY
            } else {
                height
            }
        });
        // The heights come first, since the atoms never end.
        highest(
            heights
                .zip(atoms)
                .map(|(height, atom)| Peak { atom, height })
                .collect(),
        )
    }
}

/// The shortlist, highest first.
pub(super) fn highest(mut peaks: Vec<Peak>) -> Vec<Peak> {
    peaks.sort_by(|a, b| b.height.total_cmp(&a.height).then(a.atom.cmp(&b.atom)));
    // Repeated rows are one atom.
    peaks.dedup_by_key(|peak| peak.height);
    peaks.truncate(SHORTLIST);
    peaks
}
