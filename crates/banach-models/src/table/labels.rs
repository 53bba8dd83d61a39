//! The classes of a target, or the categories of a text column.

use super::boolean;

/// Distinct values in sorted order. If all spell different numbers they compare as numbers, so that
/// `1.0` finds the label `+1`.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Labels {
    spellings: Vec<String>,
    numbers: Option<Vec<f64>>,
}

/// The finite number that a label spells.
pub(crate) fn number(text: &str) -> Option<f64> {
    // Adding zero turns −0 into 0.
    text.parse::<f64>()
        .ok()
        .filter(|value| value.is_finite())
        .map(|value| value + 0.0)
}

/// What tells one number from another: its value, and its digits where they outrun an `f64`.
fn identity(text: &str) -> Option<(u64, &str)> {
    const EXACT_BELOW: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let value = number(text)?;
    let digits = text.trim_start_matches(['+', '-', '0']);
    let is_long = value.abs() >= EXACT_BELOW && digits.bytes().all(|byte| byte.is_ascii_digit());
    Some((value.to_bits(), if is_long { digits } else { "" }))
}

impl Labels {
    /// Sorts the values and drops repeats. Every spelling is a label, so `1.1` and `1.10` are two.
    pub fn new(values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut spellings: Vec<String> = values.into_iter().map(Into::into).collect();
        spellings.sort();
        spellings.dedup();
        let mut numbers: Option<Vec<f64>> = spellings.iter().map(|text| number(text)).collect();
        if let Some(numbers) = &mut numbers {
            numbers.sort_by(f64::total_cmp);
        }
        numbers.take_if(|numbers| !numbers.is_sorted_by(|a, b| a < b));
        if numbers.is_some() {
            let value = |text: &String| number(text).unwrap_or_default();
            spellings.sort_by(|a, b| value(a).total_cmp(&value(b)));
        }
        Self { spellings, numbers }
    }

    /// As [`Labels::new`], but if all values are numbers, `+1` and `1.0` are one label, which keeps
    /// the spelling that came first.
    pub(crate) fn by_value(values: &[String]) -> Self {
        if values.iter().any(|text| number(text).is_none()) {
            return Self::new(values);
        }
        let mut seen = std::collections::HashSet::new();
        Self::new(values.iter().filter(|text| seen.insert(identity(text))))
    }

    /// The labels, in sorted order.
    pub fn names(&self) -> &[String] {
        &self.spellings
    }

    /// Their values, if all are numbers.
    pub fn numbers(&self) -> Option<&[f64]> {
        self.numbers.as_deref()
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.spellings.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    /// Which label `text` is. Letter case matters only where it tells labels apart, and yes and no,
    /// true and false, and 1 and 0 stand for each other.
    pub fn position(&self, text: &str) -> Option<usize> {
        let spelt = match &self.numbers {
            Some(numbers) => identity(text).and_then(|(bits, digits)| {
                let at = numbers.binary_search_by(|label| label.total_cmp(&f64::from_bits(bits)));
                let ours = identity(&self.spellings[at.ok()?])?.1;
                at.ok()
                    .filter(|_| ours == digits || ours.is_empty() || digits.is_empty())
            }),
            None => (self
                .spellings
                .binary_search_by(|label| label.as_str().cmp(text))
                .ok())
            .or_else(|| super::find_name(&self.spellings, text)),
        };
        spelt.or_else(|| {
            let truth = boolean(text)?;
            if self.len() > 1 {
                self.only(|label| boolean(label) == Some(!truth))?;
            }
            self.only(|label| boolean(label) == Some(truth))
        })
    }

    /// The label that passes a test, if just one does.
    fn only(&self, test: impl Fn(&str) -> bool) -> Option<usize> {
        let mut passing = (0..self.len()).filter(|&at| test(&self.spellings[at]));
        passing.next().filter(|_| passing.next().is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::Labels;

    #[test]
    fn numbers_sort_by_value_and_keep_their_first_spelling() {
        let labels = Labels::by_value(&["10", "+1", "9", "1.0", "-0", "0"].map(String::from));
        assert_eq!(labels.names(), ["-0", "+1", "9", "10"]);
        assert_eq!(labels.position("1e0"), Some(1));
        assert_eq!(labels.position("2"), None);
    }

    #[test]
    fn codes_that_one_float_would_merge_stay_apart() {
        assert_eq!(Labels::new(["1.10", "1.1"]).position("1.10"), Some(1));
        let long = ["9007199254740992", "9007199254740993"].map(String::from);
        assert_eq!(Labels::by_value(&long).names(), long);
        assert_eq!(Labels::new(["1", &long[0]]).position(&long[1]), None);
    }

    #[test]
    fn booleans_stand_for_each_other() {
        let found = |labels: [&str; 2], text| Labels::new(labels).position(text);
        assert_eq!(found(["False", "True"], "1"), Some(1));
        assert_eq!(found(["no", "yes"], "FALSE"), Some(0));
        assert_eq!(found(["0", "1"], "yes"), Some(1));
        assert_eq!(found(["N", "S"], "0"), None);
    }

    #[test]
    fn one_word_makes_all_labels_text() {
        let labels = Labels::new(["9", "10", "no", "A", "a"]);
        assert_eq!(labels.names(), ["10", "9", "A", "a", "no"]);
        assert_eq!(
            (labels.position("a"), labels.position("NO")),
            (Some(3), Some(4))
        );
    }
}
