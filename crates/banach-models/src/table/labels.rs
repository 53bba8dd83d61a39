//! The classes of a target, or the categories of a text column.

use super::same_name;

/// Distinct values in sorted order. If all spell numbers they compare as numbers, so that `+1` and
/// `1.0` are one label. Each keeps the spelling that came first.
#[derive(Clone, Debug, PartialEq)]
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

impl Labels {
    /// Sorts the values and merges equal ones.
    pub fn new(values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut spellings: Vec<String> = values.into_iter().map(Into::into).collect();
        let numbers: Option<Vec<f64>> = spellings.iter().map(|text| number(text)).collect();
        let Some(numbers) = numbers else {
            spellings.sort();
            spellings.dedup();
            return Self {
                spellings,
                numbers: None,
            };
        };
        let mut pairs: Vec<_> = spellings.into_iter().zip(numbers).collect();
        pairs.sort_by(|a, b| a.1.total_cmp(&b.1));
        pairs.dedup_by_key(|pair| pair.1);
        let (spellings, numbers) = pairs.into_iter().unzip();
        Self {
            spellings,
            numbers: Some(numbers),
        }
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

    /// Which label `text` is. Letter case matters only where it tells labels apart.
    pub fn position(&self, text: &str) -> Option<usize> {
        if let Some(numbers) = &self.numbers {
            let value = number(text)?;
            return numbers
                .binary_search_by(|label| label.total_cmp(&value))
                .ok();
        }
        let exact = self
            .spellings
            .binary_search_by(|label| label.as_str().cmp(text));
        exact
            .ok()
            .or_else(|| super::find_name(&self.spellings, text))
    }

    /// Two labels that differ only in letter case, which is often a slip.
    pub(crate) fn near_duplicates(&self) -> Option<(&str, &str)> {
        let mut folded: Vec<&String> = self.spellings.iter().collect();
        folded.sort_by_cached_key(|label| super::schema::folded(label).collect::<String>());
        let pair = folded.windows(2).find(|pair| same_name(pair[0], pair[1]))?;
        Some((pair[0], pair[1]))
    }
}

#[cfg(test)]
mod tests {
    use super::Labels;

    #[test]
    fn numbers_sort_by_value_and_keep_their_first_spelling() {
        let labels = Labels::new(["10", "+1", "9", "1.0", "-0", "0"]);
        assert_eq!(labels.names(), ["-0", "+1", "9", "10"]);
        assert_eq!(labels.position("1e0"), Some(1));
        assert_eq!(labels.position("2"), None);
    }

    #[test]
    fn one_word_makes_all_labels_text() {
        let labels = Labels::new(["9", "10", "no", "A", "a"]);
        assert_eq!(labels.names(), ["10", "9", "A", "a", "no"]);
        assert_eq!(
            (labels.position("a"), labels.position("NO")),
            (Some(3), Some(4))
        );
        assert_eq!(labels.near_duplicates(), Some(("A", "a")));
    }
}
