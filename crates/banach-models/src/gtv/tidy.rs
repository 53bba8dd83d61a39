//! Joins the atoms that straddle one peak of |η|, where the proven gap allows it.
//!
//! The exchange loop can close the gap with a few atoms around a peak in place of one on it. A
//! piecewise-linear loss, or λ = 0, always does. Each cluster is joined and slid to its peak. Such a
//! loss has no curvature to slide on, so the method of multipliers gives it some, starting from the
//! dual vector that the loop proved.

use banach_optim::loss::Tube;
use banach_optim::{Certificate, Control, Loss, Problem, SparseSolution};
use faer::MatRef;

use super::measure::Measure;
use super::site::Site;
use super::slide::Slider;
use super::space::Space;

/// The sizes of cluster that are tried in turn, in widths.
const RADII: [f64; 3] = [0.1, 0.01, 1e-4];
const STEPS: usize = 15;
const MULTIPLIER_ROUNDS: usize = 8;
/// A kink is rounded over this share of the scores' size, for a slope of typical size.
const SMOOTHING: f64 = 1e-4;
/// At λ = 0, a score may miss its zero set by this share of the scores' size.
const FEASIBILITY: f64 = 1e-9;

/// Replaces the solution by one of fewer atoms, if one is found that the same bound proves as well.
pub(super) fn tidy(
    problem: &Problem<'_>,
    space: &Space,
    lambda: f64,
    control: &Control<'_>,
    solution: &mut SparseSolution<Site>,
) {
    let Certificate {
        objective,
        dual_bound,
        ..
    } = solution.certificate;
    let allowed = objective.max(dual_bound * (1.0 + control.tolerance));
    let whole = Measure {
        sites: solution.atoms.clone(),
        weights: solution.weights.clone(),
        bias: solution.bias.clone(),
    };
    // A piecewise-linear loss gives each output its own problem.
    let width = if problem.is_piecewise_linear() {
        1
    } else {
        problem.outputs()
    };
    let (mut parts, mut spare) = (Vec::new(), allowed - objective);
    for first in (0..problem.outputs()).step_by(width) {
        let part = Part {
            problem,
            space,
            lambda,
            control,
            first,
            dual: solution.dual.subcols(first, width),
        };
        let measure = whole.outputs(first..first + width);
        let before = part.objective(&measure);
        let mut clusters: Vec<Measure> = RADII
            .iter()
            .filter_map(|&radius| measure.merged(space, radius))
            .collect();
        clusters.dedup_by_key(|merged| merged.sites.len());
        let settled = clusters
            .into_iter()
            .filter(|_| before.is_finite() && control.observer.stop().is_none())
            .find_map(|merged| part.settle(merged, before + spare));
        let (measure, after) = settled.unwrap_or((measure, before));
        spare -= if before.is_finite() {
            after - before
        } else {
            0.0
        };
        parts.push(measure);
    }
    let joined = Measure::side_by_side(&parts);
    if joined.sites.len() < whole.sites.len() {
        (solution.atoms, solution.weights, solution.bias) =
            (joined.sites, joined.weights, joined.bias);
        solution.certificate.objective = allowed - spare;
    }
}

/// The outputs from `first` on, as many as `dual` has.
struct Part<'a> {
    problem: &'a Problem<'a>,
    space: &'a Space,
    lambda: f64,
    control: &'a Control<'a>,
    first: usize,
    dual: MatRef<'a, f64>,
}

