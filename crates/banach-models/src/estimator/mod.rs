//! From a data set to a model: a census, a plan, a trainer and a head.

mod chunked;
mod dual;
mod flash;
mod path;
mod prepared;

pub use dual::DualFunction;
pub use path::{Along, PathStart};
pub use prepared::{Fitted, Prepared};

use banach_optim::Observer;

use crate::error::{Error, Result, Warnings};
use crate::model::Model;
use crate::plan::{Census, Estimator, TablePlan, suspects, task};
use crate::table::Dataset;
use crate::validation::Samples;

impl Estimator {
    /// Fits a model: [`Estimator::prepare`] and [`Prepared::fit`] in one step.
    pub fn fit(
        &self,
        dataset: Dataset<'_>,
        observer: &dyn Observer,
        warnings: &mut Warnings,
    ) -> Result<Model> {
        Ok(self.prepare(dataset, warnings)?.fit(observer)?.model)
    }

    /// Does the quick part of a fit, which finds every fault of the data set: infers the task, makes
    /// the plan and codes the rows.
    pub fn prepare<'a>(
        &self,
        dataset: Dataset<'a>,
        warnings: &mut Warnings,
    ) -> Result<Prepared<'a>> {
        dataset.table.check_size()?;
        let dataset = suspects::without_totals(dataset, warnings);
        let dataset = dataset.usable(self.missing_policy(), warnings)?;
        let classification = task::classes(&dataset, self.task, warnings)?.is_some();
        let plan = self.plan(&Census::new(&dataset, classification, self)?, warnings)?;
        let samples = plan
            .training(dataset, warnings)?
            .ok_or_else(weightless)?
            .arranged();
        Ok(Prepared { plan, samples })
    }
}

fn weightless() -> Error {
    Error::Data("every row's weight is zero".into())
}

impl TablePlan {
    /// Coded rows as the plan's trainer takes them.
    fn for_trainer<'a>(&self, coded: Samples<'a>) -> Result<Samples<'a>> {
        match self.plan.inputs {
            Some(_) => Ok(coded),
            None => coded.encoded(&self.preprocessing),
        }
    }
}
