//! The `banach` command.

fn main() -> std::process::ExitCode {
    banach_cli::run(std::env::args_os()).into()
}
