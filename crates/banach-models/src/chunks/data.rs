//! Centres on rows that are held in chunks: solve on a few atoms, add those where |η| exceeds λ,
//! and repeat until the duality gap over all rows is within the tolerance.
//!
//! A sweep over all rows costs their number squared. Most rounds therefore try only the last
//! shortlist and a few random rows, and widen the search when those have nothing to offer.

use banach_optim::{Certificate, FixedSolution, Observer, Progress, Status, solve_from_sums};
use faer::Mat;

use super::draw::Draw;
use super::driver::Driver;
use super::messages::{Answer, Errand, Question, out_of_turn};
use super::sweep::{Atom, Peak, Pick, SHORTLIST, Sweep, rows_of};
use crate::error::Result;
use crate::model::{Expansion, Scope};
use crate::plan::{Plan, Trained};
use crate::table::gather;

/// The rows on which a width or λ is chosen: enough for the largest folds of that search.
const CHOICE_ROWS: f64 = 5400.0;
/// The share of the tolerance that the solves, and the excess of |η| over λ, may each use up.
const SOLVE_SHARE: f64 = 0.1;
const PEAK_SHARE: f64 = 0.25;
/// The fewest atoms that a round may add. Beyond that, the set grows by half its size.
const MIN_BATCH: usize = 64;
/// The factor by which a search widens.
const WIDENING: f64 = 8.0;
/// The rows and stored values that a block of candidates should stay within.
const BLOCK_ROWS: f64 = 8192.0;
const BLOCK_VALUES: f64 = 4e6;

/// The fit, and the sample that its choices were made on.
pub(super) fn fit(driver: &Driver<'_>) -> Result<(Trained, Draw)> {
    let (given, observer) = (driver.plan, driver.observer);
    let sample = Draw::of((CHOICE_ROWS / driver.count.rows as f64).min(driver.sample().chance));
    if let Some(lambda) = given.fixed_lambda() {
        return Ok((Exchange::new(driver, lambda)?.run(observer)?, sample));
    }
    // λ must keep down the noise in η, which grows as the root of the rows.
    let share = sample.chance.sqrt();
    let on_sample = Plan {
        lambda: given.lambda.times(share),
        ..given.clone()
    };
    let Answer::Trained(choice) = driver.under(&on_sample).on_sample(sample, Errand::Fit)? else {
        return Err(out_of_turn());
    };
    let lambda = given.lambda.given().unwrap_or(choice.lambda / share);
    let mut trained = Exchange::new(&driver.under(&choice.plan), lambda)?.run(observer)?;
    trained.assessment = choice.assessment;
    Ok((trained, sample))
}

struct Exchange<'a> {
    driver: &'a Driver<'a>,
    lambda: f64,
    /// The atoms in order, and the function on them.
    atoms: Vec<Atom>,
    model: Expansion,
    shortlist: Vec<Peak>,
    /// The share of the rows that a wide search tries.
    reach: f64,
    sweeps: u64,
    /// The best lower bound so far.
    bound: f64,
}

impl<'a> Exchange<'a> {
    fn new(driver: &'a Driver<'a>, lambda: f64) -> Result<Self> {
        let count = driver.count;
        Ok(Self {
            driver,
            lambda,
            atoms: Vec::new(),
            model: Expansion::zero(count.features, count.outputs)?,
            shortlist: Vec::new(),
            reach: WIDENING * SHORTLIST as f64 / count.rows as f64,
            sweeps: 0,
            bound: 0.0,
        })
    }

    fn run(mut self, observer: &dyn Observer) -> Result<Trained> {
        let plan = self.driver.plan;
        let (control, loss) = (plan.control(observer), plan.build_loss());
        let inner = control.with_tolerance(SOLVE_SHARE * plan.tolerance);
        let (mut least, mut round) = (f64::INFINITY, 0);
        loop {
            round += 1;
            let solved = solve_from_sums(
                &self.driver.sums_over(&self.model.clone().into(), &()),
                &*loss,
                self.lambda,
                self.model.weights(),
                plan.bias.then(|| self.model.bias()),
                &inner,
            )?;
            let is_last = plan.max_iterations.is_some_and(|limit| round >= limit);
            let mut found = self.search(&solved, is_last, observer)?;

            let objective = solved.certificate.objective;
            let mut certificate = Certificate::new(objective, self.bound, Status::Stalled);
            let used = Vec::from_iter(
                (0..self.atoms.len()).filter(|&j| solved.weights.row(j).norm_max() > 0.0),
            );
            let mut progress = Progress::new("solving on all chunks", round);
            (progress.terms, progress.gap) = (Some(used.len()), Some(certificate.gap()));
            observer.progress(&progress);

            let verdict = control.verdict(round, certificate.gap());
            if verdict.is_some() || found.is_empty() {
                certificate.status = verdict.unwrap_or(Status::Stalled);
                self.update(&solved, &used, &[])?;
                return Ok(Trained::new(
                    self.model,
                    certificate,
                    Scope::Data,
                    self.lambda,
                    plan,
                ));
            }
            found.truncate(MIN_BATCH.max(used.len() / 2));
            // Dropping atoms while the objective stands still could cycle.
            let descended = objective < least * (1.0 - 1e-14);
            let kept = if descended {
                used
            } else {
                Vec::from_iter(0..self.atoms.len())
            };
            least = least.min(objective);
            self.update(&solved, &kept, &found)?;
        }
    }

