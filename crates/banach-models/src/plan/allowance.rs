//! A limit on a model's bytes, as a number of terms or hinges, or as a cost that a search checks.

use banach_kernels::{Kernel, Rows};
use banach_optim::{Certificate, Status};
use faer::Mat;

use super::size::{DEAR, SizeLimit};
use super::{Plan, Stages};
use crate::assurance::{self, Aim, Size};
use crate::error::{Error, Result};
use crate::model::{
    Curve, Domain, Expansion, Head, HeldOut, Map, Model, Preprocessing, Reason, Report, Scope,
    Split, Unweighted,
};

/// Counts take more bytes as they grow: those of the file, and those of each curve.
const COUNTS: usize = 32;
const CURVE_COUNTS: usize = 4;

/// The bytes that a model of some columns may take.
#[derive(Clone, Copy)]
pub(super) struct Allowance<'a> {
    bytes: usize,
    /// Those of them that are kept for the head.
    head: usize,
    measure: fn(&Model) -> usize,
    columns: &'a Preprocessing,
}

impl<'a> Allowance<'a> {
    pub fn new((bytes, measure): Size, columns: &'a Preprocessing, aim: &Aim) -> Self {
        let head = assurance::bytes_for_head(bytes, columns.schema(), aim);
        Self {
            bytes,
            head,
            measure,
            columns,
        }
    }

    fn refusal(self, fixed: usize, more: &str) -> Error {
        let (bytes, fixed) = (self.bytes, fixed + self.head);
        let fault = format!("no model fits in {bytes} bytes: these columns take {fixed}{more}");
        Error::Refused(fault).advise("raise {max-bytes}")
    }

    /// The bytes of a model with no terms, and these curves.
    fn of_curves(self, additive: Vec<(usize, Curve)>, report: &Report) -> Result<usize> {
        let constant = Expansion::constant(0, vec![DEAR; self.columns.schema().outputs()])?;
        let stages = Stages {
            encoders: Vec::new(),
            additive,
        };
        let model = stages.model(self.columns, constant, Head::new(DEAR), report.clone())?;
        Ok((self.measure)(&model))
    }

    /// The limit that the search for stages keeps to.
    pub fn for_stages(self, plan: &Plan) -> Result<SizeLimit> {
        let report = dearest_report(plan, self.columns.schema().outputs());
        let fixed = self.of_curves(Vec::new(), &report)?;
        let left = self.bytes.checked_sub(fixed + self.head);
        Ok(SizeLimit {
            bytes: left.ok_or_else(|| self.refusal(fixed, ""))?,
            fixed,
            measure: self.measure,
            columns: self.columns.clone(),
            report,
        })
    }

    /// The most terms of a plain model.
    pub fn terms(self, plan: &Plan) -> Result<usize> {
        let (columns, kernels) = (self.columns, plan.kernels.at_width(DEAR)?);
        let (features, outputs) = (columns.features(), columns.schema().outputs());
        let size = |terms: usize| {
            let centres = match kernels[..] {
                [Kernel::LINEAR] => {
                    let last = vec![features as u32 - 1; terms];
                    Rows::sparse(features, Vec::from_iter(0..=terms), last, vec![DEAR; terms])?
                }
                _ => Rows::dense(terms, features, vec![DEAR; terms * features])?,
            };
            let kernels = kernels.iter().cycle().take(terms).copied().collect();
            let weights = Mat::full(terms, outputs, DEAR);
            let mut terms =
                Expansion::new(kernels, centres, weights.as_ref(), vec![DEAR; outputs])?;
            if plan.kernels.are_chosen() {
                terms = terms.with_map(Map::Scales(vec![DEAR; features]))?;
            }
            let report = dearest_report(plan, outputs);
            Model::new(columns.clone(), terms, Head::new(DEAR), report)
                .map(|own| (self.measure)(&own))
        };
        let first = size(kernels.len())?;
        let each = (size(kernels.len() + 1)? - first).max(1);
        let fixed = (first + COUNTS).saturating_sub(kernels.len() * each);
        match self.bytes.saturating_sub(fixed + self.head) / each {
            0 => Err(self.refusal(fixed, &format!(", and each term {each} more"))),
            terms => Ok(terms),
        }
    }

    /// The most hinges of a spline, wherever they fall.
    pub fn hinges(self, plan: &Plan) -> Result<usize> {
        let schema = self.columns.schema();
        let (outputs, last) = (schema.outputs(), schema.inputs - 1);
        let mut report = dear_report(plan).with_held_out(DEAR, DEAR, usize::MAX);
        report.hinges = Some(last);
        let size = |input: usize, domain, places: usize| {
            let (values, gap) = (vec![DEAR; places * outputs], vec![DEAR; outputs]);
            let curve = Curve {
                domain,
                values,
                gap,
            };
            self.of_curves(vec![(input, curve)], &report)
        };
        let (fixed, mut each, mut firsts) = (self.of_curves(Vec::new(), &report)?, 0, Vec::new());
        for (&input, labels) in &schema.categories {
            let count = labels.len();
            firsts.push(size(input, Domain::Categories(count), count + 1)?);
        }
        if let Some(input) = (0..=last).rfind(|input| !schema.categories.contains_key(input)) {
            let of_knots = |count: u32| {
                let knots = (1..=count).map(|k| DEAR * f64::from(k)).collect();
                let domain = Domain::line(knots, vec![DEAR; 2 * outputs]);
                size(input, domain, count as usize)
            };
            let first = of_knots(1)?;
            each = of_knots(2)? - first;
            firsts.resize(schema.inputs, first);
        }
        // A column's first hinge pays for its curve, and the dearest columns may come first.
        firsts.sort_unstable_by(|a, b| b.cmp(a));
        let costs = firsts.iter().map(|first| first - fixed + CURVE_COUNTS);
        let costs = costs.chain(std::iter::repeat_n(each.max(1), self.bytes.min(1 << 24)));
        let mut spent = COUNTS;
        let fits = |cost: &usize| {
            spent += cost;
            fixed + self.head + spent <= self.bytes
        };
        match costs.take_while(fits).count() {
            0 => Err(self.refusal(fixed, &format!(", and a hinge up to {spent} more"))),
            hinges => Ok(hinges),
        }
    }
}

/// A report of the objective alone that takes as many bytes as any.
fn dear_report(plan: &Plan) -> Report {
    let certificate = Certificate::new(DEAR, DEAR, Status::IterationLimit);
    let objective = (plan.loss, plan.penalty, DEAR);
    let mut report = Report::new(certificate, Scope::ChosenCentres, usize::MAX, objective);
    (report.epsilon, report.peak_ratio) = (Some(DEAR), Some(DEAR));
    report
}

/// The same, with every figure that validation may add.
fn dearest_report(plan: &Plan, outputs: usize) -> Report {
    let mut report = dear_report(plan);
    report.score_ranges = vec![1.0; outputs];
    report.held_out = Some(HeldOut {
        split: Some((Split::Validation, Reason::NearCopies)),
        standard_error: Some(DEAR),
        linear_score: Some(DEAR),
        random_score: Some(DEAR),
        unweighted: Some(Unweighted {
            score: DEAR,
            constant_score: DEAR,
            linear_score: Some(DEAR),
        }),
        ..HeldOut::new(DEAR, DEAR, usize::MAX)
    });
    report
}
