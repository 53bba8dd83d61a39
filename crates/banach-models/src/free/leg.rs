//! The last descent in legs, for rows of which only a sample is at hand at a time.

use banach_optim::Observer;
use serde::{Deserialize, Serialize};

use super::descent::descend;
use super::draft::Draft;
use super::judge::Judge;
use super::objective::{Objective, Regularisation};
use super::search::LAST_EFFORT;
use super::workload::Workload;
use crate::error::Result;
use crate::local::smooth_loss;
use crate::plan::Plan;
use crate::validation::Samples;

/// One of the equal `legs` of the descent that so many `rows` would get in memory.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Leg {
    pub number: usize,
    pub legs: usize,
    pub rows: usize,
    pub regularisation: Regularisation,
}

impl Leg {
    /// Takes its steps on a random sample of the rows.
    pub fn run(
        &self,
        draft: &mut Draft,
        sample: &Samples<'_>,
        plan: &Plan,
        observer: &dyn Observer,
    ) -> Result<()> {
        let (sample, loss) = (
            draft.layout.prepare(sample)?,
            smooth_loss(plan, draft.frame.spread),
        );
        let objective = Objective::new(plan, draft, self.regularisation, self.rows);
        let seed = plan.seed.wrapping_add(self.number as u64);
        let work = Workload::new(
            draft,
            (&sample, self.rows),
            LAST_EFFORT,
            self.regularisation.perturbation,
        );
        let mut schedule = work.schedule(true, seed);
        schedule.steps = schedule.steps.div_ceil(self.legs);
        schedule.leg = (self.number, self.legs);
        let rows = sample.weighted_rows();
        if !rows.is_empty() {
            descend(
                draft,
                (&sample, &rows),
                (Judge::new(plan, &*loss), &objective),
                &schedule,
                observer,
            );
        }
        Ok(())
    }
}
