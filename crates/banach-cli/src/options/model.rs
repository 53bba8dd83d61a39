//! The options that become the numerical [`Settings`].

use super::names::{kernels, memory, named, shape_kernels};
use super::one_of;
use crate::failure::Outcome;
use banach_models::train::{Centres, KernelKind, Settings, Solver};
use banach_optim::{LossKind, Penalty};
use std::time::Duration;

#[derive(clap::Args)]
#[command(next_help_heading = "Model (chosen unless given)")]
pub(super) struct ModelOptions {
    /// The kernel; several give a multi-kernel model [default: gaussian]
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = one_of(kernels()))]
    kernel: Vec<KernelKind>,
    /// The kernel's width, in scaled units; several give a multi-kernel model
    #[arg(long, value_name = "W[,W…]", value_delimiter = ',')]
    width: Vec<f64>,
    /// The width as γ = 1/(2W²), or 1/(2W^α) for exp-power
    #[arg(long, value_name = "G[,G…]", value_delimiter = ',')]
    gamma: Vec<f64>,
    /// The exponent of exp-power [default: 1.99]
    #[arg(long)]
    alpha: Option<f64>,
    /// The order of matern [default: 2.5]
    #[arg(long)]
    nu: Option<f64>,
    /// The degree of polynomial [default: 3]
    #[arg(long)]
    degree: Option<u32>,
    /// The constant of polynomial [default: 1]
    #[arg(long)]
    offset: Option<f64>,
    /// The loss, summed over the rows [default with --lambda: square]
    #[arg(long, ignore_case = true, value_parser = one_of(LossKind::ALL.iter().map(|&loss| (loss.name(), loss))))]
    loss: Option<LossKind>,
    /// The error that epsilon-insensitive ignores [default: 0.1, of the target's spread without --lambda]
    #[arg(long)]
    epsilon: Option<f64>,
    /// The penalty on the weights [default: l1]
    #[arg(long, ignore_case = true, value_parser = one_of(Penalty::ALL.iter().map(|&penalty| (penalty.name(), penalty))))]
    penalty: Option<Penalty>,
    /// Fit no constant term
    #[arg(long)]
    no_bias: bool,
    /// Where the centres may lie [default: free, or data with --lambda and no budget]
    #[arg(long, alias = "centers", ignore_case = true, value_parser = one_of(named::<Centres>()))]
    centres: Option<Centres>,
    /// Points a side of the grid, over the data's bounding box
    #[arg(long, value_name = "N")]
    grid: Option<usize>,

    /// The exact solver, or one of the papers' algorithms [default: auto]
    #[arg(long, help_heading = "Solver", ignore_case = true, value_parser = one_of(named::<Solver>()))]
    solver: Option<Solver>,
    /// The most iterations
    #[arg(long, help_heading = "Solver", value_name = "N")]
    max_iter: Option<usize>,
    /// The relative duality gap to reach [default: 1e-6]
    #[arg(long, help_heading = "Solver", value_name = "T")]
    tol: Option<f64>,
    /// The seed of every random choice
    #[arg(long, help_heading = "Solver", value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Stop then, and keep the best model so far
    #[arg(long, help_heading = "Solver", value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// The most for rows, caches and working matrices, such as 500M or 4G; `fit` streams more rows from
    /// disk [default: 1700M]
    #[arg(long, help_heading = "Solver", value_name = "SIZE", value_parser = memory)]
    memory: Option<usize>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.ok_or("expected a number of seconds")
}

impl ModelOptions {
    pub fn names_a_problem(&self) -> bool {
        !self.kernel.is_empty() || self.penalty.is_some() || self.solver.is_some()
    }

    pub fn settings(&self) -> Outcome<Settings> {
        let mut settings = Settings::default();
        if !self.kernel.is_empty() {
            settings.kernels = self.kernel.clone();
        }
        let shape = [self.alpha, self.nu, self.degree.map(f64::from), self.offset];
        shape_kernels(&mut settings.kernels, shape)?;
        settings.widths = self.width.clone();
        settings.gammas = self.gamma.clone();
        settings.loss = self.loss;
        settings.epsilon = self.epsilon;
        settings.penalty = self.penalty.unwrap_or(settings.penalty);
        settings.bias = !self.no_bias;
        settings.centres = self.centres;
        settings.grid = self.grid;
        settings.solver = self.solver.unwrap_or_default();
        settings.max_iterations = self.max_iter;
        settings.tolerance = self.tol.unwrap_or(settings.tolerance);
        settings.seed = self.seed;
        settings.time_limit = self.time_limit;
        settings.memory = self.memory.unwrap_or(settings.memory);
        Ok(settings)
    }
}
