//! What a model is made of: its kernels, and the features that it depends on.

use super::{Curve, Domain, Model};
use banach_kernels::Kernel;
use std::collections::BTreeMap;

/// The terms of a model that share one kernel.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KernelShare {
    /// The kernel, with its width.
    pub kernel: Kernel,
    /// How many terms use it.
    pub terms: usize,
    /// Their part of the `l1` penalty, which is the gTV norm of their sum.
    pub norm: f64,
    /// That as a share of the whole model's.
    pub share: f64,
}

impl Model {
    /// The number of kernel terms, or of a spline's hinges.
    pub fn terms(&self) -> usize {
        self.report().hinges.unwrap_or(self.expansion().terms())
    }

    /// The size of the additive part: its numbers' knots, and its categories that have an effect.
    pub fn knots(&self) -> usize {
        let count = |(_, curve): &(usize, Curve)| match &curve.domain {
            Domain::Knots { knots, .. } => knots.len(),
            Domain::Categories(_) => (curve.values.chunks(curve.width()))
                .filter(|effect| effect.iter().any(|&value| value != 0.0))
                .count(),
        };
        self.additive().iter().map(count).sum()
    }

    /// Each distinct kernel, in order of first use.
    pub fn kernel_shares(&self) -> Vec<KernelShare> {
        let entrywise = self.report().loss.is_piecewise_linear();
        let mut shares: Vec<KernelShare> = Vec::new();
        for (&kernel, weights) in self
            .expansion()
            .kernels()
            .iter()
            .zip(self.expansion().weights().row_iter())
        {
            let norm = if entrywise {
                weights.norm_l1()
            } else {
                weights.norm_l2()
            };
            match shares.iter_mut().find(|share| share.kernel == kernel) {
                Some(share) => (share.terms, share.norm) = (share.terms + 1, share.norm + norm),
                None => shares.push(KernelShare {
                    kernel,
                    terms: 1,
                    norm,
                    share: 0.0,
                }),
            }
        }
        let total = shares
            .iter()
            .map(|share| share.norm)
            .sum::<f64>()
            .max(f64::MIN_POSITIVE);
        shares
            .iter_mut()
            .for_each(|share| share.share = share.norm / total);
        shares
    }

    /// (feature, relevance), most relevant first, with features as in
    /// [`Schema::feature_names`](crate::table::Schema::feature_names). Relevance is relative to the
    /// largest. In a plain model it is the inverse of the width learned for a scaled feature, or the
    /// size of its weight if the model is linear, and one that treats all features alike ranks none.
    /// In any other it is how far the feature moves the scores, as in [`Model::effects`].
    pub fn feature_ranking(&self) -> Vec<(usize, f64)> {
        let expansion = self.expansion();
        let mut ranking = Vec::new();
        if !self.is_plain() {
            ranking = self.moved_by_features();
        } else if let Some(scales) = expansion.feature_scales() {
            ranking.extend(scales.iter().map(|scale| scale.abs()).enumerate());
        } else if expansion.kernels().contains(&Kernel::LINEAR) {
            for (centre, weights) in expansion
                .centres()
                .iter()
                .zip(expansion.weights().row_iter())
            {
                centre.for_each(|feature, value| {
                    ranking.extend((value != 0.0).then(|| (feature, weights.norm_l2())))
                });
            }
        }
        ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
        let largest = ranking
            .first()
            .map_or(1.0, |first| first.1)
            .max(f64::MIN_POSITIVE);
        // Columns that training never used have no encoder, and come only in tables of numbers.
        let encoders = Vec::from_iter(self.preprocessing().encoders());
        let skips = self.is_plain() && encoders.len() < self.schema().inputs;
        let named = |feature: usize| if skips { encoders[feature].0 } else { feature };
        ranking
            .into_iter()
            .map(|(feature, size)| (named(feature), size / largest))
            .collect()
    }

    /// The categories of a text input share its effect, so that their squares add up to its own.
    fn moved_by_features(&self) -> Vec<(usize, f64)> {
        let sources = Vec::from_iter(self.schema().feature_sources());
        let mut squares = BTreeMap::<usize, f64>::new();
        for effect in self.effects(None).unwrap_or_default() {
            let first = sources.partition_point(|source| source.0 < effect.input);
            match self.schema().categories.get(&effect.input) {
                None => *squares.entry(first).or_default() += effect.size.powi(2),
                Some(labels) => squares.extend((0..labels.len()).map(|at| {
                    let square = effect.reach[at].powi(2) / labels.len() as f64;
                    (first + at, square)
                })),
            }
        }
        let size = |(feature, square): (usize, f64)| (feature, square.sqrt());
        squares.into_iter().map(size).collect()
    }
}
