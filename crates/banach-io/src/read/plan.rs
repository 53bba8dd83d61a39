//! Which column of a file plays which part.

use super::batch::{Shape, empty_column};
use super::{Request, Wants};
use crate::error::{Error, Result};
use crate::limits::{MAX_CLASSES, MAX_FEATURES};
use banach_models::excerpt;
use banach_models::table::{Schema, find_name};
use std::collections::HashMap;

/// Where a column's cells go in a batch.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slot {
    Nowhere,
    Number(usize),
    Side(usize),
}

/// Positions, from 0, among a file's columns.
#[derive(Default)]
pub(super) struct Plan {
    file: String,
    width: usize,
    /// The header, or nothing.
    names: Vec<String>,
    /// In the model's order.
    pub inputs: Vec<usize>,
    pub targets: Vec<usize>,
    pub weights: Option<usize>,
    pub group: Option<usize>,
    pub categorical: Vec<usize>,
}

impl Plan {
    /// `blank` columns have neither a name nor any value.
    pub fn new(
        file: &str,
        names: Vec<String>,
        width: usize,
        blank: &[usize],
        request: &Request<'_>,
    ) -> Result<Self> {
        if width > MAX_FEATURES {
            return Err(Error::in_file(
                file,
                format!("{width} columns are over the limit of {MAX_FEATURES}"),
            ));
        }
        let mut plan = Self {
            file: file.into(),
            width,
            names: made_unique(names),
            ..Self::default()
        };
        match (request.wants, request.schema) {
            (Wants::Targets, _) if width > MAX_CLASSES => {
                return Err(Error::in_file(
                    file,
                    format!("{width} columns are too many for labels"),
                ));
            }
            (Wants::Targets, _) => {
                plan.targets = (0..width).collect();
                if plan.names.is_empty() && width == 1 {
                    plan.names.push("label".into());
                }
            }
            (_, None) => plan.define(blank, request)?,
            (_, Some(schema)) => {
                if request.wants == Wants::Both {
                    plan.targets = plan.find_all(&request.options.targets)?;
                }
                if plan.names.is_empty() || schema.names.is_empty() {
                    plan.match_positions(schema, request.wants == Wants::Both)?;
                } else {
                    plan.match_names(schema, request.wants == Wants::Both)?;
                }
            }
        }
        Ok(plan)
    }

    pub fn name(&self, column: usize) -> String {
        self.names
            .get(column)
            .cloned()
            .unwrap_or_else(|| unnamed(column))
    }

    /// The shape of the batches, and each column's place in them.
    pub fn lay_out(&self, is_text: impl Fn(usize) -> bool) -> (Shape, Vec<Slot>) {
        let mut shape = Shape {
            file: self.file.clone(),
            ..Shape::default()
        };
        let mut slots = vec![Slot::Nowhere; self.width];
        let (mut numbers, mut sides) = (0, Vec::new());
        for (input, &column) in self.inputs.iter().enumerate() {
            if is_text(column) {
                shape.texts.push(input);
                sides.push(column);
            } else {
                slots[column] = Slot::Number(numbers);
                numbers += 1;
            }
        }
        let others = || self.targets.iter().chain(&self.weights).chain(&self.group);
        sides.extend(others());
        for (side, &column) in sides.iter().enumerate() {
            slots[column] = Slot::Side(side);
            shape
                .sides
                .push(empty_column(self.name(column), is_text(column)));
        }
        if !self.names.is_empty() {
            shape.names = self
                .inputs
                .iter()
                .map(|&column| self.name(column))
                .collect();
        }
        shape.layout.targets = self.targets.clone();
        let unused = (0..self.width).filter(|&column| slots[column] == Slot::Nowhere);
        shape.layout.skipped = unused.chain(self.weights).chain(self.group).collect();
        shape.numbers = Some(numbers);
        (shape.has_weights, shape.has_group) = (self.weights.is_some(), self.group.is_some());
        (shape, slots)
    }

    /// Gives out the parts that the options name. The rest are inputs.
    fn define(&mut self, blank: &[usize], request: &Request<'_>) -> Result<()> {
        let options = request.options;
        if request.wants == Wants::Inputs && !options.targets.is_empty() {
            return Err(Error::Options(
                "--labels and --target both name the targets: give one".into(),
            ));
        }
        self.targets = self.find_all(&options.targets)?;
        self.categorical = self.find_all(&options.categorical)?;
        self.weights = self.find_all(options.weights.as_slice())?.pop();
        self.group = self.find_all(options.group.as_slice())?.pop();
        let mut taken = vec![false; self.width];
        for &column in self.targets.iter().chain(&self.weights).chain(&self.group) {
            if std::mem::replace(&mut taken[column], true) {
                let name = excerpt(&self.name(column));
                return Err(Error::Options(format!(
                    "column `{name}` is given two parts"
                )));
            }
        }
        for &column in self.find_all(&options.ignored)?.iter().chain(blank) {
            if self.targets.contains(&column) {
                let name = excerpt(&self.name(column));
                return Err(Error::Options(format!(
                    "the target `{name}` is empty or ignored"
                )));
            }
            taken[column] = true;
        }
        self.inputs = (0..self.width).filter(|&column| !taken[column]).collect();
        if request.wants == Wants::Both && self.targets.is_empty() {
            self.targets.extend(self.inputs.pop());
        }
        Ok(())
    }

