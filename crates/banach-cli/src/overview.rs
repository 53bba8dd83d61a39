//! What a model is, how it was chosen and what is proved of it, in plain words.

use crate::atoms::Atoms;
use crate::wording::{
    bare_score, count, footprint, kernel_name, line, number, percent, score_on, width_range,
};
use banach_kernels::Kernel;
use banach_models::{HeldOut, Model, Reason, Report, Scope, Split, excerpt};
use banach_optim::Status;

/// The lines that `fit` and `inspect` share: what the model is, and how it was chosen.
pub(crate) fn overview(model: &Model, bytes: usize) -> String {
    let (schema, expansion, report) = (model.schema(), model.expansion(), model.report());
    let targets: Vec<String> = schema
        .targets
        .iter()
        .map(|name| format!("`{}`", excerpt(name)))
        .collect();
    let task = match model.classes() {
        Some(classes) => format!(
            "classify {} ({} classes)",
            targets.join(", "),
            classes.len()
        ),
        None => format!("regress {}", targets.join(", ")),
    };
    let scaling = if model.preprocessing().is_scaled() {
        "standardised"
    } else {
        "unscaled"
    };
    let features = match model.is_plain() {
        true => count(expansion.features(), &format!("{scaling} feature")),
        false => count(schema.inputs, "column"),
    };
    let mut text = line(
        "Task",
        format!("{task} from {features}, on {}", count(report.rows, "row")),
    );

    let distinct: Vec<Kernel> = model
        .kernel_shares()
        .iter()
        .map(|share| share.kernel)
        .collect();
    let mut names: Vec<String> = distinct.iter().map(kernel_name).collect();
    names.sort();
    names.dedup();
    let mut parts = vec![format!("{} in {bytes} bytes", count(model.terms(), "term"))];
    parts.push(if names.is_empty() && !model.additive().is_empty() {
        let mut columns = Vec::from_iter(model.additive().iter().map(|own| own.0));
        columns.sort_unstable();
        columns.dedup();
        format!(
            "a spline with {} on {}",
            count(model.knots(), "knot"),
            count(columns.len(), "column")
        )
    } else if names.is_empty() {
        "a constant".into()
    } else {
        format!("{} kernel", names.join(" and "))
    });
    let in_units = Atoms::of(model).and_then(|atoms| atoms.widths_phrase());
    let in_units = in_units.map_or_else(String::new, |own| format!(" ({own})"));
    parts.extend(width_range(distinct.iter()).map(|range| format!("width {range}{in_units}")));
    parts.extend(
        expansion
            .feature_scales()
            .map(|_| "with a learned scale for each feature".into()),
    );
    text += &line("Model", parts.join(", "));

    let (loss, penalty, lambda) = (
        report.loss.name(),
        report.penalty.name(),
        number(report.lambda),
    );
    let epsilon = report
        .epsilon
        .map(|epsilon| format!(" (epsilon {})", number(epsilon)))
        .unwrap_or_default();
    text += &line(
        "Objective",
        format!("{loss} loss{epsilon}, {penalty} penalty, lambda {lambda}"),
    );
    text += &match model.integer() {
        Some(integer) => {
            line(
                "Certificate",
                format!(
                    "{}: none, as a local search rounded the model",
                    report.certificate.status.name()
                ),
            ) + &line("Flash", footprint(model.footprint(integer)))
        }
        None => line("Certificate", certificate(model)),
    };
    text.extend(threshold(model, "`").map(|words| line("Threshold", words)));
    text.extend(report.held_out.map(|held| held_out(model, &held)));
    text
}

/// The held-out score beside the baselines', and how its rows were chosen.
fn held_out(model: &Model, held: &HeldOut) -> String {
    let shown = |score| bare_score(model, score);
    let mut text = held.unweighted.map_or("", |_| "weighted ").to_owned();
    text += &score_on(model, held.score, held.rows);
    text.extend(
        held.standard_error
            .map(|error| format!(", standard error {}", shown(error))),
    );
    text += "; ";
    text.extend(
        held.linear_score
            .map(|score| format!("a linear model gets {}, and ", shown(score))),
    );
    text += &format!("a constant model gets {}", shown(held.constant_score));
    let split = held.split.map(|split| {
        let other = held.random_score.map(|score| {
            format!(
                "; if new rows will lie among these, expect {}",
                shown(score)
            )
        });
        line("Split", split_phrase(split) + &other.unwrap_or_default())
    });
    let kept = why_constant(model, held).map(|why| line("Kept", why));
    line("Held out", text) + &split.unwrap_or_default() + &kept.unwrap_or_default()
}

