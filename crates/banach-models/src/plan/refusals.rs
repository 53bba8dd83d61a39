//! Combinations of settings that make no sense, each with its reason.

use banach_optim::{LossKind, Penalty};

use super::{Centres, KernelKind, Settings, Solver};
use crate::error::{Error, Result};

impl Settings {
    /// Refuses settings that make no sense together, or for this task, with the reason.
    pub fn check(&self, classification: bool) -> Result<()> {
        let loss = self.loss.unwrap_or(LossKind::Square);
        let centres = self.placement();
        let sparse = self.penalty == Penalty::L1;
        let budget = self.terms.is_some() || self.max_terms.is_some();
        let has_width = self.has_width();
        let constrained = self.lambda == Some(0.0);
        let (fppa, fista) = (self.solver == Solver::Fppa, self.solver == Solver::Fista);
        let non_negative = |value: f64| value.is_finite() && value >= 0.0;
        let rules = [
            (self.kernels.is_empty(), "no {kernel} is named"),
            (
                self.kernels.len() > 1 && !self.is_radial(),
                "several kernels in one fit must all vanish at infinity: gaussian, exp-power or matern",
            ),
            (
                !self.widths.is_empty() && !self.gammas.is_empty(),
                "{width} and {gamma} say the same thing: give one of them",
            ),
            (
                has_width && !self.is_radial(),
                "the polynomial, linear and spline kernels have no {width} or {gamma}",
            ),
            (
                self.is_spline() && !sparse,
                "the spline takes the l1 penalty, which is the total change of its slopes",
            ),
            (
                self.is_spline() && (centres == Centres::Grid || self.solver != Solver::Auto),
                "the spline's knots may lie anywhere: it takes no grid, and only the exact solver",
            ),
            (
                !self
                    .gammas
                    .iter()
                    .all(|&gamma| non_negative(gamma) && gamma > 0.0),
                "{gamma} must be positive and finite",
            ),
            (
                !self.lambda.is_none_or(non_negative),
                "{lambda} must be finite and at least 0",
            ),
            (
                !self.epsilon.is_none_or(non_negative),
                "{epsilon} must be finite and at least 0",
            ),
            (
                self.epsilon.is_some() && !loss.has_epsilon(),
                "{epsilon} belongs to the epsilon-insensitive loss",
            ),
            (
                !(self.tolerance > 0.0 && self.tolerance < 1.0),
                "{tol} is a relative gap, so it must lie between 0 and 1",
            ),
            (
                self.terms == Some(0) || self.max_terms == Some(0),
                "{terms} must allow at least one term",
            ),
            (
                self.max_iterations == Some(0),
                "{max-iter} must be at least 1",
            ),
            (
                loss.needs_classes() && !classification,
                "this {loss} is for classes; regression takes one such as square or epsilon-insensitive",
            ),
            (
                constrained && loss.build(0.0).zero_set(1.0).is_none(),
                "a {lambda} of 0 asks for zero loss, which this {loss} never reaches",
            ),
            (
                constrained && budget,
                "a {lambda} of 0 asks for zero loss, which decides the number of terms: drop the budget, or use a positive {lambda}",
            ),
            (
                constrained && self.solver != Solver::Auto,
                "fppa and fista need a positive {lambda}",
            ),
            (
                budget && !sparse,
                "a budget of terms needs {penalty=l1}: l2 and rkhs do not keep few terms",
            ),
            (
                budget && self.solver != Solver::Auto,
                "fppa and fista take no budget of terms",
            ),
            (
                centres == Centres::Free && !sparse,
                "free centres need {penalty=l1}: with any other there is no minimiser",
            ),
            (
                centres == Centres::Free && !self.is_radial(),
                "free centres need a kernel that vanishes at infinity: with any other there is no minimiser",
            ),
            (
                centres == Centres::Grid && self.kernels == [KernelKind::Linear],
                "the linear kernel's atoms are the features, so it has no grid",
            ),
            (
                centres == Centres::Grid && self.penalty == Penalty::Rkhs,
                "the rkhs penalty puts its centres on the data, by the representer theorem",
            ),
            (
                self.grid.is_some() && centres != Centres::Grid,
                "{grid} needs {centres=grid}",
            ),
            (
                self.grid.is_some_and(|side| side < 2),
                "{grid} needs at least 2 points a side",
            ),
            (
                fppa && centres != Centres::Data,
                "fppa needs {centres=data}",
            ),
            (
                fppa && (self.penalty == Penalty::Rkhs
                    || !matches!(loss, LossKind::Square | LossKind::Hinge)),
                "fppa takes the square or hinge loss, with the l1 or l2 penalty",
            ),
            (
                fista && centres != Centres::Grid,
                "fista needs {centres=grid}",
            ),
            (
                fista && !(sparse && loss == LossKind::Square),
                "fista takes the square loss with the l1 penalty",
            ),
        ];
        match rules.iter().find(|(broken, _)| *broken) {
            Some((_, reason)) => Err(Error::Options(reason)),
            None => self
                .given_kernels()
                .map(drop)
                .map_err(|error| Error::Refused(error.to_string())),
        }
    }
}
