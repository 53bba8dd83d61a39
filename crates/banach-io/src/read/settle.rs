//! What only a whole table can show: a row of sums, the types that its top left open, spellings of
//! one category, ticks, flags and empty columns. Each step looks at all batches, and then edits them.

use super::batch::{Batch, Role, Shape, Typing};
use super::body::Body;
use super::cells::infer::{infer, is_tick};
use super::cells::number::{Decimal, either_number};
use super::cells::{self, DATE_IN_DOUBT, Spelling, date, gaps::Gaps};
use crate::error::{Error, Result};
use crate::limits::MAX_CATEGORIES;
use banach_models::table::{ColumnType, TextColumn, Values, respellings};
use banach_models::{Warnings, column_phrase, excerpt};
use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow::{self, Break, Continue};

/// The cells that decide an open type.
const SAMPLE_CELLS: usize = 2000;
/// The values of each later batch that have a say in the order in dates and the decimal mark.
const LATER_LEVELS: usize = 64;
/// A column with more values than this keeps its spellings.
const MOST_LEVELS: usize = 2 * MAX_CATEGORIES;

fn unless(is_done: bool) -> ControlFlow<()> {
    if is_done { Break(()) } else { Continue(()) }
}

/// Drops the last row if most of its numbers, and two at least, are the sums of those above.
pub(super) fn drop_sums(body: &mut Body, shape: &Shape, warnings: &mut Warnings) -> Result<()> {
    const FEWEST_ROWS: usize = 6;
    /// Sums are often of figures that were rounded for show.
    const TOLERANCE: f64 = 1e-3;
    if shape.typing == Typing::Matrix || shape.is_sparse || body.rows() < FEWEST_ROWS {
        return Ok(());
    }
    let width = shape.numbers.unwrap_or(0);
    let targets =
        Vec::from_iter((0..shape.sides.len()).filter(|&at| shape.sides[at].role == Role::Target));
    let cell = |rows: &Batch, row: usize, column: usize| match column.checked_sub(width) {
        None => rows.values[row * width + column],
        Some(target) => match &rows.sides[targets[target]] {
            Values::Numbers(numbers) => numbers[row],
            Values::Text(text) => text.get(row).and_then(either_number).unwrap_or(f64::NAN),
        },
    };
    // Each column that may hold a total, with that total and the sum so far.
    let (line, mut open) = body.last(|rows| {
        let last = rows.len() - 1;
        let totals =
            (0..width + targets.len()).map(|column| (column, cell(rows, last, column), 0.0));
        let totals = Vec::from_iter(totals.filter(|own| !own.1.is_nan()));
        (rows.origin.number(last), totals)
    })?;
    let above =
        move |rows: &Batch| rows.len() - usize::from(rows.origin.number(rows.len() - 1) == line);
    let columns = open.len();
    body.visit(|rows| {
        open.retain_mut(|(column, total, sum)| {
            let addends = (0..above(rows)).map(|row| cell(rows, row, *column));
            // Nearly every ordinary row fails this within a few rows.
            addends.filter(|value| !value.is_nan()).all(|value| {
                *sum += value;
                value.abs() < total.abs()
            })
        });
        unless(2 * open.len() <= columns)
    })?;
    open.retain(|(_, total, sum)| (sum - total).abs() <= TOLERANCE * total.abs());
    if open.len() >= 2 && 2 * open.len() > columns {
        let unit = if shape.has_lines { "line" } else { "row" };
        warnings.push(format!(
            "{}: skipped {unit} {line}, which holds the sums of the rows above",
            shape.file
        ));
        body.edit(move |rows| {
            rows.truncate(above(rows));
            Ok(())
        })?;
    }
    Ok(())
}

