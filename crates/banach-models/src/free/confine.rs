//! Keeps a model with stages within its limits on inputs and on bytes.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::Draft;
use super::features::{restricted, trimmed};
use super::objective::Regularisation;
use super::search::{Search, Trial};
use super::shapes::SHORT_EFFORT;
use crate::error::Result;

/// The share of the bytes that a trial may take. The last descent and the trends may need the rest.
const ROOM: f64 = 0.95;
/// Terms give way while they take more than this share of the bytes, and then inputs do.
const TERMS_SHARE: f64 = 0.5;

impl Search<'_> {
    /// The trial without its least useful inputs or terms, if it has too many. It is trained again
    /// after each cut, so that an input can take over from one like it.
    pub fn confine(&self, mut trial: Trial) -> Result<Trial> {
        let (trainer, plan) = (self.trainer, self.trainer.plan);
        while plan.is_confined() {
            let cost = |draft: &Draft| self.bytes(draft, trial.regularisation);
            let costs: Vec<usize> = trial.drafts.iter().map(cost).collect::<Result<_>>()?;
            let (bytes, first) = (
                costs.iter().copied().max().unwrap_or(0) as f64,
                &trial.drafts[0],
            );
            let room = plan
                .size
                .as_ref()
                .map_or(f64::INFINITY, |size| ROOM * size.bytes as f64);
            let read = BTreeSet::from_iter(first.layout.signals.iter().map(|signal| signal.input));
            let excess = read
                .len()
                .saturating_sub(plan.max_inputs.unwrap_or(usize::MAX));
            if excess == 0 && bytes <= room {
                break;
            }
            let of_terms =
                (costs[0] - cost(&first.select(first.active().take(1)))?.min(costs[0])) as f64;
            let terms = trial.terms.min(first.active().count());
            if excess == 0
                && trial.terms > 0
                && (of_terms > TERMS_SHARE * bytes.min(room) && terms > 1 || read.len() == 1)
            {
                let share = (1.0 - (bytes - room) / of_terms).max(0.5);
                let terms = ((share * terms as f64) as usize).min(terms.saturating_sub(1));
                trial = self.descend("fewer terms", &Trial { terms, ..trial }, SHORT_EFFORT)?;
                continue;
            }
            if read.len() == 1 {
                break;
            }
            let mut inputs = self.ranked_inputs(&trial, bytes > room);
            let cut = if excess > 0 {
                excess.min(inputs.len() / 3)
            } else {
                inputs.len() / 5
            };
            inputs.truncate(inputs.len() - cut.max(1));
            let signals = Vec::from_iter(
                first
                    .layout
                    .signals
                    .iter()
                    .map(|signal| inputs.contains(&signal.input)),
            );
            let features =
                Vec::from_iter(first.layout.features.iter().map(|&index| signals[index]));
            trial.terms *= usize::from(features.contains(&true));
            trial = self.attempt(
                &format!("{} inputs", inputs.len()),
                &trial,
                SHORT_EFFORT,
                |draft, rows, rng| {
                    let draft = if trial.terms == 0 {
                        &draft.select([])
                    } else {
                        draft
                    };
                    trainer.resize(
                        &restricted(draft, &signals, &features),
                        rows,
                        trial.terms,
                        rng,
                    )
                },
            )?;
        }
        Ok(trial)
    }

    /// The inputs from the most useful down: in all, or for each number that their curves store.
    fn ranked_inputs(&self, trial: &Trial, by_cost: bool) -> Vec<usize> {
        let (layout, (mut effects, saliencies)) = (&trial.drafts[0].layout, self.variances(trial));
        layout
            .features
            .iter()
            .zip(saliencies)
            .for_each(|(&index, own)| effects[index] += own);
        let mut worth = BTreeMap::new();
        for (signal, variance) in layout.signals.iter().zip(effects) {
            *worth.entry(signal.input).or_insert(0.0) += variance
                / if by_cost {
                    4.0 + signal.rows() as f32
                } else {
                    1.0
                };
        }
        let mut inputs = Vec::from_iter(worth.keys().copied());
        inputs.sort_by(|a, b| worth[b].total_cmp(&worth[a]));
        inputs
    }

    /// What a draft would spend of the limit on bytes, or 0 if there is none.
    fn bytes(&self, draft: &Draft, regularisation: Regularisation) -> Result<usize> {
        self.trainer.bytes_of(&trimmed(draft), regularisation, &[])
    }
}
