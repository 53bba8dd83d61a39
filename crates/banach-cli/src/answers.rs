//! What `predict` can write beside a prediction: its interval, its novelty and its explanation.

use crate::failure::Outcome;
use crate::sheet::Block;
use crate::wording::classes_or_targets;
use banach_models::{Model, Predictions};
use faer::Mat;

#[derive(clap::Args)]
#[command(next_help_heading = "How sure, and why")]
pub(crate) struct Answers {
    /// Write value,low,high: an interval that holds this share of new targets, such as 0.9
    #[arg(long, value_name = "P")]
    interval: Option<f64>,
    /// Write the share of held-out rows that were more familiar than this one
    #[arg(long)]
    novelty: bool,
    /// Write a typical row's score, then each input's contribution; they sum to the score
    #[arg(long)]
    explain: bool,
}

/// The outputs that are explained, where `None` is that of the predicted class.
fn explained(model: &Model, every_score: bool) -> Vec<Option<usize>> {
    match model.classes() {
        Some(classes) if classes.len() > 2 && !every_score => vec![None],
        _ => (0..model.schema().outputs()).map(Some).collect(),
    }
}

impl Answers {
    /// Whether these, on their own, are all that a script wants.
    pub fn stand_alone(&self) -> bool {
        self.interval.is_none() && (self.novelty || self.explain)
    }

    /// The names of the columns that follow the prediction.
    pub fn headings(&self, model: &Model, every_score: bool) -> Vec<String> {
        let schema = model.schema();
        let outputs = classes_or_targets(model);
        let named = |output: Option<usize>, what: &str| match output {
            Some(output) if schema.outputs() > 1 => format!("{}_{what}", outputs[output]),
            _ => what.into(),
        };
        let mut names = Vec::new();
        for end in ["low", "high"].iter().filter(|_| self.interval.is_some()) {
            names.extend((0..schema.outputs()).map(|output| named(Some(output), end)));
        }
        names.extend(self.novelty.then(|| "novelty".into()));
        for output in explained(model, every_score)
            .into_iter()
            .filter(|_| self.explain)
        {
            let part = |input| named(output, &format!("from_{}", schema.input_name(input)));
            names.extend(
                [named(output, "base")]
                    .into_iter()
                    .chain((0..schema.inputs).map(part)),
            );
        }
        names
    }

    /// Those columns.
    pub fn blocks(
        &self,
        model: &Model,
        of: &Predictions<'_>,
        every_score: bool,
    ) -> Outcome<Vec<Block<'static>>> {
        let mut all = Vec::new();
        if let Some(share) = self.interval {
            all.extend(of.intervals(share)?);
        }
        if self.novelty {
            let novelty = of.novelty()?;
            all.push(Mat::from_fn(novelty.len(), 1, |row, _| novelty[row]));
        }
        for output in explained(model, every_score)
            .into_iter()
            .filter(|_| self.explain)
        {
            all.push(of.contributions(output)?);
        }
        Ok(all.into_iter().map(Block::Numbers).collect())
    }
}
