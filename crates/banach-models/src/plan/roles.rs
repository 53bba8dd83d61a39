//! Columns that say which row is which, or when it was taken, and so decide how rows are held out.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::clues::{FEWEST_ROWS, Target, cells};
use super::{Estimator, Summary, groups, ids, suspects};
use crate::error::{Error, Result, Warnings, column_phrase, excerpt};
use crate::model::{Reason, Split, interleaved};
use crate::table::{ColumnType, Dataset, TextColumn, find_name, respellings, value_at};
use crate::validation::Arrangement;

/// The share of a column's steps that go one way, where rows are in its order. A few may be late,
/// or begin another machine's log.
const ONE_WAY: f64 = 0.9;

/// What a column may be, beside a measurement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Role {
    /// Row numbers or serial numbers.
    Serial,
    /// Dates in order.
    Dates,
    /// Numbers in order, which are named as time is.
    Axis,
    Groups,
    /// It alone all but gives the target away.
    Giveaway,
}

/// The columns that seem to have a role, in order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Findings(Vec<(Role, usize)>);

/// The numbers of steps that go the commoner way, and the other.
fn steps(rows: usize, cell: impl Fn(usize) -> f64) -> (usize, usize) {
    let rises = (1..rows).filter(|&row| cell(row) > cell(row - 1)).count();
    let falls = (1..rows).filter(|&row| cell(row) < cell(row - 1)).count();
    (rises.max(falls), rises.min(falls))
}

impl Findings {
    pub fn new(rows: &Dataset<'_>, is_class: bool, request: &Estimator) -> Result<Self> {
        let (table, count) = (&rows.table, rows.table.len());
        if count < FEWEST_ROWS || table.numbers.is_sparse() || table.layout.image.is_some() {
            return Ok(Self::default());
        }
        let values = if is_class {
            let text = rows.targets[0].values.to_text();
            (0..count)
                .map(|row| text.code(row).unwrap_or(0) as f64)
                .collect()
        } else {
            interleaved(table, &rows.targets[..1])?
        };
        let (target, mut found) = (Target { values, is_class }, Vec::new());
        let (dates, typed) = (
            table.layout.dates(),
            BTreeMap::from_iter(table.layout.input_types()),
        );
        let seeks_groups = rows.groups.is_none() && request.split != Some(Split::Random);
        for column in 0..table.columns() {
            let (name, cell) = (
                table.names.get(column).map_or("", String::as_str),
                cells(table, column),
            );
            let is_number = table.text(column).is_none();
            let is_plain = !is_number || !typed.contains_key(&column);
            let role = if dates.contains(&column) {
                let (onward, back) = steps(count, &cell);
                (onward >= 3 && onward as f64 >= ONE_WAY * (onward + back) as f64)
                    .then_some(Role::Dates)
            } else if is_number && ids::is_time(name) {
                let (onward, back) = steps(count, &cell);
                (onward >= FEWEST_ROWS && back == 0 && table.columns() > 1).then_some(Role::Axis)
            } else if is_number && is_plain && ids::is_serial(name, &cell, &target) {
                Some(Role::Serial)
            } else {
                (seeks_groups && is_plain && groups::identifies(table, column, name, &target))
                    .then_some(Role::Groups)
            };
            found.extend(role.map(|role| (role, column)));
        }
        let giveaways = suspects::giveaways(table, &target).into_iter();
        found.extend(giveaways.map(|column| (Role::Giveaway, column)));
        Ok(Self(found))
    }

    fn columns(&self, role: Role) -> impl Iterator<Item = usize> + '_ {
        (self.0.iter().filter(move |own| own.0 == role)).map(|own| own.1)
    }
}

/// The columns of a table that are no inputs, and those that arrange its rows.
#[derive(Clone, Debug)]
pub(crate) struct Roles {
    /// In order.
    left_out: Vec<usize>,
    asked: Option<Split>,
    /// The column that orders the rows, and how sure that is.
    time: Option<(usize, Reason)>,
    groups: Option<usize>,
    /// A column, one of its categories, and the spelling that stands for that.
    respelt: Vec<(usize, String, String)>,
}

