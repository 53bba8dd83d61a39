//! What a model knows of its training table's columns.

use super::{ColumnType, Dialect, Labels};
use crate::error::{Error, Result};
use crate::limits::{MAX_CLASSES, MAX_FEATURES};
use std::collections::BTreeMap;

/// How a file held its columns, so that another without a header can be read in the same way.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Layout {
    /// The positions, from 0, of the targets among the file's columns.
    pub targets: Vec<usize>,
    /// The positions of the other columns that are not inputs.
    pub skipped: Vec<usize>,
    /// The type of each column, by its position, unless it is plain numbers or categories.
    pub types: BTreeMap<usize, ColumnType>,
    /// How the file spelt things.
    pub dialect: Dialect,
    /// The index of the first feature, in a sparse file that numbers them.
    pub first_index: Option<usize>,
    /// Height and width, if each row is a picture.
    pub image: Option<(usize, usize)>,
    /// Whether the file held bytes, which were divided by 255 as they were read.
    pub bytes: bool,
    /// What the targets were like, if they came as an array and not in a file.
    pub target_array: Option<TargetArray>,
}

/// An array of targets, so that predictions can be given back in the same type and shape.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct TargetArray {
    /// NumPy's name for the type of its cells, such as `<i8`.
    pub dtype: String,
    /// Whether it had columns, as opposed to one dimension.
    pub columns: bool,
    /// The labels that only rows of no weight had, which are not among the model's classes.
    pub weightless: Vec<String>,
}

impl Layout {
    /// The position of an input among the file's columns.
    pub fn position(&self, input: usize) -> usize {
        let mut others: Vec<usize> = self.targets.iter().chain(&self.skipped).copied().collect();
        others.sort_unstable();
        others
            .into_iter()
            .fold(input, |at, other| at + usize::from(other <= at))
    }

    /// The file's value for each 1 that a model reads: 255 for bytes, and otherwise 1.
    pub fn unit(&self) -> f64 {
        if self.bytes { 255.0 } else { 1.0 }
    }

    /// The inputs that are dates, in order. Each counts days since 1970, with the time as a fraction.
    pub fn dates(&self) -> Vec<usize> {
        let dates = self
            .input_types()
            .filter(|(_, kind)| **kind == ColumnType::Date);
        dates.map(|(input, _)| input).collect()
    }

    /// Each input that is not plain numbers or categories, with its type.
    pub fn input_types(&self) -> impl Iterator<Item = (usize, &ColumnType)> {
        let mut others: Vec<usize> = self.targets.iter().chain(&self.skipped).copied().collect();
        others.sort_unstable();
        others.dedup();
        self.types.iter().filter_map(move |(position, kind)| {
            let before = others.binary_search(position).err()?;
            Some((position - before, kind))
        })
    }

    /// The type of a target, unless it is plain numbers or labels.
    pub fn target_type(&self, target: usize) -> Option<&ColumnType> {
        self.types.get(self.targets.get(target)?)
    }

    pub(crate) fn input_name(&self, names: &[String], input: usize) -> String {
        match (names.get(input), self.first_index) {
            (Some(name), _) => name.clone(),
            (None, Some(first)) => format!("feature {}", input + first),
            (None, None) => format!("column {}", self.position(input) + 1),
        }
    }
}

/// The columns that a model reads and predicts.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Schema {
    /// The number of input columns.
    pub inputs: usize,
    /// Their names, or none.
    pub names: Vec<String>,
    /// The categories of each input that is text. Each becomes a feature.
    pub categories: BTreeMap<usize, Labels>,
    /// The targets' names.
    pub targets: Vec<String>,
    /// The classes, or `None` for regression.
    pub classes: Option<Labels>,
    /// How the training file held the columns.
    pub layout: Layout,
}

impl Schema {
    /// Refuses columns that contradict each other, or pass the limits.
    pub(crate) fn check(&self) -> Result<()> {
        let Self {
            inputs,
            names,
            categories,
            targets,
            classes,
            layout,
        } = self;
        Error::unless((1..=MAX_FEATURES).contains(inputs), "the number of inputs")?;
        Error::unless(
            names.is_empty() || names.len() == *inputs,
            "the inputs' names",
        )?;
        let in_range = categories
            .iter()
            .all(|(at, labels)| at < inputs && !labels.is_empty());
        Error::unless(
            in_range && self.features() <= MAX_FEATURES,
            "the categories",
        )?;
        let outputs_agree = match classes {
            Some(classes) => targets.len() == 1 && (2..=MAX_CLASSES).contains(&classes.len()),
            None => !targets.is_empty(),
        };
        Error::unless(outputs_agree, "the classes and targets")?;
        let mut others: Vec<_> = layout.targets.iter().chain(&layout.skipped).collect();
        others.sort_unstable();
        let placed = others.is_sorted_by(|a, b| a < b)
            && others
                .last()
                .is_none_or(|&&last| last < inputs + others.len())
            && (layout.targets.is_empty() || layout.targets.len() == targets.len())
            && layout.first_index.is_none_or(|first| first <= 1)
            && layout
                .image
                .is_none_or(|(height, width)| height.checked_mul(width) == Some(*inputs));
        Error::unless(placed, "the layout of the training file")
    }

    /// The number of features, with one for each category.
    pub fn features(&self) -> usize {
        self.inputs + self.categories.values().map(Labels::len).sum::<usize>()
            - self.categories.len()
    }

    /// The number of scores a row: one for two classes, and otherwise one a class or target.
    pub fn outputs(&self) -> usize {
        match &self.classes {
            Some(classes) if classes.len() == 2 => 1,
            Some(classes) => classes.len(),
            None => self.targets.len(),
        }
    }

    /// An input's name, or else its place in the training file.
    pub fn input_name(&self, input: usize) -> String {
        self.layout.input_name(&self.names, input)
    }

    /// For each feature in turn: its input, and for a text input, the category that it indicates.
    pub(crate) fn feature_sources(&self) -> impl Iterator<Item = (usize, Option<usize>)> + '_ {
        (0..self.inputs).flat_map(|input| {
            let count = self.categories.get(&input).map(Labels::len);
            (0..count.unwrap_or(1)).map(move |category| (input, count.map(|_| category)))
        })
    }

    /// Each feature's name: `column`, or `column=category`.
    pub fn feature_names(&self) -> Vec<String> {
        let name = |(input, category): (usize, Option<usize>)| match category {
            Some(at) => format!(
                "{}={}",
                self.input_name(input),
                self.categories[&input].names()[at]
            ),
            None => self.input_name(input),
        };
        self.feature_sources().map(name).collect()
    }
}