/// Finishes the types of a table to train on, and leaves out its inputs that have no value.
pub(super) fn settle(body: &mut Body, shape: &mut Shape, warnings: &mut Warnings) -> Result<()> {
    if shape.typing == Typing::Matrix || shape.is_sparse {
        return Ok(());
    }
    let texts = shape.sides.iter().filter(|side| side.role == Role::Input);
    let is_text: HashSet<_> = texts.map(|side| side.column).collect();
    let mut numeric = shape.inputs.clone();
    numeric.retain(|column| !is_text.contains(column));
    let mut notes = Vec::new();
    let mut removed = decide_types(body, shape, &mut notes)?;
    let mut empty = tidy_texts(body, shape, &mut notes)?;

    let mut flags =
        Vec::from_iter((0..numeric.len()).filter(|index| removed.binary_search(index).is_err()));
    let mut blank = flags.clone();
    body.visit(|rows| {
        rows.values
            .chunks(numeric.len().max(1))
            .try_for_each(|row| {
                flags.retain(|&at| row[at] == 0.0 || row[at] == 1.0 || row[at].is_nan());
                blank.retain(|&at| row[at].is_nan());
                unless(flags.is_empty())
            })
    })?;
    for index in flags {
        shape
            .layout
            .types
            .entry(numeric[index])
            .or_insert(ColumnType::Flag);
    }
    empty.extend(blank.iter().map(|&index| numeric[index]));
    empty.sort_unstable();
    removed.extend(blank);
    body.edit(move |rows| {
        rows.remove_numbers(&removed);
        Ok(())
    })?;
    let is_empty = |column: &usize| empty.binary_search(column).is_ok();
    shape.inputs.retain(|column| !is_empty(column));
    (shape.layout.types).retain(|column, kind| {
        !is_empty(column) && !matches!(kind, ColumnType::TimeOf { date, .. } if is_empty(date))
    });
    notes.extend(
        empty
            .iter()
            .map(|&column| (column, "has no values, so it is left out".into())),
    );
    shape.layout.skipped.extend(empty);
    for (column, note) in notes {
        warnings.push(format!(
            "{}: {} {note}",
            shape.file,
            column_phrase(&shape.name(column))
        ));
    }
    Ok(())
}

/// Turns each undecided column into numbers or text, and returns the places among the numbers
/// that are no longer needed.
fn decide_types(
    body: &mut Body,
    shape: &mut Shape,
    notes: &mut Vec<(usize, String)>,
) -> Result<Vec<usize>> {
    // Each one's side, its place among the numbers, and its first cells.
    let (mut open, mut levels) = (Vec::new(), Vec::<String>::new());
    for (at, side) in shape.sides.iter().enumerate() {
        if let Role::Undecided(index) = side.role {
            open.push((at, index, Vec::<String>::new()));
        }
    }
    body.visit(|rows| {
        let most = if levels.is_empty() {
            usize::MAX
        } else {
            LATER_LEVELS
        };
        for (at, _, sample) in &mut open {
            let Values::Text(text) = &rows.sides[*at] else {
                continue;
            };
            let step = text.levels().len().div_ceil(most).max(1);
            levels.extend(text.levels().iter().step_by(step).cloned());
            let present = (0..text.len()).filter_map(|row| text.get(row));
            let present = present.filter(|cell| !cells::gaps::is_missing(cell));
            sample.extend(present.take(SAMPLE_CELLS - sample.len()).map(String::from));
        }
        unless(open.is_empty())
    })?;
    let (file, width) = (&shape.file, shape.numbers.unwrap_or(0));
    let (dialect, types) = (&mut shape.layout.dialect, &mut shape.layout.types);
    let levels = || levels.iter().map(String::as_str);
    let order = date::order_of(levels(), dialect.date_order);
    let decimal =
        (dialect.decimal_comma).map_or_else(|| Decimal::detect(levels()), Decimal::of_comma);
    dialect.date_order = dialect.date_order.or(order.ok().flatten());
    let mut removed = Vec::new();
    for (at, index, sample) in open {
        let side = &mut shape.sides[at];
        let spelling = Spelling {
            decimal,
            date_order: dialect.date_order,
            serial_origin: None,
            gaps: Gaps::new(dialect.gaps.clone()),
        };
        let sample = Vec::from_iter(sample.iter().map(String::as_str));
        let guess = match types.remove(&side.column) {
            Some(kind) => Some((kind, None)),
            None => infer(&side.name, &sample, &spelling.gaps).map_err(|cause| {
                Error::in_file(file, format!("{} {cause}", column_phrase(&side.name)))
            })?,
        };
        let (kind, note) = guess.unwrap_or_default();
        notes.extend(note.map(|note| (side.column, note)));
        if matches!(kind, ColumnType::Text | ColumnType::Verbatim) {
            let is_gap =
                move |level: &str| kind == ColumnType::Text && cells::gaps::is_missing(level);
            map_text(body, at, move |text| {
                text.map(|level| (!is_gap(level)).then(|| level.into()))
            })?;
            side.role = Role::Input;
            removed.push(index);
            continue;
        }
        side.role = Role::Unused;
        types.extend((kind != ColumnType::Number).then(|| (side.column, kind.clone())));
        let (file, name, doubtful) = (
            file.clone(),
            side.name.clone(),
            order.err().map(String::from),
        );
        body.edit(move |rows| {
            let Values::Text(text) = &rows.sides[at] else {
                return Ok(());
            };
            let values = Vec::from_iter(
                text.levels()
                    .iter()
                    .map(|level| spelling.value(&kind, level)),
            );
            for row in 0..text.len() {
                let value = text.code(row).map_or(Ok(f64::NAN), |code| values[code]);
                rows.values[row * width + index] += value.map_err(|fault| {
                    let cell = doubtful.as_deref().filter(|_| fault == DATE_IN_DOUBT);
                    let row = (0..text.len())
                        .find(|&row| cell.is_some() && text.get(row) == cell)
                        .unwrap_or(row);
                    let cause = cells::cause(&name, text.get(row).unwrap_or_default(), fault);
                    Error::at_line(&file, rows.origin.number(row), cause)
                })?;
            }
            rows.sides[at] = Values::Text(TextColumn::default());
            Ok(())
        })?;
    }
    Ok(removed)
}

