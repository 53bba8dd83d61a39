//! Rows like those that a model was trained on, with its scores there, to measure an export by;
//! and which arithmetic keeps its promise on them.

use super::columns::Columns;
use super::formula::Formula;
use super::rounding::{Arithmetic, Precision};
use banach_kernels::Kernel;
use banach_models::{Map, Model, Warnings};

/// The share of the scores' range to which an export agrees with its model.
pub(super) const PROMISE: f64 = 1e-4;
/// The same, where `double` is asked for.
const PROMISE_OF_DOUBLE: f64 = 1e-9;
/// Room for rows worse than the probes, and for a consumer's own order of sums and its `exp`.
pub(super) const MARGIN: f64 = 2.0;

const MOST_ROWS: usize = 1024;
const FEWEST_ROWS: usize = 32;
/// A large model gets fewer rows, so that a measurement takes about this many products.
const PRODUCTS: usize = 1 << 26;

pub(super) struct Probes {
    /// Each row in the file's units, with the model's scores.
    pub rows: Vec<(Vec<f64>, Vec<f64>)>,
    /// Each output's range over the training rows.
    pub ranges: Vec<f64>,
    is_plain: bool,
}

impl Probes {
    pub fn new(model: &Model) -> Self {
        let (columns, terms) = (&Columns::new(model), model.expansion());
        let length = terms.centres().features();
        let cost = match terms.map() {
            Map::Axes(factors) => factors.len(),
            Map::Projection(_) => length * (terms.terms() + terms.features()),
            _ => length * terms.terms(),
        } + terms.features();
        let count = (PRODUCTS / cost.max(1)).clamp(FEWEST_ROWS, MOST_ROWS);
        let rows = match model.is_plain() {
            true => plain_rows(model, columns, count),
            false => (model.made_up_rows(count).chunks(columns.inputs.len()))
                .map(Vec::from)
                .collect(),
        };
        let mut scorer = model.row_scorer();
        let scored = |mut row: Vec<f64>| {
            if model.schema().layout.bytes {
                (row.iter_mut()).for_each(|x| *x = (*x * columns.unit).round() / columns.unit);
            }
            let texts = row.iter_mut().zip(&columns.inputs);
            (texts.filter(|(_, input)| input.categories > 0)).for_each(|(x, _)| *x = x.round());
            let scores = scorer.scores(&row).ok()?.to_vec();
            let numbers = row.iter_mut().zip(&columns.inputs);
            (numbers.filter(|(_, input)| input.categories == 0))
                .for_each(|(x, _)| *x *= columns.unit);
            Some((row, scores))
        };
        let rows: Vec<_> = rows.into_iter().filter_map(scored).collect();

        let range = |output: usize| {
            let mut scores: Vec<f64> = rows.iter().map(|(_, scores)| scores[output]).collect();
            scores.sort_by(f64::total_cmp);
            let quantile = |share: f64| {
                scores
                    .get((share * scores.len() as f64) as usize)
                    .unwrap_or(&0.0)
            };
            // A model file of version 1 has no ranges, and nor has a fit to rows in chunks.
            let known = model
                .report()
                .score_ranges
                .get(output)
                .map(|&range| f64::from(range));
            let known = known.filter(|range| range.is_normal());
            match known.unwrap_or_else(|| quantile(0.95) - quantile(0.05)) {
                0.0 => quantile(0.5).abs(),
                range => range,
            }
        };
        let ranges = (0..terms.outputs()).map(range).collect();
        Self {
            rows,
            ranges,
            is_plain: model.is_plain(),
        }
    }

    /// The greatest error of another way to the scores, as a share of their range.
    pub fn error(&self, scores_of: impl Fn(&[f64]) -> Vec<f64>) -> f64 {
        let errors = self
            .rows
            .iter()
            .map(|(row, due)| self.difference(&scores_of(row), due));
        errors.fold(0.0, f64::max)
    }

    /// The same, of a formula in some arithmetic. Where curves hide which rows lie near the centres,
    /// the terms are also given points there.
    pub fn error_of(&self, way: Arithmetic, formula: &Formula) -> f64 {
        let mut random = fastrand::Rng::with_seed(0);
        let terms = formula
            .terms()
            .filter(|_| !self.is_plain && formula.is_radial());
        let step = (4 * formula.terms().count()).div_ceil(self.rows.len().max(1));
        let errors = terms
            .step_by(step.max(1))
            .zip(&self.rows)
            .map(|(term, (row, _))| {
                let point = &mut Arithmetic::plain(Precision::Double).coordinates(formula, row);
                let reach = random.f64().powi(4);
                (term.coordinates()).for_each(|(at, _, z)| point[at] = z + reach * (point[at] - z));
                let [found, due] = [way, Arithmetic::plain(Precision::Double)]
                    .map(|way| way.with_terms(formula, point, vec![0.0; self.ranges.len()]));
                self.difference(&found, &due)
            });
        errors.fold(self.error(|row| way.scores(formula, row)), f64::max)
    }

    fn difference(&self, found: &[f64], due: &[f64]) -> f64 {
        let each = found.iter().zip(due).zip(&self.ranges);
        let errors = each.map(|((found, due), range)| match (found - due).abs() {
            0.0 => 0.0,
            error if error.is_nan() => f64::INFINITY,
            error => error / range,
        });
        errors.fold(0.0, f64::max)
    }
}

