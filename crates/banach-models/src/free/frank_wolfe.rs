//! Free centres at a given λ: the sliding Frank-Wolfe method (Denoyelle, Duval, Peyré and Soubies,
//! 2019), with local peaks.
//!
//! Each round adds terms where |η| peaks above λ, moves all terms together, merges those that have
//! met, and solves the weights exactly. It stops when no peak is found or the objective stands still.

use fastrand::Rng;

use super::draft::Draft;
use super::objective::Regularisation;
use super::parameters::Block;
use super::search::Search;
use super::trainer::{Choice, PROBES, Trainer};
use super::workload::Workload;
use super::{k_means, passes};
use crate::error::Result;
use crate::local::Function;
use crate::local::weights::Solved;
use crate::plan::Budget;

/// The size of the first model.
const FIRST_TERMS: usize = 8;
/// A peak must pass λ by this share, which is more than single precision could be wrong by.
const PEAK_MARGIN: f64 = 0.01;
/// A round that lowers the objective by less than this share is idle, and so many end the search.
const SLIGHT: f64 = 2e-4;
const PATIENCE: usize = 2;
/// Terms this near each other, in squared widths, and this alike in width, are one term.
const SAME_PLACE: f32 = 1e-3;

/// Lowers the objective at the plan's λ, within its budget of terms.
pub(super) fn minimise(trainer: &Trainer<'_>) -> Result<Choice> {
    let (plan, most) = (trainer.plan, trainer.affordable_terms());
    let rng = &mut Rng::with_seed(plan.seed);
    let first = if let Budget::Best(_) = plan.budget {
        most
    } else {
        FIRST_TERMS.min(most)
    };
    let mut draft = match trainer.warm_start() {
        Some(warm) => warm,
        None if plan.kernels.are_chosen() => Search::new(trainer)?
            .initialise(first)?
            .best
            .drafts
            .swap_remove(0),
        None => {
            let (empty, rows) = (trainer.empty.clone(), (&trainer.samples, &trainer.rows[..]));
            k_means::cluster(&empty, rows, &trainer.kernels, first, rng).0
        }
    };
    // A start that is within the budget is the model to beat.
    let mut best = (draft.terms() <= most)
        .then(|| settle(trainer, &draft))
        .transpose()?;
    let (mut idle, mut fresh) = (0, true);
    loop {
        let (slid, solved) = trainer.round("adding and moving terms", draft.terms(), || {
            slide(trainer, draft, most, std::mem::take(&mut fresh), rng)
        })?;
        let least = best
            .as_ref()
            .map_or(f64::INFINITY, |best| best.1.certificate.objective);
        let objective = solved.certificate.objective;
        idle = if objective < (1.0 - SLIGHT) * least {
            0
        } else {
            idle + 1
        };
        let (kept, solved) = match best.take() {
            Some(best) if least <= objective => best,
            _ => (slid, solved),
        };
        let stop = trainer.stop();
        let added = if stop.is_none() && idle < PATIENCE {
            additions(trainer, &kept, &solved, most, rng)?
        } else {
            kept.select([])
        };
        if added.terms() == 0 {
            let (regularisation, budget) = (Regularisation::default(), plan.budget);
            return Ok(Choice {
                draft: kept,
                regularisation,
                budget,
                assessment: None,
                trends: Vec::new(),
                stop,
            });
        }
        draft = kept.joined(&added);
        best = Some((kept, solved));
    }
}

/// Moves all terms together, and brings them within the budget. `fresh` terms have yet to be trained.
fn slide(
    trainer: &Trainer<'_>,
    mut draft: Draft,
    most: usize,
    fresh: bool,
    rng: &mut Rng,
) -> Result<(Draft, Solved<Function>)> {
    let rows = (&trainer.samples, &trainer.rows[..], &*trainer.loss as _);
    let objective = trainer.objective(&draft, Regularisation::default());
    // Full batches only ever go downhill, so they are preferred where they can be afforded.
    let descend = |draft: &mut Draft, fresh: bool, rng: &mut Rng| match Workload::new(
        draft,
        (rows.0, rows.1.len()),
        1.0,
        0.0,
    )
    .evaluations()
    {
        evaluations if evaluations > 0 && !fresh => {
            trainer.polish(draft, rows, &objective, evaluations)
        }
        _ => trainer.descend(draft, rows, Regularisation::default(), (1.0, true), rng),
    };
    if !fresh {
        draft = settle(trainer, &draft)?.0;
    }
    descend(&mut draft, fresh, rng);
    let merged = merge(&mut draft);
    if merged || draft.terms() > most {
        if draft.terms() > most {
            draft = trainer.shrink(&draft, rows.1, most, rng)?;
        }
        descend(&mut draft, false, rng);
    }
    settle(trainer, &draft)
}

/// Gives the weight of each term that has met an earlier one to that one. True if any had.
fn merge(draft: &mut Draft) -> bool {
    let metric = Vec::from_iter(
        draft.parameters[Block::Scales]
            .iter()
            .map(|scale| scale.exp()),
    );
    let mut kept: Vec<usize> = Vec::new();
    for term in 0..draft.terms() {
        let has_met = |&&other: &&usize| {
            let gaps = draft
                .centre(term)
                .iter()
                .zip(draft.centre(other))
                .zip(&metric);
            let distance: f32 = gaps.map(|((a, b), w)| w * (a - b) * (a - b)).sum();
            let unlike = (draft.precision(term) / draft.precision(other))
                .ln()
                .powi(2);
            draft.kernels[term].family == draft.kernels[other].family
                && distance * draft.precision(term) + unlike < SAME_PLACE
        };
        match kept.iter().find(has_met) {
            None => kept.push(term),
            Some(&other) => {
                let weights = draft.parameters.group(Block::Weights, term).to_vec();
                let sums = draft.parameters.group_mut(Block::Weights, other).iter_mut();
                sums.zip(weights).for_each(|(sum, weight)| *sum += weight);
            }
        }
    }
    let merged = kept.len() < draft.terms();
    *draft = draft.select(kept);
    merged
}

/// The draft with exact weights, without the terms that it does not need.
fn settle(trainer: &Trainer<'_>, draft: &Draft) -> Result<(Draft, Solved<Function>)> {
    let objective = trainer.objective(draft, Regularisation::default());
    let solved = trainer.solve(draft, &objective, trainer)?;
    Ok((draft.solved(&solved), solved))
}

/// The most useful of the peaks of |η| above λ. They may pass the budget, to be swapped in.
fn additions(
    trainer: &Trainer<'_>,
    draft: &Draft,
    solved: &Solved<Function>,
    most: usize,
    rng: &mut Rng,
) -> Result<Draft> {
    let held = draft.terms();
    let wanted = held.max(FIRST_TERMS).min(most - held + most.div_ceil(4));
    let (probes, heights) = trainer.peaks(draft, solved, PROBES + 2 * wanted, trainer, rng)?;
    let level = (1.0 + PEAK_MARGIN) * trainer.objective(draft, Regularisation::default()).lambda;
    let all =
        draft.joined(&probes.select((0..heights.len()).filter(|&probe| heights[probe] > level)));
    let sketch = trainer.sketch(draft, &trainer.rows, all.terms(), rng)?;
    let columns = passes::columns(&all, &trainer.samples, &sketch.rows);
    Ok(all.select(sketch.additions(columns.as_ref(), held, wanted, 0.0)))
}
