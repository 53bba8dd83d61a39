//! Changes one thing in the best recipe at a time, and keeps what the held-out rows favour.

use super::lesson::Lesson;
use super::shrinking::Draft;
use super::{BITS, Candidate, Recipe, Search, Source, losses};
use crate::error::{Error, Result};
use crate::validation::Samples;

/// With this many rows for each byte, their targets first count as much as the teacher's answers.
const ROWS_A_BYTE: f64 = 1.5;
/// How strongly rows may be shaken. The second is tried if the first helps.
const SHAKES: [f32; 2] = [0.6, 1.2];
/// The last runs are this many times as long as the others.
const LONGER: usize = 6;
/// The bits that a device reads the quickest.
const QUICK_BITS: u32 = 8;
/// The first quick model has at most this share of the best one's instructions, and each next of its own.
const FIRST_QUICKER: f64 = 0.5;
const NEXT_QUICKER: f64 = 0.8;
/// No accuracy is given up for fewer instructions than this, which take about a quarter of a millisecond.
const QUICK_ENOUGH: usize = 9000;
/// For each time that it is twice as quick, a model's loss may pass the best one's by the least of these:
/// standard errors of the difference, a share of that loss, and a share of its gain over a constant.
const ERRORS_A_HALVING: f64 = 2.0;
const LOSS_A_HALVING: f64 = 0.08;
const GAIN_A_HALVING: f64 = 0.02;
/// A model that is still not quick enough is allowed this share of that.
const SLOW_SHARE: f64 = 3.0 / 16.0;

struct Contest<'a> {
    search: &'a Search<'a>,
    held_out: &'a Samples<'a>,
    /// That of the last recipe.
    lesson: Lesson<'a>,
    best: Option<Candidate>,
}

impl Search<'_> {
    /// The best model on the held-out rows.
    pub fn choose(&self, held_out: &Samples<'_>) -> Result<Candidate> {
        // Where rows are few for the bytes, the teacher's smoothness keeps a model from their noise.
        let rows = self.samples.len() as f64;
        let usual = Recipe {
            source: Source::Fit,
            bits: BITS[1],
            own_share: match self.has_teacher() {
                true => rows / (rows + ROWS_A_BYTE * self.bytes as f64),
                false => 1.0,
            },
            shake: 0.0,
            length: 1,
            instructions: usize::MAX,
        };
        let mut contest = Contest {
            search: self,
            held_out,
            lesson: self.lesson(usual.own_share)?,
            best: None,
        };
        contest.choose_source_and_bits(usual)?;
        // Curves gain little from more bits, so they are tried once the terms have chosen theirs.
        for model in self.splines(held_out, &contest.lesson.errors) {
            let (source, pooling) = (Source::Spline, None);
            contest.enter(Recipe { source, ..usual }, &Draft { model, pooling })?;
        }
        if self.has_teacher()
            && !contest.vary(|best| Recipe {
                own_share: 0.0,
                ..best
            })?
        {
            contest.vary(|best| Recipe {
                own_share: 1.0,
                ..best
            })?;
        }
        for shake in SHAKES {
            if !contest.vary(|best| Recipe { shake, ..best })? {
                break;
            }
        }
        // A fit that is small enough as it is may be best left alone.
        if let Some((draft, bits)) = self.whole(&contest.lesson)? {
            contest.enter(
                Recipe {
                    bits,
                    own_share: 0.0,
                    length: 0,
                    ..usual
                },
                &draft,
            )?;
        }
        contest.quicken()?;
        contest.vary(|best| Recipe {
            length: LONGER,
            ..best
        })?;
        let none = || {
            format!(
                "no model of these rows was found in {} bytes of flash",
                self.bytes
            )
        };
        contest.best.ok_or_else(|| Error::Refused(none()))
    }
}

