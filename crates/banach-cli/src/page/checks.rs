//! How the model was validated, and whether its claims come true on the rows that were given.

use super::parts::{figures, table};
use crate::failure::Outcome;
use crate::overview::split_phrase;
use crate::plots::summary::against_truth;
use crate::wording::{bare_score, classes_or_targets, count, measure, number, percent};
use banach_models::{Examples, Metrics, Model, Predictions, Truth, excerpt};
use banach_plot::{Colour, Plot, Series};
use faer::MatRef;
use maud::{Markup, html};

/// The groups of rows, equal in size, in which probabilities are checked.
const GROUPS: usize = 10;
const SHARES: [f64; 7] = [0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95];
const ALARM: f64 = 0.95;

pub(super) fn validation(model: &Model) -> Markup {
    html! { @if let Some(held) = &model.report().held_out { section {
        h2 { "How it was validated" }
        p {
            "Its settings were chosen, and its score measured, on " (count(held.rows, "row")) " that the scored fits had not seen"
            @if let Some(split) = held.split { ". Held out: " (split_phrase(split)) }
            ". The " @if held.unweighted.is_some() { "weighted " } (measure(model)) " was " (bare_score(model, held.score))
            @if let Some(error) = held.standard_error { ", with a standard error of " (bare_score(model, error)) }
            "."
            @if let Some(score) = held.random_score {
                " That is the cautious figure. If new rows will lie among these, expect " (bare_score(model, score)) "."
            }
        }
    } } }
}

pub(super) fn errors(model: &Model, given: Option<(&Examples<'_>, &Metrics)>) -> Outcome<Markup> {
    let Some((examples, metrics)) = given else {
        return Ok(html! { section {
            h2 { "Its errors" }
            p { "A model keeps no rows. Give the report some new ones, with their targets, to see its errors and to check how sure it claims to be." }
        } });
    };
    let predictions = model.predict_coded(examples.rows().view())?;
    let mut plots = against_truth(model, examples)?;
    let mut claim = None;
    match examples.truth() {
        Truth::Classes(labels) => plots.push(calibration(model, predictions.scores(), labels)?),
        Truth::Values(values) => {
            let points = Vec::from_iter(
                SHARES
                    .iter()
                    .filter_map(|&share| Some((share, coverage(&predictions, values, share)?))),
            );
            claim = points
                .iter()
                .find(|point| point.0 == 0.9)
                .map(|point| point.1);
            plots.extend(
                (!points.is_empty())
                    .then(|| promises("Intervals", "share promised", "share held", points)),
            );
        }
    }
    let novel = predictions
        .novelty()
        .ok()
        .map(|all| all.iter().filter(|&&own| own > ALARM).count() as f64 / all.len() as f64);
    let size = if model.classes().is_some_and(|all| all.len() > 12) {
        (520, 500)
    } else {
        (440, 380)
    };
    Ok(html! { section {
        h2 { "Its errors on the " (count(metrics.rows(), "row")) " given" }
        p {
            @if let Some(share) = claim { "Its 90% intervals hold " (percent(share)) " of these targets. " }
            @if let Some(share) = novel { (percent(share)) " of the rows are unfamiliar to it, where 5% is ordinary. " }
            "If it was trained on these rows, they flatter it."
        }
        (figures(plots, size))
        (measures(model, metrics))
    } })
}

fn measures(model: &Model, metrics: &Metrics) -> Markup {
    let names = classes_or_targets(model);
    let share = |share: Option<f64>| share.map_or("–".into(), percent);
    match metrics {
        Metrics::Classes(of) => table(
            [
                "class",
                "rows",
                "found (recall)",
                "right when predicted (precision)",
            ],
            names.len(),
            |at| {
                [
                    excerpt(&names[at]),
                    of.confusion[at].iter().sum::<usize>().to_string(),
                    share(of.recall[at]),
                    share(of.precision[at]),
                ]
            },
        ),
        Metrics::Values(of) => table(
            [
                "target",
                "RMSE",
                "mean absolute error",
                "variance explained",
            ],
            names.len(),
            |at| {
                let own = of.targets[at];
                [
                    excerpt(&names[at]),
                    number(own.rmse),
                    number(own.mae),
                    share(own.r2),
                ]
            },
        ),
    }
}

/// The share of the targets that lie in their intervals, if the model has such.
fn coverage(predictions: &Predictions<'_>, values: &[f64], share: f64) -> Option<f64> {
    let [low, high] = predictions.intervals(share).ok()?;
    let holds = |(at, value): &(usize, &f64)| {
        let place = (at / low.ncols(), at % low.ncols());
        (low[place]..=high[place]).contains(value)
    };
    Some(values.iter().enumerate().filter(holds).count() as f64 / values.len() as f64)
}

/// How often the later of two classes, or else the predicted one, is the true one.
fn calibration(model: &Model, scores: MatRef<'_, f64>, labels: &[Option<usize>]) -> Outcome<Plot> {
    let (chances, predicted) = (
        model.probabilities(scores)?,
        model.predicted_classes(scores)?,
    );
    let later = model
        .classes()
        .filter(|all| all.len() == 2)
        .map(|all| excerpt(&all.names()[1]));
    let claim = |(row, label): (usize, &Option<usize>)| {
        let class = if later.is_some() { 1 } else { predicted[row] };
        (chances[(row, class)], f64::from(*label == Some(class)))
    };
    let mut claims = Vec::from_iter(labels.iter().enumerate().map(claim));
    claims.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mean = |group: &[(f64, f64)]| {
        let sums = group
            .iter()
            .fold((0.0, 0.0), |sums, own| (sums.0 + own.0, sums.1 + own.1));
        (sums.0 / group.len() as f64, sums.1 / group.len() as f64)
    };
    let points = claims
        .chunks(claims.len().div_ceil(GROUPS).max(1))
        .map(mean)
        .collect();
    let claimed = format!(
        "probability of {}",
        later.as_deref().unwrap_or("the predicted class")
    );
    Ok(promises(
        "Calibration, by tenths of the rows",
        &claimed,
        "share that came true",
        points,
    ))
}

/// Shares that came true against those claimed, which should lie on the diagonal.
fn promises(title: &str, claimed: &str, found: &str, points: Vec<(f64, f64)>) -> Plot {
    let ideal = Series::line([(0.0, 0.0), (1.0, 1.0)])
        .dashed()
        .colour(Colour(90, 90, 90));
    let plot = Plot::new().title(title).x_label(claimed).y_label(found);
    plot.series(ideal)
        .series(Series::line(points).with_markers())
}
