//! Series of fits, each started from the last: along λ, or along a budget of terms.

use super::{Fitted, Prepared};
use crate::error::{Error, Result};
use crate::table::Table;
use crate::train::{self, Settings, TrainError, Trained};
use crate::{Examples, Summary, cross_validation, free};
use banach_optim::{Observer, Penalty};

/// One row in this many is held out to score a path.
const HELD_OUT_ONE_IN: usize = 5;

impl Prepared<'_> {
    /// Takes about a fifth of the rows out of training, whole groups at a time, to be scored on.
    /// With too few rows or groups, it takes none.
    pub fn hold_out(&mut self) -> Option<Examples<'static>> {
        let fold = cross_validation::folds(&self.samples, HELD_OUT_ONE_IN, self.settings.seed)
            .into_iter()
            .next()?;
        let held_out = self.samples.select(&fold.held_out);
        self.samples = self.samples.select(&fold.train);
        Some(Examples::of(&held_out))
    }

    /// Fixes a width if the kernel needs one and has none, since a path along λ cannot choose it,
    /// and returns it. It gives γ = 1/(the features' total variance), as is usual for an SVM.
    pub fn fix_width(&mut self) -> Option<f64> {
        if !self.settings.needs_width() {
            return None;
        }
        let summary = Summary::new(&Table::new(self.samples.rows().view()), None).ok()?;
        let width = Some((summary.total_variance() / 2.0).sqrt())
            .filter(|width| width.is_normal())
            .unwrap_or(1.0);
        self.settings.widths = vec![width];
        Some(width)
    }

    /// The least λ at which the `l1` model has no terms.
    pub fn lambda_max(&self, observer: &dyn Observer) -> Result<f64> {
        let settings = Settings {
            penalty: Penalty::L1,
            ..self.settings.clone()
        };
        Ok(train::lambda_max(&self.samples, &settings, observer)?)
    }

    /// Fits at each λ, from the largest down, and hands each model to `visit`.
    pub fn lambda_path(
        &self,
        lambdas: &[f64],
        observer: &dyn Observer,
        visit: &mut dyn FnMut(Fitted),
    ) -> Result<()> {
        let mut lambdas = lambdas.to_vec();
        lambdas.sort_by(|a, b| b.total_cmp(a));
        self.finish_each(visit, |each| {
            train::path(&self.samples, &self.settings, &lambdas, observer, each)
        })
    }

    /// Fits with each budget of terms, from the smallest up, growing each model from the last.
    pub fn terms_path(
        &self,
        budgets: &[usize],
        observer: &dyn Observer,
        visit: &mut dyn FnMut(Fitted),
    ) -> Result<()> {
        let mut budgets = budgets.to_vec();
        budgets.sort_unstable();
        self.finish_each(visit, |each| {
            free::terms_path(&self.samples, &self.settings, &budgets, observer, each)
        })
    }

    fn finish_each(
        &self,
        visit: &mut dyn FnMut(Fitted),
        follow: impl FnOnce(&mut dyn FnMut(Trained)) -> std::result::Result<(), TrainError>,
    ) -> Result<()> {
        let mut failure: Option<Error> = None;
        follow(&mut |trained| match self.finish(trained) {
            Ok(fitted) => visit(fitted),
            Err(error) => _ = failure.get_or_insert(error),
        })?;
        failure.map_or(Ok(()), Err)
    }
}
