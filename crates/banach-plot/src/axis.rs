//! From data to pixels along one direction, and the ticks that show how.

/// Blank space on each side of the data, as a share of its range.
const PADDING: f64 = 0.04;

/// Larger values are left out, so that differences of the others stay finite.
const LARGEST: f64 = 1e300;

/// What the user asked of an axis.
#[derive(Clone, Debug, Default)]
pub(crate) struct Axis {
    pub label: String,
    pub log: bool,
    pub range: Option<(f64, f64)>,
    /// The values to mark, with their labels, in place of round numbers.
    pub marks: Vec<(f64, String)>,
}

/// An axis with its range settled. `low` and `high` are logarithms on a log axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    log: bool,
    low: f64,
    high: f64,
}

fn position(log: bool, value: f64) -> Option<f64> {
    Some(if log { value.log10() } else { value }).filter(|p| p.abs() < LARGEST)
}

impl Axis {
    /// The range asked for, or else `edges` if any, or else a padded range around `values`.
    pub fn scale(&self, edges: Option<(f64, f64)>, values: impl Iterator<Item = f64>) -> Scale {
        let log = self.log;
        let given = self.range.or(edges);
        let given = given.and_then(|(low, high)| position(log, low).zip(position(log, high)));
        let (low, high) = given.filter(|(low, high)| low != high).unwrap_or_else(|| {
            let positions = values.filter_map(|value| position(log, value));
            let (low, high) = positions
                .map(|p| (p, p))
                .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
                .unwrap_or((0.0, 1.0));
            let distinct = high - low > 1e-12 * high.abs().max(1e-280);
            let padding = if distinct {
                PADDING * (high - low)
            } else {
                (0.1 * high.abs()).max(0.5)
            };
            (low - padding, high + padding)
        });
        Scale { log, low, high }
    }

    /// At most about `room` values to mark, each with its label.
    pub fn ticks(&self, scale: Scale, room: f64) -> Vec<(f64, String)> {
        let (low, high) = (scale.low.min(scale.high), scale.low.max(scale.high));
        let room = room.max(3.0);
        if !self.marks.is_empty() {
            let stride = (self.marks.len() as f64 / (4.0 * room)).ceil() as usize;
            return self.marks.iter().step_by(stride.max(1)).cloned().collect();
        }
        if !self.log {
            linear_ticks(low, high, room)
        } else if high - low < 0.9 {
            linear_ticks(10f64.powf(low), 10f64.powf(high), room)
        } else {
            log_ticks(low, high, room)
        }
    }
}

impl Scale {
    /// 0 at the start of the axis and 1 at its end. `None` for a value that it cannot show.
    pub fn share(self, value: f64) -> Option<f64> {
        position(self.log, value).map(|p| (p - self.low) / self.span())
    }

    pub fn span(self) -> f64 {
        self.high - self.low
    }
}

/// Multiples of 1, 2 or 5 times a power of ten.
fn linear_ticks(low: f64, high: f64, room: f64) -> Vec<(f64, String)> {
    let least = (high - low) / room;
    let decade = 10f64.powf(least.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .into_iter()
        .find(|m| m * decade >= least)
        .unwrap_or(10.0)
        * decade;
    let place = (step.log10() + 1e-9).floor();
    let magnitude = low.abs().max(high.abs()).log10().floor();
    let label = |value: f64| {
        let text = if value == 0.0 {
            "0".to_owned()
        } else if (-4.0..7.0).contains(&magnitude) {
            format!("{value:.*}", (-place).max(0.0) as usize)
        } else {
            format!("{value:.*e}", (magnitude - place).clamp(0.0, 15.0) as usize)
        };
        text.replace('-', "−")
    };
    let first = (low / step - 1e-9).ceil();
    let values = (0..=room as usize).map(|i| (first + i as f64) * step);
    values
        .filter(|&v| v <= high + 1e-9 * step)
        .map(|v| (v, label(v)))
        .collect()
}

/// Powers of ten between the two exponents, with their doubles and fives where there is room.
fn log_ticks(low: f64, high: f64, room: f64) -> Vec<(f64, String)> {
    let roomy = 3.0 * (high - low) <= (1.3 * room).max(6.0);
    let multiples: &[f64] = if roomy { &[1.0, 2.0, 5.0] } else { &[1.0] };
    let stride = ((high - low) / room).ceil().max(1.0) as i32;
    let plain = low > -4.0 && high < 6.0;
    let exponents = (low.floor() as i32..=high.ceil() as i32).filter(|e| e % stride == 0);
    exponents
        .flat_map(|e| multiples.iter().map(move |&m| (m, e, m * 10f64.powi(e))))
        .filter(|&(_, _, value)| (low - 1e-9..=high + 1e-9).contains(&value.log10()))
        .map(|(m, e, value)| match plain {
            true => (value, format!("{value:.*}", (-e).max(0) as usize)),
            false if m == 1.0 => (value, format!("10{}", superscript(e))),
            false => (value, format!("{m}·10{}", superscript(e))),
        })
        .collect()
}

fn superscript(exponent: i32) -> String {
    const DIGITS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raise = |c: char| c.to_digit(10).map_or('⁻', |d| DIGITS[d as usize]);
    exponent.to_string().chars().map(raise).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(log: bool, low: f64, high: f64) -> String {
        let axis = Axis {
            log,
            range: Some((low, high)),
            ..Axis::default()
        };
        let ticks = axis.ticks(axis.scale(None, [].into_iter()), 6.0);
        ticks
            .into_iter()
            .map(|(_, label)| label)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn ticks_are_round_numbers() {
        assert_eq!(labels(false, -0.3, 0.7), "−0.2 0 0.2 0.4 0.6");
        assert_eq!(labels(false, 96.2, 99.1), "96.5 97.0 97.5 98.0 98.5 99.0");
        assert_eq!(labels(false, 0.0, 4e9), "0 1e9 2e9 3e9 4e9");
        assert_eq!(labels(true, 3.0, 200.0), "5 10 20 50 100 200");
        assert_eq!(
            labels(true, 1e-12, 1.0),
            "10⁻¹² 10⁻¹⁰ 10⁻⁸ 10⁻⁶ 10⁻⁴ 10⁻² 10⁰"
        );
        assert_eq!(labels(true, 20.0, 60.0), "20 30 40 50 60");
    }
}
