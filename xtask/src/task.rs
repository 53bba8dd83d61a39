//! Named pieces of work, and choosing among them on the command line.

use anyhow::{Result, bail, ensure};
use std::time::Instant;

/// An experiment or a comparison.
pub struct Task<Run> {
    pub name: &'static str,
    /// One line for `--help`.
    pub about: &'static str,
    pub run: Run,
}

impl<Run> Task<Run> {
    pub fn new(name: &'static str, about: &'static str, run: Run) -> Self {
        Self { name, about, run }
    }
}

/// The tasks' names and descriptions, for help and error messages.
pub fn listing<Run>(tasks: &[Task<Run>]) -> String {
    let lines = tasks
        .iter()
        .map(|task| format!("\n  {:<20}{}", task.name, task.about));
    format!("Names:{}", lines.collect::<String>())
}

/// The tasks that `names` select, or all of them. `table` selects `table-1`, `table-2` and so on.
pub fn select<Run>(tasks: Vec<Task<Run>>, names: &[String]) -> Result<Vec<Task<Run>>> {
    let selects = |name: &str, task: &Task<Run>| {
        task.name
            .strip_prefix(name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    };
    if let Some(name) = names
        .iter()
        .find(|name| !tasks.iter().any(|task| selects(name, task)))
    {
        bail!("nothing is called {name:?}\n\n{}", listing(&tasks));
    }
    let wanted =
        |task: &Task<Run>| names.is_empty() || names.iter().any(|name| selects(name, task));
    Ok(tasks.into_iter().filter(wanted).collect())
}

/// Runs every task, even after one fails, and then names the failures.
pub fn run_all<Run>(
    tasks: &[Task<Run>],
    mut run: impl FnMut(&Task<Run>) -> Result<()>,
) -> Result<()> {
    let mut failed = Vec::new();
    for task in tasks {
        eprintln!("{}: {}", task.name, task.about);
        let start = Instant::now();
        match run(task) {
            Ok(()) => eprintln!(
                "{} took {:.1} s\n",
                task.name,
                start.elapsed().as_secs_f64()
            ),
            Err(error) => {
                eprintln!("{} failed: {error:#}\n", task.name);
                failed.push(task.name);
            }
        }
    }
    ensure!(failed.is_empty(), "these failed: {}", failed.join(", "));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(names: &[&str]) -> Result<Vec<&'static str>> {
        let tasks = ["table-1", "table-2", "tablet"].map(|name| Task {
            name,
            about: "",
            run: (),
        });
        let names: Vec<_> = names.iter().map(|name| name.to_string()).collect();
        Ok(select(tasks.into(), &names)?
            .iter()
            .map(|task| task.name)
            .collect())
    }

    #[test]
    fn a_name_selects_a_task_or_a_family() {
        assert_eq!(chosen(&[]).unwrap().len(), 3);
        assert_eq!(chosen(&["table-2"]).unwrap(), ["table-2"]);
        assert_eq!(chosen(&["table"]).unwrap(), ["table-1", "table-2"]);
        assert!(
            chosen(&["table-1", "tab"])
                .unwrap_err()
                .to_string()
                .contains("\"tab\"")
        );
    }
}