impl Roles {
    pub(super) fn new(
        table: &Summary,
        findings: &Findings,
        request: &Estimator,
        warnings: &mut Warnings,
    ) -> Result<Self> {
        match (request.split, &request.time) {
            (Some(Split::Validation), _) => {
                return Err(Error::Options("{split} is random, blocks or time"));
            }
            (Some(Split::Random | Split::Blocks), Some(_)) => {
                return Err(Error::Options("{time} belongs to {split=time}"));
            }
            _ => {}
        }
        let found = |role| findings.columns(role);
        let name = |column| column_phrase(&table.layout.input_name(&table.names, column));
        let given = request
            .time
            .as_ref()
            .map(|name| find(table, name, "{time} names an input, by name or position"))
            .transpose()?;
        if let Some(column) = given.filter(|column| table.texts.contains_key(column)) {
            return Err(Error::Refused(format!("{} holds text", name(column)))
                .advise("{time} needs dates or numbers"));
        }
        let mut kept = Vec::from_iter(given);
        for name in &request.kept {
            kept.push(find(
                table,
                name,
                "{keep} names an input, by name or position",
            )?);
        }
        let is_declared = |column: usize| {
            table.layout.types.get(&table.layout.position(column)) == Some(&ColumnType::Verbatim)
        };

        let time = (given.map(|column| (column, Reason::Asked)))
            .or(found(Role::Dates)
                .next()
                .map(|column| (column, Reason::Ordered)))
            .or(found(Role::Axis)
                .next()
                .map(|column| (column, Reason::Unclear)));
        let serials = found(Role::Serial).map(|column| (column, "a row id or a serial number"));
        let unique = ids::unique_texts(table)
            .map(|column| (column, "a row id, with different text in nearly every row"));
        let mut left_out = BTreeMap::from_iter(serials.chain(unique));
        // Of groups within groups, the largest are held out.
        let is_free = |column: &usize| !kept.contains(column) && !left_out.contains_key(column);
        let all_groups = Vec::from_iter(found(Role::Groups).filter(is_free));
        let levels = |column: &usize| table.texts.get(column).map_or(0, BTreeMap::len);
        let mut groups = all_groups.iter().copied().min_by_key(levels);
        left_out.extend(
            all_groups
                .iter()
                .map(|&column| (column, "the id of a group of rows")),
        );
        left_out.retain(|column, _| !kept.contains(column));
        if left_out.len() == table.width + table.texts.len() {
            (left_out, groups) = Default::default();
        }
        let mut respelt = Vec::new();
        for (&column, levels) in &table.texts {
            if kept.contains(&column) || is_declared(column) {
                continue;
            }
            let (levels, weights): (Vec<_>, Vec<f64>) = levels.clone().into_iter().unzip();
            suspects::check_text(&table.layout.input_name(&table.names, column), &levels)?;
            if left_out.contains_key(&column) {
                continue;
            }
            let pairs = respellings(&levels, &weights);
            if let Some((from, to)) = pairs.first() {
                let (name, from, to) = (name(column), excerpt(from), excerpt(to));
                warnings.advise(
                    format!("{name} has spellings such as `{from}` and `{to}`, which count as one"),
                    "{keep} keeps them apart",
                );
            }
            respelt.extend(pairs.into_iter().map(|(from, to)| (column, from, to)));
        }
        for (&column, cause) in &left_out {
            warnings.advise(
                format!("{} looks like {cause}, so it is left out", name(column)),
                "{keep} keeps it",
            );
        }
        let clocks = Vec::from_iter(found(Role::Dates).chain(found(Role::Axis)).chain(given));
        for column in found(Role::Giveaway).filter(|column| !left_out.contains_key(column)) {
            if !clocks.contains(&column) {
                warnings.advise(
                    format!("{} alone all but gives the target away", name(column)),
                    "if new rows will not have it, leave it out with {ignore}",
                );
            } else if request.split.is_none() && given.is_none() {
                warnings.advise(
                    format!(
                        "the target drifts with {}, and a drift may turn",
                        name(column)
                    ),
                    "if new rows will lie among these and not after them, fit with {split=random}",
                );
            }
        }
        Ok(Self {
            left_out: left_out.into_keys().collect(),
            asked: request.split.or(given.map(|_| Split::Time)),
            time,
            groups,
            respelt,
        })
    }

