//! Different spellings of one category.

use super::names::folded;
use std::collections::HashMap;
use unicode_normalization::UnicodeNormalization;

/// False and true, as programs and spreadsheets in several languages write them.
const WORDS: [[&str; 2]; 8] = [
    ["false", "true"],
    ["no", "yes"],
    ["0", "1"],
    ["0.0", "1.0"],
    ["falsch", "wahr"],
    ["faux", "vrai"],
    ["falso", "verdadero"],
    ["onwaar", "waar"],
];
/// These have other meanings too, so that two of these pairs in one column are no booleans.
const ABBREVIATIONS: [[&str; 2]; 2] = [["n", "y"], ["f", "t"]];

fn in_pairs(pairs: &[[&str; 2]], text: &str) -> Option<bool> {
    let truth = |pair: &[&str; 2]| pair.iter().position(|word| word.eq_ignore_ascii_case(text));
    pairs.iter().find_map(truth).map(|at| at == 1)
}

/// The truth that a text spells: yes or no, true or false, 1 or 0, or their initials.
pub fn boolean(text: &str) -> Option<bool> {
    in_pairs(&WORDS, text).or_else(|| in_pairs(&ABBREVIATIONS, text))
}

/// Whether letter case is what a text is about: a lone letter, or a genotype such as `Aa` or `AaBb`.
fn has_meaningful_case(folded: &str) -> bool {
    let letters: Vec<char> = folded.chars().filter(|&c| c != ' ' && c != '/').collect();
    letters.len() == 1 || letters.chunks(2).all(|pair| pair.first() == pair.get(1))
}

/// Each of a column's values, which come so many times each, that another stands for, with that one: the
/// commonest of those that differ only in letter case, spacing or Unicode form, or that are the same boolean.
pub fn respellings(levels: &[String], counts: &[impl PartialOrd]) -> Vec<(String, String)> {
    let uses = |pair: &&[&str; 2]| {
        levels
            .iter()
            .any(|text| in_pairs(&[**pair], text).is_some())
    };
    let are_booleans = levels.iter().all(|text| boolean(text).is_some())
        && ABBREVIATIONS.iter().filter(uses).count() < 2;
    let key = |text: &String| match are_booleans {
        true => format!("{:?}", boolean(text)),
        false => Some(folded(text).collect::<String>())
            .filter(|folded| !has_meaningful_case(folded))
            .unwrap_or_else(|| text.nfc().collect()),
    };
    let mut keys = HashMap::new();
    let group = |(at, text)| *keys.entry(key(text)).or_insert(at);
    let groups: Vec<usize> = levels.iter().enumerate().map(group).collect();
    let mut commonest = groups.clone();
    for (at, &group) in groups.iter().enumerate() {
        if counts[at] > counts[commonest[group]] {
            commonest[group] = at;
        }
    }
    let pairs = groups.iter().map(|&group| commonest[group]).enumerate();
    let pairs = pairs.filter(|(from, to)| from != to);
    Vec::from_iter(pairs.map(|(from, to)| (levels[from].clone(), levels[to].clone())))
}

#[cfg(test)]
mod tests {
    use crate::table::TextColumn;

    #[test]
    fn spellings_merge_unless_case_is_their_meaning() {
        for (cells, merged) in [
            ("No,no,no,YES", Some("no,YES")),
            ("usé,use\u{301},New  York,new york", Some("usé,New  York")),
            ("TRUE,0,false,false,y", Some("TRUE,false")),
            ("A,a,Aa,aa,AaBb,aabb", None),
            ("T,N,Y,F", None),
        ] {
            let column: TextColumn = cells.split(',').map(Some).collect();
            let pairs = super::respellings(column.levels(), &column.counts());
            let pair = |own: &str| pairs.iter().find(|pair| pair.0 == own);
            let found = column.map(|own| Some(pair(own).map_or(own, |pair| &pair.1).into()));
            assert_eq!(found.levels().join(","), merged.unwrap_or(cells));
        }
    }
}
