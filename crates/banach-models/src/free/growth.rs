//! Free centres at a given λ: the sliding Frank-Wolfe method (Denoyelle, Duval, Peyré and Soubies,
//! 2019), with local peaks.
//!
//! Each round adds terms where |η| peaks above λ, moves all terms together, merges those that have
//! met, and solves the weights exactly. It stops when no peak is found or the objective stands still.

use fastrand::Rng;

use super::draft::Draft;
use super::recipe::{Recipe, Workload};
use super::search::Search;
use super::trainer::{Choice, PROBES, Trainer};
use super::weights::{self, Solved};
use super::{passes, start};
use crate::train::TrainError;

/// The size of the first model.
const FIRST_TERMS: usize = 8;
/// A peak must pass λ by this share, which is more than single precision could be wrong by.
const PEAK_MARGIN: f64 = 0.01;
/// A round that lowers the objective by less than this share is idle, and so many end the search.
const SLIGHT: f64 = 2e-4;
const PATIENCE: usize = 2;
/// Terms this near each other, in squared widths, and this alike in width, are one term.
const SAME_PLACE: f32 = 1e-3;

/// The warm start, if there is one with any terms.
pub(super) fn warm_draft(trainer: &Trainer<'_>) -> Option<Draft> {
    let model = trainer
        .settings
        .warm_start
        .as_ref()
        .filter(|model| model.terms() > 0)?;
    let given = !trainer.settings.needs_width();
    Some(Draft::resume(
        trainer.frame.clone(),
        model,
        &trainer.shapes,
        given,
    ))
}

/// Lowers the objective at the settings' λ, within their budget of terms if they have one.
pub(super) fn grow(trainer: &Trainer<'_>) -> Result<Choice, TrainError> {
    let (settings, rows) = (trainer.settings, &trainer.rows[..]);
    let mut rng = Rng::with_seed(settings.seed);
    let mut most = trainer.most_terms();
    while most > 1 && most * trainer.term_bytes(most) > settings.memory {
        most = most * 7 / 8;
    }
    let first = settings.terms.unwrap_or(FIRST_TERMS).min(most);
    let mut draft = match warm_draft(trainer) {
        Some(warm) => warm,
        None if settings.needs_width() => Search::new(trainer)
            .begin(first)?
            .best
            .drafts
            .swap_remove(0),
        None => {
            let mut draft = Draft::new(trainer.frame.clone());
            start::cluster(
                &mut draft,
                (trainer.samples, rows),
                &trainer.shapes,
                first,
                &mut rng,
            );
            draft
        }
    };
    // A start that is within the budget is the model to beat.
    let mut best = (draft.terms() <= most)
        .then(|| settle(trainer, &draft))
        .transpose()?;
    let (mut idle, mut fresh) = (0, true);
    loop {
        let (slid, solved) = trainer.round("adding and moving terms", draft.terms(), || {
            slide(
                trainer,
                &mut draft,
                most,
                std::mem::take(&mut fresh),
                &mut rng,
            )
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
            additions(trainer, &kept, &solved, most, &mut rng)?
        } else {
            kept.select([])
        };
        if added.terms() == 0 {
            let (recipe, terms) = (Recipe::default(), settings.terms);
            return Ok(Choice {
                draft: kept,
                recipe,
                terms,
                validated: None,
                stop,
            });
        }
        draft = kept.clone();
        draft.append(&added);
        best = Some((kept, solved));
    }
}

/// Moves all terms together, and brings them within the budget. `fresh` terms have yet to be trained.
fn slide(
    trainer: &Trainer<'_>,
    draft: &mut Draft,
    most: usize,
    fresh: bool,
    rng: &mut Rng,
) -> Result<(Draft, Solved), TrainError> {
    let (rows, recipe) = ((trainer.samples, &trainer.rows[..]), Recipe::default());
    let objective = trainer.objective(recipe, trainer.lambda(recipe));
    // Full batches only ever go downhill, so they are preferred where they can be afforded.
    let descend = |draft: &mut Draft, fresh: bool, rng: &mut Rng| match Workload::new(
        draft,
        rows.0,
        rows.1.len(),
        1.0,
    )
    .evaluations()
    {
        evaluations if evaluations == 0 || fresh => {
            trainer.stage(draft, rows, recipe, (1.0, true), rng)
        }
        evaluations => trainer.polish(draft, rows, &objective, evaluations),
    };
    if !fresh {
        *draft = settle(trainer, draft)?.0;
    }
    descend(draft, fresh, rng);
    let merged = merge(draft);
    if draft.terms() > most {
        trainer.shrink(draft, rows.1, most, rng)?;
        descend(draft, false, rng);
    } else if merged {
        descend(draft, false, rng);
    }
    settle(trainer, draft)
}

/// Gives the weight of each term that has met an earlier one to that one. True if any had.
fn merge(draft: &mut Draft) -> bool {
    let metric = Vec::from_iter(draft.relevances().iter().map(|relevance| relevance.exp()));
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
            draft.shapes[term].family == draft.shapes[other].family
                && distance * draft.precision(term) + unlike < SAME_PLACE
        };
        match kept.iter().find(has_met) {
            None => kept.push(term),
            Some(&other) => {
                let weights = draft.record_mut(term).weights.to_vec();
                let sums = draft.record_mut(other).weights.iter_mut();
                sums.zip(weights).for_each(|(sum, weight)| *sum += weight);
            }
        }
    }
    let merged = kept.len() < draft.terms();
    *draft = draft.select(kept);
    merged
}

/// The draft with exact weights, without the terms that it does not need.
fn settle(trainer: &Trainer<'_>, draft: &Draft) -> Result<(Draft, Solved), TrainError> {
    let lambda = trainer.lambda(Recipe::default());
    let solved = weights::solve(
        trainer.samples,
        &draft.expansion()?,
        lambda,
        trainer.settings,
        trainer,
    )?;
    Ok((solved.draft(draft), solved))
}

/// The most useful of the peaks of |η| above λ. They may pass the budget, to be swapped in.
fn additions(
    trainer: &Trainer<'_>,
    draft: &Draft,
    solved: &Solved,
    most: usize,
    rng: &mut Rng,
) -> Result<Draft, TrainError> {
    let held = draft.terms();
    let wanted = held.max(FIRST_TERMS).min(most - held + most.div_ceil(4));
    let (probes, heights) = trainer.peaks(draft, solved, PROBES + 2 * wanted, trainer, rng)?;
    let level = (1.0 + PEAK_MARGIN) * trainer.lambda(Recipe::default());
    let mut all = draft.clone();
    all.append(&probes.select((0..heights.len()).filter(|&probe| heights[probe] > level)));
    let sketch = trainer.sketch(draft, &trainer.rows, all.terms(), rng);
    let columns = passes::columns(&all, trainer.samples, &sketch.rows);
    Ok(all.select(sketch.additions(columns.as_ref(), held, wanted, 0.0)))
}
