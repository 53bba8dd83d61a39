//! The search for a model with stages: an additive part, and then terms for what it leaves.

use faer::Mat;

use super::draft::Draft;
use super::features::{effect_variances, first_features, restricted, saliencies, with_features};
use super::layout::TermShape;
use super::objective::Regularisation;
use super::search::{HUNGRY, Search, Trial, Trials};
use crate::error::Result;
use crate::model::{Expansion, Map};
use crate::plan::Budget;

/// The terms of the first trials and of the largest, over the root of the number of targets.
const FIRST_TERMS: f64 = 0.15;
const MOST_TERMS: f64 = 3.0;
/// The most coordinates of a projection.
const RANK: usize = 12;
/// Longer training overfits more, so stronger regularisation may trail by this many standard errors.
const CAUTION: f64 = 1.0;
/// A round of growth that gains less than this share of the risk is not kept.
const SLIGHT: f64 = 0.005;
/// The effort of a trial that has only to be compared.
pub const SHORT_EFFORT: f64 = 0.6;

impl Search<'_> {
    /// The best model that the search finds, or that of a `smaller` budget if it is no worse.
    pub fn learn_stages(&self, smaller: Option<Trial>) -> Result<Trials> {
        let additive = self.fit_additive_part()?;
        let mut trials = Trials::from(additive.clone());
        if let Some(first) = self.race_shapes(&additive)? {
            trials.best = first;
            self.drop_idle_features(&mut trials)?;
            trials.best = self.confine(trials.best)?;
            self.search_regularisation(&mut trials, SHORT_EFFORT, CAUTION)?;
            trials.best = self.confine(trials.best)?;
            self.grow(&mut trials)?;
        } else {
            trials.best.risk = f64::INFINITY;
        }
        for simpler in [self.confine(additive)?].into_iter().chain(smaller) {
            if simpler.risk <= trials.best.risk {
                trials.best = simpler;
            }
        }
        Ok(trials)
    }

    /// The additive model. Its penalty follows the noise, which a first fit measures.
    fn fit_additive_part(&self) -> Result<Trial> {
        let (empty, mut constant) = (&self.trainer.empty, self.validation.baseline());
        for (scores, unit) in constant.col_iter_mut().zip(&empty.layout.units) {
            scores.iter_mut().for_each(|score| *score /= unit);
        }
        let mut trial = Trial {
            drafts: vec![empty.clone(); self.validation.folds.len()],
            regularisation: Regularisation {
                noise: self.noise(constant.as_ref()),
                ..Regularisation::default()
            },
            terms: 0,
            spacing: 1.0,
            scores: Mat::new(),
            risk: f64::INFINITY,
        };
        for effort in [0.5 * SHORT_EFFORT, SHORT_EFFORT] {
            trial = self.descend("the additive part", &trial, effort)?;
        }
        Ok(trial)
    }

    /// Gives each shape a few terms, and returns the best.
    fn race_shapes(&self, additive: &Trial) -> Result<Option<Trial>> {
        let trainer = self.trainer;
        let objective = trainer.objective(&additive.drafts[0], additive.regularisation);
        let effects = effect_variances(&additive.drafts[0], &objective);
        let features = first_features(&trainer.empty.layout, &effects);
        if features.is_empty() || trainer.stop().is_some() {
            return Ok(None);
        }
        let terms = ((trainer.rows.len() as f64).sqrt() * FIRST_TERMS) as usize;
        // An earlier model of these columns gives the shape and the size to start from.
        let earlier = trainer
            .plan
            .warm_start
            .as_ref()
            .filter(|model| model.terms() > 0);
        let terms = earlier
            .map_or(terms.clamp(4, 24), Expansion::terms)
            .min(trainer.affordable_terms());
        let shapes = [
            TermShape::Axes,
            TermShape::Projection(features.len().min(RANK)),
            TermShape::Scales,
        ];
        let mut entrants = Vec::new();
        for (index, shape) in shapes.into_iter().enumerate() {
            let own = |model: &Expansion| match model.map() {
                Map::Axes(_) => 0,
                Map::Projection(_) => 1,
                _ => 2,
            };
            if earlier.is_some_and(|model| own(model) != index) {
                continue;
            }
            let start = Trial {
                terms,
                ..additive.clone()
            };
            let begin = |draft: &Draft, rows: &[usize], rng: &mut _| {
                trainer.resize(
                    &with_features(draft, &features, shape, &effects, rng),
                    rows,
                    terms,
                    rng,
                )
            };
            entrants.push(self.attempt(&format!("{shape:?}"), &start, SHORT_EFFORT, begin)?);
        }
        Ok(entrants
            .into_iter()
            .min_by(|a, b| a.risk.total_cmp(&b.risk)))
    }

    /// The variance that the scores get from each signal's effect, and from each feature.
    pub fn variances(&self, trial: &Trial) -> (Vec<f32>, Vec<f32>) {
        let (trainer, rng) = (self.trainer, &mut self.rng([0, trial.terms, 1]));
        let rows = rng.choose_multiple(trainer.rows.iter().copied(), trainer.rows.len().min(2048));
        let (layout, share) = (&trial.drafts[0].layout, (trial.drafts.len() as f32).recip());
        let (mut effects, mut features) = (
            vec![0.0; layout.signals.len()],
            vec![0.0; layout.features.len()],
        );
        let add = |sums: &mut [f32], own: Vec<f32>| {
            sums.iter_mut()
                .zip(own)
                .for_each(|(sum, own)| *sum += share * own)
        };
        for draft in &trial.drafts {
            add(
                &mut features,
                saliencies(draft, &trainer.samples, &rows, rng),
            );
            add(
                &mut effects,
                effect_variances(draft, &trainer.objective(draft, trial.regularisation)),
            );
        }
        (effects, features)
    }

    /// Drops the features that the terms hardly use, for as long as that does no harm.
    fn drop_idle_features(&self, trials: &mut Trials) -> Result<()> {
        let trainer = self.trainer;
        loop {
            let best = &trials.best;
            let (layout, (effects, used)) = (&best.drafts[0].layout, self.variances(best));
            let noise = best.regularisation.noise;
            let unit = (noise.dispersion / noise.slope).powi(2) / trainer.rows.len() as f32;
            let level = unit * best.terms as f32;
            let top = used.iter().copied().fold(0.0, f32::max);
            let mut features = Vec::from_iter(used.iter().map(|&used| used >= level.min(top)));
            for at in (1..features.len()).filter(|&at| {
                !layout.is_first(at) && layout.signals[layout.features[at]].is_number()
            }) {
                features[at - 1] |= features[at];
            }
            let mut signals = Vec::from_iter(effects.iter().map(|&effect| effect > unit));
            layout
                .features
                .iter()
                .zip(&features)
                .for_each(|(&index, &kept)| signals[index] |= kept);
            let dropped = features
                .iter()
                .chain(&signals)
                .filter(|&&kept| !kept)
                .count();
            if dropped == 0 || trainer.stop().is_some() {
                return Ok(());
            }
            let step = format!(
                "{} features of {} signals",
                features.iter().filter(|&&k| k).count(),
                signals.iter().filter(|&&k| k).count()
            );
            let rival = self.attempt(&step, best, SHORT_EFFORT, |draft, rows, rng| {
                trainer.resize(
                    &restricted(draft, &signals, &features),
                    rows,
                    best.terms,
                    rng,
                )
            })?;
            let doubt = self
                .validation
                .standard_error(rival.scores.as_ref(), best.scores.as_ref());
            if rival.risk > best.risk + doubt {
                return Ok(());
            }
            let gained = rival.risk < 0.97 * best.risk;
            trials.best = rival;
            if !gained {
                return Ok(());
            }
        }
    }

    /// Adds terms for as long as that helps. One slight gain is forgiven, if most terms are at work.
    fn grow(&self, trials: &mut Trials) -> Result<()> {
        let trainer = self.trainer;
        let useful = MOST_TERMS * (trainer.samples.targets().len() as f64).sqrt();
        let most = match trainer.plan.budget {
            Budget::Best(_) => trainer.affordable_terms(),
            Budget::Within(_) => trainer.affordable_terms().min(useful as usize).min(1024),
        };
        let (mut last, mut is_forgiven) = (trials.best.clone(), false);
        let mut goes_on = (1..most).contains(&last.terms);
        while goes_on && trainer.stop().is_none() {
            // Where the penalty silences most terms, more of them would only cost time.
            let wanted = (3 * last.active()).clamp(last.terms, 2 * last.terms);
            let terms = if 3 * wanted > 2 * most { most } else { wanted };
            last = self.descend("growing", &Trial { terms, ..last }, SHORT_EFFORT)?;
            last = self.confine(last)?;
            let gain = 1.0 - last.risk / trials.best.risk;
            let has_gained = gain > SLIGHT;
            if has_gained {
                trials.best = last.clone();
            }
            is_forgiven = !has_gained && !is_forgiven && gain > 0.0 && 2 * last.active() >= terms;
            // An eased penalty earns another round, even at the largest size.
            let is_eased = gain > HUNGRY && last.regularisation.level > 0;
            if is_eased {
                last.regularisation.level = 0;
            }
            let has_room = last.terms >= terms && (terms < most || is_eased);
            goes_on = (has_gained || is_forgiven) && has_room;
        }
        Ok(())
    }
}