impl Part<'_> {
    fn has_kinks(&self) -> bool {
        self.lambda == 0.0 || self.problem.is_piecewise_linear()
    }

    /// Each score's weighted loss, row by row. A constraint has infinite slopes.
    fn tubes(&self) -> Vec<Tube> {
        let tube = |row: usize, y: f64| {
            let (loss, weight) = (self.problem.loss(), self.problem.row_weight(row));
            match (loss.tube(y), loss.zero_set(y)) {
                (Some(tube), _) if self.lambda > 0.0 => Tube::new(
                    tube.lower,
                    tube.upper,
                    weight * tube.below,
                    weight * tube.above,
                ),
                (_, Some((lower, upper))) if weight > 0.0 => {
                    Tube::new(lower, upper, f64::INFINITY, f64::INFINITY)
                }
                _ => Tube::new(f64::NEG_INFINITY, f64::INFINITY, 0.0, 0.0),
            }
        };
        let targets = |row| {
            self.problem.target(row)[self.first..][..self.dual.ncols()]
                .iter()
                .map(move |&y| tube(row, y))
        };
        (0..self.problem.rows()).flat_map(targets).collect()
    }

    /// The objective from scratch. At λ = 0 it is infinite if the constraints are missed by more than `miss`.
    fn objective_within(&self, measure: &Measure, miss: f64) -> f64 {
        let scores = measure.scores(self.space);
        if !self.has_kinks() {
            return self.problem.total_loss(scores.as_ref()) + self.lambda * measure.norm();
        }
        let mut pairs = self.tubes().into_iter().zip(entries(scores.as_ref()));
        if self.lambda > 0.0 {
            pairs.map(|(tube, t)| tube.value(t)).sum::<f64>() + self.lambda * measure.norm()
        } else if pairs
            .all(|(tube, t)| (tube.lower - t).max(t - tube.upper) <= miss * scores.norm_max())
        {
            measure.norm()
        } else {
            f64::INFINITY
        }
    }

    fn objective(&self, measure: &Measure) -> f64 {
        self.objective_within(measure, f64::MAX)
    }

    /// Slides the measure until its objective is at most `allowed`, if that can be done.
    fn settle(&self, mut measure: Measure, allowed: f64) -> Option<(Measure, f64)> {
        let (space, control) = (
            self.space,
            &self.control.with_tolerance(1e-4 * self.control.tolerance),
        );
        if !self.has_kinks() {
            let slider = Slider {
                problem: self.problem,
                space,
                lambda: self.lambda,
                control,
            };
            return slider
                .slide(measure, STEPS)
                .filter(|slid| slid.1 <= allowed);
        }
        let softness = SMOOTHING * measure.scores(space).norm_max() / self.dual.norm_max();
        let mut loss = Rounded {
            tubes: self.tubes(),
            slopes: entries(self.dual).map(|u| -u).collect(),
            softness,
        };
        let indices: Vec<f64> = (0..loss.tubes.len()).map(|index| index as f64).collect();
        let lambda = if self.lambda > 0.0 { self.lambda } else { 1.0 };
        for _ in 0..MULTIPLIER_ROUNDS {
            let problem = &Problem::new(&loss, &indices, self.dual.ncols())
                .ok()?
                .with_bias(self.problem.has_bias());
            let (slid, lower) = Slider {
                problem,
                space,
                lambda,
                control,
            }
            .slide(measure, STEPS)?;
            let objective = self.objective_within(&slid, FEASIBILITY);
            if objective <= allowed {
                return Some((slid, objective));
            }
            // The rounded loss is never above the true one, so these atoms cannot do better than this.
            if lower > allowed || control.observer.stop().is_some() {
                break;
            }
            loss.slopes = entries(slid.scores(space).as_ref())
                .zip(&indices)
                .map(|(t, &y)| loss.slope(y, t))
                .collect();
            measure = slid;
        }
        None
    }
}

/// A matrix's entries, row by row.
fn entries(matrix: MatRef<'_, f64>) -> impl Iterator<Item = f64> {
    matrix.row_iter().flat_map(|row| row.iter().copied())
}

/// Tubes whose conjugate has `softness` · (s − s₀)²/2 added, which rounds their kinks and leaves a
/// solution whose slopes are s₀ where it is. A "target" is the index of a tube.
struct Rounded {
    tubes: Vec<Tube>,
    slopes: Vec<f64>,
    softness: f64,
}

impl Loss for Rounded {
    fn value(&self, y: f64, t: f64) -> f64 {
        let s = self.slope(y, t);
        s * t - self.conjugate(y, s)
    }

    fn slope(&self, y: f64, t: f64) -> f64 {
        let (tube, held) = (&self.tubes[y as usize], self.slopes[y as usize]);
        let pull = |end: f64| held + (t - end) / self.softness;
        pull(tube.lower).min(0.0).max(-tube.below) + pull(tube.upper).max(0.0).min(tube.above)
    }

    fn curvature(&self, y: f64, t: f64) -> f64 {
        let (tube, s) = (&self.tubes[y as usize], self.slope(y, t));
        f64::from((s != 0.0 || tube.lower == tube.upper) && -tube.below < s && s < tube.above)
            / self.softness
    }

    fn conjugate(&self, y: f64, s: f64) -> f64 {
        self.tubes[y as usize].conjugate(s)
            + 0.5 * self.softness * (s - self.slopes[y as usize]).powi(2)
    }
}
