//! The settings of a fit. One that is given is used as given, and one left out is chosen.

use std::time::Duration;

use banach_kernels::{Family, Kernel};
use banach_optim::{Control, LossKind, Penalty};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use crate::error::Result;
use crate::model::Expansion;

/// A kind of kernel, without its width.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum KernelKind {
    /// A family that vanishes at infinity.
    Radial(Family),
    /// (xᵀz + `offset`) to the power `degree`.
    Polynomial {
        /// The power.
        degree: u32,
        /// The constant added to xᵀz.
        offset: f64,
    },
    /// The atoms are the features themselves.
    Linear,
    /// The atoms are hinges in one feature each, which add up to a curve for each input.
    Spline,
}

/// Where the atoms may lie.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Centres {
    /// On the training rows.
    Data,
    /// On a grid over the rows' bounding box.
    Grid,
    /// Anywhere.
    Free,
}

/// The algorithm.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Solver {
    /// The exact solver that suits the problem.
    #[default]
    Auto,
    /// Xu's fixed-point proximity algorithm.
    Fppa,
    /// Aziznejad and Unser's coarse-to-fine FISTA.
    Fista,
}

/// The settings of a fit. Start from [`Settings::default`], which leaves everything to be chosen.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// The kinds of kernel. Several must all be radial, and each is used at every width.
    pub kernels: Vec<KernelKind>,
    /// The widths μ. Several give a multi-kernel model.
    pub widths: Vec<f64>,
    /// The widths as values of γ, in place of `widths`.
    pub gammas: Vec<f64>,
    /// The loss. It is `square` where λ is given.
    pub loss: Option<LossKind>,
    /// The half-width of the ε-insensitive loss. Left out it is 0.1, in units of the targets' spread
    /// if λ is left out too.
    pub epsilon: Option<f64>,
    /// The penalty R(a).
    pub penalty: Penalty,
    /// The weight λ of the penalty. At 0 the fit is the least R(a) with zero loss.
    pub lambda: Option<f64>,
    /// Whether f has a free bias.
    pub bias: bool,
    /// Where the atoms may lie. Left out, they are free where they can be, unless λ is given without
    /// a budget of terms.
    pub centres: Option<Centres>,
    /// The points a side of the grid.
    pub grid: Option<usize>,
    /// The best model of at most this many terms.
    pub terms: Option<usize>,
    /// A cap on the terms of a model whose size is chosen on validation rows.
    pub max_terms: Option<usize>,
    /// The algorithm.
    pub solver: Solver,
    /// The most iterations of the solver's outer loop.
    pub max_iterations: Option<usize>,
    /// The relative gap to reach.
    pub tolerance: f64,
    /// The seed of every random choice.
    pub seed: u64,
    /// When to stop and return the best model so far.
    pub time_limit: Option<Duration>,
    /// The bytes that caches and working matrices may take.
    pub memory: usize,
    /// A model of the same scaled features to start from.
    pub warm_start: Option<Expansion>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            kernels: vec![KernelKind::Radial(Family::Gaussian)],
            widths: Vec::new(),
            gammas: Vec::new(),
            loss: None,
            epsilon: None,
            penalty: Penalty::L1,
            lambda: None,
            bias: true,
            centres: None,
            grid: None,
            terms: None,
            max_terms: None,
            solver: Solver::Auto,
            max_iterations: None,
            tolerance: Control::default().tolerance,
            seed: 0,
            time_limit: None,
            memory: 1700 << 20,
            warm_start: None,
        }
    }
}

impl Settings {
    /// Whether the kernels vanish at infinity, and so have widths.
    pub(super) fn is_radial(&self) -> bool {
        self.kernels
            .iter()
            .all(|kind| matches!(kind, KernelKind::Radial(_)))
    }

    /// Whether any of them speaks of the papers' problem, which is over plain models.
    pub(super) fn states_a_problem(&self) -> bool {
        let open = Self::default();
        (&self.kernels, self.penalty, self.solver, self.bias)
            != (&open.kernels, open.penalty, open.solver, true)
            || self.has_width()
            || self.lambda.is_some()
            || self.centres.is_some()
            || self.grid.is_some()
            || self.warm_start.is_some()
    }

    pub(super) fn is_spline(&self) -> bool {
        self.kernels == [KernelKind::Spline]
    }

    pub(super) fn has_width(&self) -> bool {
        !(self.widths.is_empty() && self.gammas.is_empty())
    }

    /// Whether nothing is said of the model, so that a linear one may be returned.
    pub(crate) fn is_open(&self) -> bool {
        !self.states_a_problem() && (self.loss, self.terms, self.max_terms) == (None, None, None)
    }

    /// Where the atoms lie. Left out, they are free where they can be, unless λ is given without a
    /// budget of terms.
    pub(crate) fn placement(&self) -> Centres {
        let movable =
            self.is_radial() && self.penalty == Penalty::L1 && self.solver == Solver::Auto;
        let budget = self.terms.is_some() || self.max_terms.is_some();
        match self.centres {
            // A spline's best knots are on the data.
            Some(Centres::Free) if self.is_spline() => Centres::Data,
            Some(centres) => centres,
            None if self.grid.is_some() || self.solver == Solver::Fista => Centres::Grid,
            None if movable && (budget || self.lambda.is_none()) => Centres::Free,
            None => Centres::Data,
        }
    }

    /// Every kind of kernel at every given width. Radial kinds with no width give nothing.
    pub fn given_kernels(&self) -> Result<Vec<Kernel>> {
        let mut kernels = Vec::new();
        for kind in &self.kernels {
            match *kind {
                KernelKind::Radial(family) => {
                    let of_gammas = self
                        .gammas
                        .iter()
                        .map(|&gamma| family.width_of_gamma(gamma));
                    for width in self.widths.iter().copied().chain(of_gammas) {
                        kernels.push(Kernel::radial(family, width)?);
                    }
                }
                KernelKind::Polynomial { degree, offset } => {
                    kernels.push(Kernel::polynomial(degree, offset)?)
                }
                KernelKind::Linear => kernels.push(Kernel::LINEAR),
                KernelKind::Spline => {}
            }
        }
        Ok(kernels)
    }
}
