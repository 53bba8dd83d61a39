//! The model in the form that tiles multiply by, and the chain rule back from that form.
//!
//! A row is lifted to [x, Σₖ wₖ xₖ², 1] and a term to β [−2 w∘z, 1, Σₖ wₖ zₖ²], where w = e^φ and
//! β = e^θ/μ². Their inner product is the argument s of the kernel's profile, so one GEMM gives
//! every s, and one more gives the gradient of every centre and width.

use banach_kernels::simd::{exp_f32, vectorised};
use serde::{Deserialize, Serialize};

use super::draft::{Draft, Record};

/// The values in the widest vector register.
pub(super) const LANES: usize = 16;

/// Σ term(aᵢ, bᵢ), in independent lanes so that it vectorises.
#[inline(always)]
pub(super) fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    if a_runs.is_empty() {
        return rest;
    }
    let mut lanes = [0.0; LANES];
    for (a, b) in a_runs.iter().zip(b_runs) {
        lanes = std::array::from_fn(|lane| lanes[lane] + term(a[lane], b[lane]));
    }
    // If it sees how the lanes are added up, the compiler narrows the loop above to two of them.
    let lanes = std::hint::black_box(lanes);
    let halves: [f32; 4] =
        std::array::from_fn(|i| (lanes[i] + lanes[i + 8]) + (lanes[i + 4] + lanes[i + 12]));
    rest + ((halves[0] + halves[2]) + (halves[1] + halves[3]))
}

/// A model laid out for tiles.
#[derive(Default)]
pub(super) struct Lifted {
    /// The factor w on each feature's squared difference.
    pub metric: Vec<f32>,
    /// Each term's β.
    pub precisions: Vec<f32>,
    /// (features + 2) × terms.
    pub terms: Vec<f32>,
    /// Terms × outputs.
    pub weights: Vec<f32>,
}

impl Lifted {
    pub fn new(draft: &Draft) -> Self {
        let mut lifted = Self::default();
        lifted.update(draft);
        lifted
    }

    pub fn update(&mut self, draft: &Draft) {
        let (features, terms) = (draft.features(), draft.terms());
        self.metric.resize(features, 0.0);
        self.precisions.resize(terms, 0.0);
        self.terms.resize((features + 2) * terms, 0.0);
        self.weights.resize(terms * draft.outputs(), 0.0);
        vectorised(
            #[inline(always)]
            || {
                for (w, &relevance) in self.metric.iter_mut().zip(draft.relevances()) {
                    *w = exp_f32(relevance.min(20.0));
                }
                for (term, lifted) in self.terms.chunks_mut(features + 2).enumerate() {
                    let (precision, centre) = (draft.precision(term), draft.centre(term));
                    for ((out, z), w) in lifted.iter_mut().zip(centre).zip(&self.metric) {
                        *out = -2.0 * precision * w * z;
                    }
                    lifted[features] = precision;
                    lifted[features + 1] =
                        -0.5 * sum_pairs(&lifted[..features], centre, |a, b| a * b);
                    self.precisions[term] = precision;
                    for (output, &a) in draft.record(term)[features + 1..].iter().enumerate() {
                        self.weights[output * terms + term] = a;
                    }
                }
            },
        );
    }
}

/// The loss of some rows, and its gradient in the lifted model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Sums {
    pub loss: f64,
    pub terms: Vec<f32>,
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
    pub metric: Vec<f32>,
}

impl Sums {
    /// The sums of no rows.
    pub fn zero(draft: &Draft) -> Self {
        let mut sums = Self::default();
        sums.reset(draft);
        sums
    }

    /// The parts, added in order.
    pub fn total(parts: impl IntoIterator<Item = Self>) -> Option<Self> {
        parts.into_iter().reduce(|mut total, part| {
            total.add(&part);
            total
        })
    }

    /// Sets the sums to those of no rows.
    pub fn reset(&mut self, draft: &Draft) {
        self.loss = 0.0;
        for (sums, len) in [
            (&mut self.terms, (draft.features() + 2) * draft.terms()),
            (&mut self.weights, draft.terms() * draft.outputs()),
            (&mut self.bias, draft.outputs()),
            (&mut self.metric, draft.features()),
        ] {
            sums.clear();
            sums.resize(len, 0.0);
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.loss += other.loss;
        for (sums, others) in [
            (&mut self.terms, &other.terms),
            (&mut self.weights, &other.weights),
            (&mut self.bias, &other.bias),
            (&mut self.metric, &other.metric),
        ] {
            sums.iter_mut().zip(others).for_each(|(a, b)| *a += b);
        }
    }

    /// Writes `factor` times the gradient in the draft's own parameters, by the chain rule.
    pub fn unlift(&self, draft: &Draft, lifted: &Lifted, factor: f32, gradient: &mut [f32]) {
        let (features, terms) = (draft.features(), draft.terms());
        let (shared, records) = gradient.split_at_mut(draft.stride());
        let shared = Record::new(shared, features);
        shared.position.copy_from_slice(&self.metric);
        vectorised(
            #[inline(always)]
            || {
                for (term, record) in records.chunks_mut(draft.stride()).enumerate() {
                    let span = term * (features + 2)..(term + 1) * (features + 2);
                    let (sums, out) = (&self.terms[span.clone()], Record::new(record, features));
                    *out.sharpness = factor * sum_pairs(sums, &lifted.terms[span], |a, b| a * b);
                    let (precision, total) = (lifted.precisions[term], sums[features + 1]);
                    let (centre, metric) = (draft.centre(term), &lifted.metric[..features]);
                    let (sums, centre) = (&sums[..features], &centre[..features]);
                    let (position, relevance) = (
                        &mut out.position[..features],
                        &mut shared.position[..features],
                    );
                    for k in 0..features {
                        let pull = total * centre[k] - sums[k];
                        position[k] = 2.0 * factor * precision * metric[k] * pull;
                        relevance[k] += precision * centre[k] * (pull - sums[k]);
                    }
                    for (output, out) in out.weights.iter_mut().enumerate() {
                        *out = factor * self.weights[output * terms + term];
                    }
                }
            },
        );
        for (out, w) in shared.position.iter_mut().zip(&lifted.metric) {
            *out *= factor * w;
        }
        for (out, sum) in shared.weights.iter_mut().zip(&self.bias) {
            *out = factor * sum;
        }
    }
}