fn map_text(
    body: &mut Body,
    side: usize,
    map: impl Fn(&TextColumn) -> TextColumn + Send + Sync + 'static,
) -> Result<()> {
    body.edit(move |rows| {
        if let Values::Text(text) = &mut rows.sides[side] {
            *text = map(text);
        }
        Ok(())
    })
}

/// What a column holds over all batches.
#[derive(Default)]
struct Contents {
    has_values: bool,
    has_gaps: bool,
    /// Its texts in order of first appearance, up to one past [`MOST_LEVELS`], and their counts.
    levels: Vec<String>,
    counts: HashMap<String, usize>,
}

impl Contents {
    /// Adds a batch's cells, and says whether later ones can still matter.
    fn add(&mut self, values: &Values) -> bool {
        let text = match values {
            Values::Text(text) => text,
            Values::Numbers(numbers) => {
                self.has_values |= numbers.iter().any(|number| !number.is_nan());
                return !self.has_values;
            }
        };
        self.has_values |= !text.levels().is_empty();
        self.has_gaps |= text.has_missing();
        for (level, count) in text.levels().iter().zip(text.counts()) {
            if self.levels.len() > MOST_LEVELS {
                return false;
            }
            *self.counts.entry(level.clone()).or_insert_with(|| {
                self.levels.push(level.clone());
                0
            }) += count;
        }
        true
    }

    /// Each text that another spelling stands for, in order, with that spelling.
    fn respelt(&self) -> Vec<(String, String)> {
        let levels = &self.levels;
        if levels.len() > MOST_LEVELS || levels.iter().all(|level| either_number(level).is_some()) {
            return Vec::new();
        }
        let counts = Vec::from_iter(levels.iter().map(|level| self.counts[level]));
        respellings(levels, &counts)
    }
}

/// Merges spellings and reads ticks. It returns the text inputs that have no value.
fn tidy_texts(
    body: &mut Body,
    shape: &mut Shape,
    notes: &mut Vec<(usize, String)>,
) -> Result<Vec<usize>> {
    let is_used = |&at: &usize| matches!(shape.sides[at].role, Role::Input | Role::Target);
    let used = (0..shape.sides.len()).filter(is_used);
    let mut all = Vec::from_iter(used.map(|at| (at, Contents::default())));
    body.visit(|rows| {
        let open = all.iter_mut().map(|(at, own)| own.add(&rows.sides[*at]));
        unless(open.filter(|&is_open| is_open).count() == 0)
    })?;
    let mut empty = Vec::new();
    for (at, contents) in all {
        let side = &mut shape.sides[at];
        if !contents.has_values && side.role == Role::Target {
            let cause = format!(
                "the target, {}, has no values; name another with --target",
                column_phrase(&side.name)
            );
            return Err(Error::in_file(&shape.file, cause));
        }
        if !contents.has_values {
            side.role = Role::Unused;
            empty.push(side.column);
        }
        if contents.levels.is_empty() || shape.layout.types.contains_key(&side.column) {
            continue;
        }
        let respelt = contents.respelt();
        if let Some((from, to)) = respelt.first() {
            let (from, to) = (excerpt(from), excerpt(to));
            let note = format!(
                "has spellings such as `{from}` and `{to}`, which count as one; \
                 --categorical keeps them apart"
            );
            notes.push((side.column, note));
        }
        let respelt: HashMap<_, _> = respelt.into_iter().collect();
        let spelt = || {
            contents
                .levels
                .iter()
                .map(|own| respelt.get(own).unwrap_or(own))
        };
        if contents.has_gaps && spelt().all(|own| is_tick(own) && either_number(own).is_none()) {
            let tick = excerpt(spelt().next().map_or("", String::as_str));
            let note = format!("holds only `{tick}` and blanks, which are read as yes and no");
            notes.push((side.column, note));
            map_text(body, at, |text| {
                text.map(|_| Some("yes".into())).filled("no")
            })?;
            shape.layout.types.insert(side.column, ColumnType::Tick);
        } else if !respelt.is_empty() {
            let spell = move |own: &str| Some(respelt.get(own).map_or(own, |to| to).into());
            map_text(body, at, move |text| text.map(&spell))?;
        }
    }
    Ok(empty)
}
