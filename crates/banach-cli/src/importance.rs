//! The inputs' importance, in words and in JSON.

use crate::effects::output_names;
use crate::wording::{percent, unlisted};
use banach_models::{Influence, Model, excerpt};
use serde_json::{Map, Value, json};

/// The most lines in the list. The JSON is always whole.
const MOST_SHOWN: usize = 20;
/// Past this many inputs, as in sparse text, the JSON leaves out those of no importance.
const MOST_ZEROS: usize = 100_000;
/// An effect has a direction if this many percent more of it go one way than the other.
const CLEAR: i8 = 70;

/// Below this importance, a direction is not worth telling.
pub(crate) const SLIGHT: f32 = 1e-3;

/// The inputs that have any importance, the most important first, unless the model does not know.
pub(crate) fn ranked(model: &Model) -> Option<Vec<Influence>> {
    let mut all = model.head().influences.clone()?;
    all.retain(|own| own.importance > 0.0);
    all.sort_by(|a, b| b.importance.total_cmp(&a.importance));
    Some(all)
}

/// Which way the prediction goes with an input.
pub(crate) fn direction(model: &Model, influence: &Influence, quote: &str) -> String {
    let name = match &output_names(model, quote)[..] {
        _ if influence.importance < SLIGHT => return String::new(),
        _ if model.schema().categories.contains_key(&influence.input) => {
            return "by category".into();
        }
        [name] => name.clone(),
        _ => return String::new(),
    };
    match (influence.direction, model.classes()) {
        (CLEAR.., None) => format!("more raises {name}"),
        (CLEAR.., Some(_)) => format!("more makes {name} likelier"),
        (falling, None) if falling <= -CLEAR => format!("more lowers {name}"),
        (falling, Some(_)) if falling <= -CLEAR => format!("more makes {name} less likely"),
        _ => "both ways".into(),
    }
}

pub(crate) fn importance_table(model: &Model) -> Option<String> {
    let all = ranked(model).filter(|all| !all.is_empty())?;
    let name = |own: &Influence| excerpt(&model.schema().input_name(own.input));
    let shown = &all[..all.len().min(MOST_SHOWN)];
    let width = shown
        .iter()
        .map(|own| name(own).chars().count())
        .fold("input".len(), usize::max);
    let line = |name: &str, share: &str, direction: &str| {
        format!("{name:<width$}  {share:>10}  {direction}")
            .trim_end()
            .to_owned()
            + "\n"
    };
    let mut text = format!("\n{}", line("input", "importance", ""));
    text.extend(shown.iter().map(|own| {
        line(
            &name(own),
            &percent(own.importance.into()),
            &direction(model, own, "`"),
        )
    }));
    Some(text + &unlisted(all.len() - shown.len()))
}

/// An object from each input's name to its share, the largest first.
pub(crate) fn importance_json(model: &Model) -> Value {
    let (Some(all), schema) = (ranked(model), model.schema()) else {
        return Value::Null;
    };
    let total: f64 = all.iter().map(|own| f64::from(own.importance)).sum();
    let entry = |own: &Influence| {
        (
            schema.input_name(own.input),
            json!(f64::from(own.importance) / total),
        )
    };
    let mut object = Map::from_iter(all.iter().map(entry));
    for input in (0..schema.inputs).take_while(|_| schema.inputs <= MOST_ZEROS) {
        object.entry(schema.input_name(input)).or_insert(json!(0.0));
    }
    object.into()
}