    fn match_names(&mut self, schema: &Schema, wants_targets: bool) -> Result<()> {
        let exact: HashMap<&String, usize> = self.names.iter().zip(0..).collect();
        let find = |name: &String| {
            exact
                .get(name)
                .copied()
                .or_else(|| find_name(&self.names, name))
                .ok_or_else(|| {
                    let (name, found) = (excerpt(name), self.listing());
                    Error::in_file(
                        &self.file,
                        format!("the model needs a column `{name}`; {found}"),
                    )
                })
        };
        let inputs = schema.names.iter().map(find).collect::<Result<_>>()?;
        if wants_targets && self.targets.is_empty() {
            self.targets = schema.targets.iter().map(find).collect::<Result<_>>()?;
        }
        self.inputs = inputs;
        let mut used = vec![false; self.width];
        match self
            .inputs
            .iter()
            .chain(&self.targets)
            .find(|&&at| std::mem::replace(&mut used[at], true))
        {
            Some(&twice) => {
                let name = excerpt(&self.name(twice));
                Err(Error::in_file(
                    &self.file,
                    format!("column `{name}` matches two of the model's columns"),
                ))
            }
            None => Ok(()),
        }
    }

    /// The file is laid out as the training file was, with or without its targets and unused columns.
    fn match_positions(&mut self, schema: &Schema, wants_targets: bool) -> Result<()> {
        let (inputs, skipped) = (schema.inputs, &schema.layout.skipped);
        let mut targets = schema.layout.targets.clone();
        if targets.is_empty() {
            targets = (0..schema.targets.len())
                .map(|at| inputs + skipped.len() + at)
                .collect();
        }
        let spare = self.width.checked_sub(inputs);
        if !self.targets.is_empty() && spare == Some(self.targets.len()) {
            self.inputs = (0..self.width)
                .filter(|column| !self.targets.contains(column))
                .collect();
            return Ok(());
        }
        let whole = inputs + targets.len() + skipped.len();
        let (has_targets, has_skipped) = match spare {
            _ if self.width == whole => (true, true),
            Some(0) if !wants_targets => (false, false),
            // With as many unused columns as targets, either could be the ones present.
            Some(spare) if spare == targets.len() && (wants_targets || spare != skipped.len()) => {
                (true, false)
            }
            Some(spare) if spare == skipped.len() && !wants_targets && spare != targets.len() => {
                (false, true)
            }
            _ => {
                let bare = if wants_targets {
                    "with the target"
                } else {
                    "as in its training file"
                };
                let or_inputs = if wants_targets {
                    String::new()
                } else {
                    format!("{inputs}, or ")
                };
                let cause = format!(
                    "there are {} columns, but the model takes {or_inputs}{whole} {bare}",
                    self.width
                );
                return Err(Error::in_file(&self.file, cause));
            }
        };
        let mut here = vec![None; whole];
        let present = |at: &usize| {
            (has_targets || !targets.contains(at)) && (has_skipped || !skipped.contains(at))
        };
        for (column, at) in (0..whole).filter(present).enumerate() {
            here[at] = Some(column);
        }
        let is_input = |at: &usize| !targets.contains(at) && !skipped.contains(at);
        self.inputs = (0..whole)
            .filter(is_input)
            .filter_map(|at| here[at])
            .collect();
        let named = std::mem::take(&mut self.targets);
        if wants_targets {
            self.targets = targets.iter().filter_map(|&at| here[at]).collect();
        }
        if !named.is_empty() && named != self.targets {
            return Err(Error::Options(
                "--target is not where the model's training file had it".into(),
            ));
        }
        Ok(())
    }

    fn find_all(&self, wanted: &[String]) -> Result<Vec<usize>> {
        let find = |wanted: &String| {
            let position = wanted
                .trim()
                .parse::<usize>()
                .ok()
                .filter(|at| (1..=self.width).contains(at));
            find_name(&self.names, wanted)
                .or(position.map(|at| at - 1))
                .ok_or_else(|| {
                    Error::Options(format!(
                        "{} has no column `{}`; {}",
                        self.file,
                        excerpt(wanted),
                        self.listing()
                    ))
                })
        };
        wanted.iter().map(find).collect()
    }

    fn listing(&self) -> String {
        const SHOWN: usize = 20;
        if self.names.is_empty() {
            return format!(
                "it has no header, and its columns are numbered 1 to {}",
                self.width
            );
        }
        let shown: Vec<_> = self
            .names
            .iter()
            .take(SHOWN)
            .map(|name| excerpt(name))
            .collect();
        format!(
            "its columns are {}{}",
            shown.join(", "),
            if self.width > SHOWN { ", …" } else { "" }
        )
    }
}

fn unnamed(column: usize) -> String {
    format!("column {}", column + 1)
}

/// Names the nameless columns by position, and numbers the repeats of a name.
fn made_unique(mut names: Vec<String>) -> Vec<String> {
    let mut counts = HashMap::new();
    for (column, name) in names.iter_mut().enumerate() {
        if name.is_empty() {
            *name = unnamed(column);
        }
        let count = counts
            .entry(name.clone())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        if *count > 1 {
            *name = format!("{name} ({count})");
        }
    }
    names
}
