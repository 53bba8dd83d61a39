//! The one place where what was said becomes what is to be done.

use std::time::Duration;

use banach_kernels::{Family, Kernel};
use banach_optim::{Control, Loss, LossKind, Observer, Penalty};
use serde::{Deserialize, Serialize};

use super::{Centres, KernelKind, Settings, SizeLimit, Solver, Spline};
use crate::error::{Error, Result};
use crate::model::{Expansion, Preprocessing};
use crate::table::{Missing, Schema};
use crate::validation::Samples;

/// The most features for which free centres are certified over all of ℝᵈ.
const CERTIFIED_FEATURES: usize = 3;
/// The ε of the ε-insensitive loss, where it is left out.
pub(super) const EPSILON: f64 = 0.1;

/// Which trainer runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Method {
    /// The exact minimiser of a convex problem.
    Convex,
    /// A budget of terms from a fixed set of atoms.
    Greedy,
    /// A local search for free centres.
    Free,
}

/// The kernels that a term may have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kernels {
    Given(Vec<Kernel>),
    /// These families, at widths that the fit chooses or learns.
    Chosen(Vec<Family>),
    Hinges(Spline),
}

impl Kernels {
    /// The kernels, or none while their widths are open.
    pub fn given(&self) -> &[Kernel] {
        match self {
            Self::Given(kernels) => kernels,
            Self::Chosen(_) | Self::Hinges(_) => &[],
        }
    }

    pub fn are_chosen(&self) -> bool {
        matches!(self, Self::Chosen(_))
    }

    /// The kernels, with this width for those that have none.
    pub fn at_width(&self, width: f64) -> Result<Vec<Kernel>> {
        match self {
            Self::Given(_) | Self::Hinges(_) => Ok(self.given().to_vec()),
            Self::Chosen(all) => all
                .iter()
                .map(|&family| Ok(Kernel::radial(family, width)?))
                .collect(),
        }
    }

    pub fn are_hinges(&self) -> bool {
        matches!(self, Self::Hinges(_))
    }

    /// Whether the atoms are the features themselves.
    pub fn are_linear(&self) -> bool {
        self.given() == [Kernel::LINEAR]
    }
}

/// The weight of the penalty.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Lambda {
    Given(f64),
    /// On validation rows.
    Chosen,
}

impl Lambda {
    pub fn given(self) -> Option<f64> {
        match self {
            Self::Given(lambda) => Some(lambda),
            Self::Chosen => None,
        }
    }

    #[must_use]
    pub fn times(self, factor: f64) -> Self {
        self.given()
            .map_or(self, |lambda| Self::Given(lambda * factor))
    }
}

/// How many terms a model has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Budget {
    /// The best model of at most this many.
    Best(usize),
    /// As many as λ or validation decides, up to this many.
    Within(usize),
}

impl Budget {
    pub const NONE: Self = Self::Within(usize::MAX);

    pub fn most(self) -> usize {
        let (Self::Best(terms) | Self::Within(terms)) = self;
        terms
    }
}

/// What a column of coded rows holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Input {
    Number,
    /// Days since 1970.
    Date,
    /// Positions among this many categories.
    Category(usize),
}

impl Input {
    pub fn all(schema: &Schema) -> Vec<Self> {
        let mut inputs = vec![Self::Number; schema.inputs];
        schema
            .layout
            .dates()
            .into_iter()
            .for_each(|input| inputs[input] = Self::Date);
        schema
            .categories
            .iter()
            .for_each(|(&input, labels)| inputs[input] = Self::Category(labels.len()));
        inputs
    }
}

/// What a plan needs to know of the rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Traits {
    pub features: usize,
    pub outputs: usize,
    /// The targets' standard deviation, or `None` for classes.
    pub spread: Option<f64>,
}

impl Traits {
    pub fn of(samples: &Samples<'_>) -> Self {
        let spread = || samples.spread(&samples.mean_targets());
        Self {
            features: samples.rows().features(),
            outputs: samples.outputs(),
            spread: samples.classes().is_none().then(spread),
        }
    }
}

/// A fit with every default filled in and every refusal made. Trainers see nothing else.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub method: Method,
    /// The columns, if the trainer takes coded rows and learns its own stages. Otherwise it takes
    /// the plain features.
    pub inputs: Option<Vec<Input>>,
    /// The most of them that the model may read.
    pub max_inputs: Option<usize>,
    /// The limit on the bytes of a model with stages. Only this machine can measure them.
    #[serde(skip)]
    pub size: Option<SizeLimit>,
    pub centres: Centres,
    /// The points a side of a grid, or `None` for as many as are cheap.
    pub grid: Option<usize>,
    pub kernels: Kernels,
    pub loss: LossKind,
    pub epsilon: f64,
    pub penalty: Penalty,
    pub lambda: Lambda,
    pub bias: bool,
    pub budget: Budget,
    pub solver: Solver,
    pub tolerance: f64,
    pub max_iterations: Option<usize>,
    pub time_limit: Option<Duration>,
    pub memory: usize,
    pub seed: u64,
    pub warm_start: Option<Expansion>,
}