/// Why the review of a log returned a constant, where a linear model's score looks better.
pub(crate) fn why_constant(model: &Model, held: &HeldOut) -> Option<&'static str> {
    let is_reviewed = model.terms() == 0 && model.report().scope == Scope::Features;
    let is_log = matches!(held.split, Some((Split::Time, _) | (_, Reason::Neighbours)));
    let is_behind = model.classes().is_none() && held.linear_score? < held.score;
    (is_reviewed && is_log && is_behind).then_some(
        "a constant, as no model clearly beat the mean or the latest level, and drifts go together by chance",
    )
}

/// How rows were held out, and why.
pub(crate) fn split_phrase((split, reason): (Split, Reason)) -> String {
    let how = match (split, reason) {
        (Split::Validation, _) => return "the validation rows that were given".into(),
        (Split::Time, _) => "by time, on later rows than those trained on",
        (Split::Blocks, Reason::Groups | Reason::NearCopies) => "in blocks, by whole groups",
        (Split::Blocks, _) => "in blocks, by whole stretches",
        (_, Reason::Copies) => return "at random, with the copies of a row in one fold".into(),
        _ => "at random",
    };
    let why = match reason {
        Reason::Sorted => "since the rows are merely sorted by their inputs",
        Reason::Ordered => "since the file is in time order",
        Reason::Neighbours => "since neighbouring rows are much more alike than distant ones",
        Reason::Groups => "since a column identifies them",
        Reason::Unclear => "in case the order of the rows is that of runs",
        Reason::NearCopies => "in case rows that are nearly equal are repeated readings",
        Reason::Asked => "as asked",
        _ => "since the rows look independent",
    };
    format!("{how}, {why}")
}

/// Where two classes part and what that achieved, if the model has a threshold.
pub(crate) fn threshold(model: &Model, quote: &str) -> Option<String> {
    let (head, classes) = (model.head(), model.classes()?);
    let own = head.threshold?;
    let sign = if own.positive == 1 { 1.0 } else { -1.0 };
    Some(format!(
        "{quote}{}{quote} from a probability of {}; on held-out rows, recall {} and precision {}",
        excerpt(&classes.names()[usize::from(own.positive)]),
        number(1.0 / (1.0 + (-sign * head.sharpness * own.score).exp())),
        percent(own.recall.into()),
        percent(own.precision.into()),
    ))
}

fn certificate(model: &Model) -> String {
    let report = model.report();
    let covered = match report.scope {
        Scope::ChosenCentres if !model.additive().is_empty() => {
            "all weights on these terms and factors on these curves"
        }
        Scope::Features => "all linear models",
        Scope::Data => "all models with centres on the training rows",
        Scope::Grid => "all models with centres on the grid",
        Scope::Space => "all models with centres anywhere",
        Scope::Knots => "all additive splines, with knots anywhere",
        _ => "all weights on these centres",
    };
    let certificate = report.certificate;
    let (status, objective) = (certificate.status.name(), number(certificate.objective));
    let caveat = match (report.scope, report.peak_ratio) {
        (Scope::ChosenCentres, Some(ratio)) => format!(
            "; other centres may do better (highest |η|/λ found: {})",
            number(ratio)
        ),
        (Scope::ChosenCentres, None) => "; other centres may do better".into(),
        _ => String::new(),
    };
    format!(
        "{status}: objective {objective}, gap {:.1e} over {covered}{caveat}",
        certificate.gap()
    )
}

/// Why a fit that ended like this is not all that was asked for.
pub fn shortfall(report: &Report) -> Option<String> {
    let reason = match report.certificate.status {
        Status::Optimal | Status::Local => return None,
        Status::Stalled => "rounding stopped the fit short of its tolerance",
        Status::IterationLimit => "the fit reached its limit of iterations",
        Status::TimeLimit => "the fit reached its time limit",
        _ => "the fit was interrupted",
    };
    // The gap of a local search speaks of its weights, and not of how far the search got.
    let gap = match report.scope {
        Scope::ChosenCentres => String::new(),
        _ => format!(", at a gap of {:.1e}", report.certificate.gap()),
    };
    Some(format!("{reason}{gap}; the model is the best so far"))
}