    /// New atoms at which |η| exceeds λ, highest first. There are none only after a sweep over all
    /// rows, or a stop.
    fn search(
        &mut self,
        solved: &FixedSolution,
        needs_bound: bool,
        observer: &dyn Observer,
    ) -> Result<Vec<Atom>> {
        let level = self.lambda * (1.0 + PEAK_SHARE * self.driver.plan.tolerance);
        let glance = SHORTLIST as f64 / self.driver.count.rows as f64;
        let mut chance = if needs_bound { 1.0 } else { glance };
        while observer.stop().is_none() {
            // Half of the rows cost nearly as much as all, and prove nothing.
            chance = if chance > 0.5 { 1.0 } else { chance };
            self.sweep(solved, chance)?;
            if chance == 1.0 {
                // The dual objective is concave and 0 at 0, so shrinking u costs at most its share.
                let top = self.shortlist.first().map_or(0.0, |peak| peak.height);
                let shrink = (self.lambda / top).min(1.0);
                self.bound = self.bound.max(shrink * solved.certificate.dual_bound);
            }
            let above = self.shortlist.iter().take_while(|peak| peak.height > level);
            let is_new = |atom: &Atom| self.atoms.binary_search(atom).is_err();
            let found = Vec::from_iter(above.map(|peak| peak.atom).filter(is_new));
            if chance > glance && found.len() < MIN_BATCH {
                self.reach *= WIDENING;
            }
            if !found.is_empty() || chance == 1.0 {
                return Ok(found);
            }
            chance = self.reach;
        }
        Ok(Vec::new())
    }

    /// Ranks the shortlist afresh, together with each other row by this chance.
    fn sweep(&mut self, solved: &FixedSolution, chance: f64) -> Result<()> {
        let count = self.driver.count;
        let blocks = (count.rows as f64 / BLOCK_ROWS).max(count.values as f64 / BLOCK_VALUES);
        self.sweeps += 1;
        let sweep = Sweep {
            pick: Pick {
                listed: self.shortlist.iter().map(|peak| peak.atom.place).collect(),
                chance,
                seed: self.driver.plan.seed.wrapping_add(self.sweeps),
            },
            blocks: (chance * blocks).ceil() as usize,
            outputs: count.outputs,
            terms: self.model.clone(),
            dual: solved.dual.clone().ok_or_else(out_of_turn)?,
        };
        let Answer::Peaks(peaks) = self.driver.ask(Question::Sweep(sweep))? else {
            return Err(out_of_turn());
        };
        self.shortlist = peaks;
        Ok(())
    }

    /// Makes the model the `kept` terms of the solution, and the `added` atoms with no weight.
    fn update(&mut self, solved: &FixedSolution, kept: &[usize], added: &[Atom]) -> Result<()> {
        let pick = Pick {
            listed: added.iter().map(|atom| atom.place).collect(),
            chance: 0.0,
            seed: 0,
        };
        let Answer::Centres(fetched) = self.driver.ask(Question::Centres(pick))? else {
            return Err(out_of_turn());
        };
        let old = kept
            .iter()
            .map(|&j| (self.atoms[j], self.model.centres().row(j), Some(j)));
        let mut terms = Vec::from_iter(old);
        for (place, centre) in rows_of(&fetched) {
            let here = added.iter().filter(|atom| atom.place == place);
            terms.extend(here.map(|&atom| (atom, centre, None)));
        }
        terms.sort_by_key(|term| term.0);
        let count = self.driver.count;
        let sparse = count.values < count.rows * count.features;
        let weight = |j: usize, output| terms[j].2.map_or(0.0, |old| solved.weights[(old, output)]);
        let model = Expansion::new(
            terms
                .iter()
                .map(|term| self.driver.plan.kernels.given()[term.0.kernel])
                .collect(),
            gather(terms.iter().map(|term| term.1), count.features, sparse)?,
            Mat::from_fn(terms.len(), count.outputs, weight).as_ref(),
            solved.bias.clone(),
        )?;
        (self.atoms, self.model) = (terms.iter().map(|term| term.0).collect(), model);
        Ok(())
    }
}
