//! Dates and times in the usual spellings, as days since 1970.

use banach_models::table::DateOrder::{self, DayFirst, MonthFirst, YearFirst};
use jiff::civil::Date;
use std::collections::HashSet;

pub(crate) const DAY_SECONDS: f64 = 86_400.0;
const EPOCH: Date = Date::constant(1970, 1, 1);
const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
/// Hours east of Greenwich.
const ZONES: [(&str, i32); 14] = [
    ("Z", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("BST", 1),
    ("CET", 1),
    ("CEST", 2),
    ("EST", -5),
    ("EDT", -4),
    ("CST", -6),
    ("CDT", -5),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
];

pub(crate) fn days_of(date: Date) -> f64 {
    date.duration_since(EPOCH).as_secs() as f64 / DAY_SECONDS
}

/// A time of day as a fraction of a day.
pub(crate) fn time_of_day(cell: &str) -> Option<f64> {
    let mut text = Scanner(cell);
    let seconds = text.time()?;
    text.0.is_empty().then_some(seconds / DAY_SECONDS)
}

/// A duration in days, as pandas and Python write it: `2 days 06:00:00` or `-1 day, 18:00:00`.
pub(crate) fn duration(cell: &str) -> Option<f64> {
    let (days, time) = cell.split_once(" day")?;
    let time = time_of_day(time.trim_start_matches(['s', ',', ' ', '+']))?;
    Some(f64::from(days.parse::<i32>().ok()?) + time)
}

/// A date as it is written, and perhaps a time.
#[derive(Clone, Copy)]
pub(crate) struct Stamp {
    day: Day,
    /// From midnight, less the zone's offset.
    pub seconds: Option<f64>,
}

#[derive(Clone, Copy)]
enum Day {
    Known(Date),
    /// Three numbers whose order the cell does not show, and the mark between them.
    Unordered {
        parts: [i32; 3],
        mark: char,
    },
}

impl Stamp {
    /// It is `None` unless the cell is a date in some order.
    pub fn parse(cell: &str) -> Option<Self> {
        if !(6..=64).contains(&cell.len()) {
            return None;
        }
        let mut text = Scanner(cell);
        if text.attempt(|text| text.name_in(WEEKDAYS)).is_some() {
            text.skip(", .");
        }
        let stamp = (text.attempt(Scanner::day_then_time))
            .or_else(|| text.attempt(Scanner::compact))
            .or_else(|| text.attempt(Scanner::year_last))?;
        let valid = |order| stamp.date(order).is_some();
        [DayFirst, MonthFirst, YearFirst]
            .into_iter()
            .any(valid)
            .then_some(stamp)
    }

    pub fn needs_order(&self) -> bool {
        matches!(self.day, Day::Unordered { .. })
    }

    /// Days since 1970. With no order, a date that needs one is `None`.
    pub fn days(&self, order: Option<DateOrder>) -> Option<f64> {
        let order = order.or((!self.needs_order()).then_some(YearFirst))?;
        Some(days_of(self.date(order)?) + self.seconds.unwrap_or(0.0) / DAY_SECONDS)
    }

    fn date(&self, order: DateOrder) -> Option<Date> {
        match (self.day, order) {
            (Day::Known(date), _) => Some(date),
            (
                Day::Unordered {
                    parts: [d, m, y], ..
                },
                DayFirst,
            )
            | (
                Day::Unordered {
                    parts: [m, d, y], ..
                },
                MonthFirst,
            )
            | (
                Day::Unordered {
                    parts: [y, m, d], ..
                },
                YearFirst,
            ) => date(y, m, d),
        }
    }
}

/// A year of two digits is within 1969 to 2068, as in POSIX.
fn date(year: i32, month: i32, day: i32) -> Option<Date> {
    let year = year
        + if year < 69 {
            2000
        } else if year < 100 {
            1900
        } else {
            0
        };
    Date::new(
        year.try_into().ok()?,
        month.try_into().ok()?,
        day.try_into().ok()?,
    )
    .ok()
}

/// The order that these dates show, or else the one `known` from before. The error is a cell that
/// can be read in two ways.
pub(crate) fn order_of<'a>(
    cells: impl Iterator<Item = &'a str>,
    known: Option<DateOrder>,
) -> Result<Option<DateOrder>, &'a str> {
    let mut valid = [(DayFirst, 0_usize), (MonthFirst, 0), (YearFirst, 0)];
    let (mut firsts, mut lasts, mut example) = (HashSet::new(), HashSet::new(), None);
    for (cell, stamp) in cells.filter_map(|cell| Some((cell, Stamp::parse(cell)?))) {
        if let Day::Unordered { parts, mark } = stamp.day {
            valid
                .iter_mut()
                .for_each(|(order, count)| *count += usize::from(stamp.date(*order).is_some()));
            firsts.insert(parts[0]);
            lasts.insert(parts[2]);
            if example.is_none_or(|(_, _, is_telling): (_, _, bool)| !is_telling) {
                example = Some((cell, mark, parts[0] != parts[1]));
            }
        }
    }
    let Some((example, mark, _)) = example else {
        return Ok(known);
    };
    let most = valid.iter().map(|order| order.1).max();
    let mut orders: Vec<_> = valid
        .iter()
        .filter(|order| Some(order.1) == most)
        .map(|order| order.0)
        .collect();
    if mark == '.' && orders.contains(&DayFirst) && known != Some(MonthFirst) {
        // No country writes the month first between points.
        orders.retain(|&order| order != MonthFirst);
    } else if mark == '.' && orders.contains(&DayFirst) && orders.contains(&MonthFirst) {
        return Err(example);
    }
    if known.is_some_and(|known| orders.contains(&known)) {
        return Ok(known);
    }
    // Years change less often than days do.
    if orders.len() > 1 && firsts.len() >= lasts.len() + usize::from(mark == '-') {
        orders.retain(|&order| order != YearFirst);
    }
    match orders[..] {
        [order] => Ok(Some(order)),
        _ => Err(example),
    }
}