impl Arithmetic {
    /// The first of a format's `ways` that keeps the promise, among those of any precision asked for.
    pub fn choose(
        ways: impl IntoIterator<Item = Self>,
        asked: Option<Precision>,
        (model, formula): (&Model, &Formula),
        warnings: &mut Warnings,
    ) -> Result<Self, String> {
        let probes = Probes::new(model);
        let promise = match asked {
            Some(Precision::Double) => PROMISE_OF_DOUBLE,
            _ => PROMISE,
        };
        let allowed = |way: &Self| asked.is_none_or(|asked| [way.outer, way.inner] == [asked; 2]);
        let mut last = None;
        for way in ways.into_iter().filter(allowed) {
            let error = MARGIN * probes.error_of(way, formula);
            if error <= promise {
                if asked.is_none() && way.outer == Precision::Double {
                    warnings.push(format!(
                        "the export takes and returns `double`, since `float` would be off by more \
                         than {PROMISE:e} of the scores' range"
                    ));
                }
                return Ok(way);
            }
            last = Some((way, error));
        }
        let (way, error) = last.ok_or("the format has no such precision")?;
        let fault = format!("may be off by {error:.0e} of the scores' range");
        match asked {
            Some(Precision::Float) => {
                warnings.push(format!(
                    "in `float`, this model {fault}; leave the precision out"
                ));
            }
            _ if error <= PROMISE => warnings.push(format!("even in `double`, this model {fault}")),
            _ => {
                return Err(format!(
                    "even in `double`, this model {fault}; fit a smoother one, as with a larger λ"
                ));
            }
        }
        Ok(way)
    }
}

/// Some of a plain model's centres, and rows around them within the training ranges.
fn plain_rows(model: &Model, columns: &Columns, count: usize) -> Vec<Vec<f64>> {
    let expansion = model.expansion();
    let is_linear = expansion.kernels().iter().all(|k| *k == Kernel::LINEAR);
    let terms = if is_linear { 0 } else { expansion.terms() };
    let centres = (0..terms).step_by(terms.div_ceil(count / 4).max(1));
    let mut centres: Vec<_> = centres.map(|term| centre(model, columns, term)).collect();
    let bounds = bounds(model, columns, &centres);
    for centre in &mut centres {
        (centre.iter_mut().zip(&bounds)).for_each(|(x, (low, high))| *x = x.max(*low).min(*high));
    }
    let mut random = fastrand::Rng::with_seed(0);
    let scattered = (centres.len()..count).map(|_| {
        let between = |(low, high): &(f64, f64)| low + random.f64() * (high - low);
        let mut row = Vec::from_iter(bounds.iter().map(between));
        if let Some(centre) = random.choice(&centres) {
            let reach = random.f64().powi(4);
            (row.iter_mut().zip(centre)).for_each(|(x, z)| *x = z + reach * (*x - z));
        }
        row
    });
    let mut rows = Vec::from_iter(scattered.chain(centres.clone()));
    for seen in model
        .preprocessing()
        .seen()
        .iter()
        .filter(|own| own.is_whole)
    {
        rows.iter_mut()
            .for_each(|row| row[seen.input] = row[seen.input].round());
    }
    rows
}

/// The row of inputs that lies nearest to a term's centre.
fn centre(model: &Model, columns: &Columns, term: usize) -> Vec<f64> {
    let mut features = vec![0.0; model.expansion().features()];
    model
        .expansion()
        .centres()
        .row(term)
        .write_to(&mut features);
    let (mut row, mut strongest) = (vec![0.0; columns.inputs.len()], 0.0);
    let values = model.preprocessing().scalings().zip(features);
    for ((scaling, value), (input, category)) in values.zip(columns.sources()) {
        let value = scaling.invert(value);
        match category {
            None => row[input] = value,
            Some(at) if at == 0 || value > strongest => {
                (row[input], strongest) = (at as f64, value)
            }
            Some(_) => {}
        }
    }
    row
}

/// Each input's least and greatest value. A model file of version 1 does not hold them, so there
/// they span the centres, and one unit of the scale to each side of the shift or a lone centre.
fn bounds(model: &Model, columns: &Columns, centres: &[Vec<f64>]) -> Vec<(f64, f64)> {
    let preprocessing = model.preprocessing();
    if !preprocessing.seen().is_empty() {
        return preprocessing
            .seen()
            .iter()
            .map(|own| (own.low, own.high))
            .collect();
    }
    let is_scaled = preprocessing.is_scaled();
    let mut bounds = vec![(0.0, 0.0); columns.inputs.len()];
    for (scaling, (input, category)) in preprocessing.scalings().zip(columns.sources()) {
        let mut values: Vec<f64> = centres.iter().map(|centre| centre[input]).collect();
        match values[..] {
            _ if category.is_some() => values = vec![0.0, category.unwrap_or(0) as f64],
            [lone] if !is_scaled => values = vec![lone - 1.0, lone + 1.0],
            [_, ..] if !is_scaled => {}
            _ => values.extend([-1.0, 1.0].map(|side| scaling.invert(side))),
        }
        values.sort_by(f64::total_cmp);
        bounds[input] = (values[0], values[values.len() - 1]);
    }
    bounds
}
