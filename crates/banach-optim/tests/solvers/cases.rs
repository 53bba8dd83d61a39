//! Seeded problems, most of them degenerate on purpose.

use banach_optim::{Loss, LossKind, Problem};
use faer::Mat;

pub const EPSILON: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Noisy,
    Separable,
    Duplicates,
    Contradictory,
    Wide,
    Narrow,
    /// Points of a small lattice, so that many rows tie on the margin.
    Lattice,
}

pub const KINDS: [Kind; 7] = [
    Kind::Noisy,
    Kind::Separable,
    Kind::Duplicates,
    Kind::Contradictory,
    Kind::Wide,
    Kind::Narrow,
    Kind::Lattice,
];

pub struct Case {
    pub name: String,
    /// `None` for a loss from outside the crate.
    pub loss_kind: Option<LossKind>,
    pub loss: Box<dyn Loss + Send>,
    pub kernel: Mat<f64>,
    pub targets: Vec<f64>,
    pub outputs: usize,
    pub weights: Vec<f64>,
    pub bias: bool,
}

impl Case {
    pub fn new(kind: Kind, loss: LossKind, outputs: usize, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let rows = rng.usize(15..60);
        Self::of_size(kind, loss, (rows, outputs), seed, rng)
    }

    pub fn of_size(
        kind: Kind,
        loss: LossKind,
        (rows, outputs): (usize, usize),
        seed: u64,
        mut rng: fastrand::Rng,
    ) -> Self {
        let mut coordinate = || {
            if kind == Kind::Lattice {
                f64::from(rng.u8(0..4)) / 3.0
            } else {
                rng.f64()
            }
        };
        let mut points: Vec<[f64; 2]> = (0..rows).map(|_| [coordinate(), coordinate()]).collect();
        let noise = if matches!(kind, Kind::Separable | Kind::Narrow) {
            0.0
        } else {
            0.4
        };
        let mut signal: Vec<f64> = points
            .iter()
            .map(|p| p[0] + 0.3 * (5.0 * p[1]).sin() + noise * rng.f64())
            .collect();
        if matches!(kind, Kind::Duplicates | Kind::Contradictory) {
            for i in 0..rows / 2 {
                points[rows - 1 - i] = points[i];
                signal[rows - 1 - i] = if kind == Kind::Duplicates {
                    signal[i]
                } else {
                    1.4 - signal[i]
                };
            }
        }
        let width: f64 = match kind {
            Kind::Wide => 30.0,
            Kind::Narrow => 1e-3,
            _ => 0.1 + 0.4 * rng.f64(),
        };
        let gaussian = |a: [f64; 2], b: [f64; 2]| {
            (-((a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)) / (2.0 * width * width)).exp()
        };
        let classes = loss.needs_classes() || (loss == LossKind::Square && seed.is_multiple_of(2));
        let rank = |value: f64| signal.iter().filter(|&&other| other < value).count();
        let target = |value: f64, c: usize| match (classes, outputs) {
            (true, 1) => {
                if 5 * rank(value) >= 2 * rows {
                    1.0
                } else {
                    -1.0
                }
            }
            (true, _) => {
                if rank(value) * outputs / rows == c {
                    1.0
                } else {
                    -1.0
                }
            }
            (false, _) => 3.0 * (value * (c + 1) as f64).cos(),
        };
        Self {
            name: format!("{kind:?} {loss:?} outputs {outputs} seed {seed}"),
            loss_kind: Some(loss),
            loss: loss.build(EPSILON),
            kernel: Mat::from_fn(rows, rows, |i, j| gaussian(points[i], points[j])),
            targets: signal
                .iter()
                .flat_map(|&value| (0..outputs).map(move |c| target(value, c)))
                .collect(),
            outputs,
            weights: (0..rows)
                .map(|_| {
                    if seed % 3 == 2 {
                        f64::from(rng.u8(0..6)) / 2.0
                    } else {
                        1.0
                    }
                })
                .collect(),
            bias: seed % 4 != 3,
        }
    }

    /// The same rows under [`Huber`].
    fn with_own_loss(self) -> Self {
        Self {
            name: format!("{} under Huber", self.name),
            loss_kind: None,
            loss: Box::new(Huber),
            ..self
        }
    }

    pub fn problem(&self) -> Problem<'_> {
        Problem::new(&*self.loss, &self.targets, self.outputs)
            .unwrap()
            .with_row_weights(&self.weights)
            .unwrap()
            .with_bias(self.bias)
    }

    pub fn rows(&self) -> usize {
        self.weights.len()
    }
}

/// A user's loss. It is linear past a small error, so at first few rows or none have curvature.
struct Huber;

impl Huber {
    const KNEE: f64 = 0.1;
}

impl Loss for Huber {
    fn value(&self, y: f64, t: f64) -> f64 {
        let slope = self.slope(y, t);
        slope * (t - y - 0.5 * slope)
    }

    fn slope(&self, y: f64, t: f64) -> f64 {
        (t - y).clamp(-Self::KNEE, Self::KNEE)
    }

    fn curvature(&self, y: f64, t: f64) -> f64 {
        f64::from((t - y).abs() < Self::KNEE)
    }

    fn conjugate(&self, y: f64, s: f64) -> f64 {
        if s.abs() <= Self::KNEE + 1e-12 {
            s * (y + 0.5 * s)
        } else {
            f64::INFINITY
        }
    }
}

/// Every kind with every loss. `BANACH_SEEDS` asks for more seeds than the quick default.
pub fn all(outputs: usize, seeds: u64) -> impl Iterator<Item = Case> {
    let seeds = std::env::var("BANACH_SEEDS").map_or(seeds, |count| count.parse().unwrap());
    (0..seeds).flat_map(move |seed| {
        KINDS.iter().flat_map(move |&kind| {
            let case = move |&loss| Case::new(kind, loss, outputs, seed);
            let own = case(&LossKind::Square).with_own_loss();
            LossKind::ALL.iter().map(case).chain([own])
        })
    })
}

/// Collects failures, so that one run shows them all.
#[derive(Default)]
pub struct Failures(Vec<String>, usize);

impl Failures {
    pub fn check(&mut self, holds: bool, describe: impl FnOnce() -> String) {
        self.1 += 1;
        if !holds {
            self.0.push(describe());
        }
    }

    pub fn assert_none(self) {
        assert!(
            self.1 > 0 && self.0.is_empty(),
            "{} of {} checks failed:\n{}",
            self.0.len(),
            self.1,
            self.0.join("\n")
        );
    }
}