/// The text that is yet to be read.
#[derive(Clone, Copy)]
struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    /// Moves on only if `read` succeeds.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut copy = *self;
        read(&mut copy).inspect(|_| *self = copy)
    }

    fn run(&mut self, test: impl Fn(&u8) -> bool) -> &'a str {
        let (run, rest) = self.0.split_at(self.0.bytes().take_while(test).count());
        self.0 = rest;
        run
    }

    fn skip(&mut self, marks: &str) {
        self.0 = self.0.trim_start_matches(|mark| marks.contains(mark));
    }

    fn mark(&mut self, marks: &str) -> Option<char> {
        let mark = self.0.chars().next().filter(|&mark| marks.contains(mark))?;
        self.0 = &self.0[mark.len_utf8()..];
        Some(mark)
    }

    /// A number with one of these counts of digits.
    fn number(&mut self, digits: &[usize]) -> Option<i32> {
        self.attempt(|text| {
            let run = text.run(u8::is_ascii_digit);
            digits.contains(&run.len()).then(|| run.parse().ok())?
        })
    }

    /// The position from 1 of the name that the next three or more letters begin.
    fn name_in(&mut self, names: &str) -> Option<i32> {
        let word = Some(self.run(u8::is_ascii_alphabetic)).filter(|word| word.len() >= 3)?;
        let begins = |name: &str| {
            name.get(..word.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        Some(names.split(' ').position(begins)? as i32 + 1)
    }

    fn month(&mut self) -> Option<i32> {
        self.skip(" -/.");
        let month = self.name_in(MONTHS);
        self.skip(" -/.,");
        month
    }

    fn day_of_month(&mut self) -> Option<i32> {
        let day = self.number(&[1, 2])?;
        let rest = ["st", "nd", "rd", "th"]
            .iter()
            .find_map(|ending| self.0.strip_prefix(ending));
        self.0 = rest.unwrap_or(self.0);
        Some(day)
    }

    fn day_then_time(&mut self) -> Option<Stamp> {
        let known =
            |read: fn(&mut Self) -> Option<Date>| move |text: &mut Self| read(text).map(Day::Known);
        let day = (self.attempt(known(Self::year_first)))
            .or_else(|| self.attempt(Self::unordered))
            .or_else(|| self.attempt(known(Self::named_month)))?;
        if self.0.is_empty() {
            return Some(Stamp { day, seconds: None });
        }
        self.0 = self.0.strip_prefix(" at").unwrap_or(self.0);
        self.skip("T _,:-");
        let seconds = Some(self.time()? - self.zone()?);
        self.0.is_empty().then_some(Stamp { day, seconds })
    }

    /// `2024-03-05`, `2024-Mar-05`, `2024年3月5日`, or `2024-03`.
    fn year_first(&mut self) -> Option<Date> {
        let year = self.number(&[4]).filter(|&year| year >= 1000)?;
        let mark = self.mark("-/.年");
        let Some(month) = mark.and_then(|_| self.number(&[1, 2])) else {
            return date(year, self.month()?, self.day_of_month().unwrap_or(1));
        };
        if self.0.is_empty() && mark == Some('-') && (1800..2200).contains(&year) {
            return date(year, month, 1);
        }
        self.mark("-/.月")
            .filter(|&next| Some(next) == mark || next == '月')?;
        let day = self.number(&[1, 2])?;
        self.mark("日");
        date(year, month, day)
    }

    fn unordered(&mut self) -> Option<Day> {
        let length = self.0.len();
        let (first, mark, second) = (
            self.number(&[1, 2])?,
            self.mark("/-.")?,
            self.number(&[1, 2])?,
        );
        self.mark("/-.").filter(|&next| next == mark)?;
        let last = self.number(&[2, 4])?;
        // `1.2.10` is a version.
        let is_version = mark == '.' && last < 100 && length - self.0.len() < 8;
        (!is_version).then_some(Day::Unordered {
            parts: [first, second, last],
            mark,
        })
    }

    /// `5 Mar 2024`, `05-MAR-24`, `March 5th, 2024`, or `Mar 2024`.
    fn named_month(&mut self) -> Option<Date> {
        let (day, month) = (self.day_of_month(), self.month()?);
        let Some(day) = day.or_else(|| self.day_of_month()) else {
            return date(self.number(&[4])?, month, 1);
        };
        self.skip(" -/,");
        let year = self
            .number(&[2, 4])
            .filter(|&year| year >= 100 || !self.0.starts_with(':'))?;
        date(year, month, day)
    }

    /// `20240305T140000`.
    fn compact(&mut self) -> Option<Stamp> {
        let day = self.number(&[8])?;
        let day = Day::Known(date(day / 10_000, day / 100 % 100, day % 100)?);
        self.mark("T _")?;
        let seconds = self.attempt(Self::time).or_else(|| {
            let time = self.number(&[6])?;
            clock(time / 10_000, time / 100 % 100, f64::from(time % 100))
        });
        let seconds = Some(seconds? - self.zone()?);
        self.0.is_empty().then_some(Stamp { day, seconds })
    }

    /// `Mar 5 14:00:00 UTC 2024`, as C and `date` write it.
    fn year_last(&mut self) -> Option<Stamp> {
        let (month, day) = (self.month()?, self.day_of_month()?);
        self.skip(" ");
        let seconds = Some(self.time()? - self.zone()?);
        let day = Day::Known(date(self.number(&[4])?, month, day)?);
        self.0.is_empty().then_some(Stamp { day, seconds })
    }

    /// Seconds from midnight: `14:05`, `2:05:09.5 PM`, or `14.05.09`.
    fn time(&mut self) -> Option<f64> {
        let (mut hour, mark, minute) =
            (self.number(&[1, 2])?, self.mark(":.")?, self.number(&[2])?);
        let second = self.attempt(|text| {
            text.mark(":.").filter(|&next| next == mark)?;
            text.number(&[2])
        });
        let mut second = f64::from(second.or((mark == ':').then_some(0))?);
        if mark == ':' && self.mark(".,").is_some() {
            let digits = self.run(u8::is_ascii_digit);
            second += digits.parse::<f64>().ok()? / 10_f64.powi(digits.len() as i32);
        }
        let half = self.attempt(|text| {
            text.skip(" \u{a0}\u{202f}");
            let word = text.run(|&byte| byte.is_ascii_alphabetic() || byte == b'.');
            ["am", "pm", "a.m.", "p.m."]
                .iter()
                .position(|half| half.eq_ignore_ascii_case(word))
        });
        if let Some(half) = half {
            hour = (hour <= 12).then_some(hour % 12 + 12 * (half as i32 % 2))?;
        }
        clock(hour, minute, second)
    }

    /// Seconds east of Greenwich, which are 0 if no zone is given.
    fn zone(&mut self) -> Option<f64> {
        self.skip(" ");
        let mut minutes = match self.run(u8::is_ascii_alphabetic) {
            "" => 0,
            name => {
                60 * ZONES
                    .iter()
                    .find(|zone| zone.0.eq_ignore_ascii_case(name))?
                    .1
            }
        };
        if let Some(sign) = self.mark("+-") {
            let offset = self.number(&[4]).or_else(|| {
                let hours = self.number(&[1, 2])?;
                Some(100 * hours + self.mark(":").map_or(Some(0), |_| self.number(&[2]))?)
            })?;
            minutes += (offset / 100 * 60 + offset % 100) * if sign == '-' { -1 } else { 1 };
        }
        self.skip(" ");
        if self.0.starts_with(['[', '(']) && self.0.ends_with([']', ')']) {
            self.0 = "";
        }
        Some(f64::from(60 * minutes))
    }
}

fn clock(hour: i32, minute: i32, second: f64) -> Option<f64> {
    let seconds = f64::from(3600 * hour + 60 * minute) + second;
    (minute < 60 && second < 61.0 && seconds <= DAY_SECONDS).then_some(seconds)
}

/// Days since 1970 as `2024-03-05`, or with a time that is not midnight as `2024-03-05 14:00:00`.
#[cfg(any(feature = "parquet", feature = "excel"))]
pub(crate) fn spell_date(days: f64) -> String {
    let since = jiff::SignedDuration::from_millis((days * DAY_SECONDS * 1e3).round() as i64);
    match EPOCH.at(0, 0, 0, 0).checked_add(since) {
        Ok(moment) if moment.time() == jiff::civil::Time::midnight() => moment.date().to_string(),
        Ok(moment) => format!("{} {}", moment.date(), moment.time()),
        Err(_) => days.to_string(),
    }
}

/// A fraction of a day as `14:00:00`.
#[cfg(any(feature = "parquet", feature = "excel"))]
pub(crate) fn spell_time(days: f64) -> String {
    let since = jiff::SignedDuration::from_millis((days * DAY_SECONDS * 1e3).round() as i64);
    jiff::civil::Time::midnight()
        .wrapping_add(since)
        .to_string()
}
