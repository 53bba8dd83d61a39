//! Round dates and times, for an axis that counts days.

use banach_models::Model;
use banach_models::table::ColumnType;
use jiff::{Timestamp, civil::Date};

const MOST_MARKS: f64 = 6.0;
const DAY: i64 = 86_400;
const DAYS_A_MONTH: f64 = 365.2425 / 12.0;
const SECONDS: [i64; 14] = [
    1,
    5,
    15,
    60,
    300,
    900,
    3600,
    DAY / 8,
    DAY / 4,
    DAY / 2,
    DAY,
    2 * DAY,
    7 * DAY,
    14 * DAY,
];
const MONTHS: [i64; 11] = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200];

/// The marks within this range of an input, or none if it holds neither dates nor times of day.
pub(super) fn marks(model: &Model, input: usize, range: (f64, f64)) -> Vec<(f64, String)> {
    let kind = (model.schema().layout.input_types()).find(|own| own.0 == input);
    match kind.map(|own| own.1) {
        Some(ColumnType::Date) => round_times(range, "%d %b %R"),
        Some(ColumnType::Time) => round_times(range, "%R"),
        _ => None,
    }
    .unwrap_or_default()
}

/// Steps of minutes or hours are spelt in the format of this `clock`.
fn round_times((low, high): (f64, f64), clock: &str) -> Option<Vec<(f64, String)>> {
    let (least, day) = ((high - low) / MOST_MARKS, DAY as f64);
    // The multiples of a step, in units of so many days, from just before the range to past it.
    let multiples = |step: i64, unit: f64| {
        let first = (low / unit / step as f64).floor() as i32;
        (-1..=MOST_MARKS as i64 + 2).map(move |at| (i64::from(first) + at) * step)
    };
    let (seconds, format) = match SECONDS.into_iter().find(|&step| step as f64 >= least * day) {
        Some(step) => {
            let format = match step {
                ..60 => "%T",
                60..DAY => clock,
                _ => "%F",
            };
            (Vec::from_iter(multiples(step, 1.0 / day)), format)
        }
        None => {
            let step = (MONTHS.into_iter()).find(|&step| step as f64 * DAYS_A_MONTH >= least)?;
            let start = |month: i64| {
                let year = i16::try_from(1970 + month.div_euclid(12)).ok()?;
                let date = Date::new(year, month.rem_euclid(12) as i8 + 1, 1).ok()?;
                Some(date.duration_since(Date::constant(1970, 1, 1)).as_secs())
            };
            let starts = multiples(step, DAYS_A_MONTH).filter_map(start);
            (starts.collect(), if step < 12 { "%Y-%m" } else { "%Y" })
        }
    };
    let mark = |second: i64| {
        let days = Some(second as f64 / day).filter(|days| (low..=high).contains(days))?;
        let time = Timestamp::from_second(second).ok()?;
        Some((days, time.strftime(format).to_string()))
    };
    Some(seconds.into_iter().filter_map(mark).collect())
}
