//! The pictures and worked examples of Xu's paper, computed by the library.

mod balls;
mod margins;
mod sequences;
mod universality;
mod widths;

use super::Experiment;

pub fn experiments() -> Vec<Experiment> {
    vec![
        Experiment::new(
            "margins",
            "Figure 2.1: hard, soft and ℓ1 margins",
            margins::run,
        ),
        Experiment::new(
            "feature-map",
            "Figure 3.2: a feature map makes classes separable",
            margins::feature_map,
        ),
        Experiment::new(
            "widths",
            "Figure 3.3: Gaussian kernels of two widths",
            widths::run,
        ),
        Experiment::new(
            "balls",
            "Figures 3.4 and 3.5: why the ℓ1 ball gives sparse solutions",
            balls::run,
        ),
        Experiment::new(
            "sequences",
            "example (3.12) in ℓ1, ℓp and ℓ2, and hypothesis H2",
            sequences::run,
        ),
        Experiment::new(
            "universality",
            "Proposition 3.5: which kernels can approximate x²",
            universality::run,
        ),
    ]
}

#[cfg(test)]
mod tests {
    use crate::reproduce::Options;
    use clap::{Args, Command, FromArgMatches};

    #[test]
    fn every_example_writes_its_page_and_figure() {
        let folder = tempfile::tempdir().unwrap();
        let names: Vec<_> = super::experiments()
            .iter()
            .map(|experiment| experiment.name)
            .collect();
        let flags = [
            "reproduce",
            "--offline",
            "--out",
            folder.path().to_str().unwrap(),
        ];
        let matches = Options::augment_args(Command::new("reproduce"))
            .get_matches_from(flags.iter().chain(&names));
        crate::reproduce::run(Options::from_arg_matches(&matches).unwrap()).unwrap();
        let read = |file: String| std::fs::read_to_string(folder.path().join(file)).unwrap();
        for name in names {
            assert!(read("README.md".into()).contains(&format!("({name}.md)")));
            assert!(read(format!("{name}.md")).contains(&format!("({name}.svg)")));
            assert!(read(format!("{name}.svg")).ends_with("</svg>\n"));
        }
    }
}