impl Contest<'_> {
    /// What a recipe makes of a draft.
    fn attempt(&mut self, recipe: Recipe, draft: &Draft) -> Result<Option<Candidate>> {
        if self.lesson.own_share != recipe.own_share {
            self.lesson = self.search.lesson(recipe.own_share)?;
        }
        let Some((draft, model)) = self.search.cook(recipe, draft, &mut self.lesson)? else {
            return Ok(None);
        };
        let losses = losses(Some(&model), self.held_out, &self.lesson.errors)?;
        let instructions = model.integer().map_or(0, |own| own.0.instructions());
        let shape = match recipe.source {
            Source::Fit => "the fit",
            Source::Spline => "a spline",
            Source::Axes => "the fit with axes",
            Source::Projected(_) => "a projection",
        };
        let how = match recipe.length {
            0 => "rounded",
            1 if recipe.own_share == 0.0 => "distilled",
            1 => "trained",
            _ => "trained longer",
        };
        let rows = if recipe.shake > 0.0 {
            " on shaken rows"
        } else {
            ""
        };
        let tried = format!(
            "{shape}, {how}{rows} in {} bits, about {instructions} instructions",
            recipe.bits
        );
        let error = self.search.announce(&tried, &model, &losses, self.held_out);
        Ok(Some(Candidate {
            model,
            losses,
            error,
            instructions,
            recipe,
            draft,
        }))
    }

    /// Whether what a recipe makes of a draft is the new best.
    fn enter(&mut self, recipe: Recipe, draft: &Draft) -> Result<bool> {
        let found = self.attempt(recipe, draft)?;
        let better =
            found.filter(|own| self.best.as_ref().is_none_or(|best| own.error < best.error));
        Ok(better.map(|own| self.best = Some(own)).is_some())
    }

    /// Whether a change to the best recipe, going on from its draft, is the new best.
    fn vary(&mut self, change: impl Fn(Recipe) -> Recipe) -> Result<bool> {
        let Some(best) = self
            .best
            .as_ref()
            .filter(|_| self.search.observer.stop().is_none())
        else {
            return Ok(false);
        };
        self.enter(change(best.recipe), &best.draft.clone())
    }

    /// Tries every source in few bits, and the best in more for as long as that helps, or else in fewer.
    fn choose_source_and_bits(&mut self, usual: Recipe) -> Result<()> {
        let (search, mut leader) = (self.search, None);
        for source in search.sources(&self.lesson, self.held_out)? {
            let start = search.start(source, &search.shrinker(&self.lesson), usize::MAX)?;
            if self.enter(Recipe { source, ..usual }, &start)? {
                leader = Some((source, start));
            }
        }
        // More bits leave room for less, so each is pruned from the last, but fewer from the start.
        for &bits in &BITS[2..] {
            if !self.vary(|best| Recipe { bits, ..best })? {
                break;
            }
            leader = None;
        }
        if let Some((source, start)) = leader {
            self.enter(
                Recipe {
                    source,
                    bits: BITS[0],
                    ..usual
                },
                &start,
            )?;
        }
        Ok(())
    }

    /// Prunes the best model further and further, and takes the quickest that is about as good.
    fn quicken(&mut self) -> Result<()> {
        let Some(best) = self.best.take() else {
            return Ok(());
        };
        let (mut chosen, mut draft) = (None, best.draft.clone());
        let mut most = FIRST_QUICKER * best.instructions as f64;
        let (held_out, loss) = (self.held_out, best.error.powi(2));
        let constant = losses(None, held_out, &self.lesson.errors)?;
        let gain = (held_out.mean(|row| constant[row]) - loss).max(0.0);
        let mut last = best.instructions;
        while last > QUICK_ENOUGH && self.search.observer.stop().is_none() {
            let recipe = Recipe {
                bits: QUICK_BITS,
                length: 1,
                instructions: QUICK_ENOUGH.max(most as usize),
                ..best.recipe
            };
            let found = self.attempt(recipe, &draft)?;
            let Some(own) = found.filter(|own| own.instructions <= recipe.instructions) else {
                break;
            };
            let excess = |row: usize| own.losses[row] - best.losses[row];
            let halvings = (best.instructions as f64 / own.instructions as f64).log2();
            let noise = ERRORS_A_HALVING * held_out.standard_error(excess);
            let allowed = halvings * noise.min(LOSS_A_HALVING * loss).min(GAIN_A_HALVING * gain);
            let excess = held_out.mean(excess);
            // One that trails by a little too much may have been unlucky.
            if excess > 2.0 * allowed {
                break;
            }
            (draft, last) = (own.draft.clone(), own.instructions);
            most = NEXT_QUICKER * last as f64;
            let share = if last <= QUICK_ENOUGH {
                1.0
            } else {
                SLOW_SHARE
            };
            if excess <= share * allowed {
                chosen = Some(own);
            }
        }
        self.best = chosen.or(Some(best));
        Ok(())
    }
}
