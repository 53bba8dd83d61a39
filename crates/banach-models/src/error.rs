//! Errors and warnings.

use banach_kernels::KernelError;
use banach_optim::SolveError;

/// How a front end writes an option, given its name, such as `max-iter`, and perhaps a value.
pub type Wording = fn(&str, Option<&str>) -> String;

/// The library's own wording.
fn quoted(option: &str, value: Option<&str>) -> String {
    value.map_or_else(|| format!("`{option}`"), |to| format!("`{option}={to}`"))
}

/// Words about options, each marked as `{name}` or `{name=value}` for a front end to spell. They
/// are static, so that no user's text is ever taken for an option.
type Template = &'static str;

fn fill(template: Template, wording: Wording) -> String {
    let piece = |piece: &str| match piece.split_once('}') {
        None => piece.to_owned(),
        Some((option, rest)) => match option.split_once('=') {
            Some((name, value)) => wording(name, Some(value)) + rest,
            None => wording(option, None) + rest,
        },
    };
    template.split('{').map(piece).collect()
}

/// Why a table could not be fitted or predicted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One cell cannot be used.
    #[error("{place}, {}: {cause}", column_phrase(column))]
    Cell {
        /// The file and line, or the row.
        place: String,
        /// The column's name.
        column: String,
        /// What is wrong, and what to try.
        cause: String,
    },
    /// The table as a whole cannot be used.
    #[error("{0}")]
    Data(String),
    /// The options make no sense together, or for this table: a wrong call.
    #[error("{0}")]
    Refused(String),
    /// A wrong call, in words that mark the options at fault: see [`Error::worded`].
    #[error("{}", fill(.0, quoted))]
    Options(Template),
    /// A fault, with advice that marks the options to try: see [`Error::worded`].
    #[error("{fault}; {}", fill(advice, quoted))]
    Advised {
        /// What is wrong.
        fault: Box<Error>,
        /// What to try.
        advice: Template,
    },
    /// The parts given for a model contradict each other.
    #[error("the model is inconsistent: {0}")]
    Inconsistent(&'static str),
    /// The fit needs more memory than it is allowed.
    #[error("{}; {}", shortage(what, *needed, *limit), fill(advice, quoted))]
    Memory {
        /// What takes the memory.
        what: &'static str,
        /// The bytes needed.
        needed: usize,
        /// The bytes allowed.
        limit: usize,
        /// What to try.
        advice: Template,
    },
    /// A kernel or a set of rows is invalid.
    #[error(transparent)]
    Kernel(#[from] KernelError),
    /// The solver failed.
    #[error(transparent)]
    Solve(#[from] SolveError),
}

impl Error {
    /// Whether the call was wrong, as opposed to the data or the machine.
    pub fn is_wrong_call(&self) -> bool {
        match self {
            Self::Advised { fault, .. } => fault.is_wrong_call(),
            Self::Refused(_) | Self::Options(_) | Self::Solve(SolveError::Unsupported(_)) => true,
            _ => false,
        }
    }

    /// The message, with the options that it concerns in a front end's own names.
    pub fn worded(&self, wording: Wording) -> String {
        match self {
            Self::Options(reason) => fill(reason, wording),
            Self::Advised { fault, advice } => {
                format!("{}; {}", fault.worded(wording), fill(advice, wording))
            }
            &Self::Memory {
                what,
                needed,
                limit,
                advice,
            } => format!(
                "{}; {}",
                shortage(what, needed, limit),
                fill(advice, wording)
            ),
            other => other.to_string(),
        }
    }

    pub(crate) fn advise(self, advice: Template) -> Self {
        let fault = Box::new(self);
        Self::Advised { fault, advice }
    }

    /// Refuses work that needs more bytes than the limit.
    pub(crate) fn check_memory(
        what: &'static str,
        needed: usize,
        limit: usize,
        advice: &'static str,
    ) -> Result<()> {
        (needed <= limit).then_some(()).ok_or(Self::Memory {
            what,
            needed,
            limit,
            advice,
        })
    }

    pub(crate) fn unless(holds: bool, what: &'static str) -> Result<()> {
        holds.then_some(()).ok_or(Self::Inconsistent(what))
    }
}

fn shortage(what: &str, needed: usize, limit: usize) -> String {
    let (needed, limit) = (needed >> 20, limit >> 20);
    format!("{what} needs {needed} MB, over the memory limit of {limit} MB")
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Things that a user should know, though they stop nothing. Each is reported once.
#[derive(Clone, Debug, Default)]
pub struct Warnings {
    seen: std::collections::HashSet<String>,
    unread: Vec<(String, Option<Template>)>,
}

impl Warnings {
    /// A stream with a new fault in every row must not fill the screen, or memory.
    const MOST: usize = 50;

    /// Adds a warning, unless it has been given before.
    pub fn push(&mut self, warning: String) {
        self.add(warning.clone(), warning, None);
    }

    /// Adds a warning with advice, in which `{name}` or `{name=value}` marks an option.
    pub(crate) fn advise(&mut self, warning: String, advice: Template) {
        self.add(warning.clone(), warning, Some(advice));
    }

    /// Adds a warning, unless one on the same topic has been given before.
    pub(crate) fn push_about(&mut self, topic: String, warning: String) {
        self.add(topic, warning, None);
    }

    fn add(&mut self, topic: String, warning: String, advice: Option<Template>) {
        if self.seen.len() < Self::MOST && self.seen.insert(topic) {
            self.unread.push((warning, advice));
            if self.seen.len() == Self::MOST {
                self.unread
                    .push(("further warnings are left out".into(), None));
            }
        }
    }

    /// The warnings added since the last call.
    pub fn take(&mut self) -> Vec<String> {
        self.take_worded(quoted)
    }

    /// The same, with the options that they concern in a front end's own names.
    pub fn take_worded(&mut self, wording: Wording) -> Vec<String> {
        let worded = |(warning, advice)| match advice {
            Some(advice) => format!("{warning}; {}", fill(advice, wording)),
            None => warning,
        };
        self.unread.drain(..).map(worded).collect()
    }
}

/// How a message refers to a column: by its quoted name, or as `column 3` if that is all it has.
pub fn column_phrase(name: &str) -> String {
    let number = name
        .strip_prefix("column ")
        .or(name.strip_prefix("feature "));
    if number.is_some_and(|number| number.parse::<usize>().is_ok()) {
        return name.into();
    }
    format!("column `{}`", excerpt(name))
}

/// A user's text, made short and harmless enough for a one-line message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 60;
    let mut shown = String::new();
    for (count, letter) in text.chars().enumerate() {
        match letter {
            _ if count == LONGEST => return shown + "…",
            _ if letter.is_control() => shown.extend(letter.escape_default()),
            _ => shown.push(letter),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::Error;

    #[test]
    fn only_the_advice_is_reworded() {
        let error = Error::Data("`{task}` is empty".into()).advise("try {task=regress} or {seed}");
        let flags = |name: &str, value: Option<&str>| format!("/{name}:{}", value.unwrap_or("?"));
        assert_eq!(
            error.worded(flags),
            "`{task}` is empty; try /task:regress or /seed:?"
        );
        assert_eq!(
            error.to_string(),
            "`{task}` is empty; try `task=regress` or `seed`"
        );
    }
}
