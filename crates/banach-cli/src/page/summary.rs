//! The page's first screen: what the model predicts, how well, and from what.

use crate::importance::{SLIGHT, direction, ranked};
use crate::overview::{shortfall, threshold, why_constant};
use crate::wording::{count, listing, number};
use banach_io::model_file;
use banach_models::{HeldOut, Metrics, Model, excerpt};
use maud::{Markup, html};

const MOST_NAMES: usize = 6;

pub(super) fn targets(model: &Model) -> String {
    listing(&model.schema().targets, MOST_NAMES)
}

fn shown(model: &Model, score: f64) -> String {
    model
        .classes()
        .map_or_else(|| number(score), |_| format!("{:.1}%", 100.0 * score))
}

pub(super) fn first_screen(model: &Model, given: Option<&Metrics>) -> Markup {
    let (schema, report) = (model.schema(), model.report());
    let source = match schema.layout.image {
        Some((height, width)) => format!("pictures of {width} × {height} pixels"),
        None => count(schema.inputs, "input"),
    };
    let measure = model.classes().map_or("typical error (RMSE)", |_| "right");
    let card =
        |value: String, meaning: String| html! { div { strong { (value) } span { (meaning) } } };
    html! {
        h1 { "A model of “" (targets(model)) "”" }
        p.lead {
            @match model.classes() {
                Some(classes) => { "It tells " (classes.len()) " classes apart (" (listing(classes.names(), MOST_NAMES)) ")" }
                None => { "It predicts " @if schema.targets.len() == 1 { "a number" } @else { (schema.targets.len()) " numbers" } }
            }
            " from " (source) ", and learned from " (count(report.rows, "row")) ". "
            @match &report.held_out {
                Some(held) => {
                    (verdict(model, held))
                    @if let Some(why) = why_constant(model, held) { " The fit kept " (why) "." }
                }
                None => "No rows were held out to score it, so its fit does not say how it will do on new ones.",
            }
        }
        div.cards {
            @if let Some(held) = &report.held_out {
                @let weighted = held.unweighted.map_or("", |_| ", weighted,");
                (card(shown(model, held.score), format!("{measure}{weighted} on {}", count(held.rows, "held-out row"))))
                @if let Some(score) = held.linear_score { (card(shown(model, score), "for a linear model".into())) }
                (card(shown(model, held.constant_score), "for always the same answer".into()))
            }
            @if let Some(metrics) = given {
                (card(shown(model, metrics.score()), format!("{measure} on the {} given for this page", count(metrics.rows(), "row"))))
            }
            (card(format!("{:.1} KB", model_file::size(model) as f64 / 1024.0), "as a file".into()))
        }
        @if let Some(words) = threshold(model, "\"") { p { "It answers " (words) "." } }
        @if let Some(words) = shortfall(report) { p.warning { "The fit did not finish: " (words) "." } }
        @if schema.layout.image.is_none() { (leading(model)) }
    }
}

/// How it compares with the best of the baselines, allowing for two standard errors.
fn verdict(model: &Model, held: &HeldOut) -> String {
    let error = |score: f64| model.classes().map_or(score, |_| 1.0 - score);
    let mut baseline = (error(held.constant_score), "always giving the same answer");
    if let Some(linear) = held
        .linear_score
        .map(error)
        .filter(|linear| *linear < baseline.0)
    {
        baseline = (linear, "a linear model");
    }
    let (gain, rival) = (baseline.0 - error(held.score), baseline.1);
    let (doubt, percent) = (
        2.0 * held.standard_error.unwrap_or(0.0),
        100.0 * gain / baseline.0,
    );
    let comparison = match model.classes() {
        _ if gain < -doubt => format!("it does worse than {rival}"),
        _ if gain <= doubt => format!("it cannot be told from {rival}"),
        Some(_) => format!("it makes {percent:.0}% fewer mistakes than {rival}"),
        None => format!("its error is {percent:.0}% smaller than that of {rival}"),
    };
    format!("On rows that it had not seen, {comparison}.")
}

fn leading(model: &Model) -> Markup {
    let all = ranked(model).unwrap_or_default();
    html! { @if let Some(first) = all.first() {
        h2 { "What matters most" }
        div.bars { @for own in all.iter().take(MOST_NAMES).filter(|own| own.importance >= SLIGHT * first.importance) {
            b { (excerpt(&model.schema().input_name(own.input))) }
            div { i style={ "width:" (format!("{:.1}", 100.0 * own.importance / first.importance)) "%" } {} }
            span { (format!("{:.1}%", 100.0 * own.importance)) }
            small { (direction(model, own, "\"")) }
        } }
        p.note { "Each input's share of the variation in the predictions. It describes the model, and is no proof of a cause." }
    } }
}