impl Plan {
    pub fn new(settings: &Settings, rows: Traits) -> Result<Self> {
        let classification = rows.spread.is_none();
        settings.check(classification)?;
        let family = |kind: &KernelKind| match *kind {
            KernelKind::Radial(family) => Some(family),
            _ => None,
        };
        let kernels = match settings.is_radial() && !settings.has_width() {
            // With coded rows, `Plan::reading` puts their columns in its place.
            _ if settings.is_spline() => Kernels::Hinges(Spline::of_features(rows.features)),
            true => Kernels::Chosen(settings.kernels.iter().filter_map(family).collect()),
            false => Kernels::Given(settings.given_kernels()?),
        };
        let most = settings.max_terms.unwrap_or(usize::MAX);
        let budget = settings
            .terms
            .map_or(Budget::Within(most), |terms| Budget::Best(terms.min(most)));
        let certifiable = rows.features <= CERTIFIED_FEATURES && !kernels.are_chosen();
        let method = match (settings.placement(), budget == Budget::NONE) {
            _ if kernels.are_hinges() => Method::Convex,
            (Centres::Free, unlimited) if !(unlimited && certifiable) => Method::Free,
            (_, true) => Method::Convex,
            (_, false) => Method::Greedy,
        };
        if method == Method::Free && settings.lambda == Some(0.0) {
            return Err(Error::Options(
                "a {lambda} of 0 with free centres needs a given {width} and at most three features; use a positive {lambda}, or {centres=data}",
            ));
        }
        if let Some(start) = &settings.warm_start
            && (start.features(), start.outputs()) != (rows.features, rows.outputs)
        {
            return Err(Error::Refused(format!(
                "the model to start from has {} features and {} outputs, but the rows have {} and {}",
                start.features(),
                start.outputs(),
                rows.features,
                rows.outputs
            )));
        }
        // Left out along with λ, the loss of classes is the one that suits the penalty's solver.
        let open = classification && settings.lambda.is_none() && settings.solver == Solver::Auto;
        let loss = match settings.penalty {
            Penalty::Rkhs if open && !kernels.are_linear() => LossKind::Hinge,
            _ if open => LossKind::SquaredHinge,
            _ => LossKind::Square,
        };
        let unit = rows
            .spread
            .filter(|spread| spread.is_normal() && settings.lambda.is_none());
        Ok(Self {
            method,
            inputs: None,
            max_inputs: None,
            size: None,
            centres: settings.placement(),
            grid: settings.grid,
            kernels,
            loss: settings.loss.unwrap_or(loss),
            epsilon: settings.epsilon.unwrap_or(EPSILON * unit.unwrap_or(1.0)),
            penalty: settings.penalty,
            lambda: settings.lambda.map_or(Lambda::Chosen, Lambda::Given),
            bias: settings.bias,
            budget,
            solver: settings.solver,
            tolerance: settings.tolerance,
            max_iterations: settings.max_iterations,
            time_limit: settings.time_limit,
            memory: settings.memory,
            seed: settings.seed,
            warm_start: settings.warm_start.clone(),
        })
    }

    /// The same for the coded rows of these columns, if its trainer takes those.
    #[must_use]
    pub fn reading(mut self, columns: &Preprocessing) -> Self {
        if let Kernels::Hinges(spline) = &mut self.kernels {
            let encoders = columns.encoders();
            spline.encoders = encoders.map(|(input, own)| (input, own.clone())).collect();
            spline.learns_gaps = columns.missing() == Missing::Learn;
            self.inputs = Some(Input::all(columns.schema()));
        }
        self
    }

    /// Whether the trainer searches for a model with stages.
    pub fn learns_stages(&self) -> bool {
        self.inputs.is_some() && !self.kernels.are_hinges()
    }

    /// Whether the model's inputs or bytes are limited, beside its terms.
    pub fn is_confined(&self) -> bool {
        self.max_inputs.is_some() || self.size.is_some()
    }

    /// λ, if it and the kernels are given, so that there is nothing to validate.
    pub fn fixed_lambda(&self) -> Option<f64> {
        self.lambda.given().filter(|_| !self.kernels.are_chosen())
    }

    /// The same, with this width for kernels that have none.
    pub fn at_width(&self, width: Option<f64>) -> Result<Self> {
        let kernels = width
            .map(|width| self.kernels.at_width(width))
            .transpose()?;
        Ok(Self {
            kernels: kernels.map_or_else(|| self.kernels.clone(), Kernels::Given),
            ..self.clone()
        })
    }

    pub fn build_loss(&self) -> Box<dyn Loss + Send> {
        self.loss.build(self.epsilon)
    }

    /// The solvers' stopping rule.
    pub fn control<'a>(&self, observer: &'a dyn Observer) -> Control<'a> {
        Control::default()
            .with_tolerance(self.tolerance)
            .with_max_iterations(self.max_iterations)
            .with_memory(self.memory)
            .with_observer(observer)
    }
}
