//! One HTML page about a model. It has no script, and asks for nothing from outside.
//!
//! `maud` escapes every text. What goes in unescaped is our style sheet, and SVG from `banach_plot`,
//! which escapes its own.

mod checks;
mod inputs;
mod parts;
mod summary;

use crate::failure::Outcome;
use crate::overview::overview;
use crate::wording::count;
use banach_io::model_file;
use banach_models::{Examples, Model};
use maud::{DOCTYPE, Markup, PreEscaped, html};

/// Every rule is within `.banach`, so that it can stand in a notebook.
const STYLE: PreEscaped<&str> = PreEscaped(include_str!("style.css"));

pub(crate) fn page(model: &Model, examples: Option<&Examples<'_>>) -> Outcome<String> {
    let metrics = examples
        .map(|rows| model.evaluate_examples(rows))
        .transpose()?;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "A model of " (summary::targets(model)) }
                style { "body { margin: 0; }" (STYLE) }
            }
            body { main.banach {
                (summary::first_screen(model, metrics.as_ref()))
                (checks::validation(model))
                (checks::errors(model, examples.zip(metrics.as_ref()))?)
                (inputs::curves(model, examples)?)
                (inputs::ranges(model))
                (proof(model))
            } }
        }
    };
    Ok(page.into_string() + "\n")
}

/// The first screen alone.
pub(crate) fn fragment(model: &Model) -> String {
    html! { style { (STYLE) } div.banach { (summary::first_screen(model, None)) } }.into_string()
}

fn proof(model: &Model) -> Markup {
    let facts = overview(model, model_file::size(model));
    let wanted =
        |fact: &(&str, &str)| ["Model", "Objective", "Certificate", "Flash"].contains(&fact.0);
    let facts = facts
        .lines()
        .filter_map(|line| line.split_once(' '))
        .filter(wanted);
    html! { section {
        h2 { "Its size, and what is proved" }
        dl { @for (heading, text) in facts { dt { (heading) } dd { (text.trim_start()) } } }
        @if model.integer().is_none() { p {
            "The gap is a proof about the fit to the " (count(model.report().rows, "training row"))
            ": no model of the kind named above has an objective that is lower by more than that share. "
            "It says nothing of other kinds of model, or of new rows. For those, the held-out score is the evidence."
        } }
    } }
}