    /// The summary of the columns that are inputs.
    pub(super) fn inputs<'s>(&self, table: &'s Summary) -> Cow<'s, Summary> {
        let mut inputs = Cow::Borrowed(table);
        // A model finds a category by any of its spellings.
        for (column, from, to) in &self.respelt {
            let levels = inputs.to_mut().texts.entry(*column).or_default();
            let weight = levels.remove(from).unwrap_or(0.0);
            *levels.entry(to.clone()).or_default() += weight;
        }
        // An input's categories themselves show later whether `NA` is one of them.
        for (input, kind) in table.layout.input_types() {
            if *kind == ColumnType::Verbatim {
                let position = table.layout.position(input);
                inputs.to_mut().layout.types.remove(&position);
            }
        }
        self.left_out
            .iter()
            .rev()
            .for_each(|&column| inputs.to_mut().remove(column));
        inputs
    }

    /// What the columns say of holding these rows out: an arrangement, and one that is in doubt.
    /// The keys of different chunks agree.
    pub(super) fn arrangements(&self, rows: &Dataset<'_>) -> (Arrangement, Option<Arrangement>) {
        let table = &rows.table;
        let column = |at: usize| match table.numbers.is_sparse() {
            true => Vec::from_iter(table.numbers.iter().map(|row| value_at(row, at))),
            false => Vec::from_iter((0..table.len()).map(cells(table, at))),
        };
        let numbers = |at| Arrangement::keys_of_times(column(at).into_iter());
        let times = || self.time.map(|(at, _)| numbers(at));
        let groups = match (&rows.groups, self.groups) {
            (Some(given), _) => Some(hashes(&given.values.to_text())),
            (None, found) => found.map(|at| table.text(at).map_or_else(|| numbers(at), hashes)),
        };
        let sure = match (self.asked, groups, self.time) {
            (Some(Split::Time), together, _) => Arrangement {
                together,
                ..Arrangement::new(Split::Time, Reason::Asked, times())
            },
            (Some(split), groups, _) => Arrangement::new(split, Reason::Asked, groups),
            (None, Some(groups), _) => {
                Arrangement::new(Split::Blocks, Reason::Groups, Some(groups))
            }
            (None, None, Some((_, Reason::Unclear))) => {
                let axis = Arrangement::new(Split::Time, Reason::Unclear, times());
                return (Arrangement::default(), Some(axis));
            }
            (None, None, Some((_, reason))) => Arrangement::new(Split::Time, reason, times()),
            (None, None, None) => Arrangement::default(),
        };
        (sure, None)
    }
}

fn hashes(text: &TextColumn) -> Vec<u64> {
    let hash = |row| {
        let mut hasher = DefaultHasher::new();
        text.get(row).hash(&mut hasher);
        hasher.finish()
    };
    (0..text.len()).map(hash).collect()
}

/// An input, by its name or its position from 1 in the file.
fn find(table: &Summary, name: &str, advice: &'static str) -> Result<usize> {
    let by_position = || {
        let position = name.parse::<usize>().ok()?.checked_sub(1)?;
        (0..table.width + table.texts.len()).find(|&at| table.layout.position(at) == position)
    };
    let absent = || Error::Refused(format!("there is no input `{}`", excerpt(name))).advise(advice);
    find_name(&table.names, name)
        .or_else(by_position)
        .ok_or_else(absent)
}
