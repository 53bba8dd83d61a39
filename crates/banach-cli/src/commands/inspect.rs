use crate::atoms::Atoms;
use crate::console::Console;
use crate::effects::{effect_table, effects_json};
use crate::failure::Outcome;
use crate::importance::{importance_json, importance_table};
use crate::outputs::check_printing;
use crate::overview::overview;
use crate::wording::{
    kernel_name, line, listing, number, percent, table, unlisted, width_of, width_range,
};
use banach_io::export::{kernel_json, report_json};
use banach_io::model_file;
use banach_models::{KernelShare, Model, excerpt};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The most lines in a list. The JSON is always whole.
const MOST_SHOWN: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Inspect {
    /// The model file
    model: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(&self, console: &mut Console) -> Outcome {
        check_printing(&[&self.model])?;
        let model = model_file::load(&self.model)?;
        let bytes = model_file::size(&model);
        let effects = (!model.is_plain())
            .then(|| model.effects(None))
            .transpose()?;
        let atoms = Atoms::of(&model);
        if self.json {
            let mut object = as_json(&model, bytes);
            object.extend(effects.map(|all| ("effects".into(), effects_json(&model, &all))));
            object.insert(
                "widths".into(),
                json!(atoms.as_ref().map(Atoms::widths_json)),
            );
            object.insert("atoms".into(), json!(atoms.as_ref().map(Atoms::json)));
            return console.print_json(object);
        }
        let schema = model.schema();
        let mut text = overview(&model, bytes);
        text.extend(
            (!schema.names.is_empty()).then(|| line("Inputs", listing(&schema.names, MOST_SHOWN))),
        );
        text.extend(
            model
                .classes()
                .map(|classes| line("Classes", listing(classes.names(), MOST_SHOWN))),
        );
        let mut columns = importance_table(&model).unwrap_or_else(|| feature_table(&model));
        columns.extend(effects.map(|all| effect_table(&model, &all)));
        text += &kernel_table(&model);
        text.extend(atoms.map(|atoms| atoms.table()));
        console.print(&(text + &columns))
    }
}

fn as_json(model: &Model, bytes: usize) -> Map<String, Value> {
    let kernel = |share: &KernelShare| {
        let mut object = kernel_json(&share.kernel);
        let rest = [
            ("terms", json!(share.terms)),
            ("norm", json!(share.norm)),
            ("share", json!(share.share)),
        ];
        object.extend(rest.map(|(key, value)| (key.into(), value)));
        object
    };
    let names = model.schema().feature_names();
    let ranked = |(feature, relevance): (usize, f64)| json!({"feature": names[feature], "relevance": relevance});
    let rest = [
        ("bytes", json!(bytes)),
        ("inputs", json!(model.schema().names)),
        (
            "scale",
            json!(if !model.is_plain() {
                "learned"
            } else if model.preprocessing().is_scaled() {
                "standard"
            } else {
                "none"
            }),
        ),
        ("missing", json!(model.preprocessing().missing().name())),
        (
            "kernels",
            model.kernel_shares().iter().map(kernel).collect(),
        ),
        ("importance", importance_json(model)),
        (
            "feature_ranking",
            model.feature_ranking().into_iter().map(ranked).collect(),
        ),
    ];
    let mut object = report_json(model);
    object.extend(rest.map(|(key, value)| (key.into(), value)));
    object
}

/// One line a kernel. Where every term has learned a width of its own, one line a family.
fn kernel_table(model: &Model) -> String {
    let shares = &model.kernel_shares();
    let learned = !model.is_plain()
        || shares.len() > MOST_SHOWN
        || (shares.len() > 3 && shares.iter().all(|share| share.terms == 1));
    let mut groups: BTreeMap<_, Vec<&KernelShare>> = BTreeMap::new();
    for share in shares {
        let width = width_of(&share.kernel).filter(|_| !learned);
        groups
            .entry((kernel_name(&share.kernel), width.map(f64::to_bits)))
            .or_default()
            .push(share);
    }
    let norm = if shares.iter().all(|share| share.kernel.is_radial()) {
        "gTV norm"
    } else {
        "l1 norm"
    };
    let mut rows = vec![
        ["kernel", "width", "terms", norm, "share"]
            .map(String::from)
            .to_vec(),
    ];
    for ((name, _), group) in groups {
        rows.push(vec![
            name,
            width_range(group.iter().map(|share| &share.kernel)).unwrap_or_default(),
            group
                .iter()
                .map(|share| share.terms)
                .sum::<usize>()
                .to_string(),
            number(group.iter().map(|share| share.norm).sum()),
            percent(group.iter().map(|share| share.share).sum()),
        ]);
    }
    if shares.is_empty() {
        String::new()
    } else {
        format!("\n{}", table(&rows))
    }
}

fn feature_table(model: &Model) -> String {
    let (ranking, names) = (model.feature_ranking(), model.schema().feature_names());
    if ranking.is_empty() {
        return String::new();
    }
    let row = |&(feature, relevance): &(usize, f64)| {
        vec![excerpt(&names[feature]), format!("{relevance:.3}")]
    };
    let mut rows = vec![vec!["feature".into(), "relevance".into()]];
    rows.extend(ranking.iter().take(MOST_SHOWN).map(row));
    let more = ranking.len().saturating_sub(MOST_SHOWN);
    format!("\n{}{}", table(&rows), unlisted(more))
}
