//! The examples in each command's help, and shell completions.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, Command, CommandFactory};
use clap_complete::Shell;

use super::Cli;

/// Each is a comment and a command line. The first few introduce the whole program.
const EXAMPLES: &str = include_str!("examples.txt");
const INTRODUCTORY: usize = 4;

/// The command line, with its examples.
pub fn command() -> Command {
    with_examples(Cli::command(), "attune")
}

fn with_examples(command: Command, path: &str) -> Command {
    let calls_it = |example: &&str| {
        let after = example.split_once(path).map(|(_, after)| after);
        after.is_some_and(|after| !after.starts_with(char::is_alphanumeric))
    };
    let most = if path.contains(' ') { usize::MAX } else { INTRODUCTORY };
    let examples = EXAMPLES.trim_end().split("\n\n").filter(calls_it).take(most);
    let text: String =
        examples.map(|example| format!("\n  {}\n", example.replace('\n', "\n  "))).collect();
    let heading = *command.get_styles().get_header();
    command.after_help(format!("{heading}Examples:{heading:#}{text}")).mut_subcommands(|inner| {
        let path = format!("{path} {}", inner.get_name());
        with_examples(inner, &path)
    })
}

#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // The generator would panic on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "attune", &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}

#[cfg(test)]
mod tests {
    use clap::error::ErrorKind;

    use super::*;

    /// Takes what follows `attune ` up to where the shell would end the command.
    fn mistake_in(line: &str) -> Option<clap::Error> {
        let line =
            [" > ", " | ", ")"].iter().fold(line, |line, end| line.split(end).next().unwrap());
        let words = shlex::split(&format!("attune {line}")).unwrap();
        command().try_get_matches_from(words).err()
    }

    fn check_examples(command: &Command) {
        let help = command.get_after_help().unwrap().to_string();
        let lines: Vec<_> = help.lines().filter_map(|line| line.split_once("attune ")).collect();
        assert!(!lines.is_empty(), "`{command}` has no example in examples.txt");
        for (_, line) in lines {
            assert_eq!(mistake_in(line).map(|error| error.to_string()), None, "{line}");
        }
        command.get_subcommands().filter(|inner| !inner.is_hide_set()).for_each(check_examples);
    }

    #[test]
    fn every_command_has_examples_that_it_takes() {
        command().debug_assert();
        check_examples(&command());
        assert!(mistake_in("run --sauce 0").is_some());
    }

    #[test]
    fn every_command_in_the_manual_is_taken() {
        let root = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
        let docs = walkdir::WalkDir::new(format!("{root}/docs")).into_iter().flatten();
        let pages = docs.map(|entry| entry.into_path()).chain([format!("{root}/README.md").into()]);
        let mut checked = 0;
        for page in pages.filter(|path| path.extension().is_some_and(|it| it == "md")) {
            let text = std::fs::read_to_string(&page).unwrap().replace("\\\n", "");
            let scripts = text.split("```sh\n").skip(1).filter_map(|it| it.split("```").next());
            let whole = scripts.flat_map(str::lines).filter_map(|it| it.strip_prefix("attune "));
            for line in whole {
                assert_eq!(mistake_in(line).map(|error| error.to_string()), None, "{page:?}");
                checked += 1;
            }
            // In prose, a command may lack its arguments or have placeholders for them.
            for line in text.split("`attune ").skip(1).filter_map(|it| it.split('`').next()) {
                let kind = mistake_in(line).map(|error| error.kind());
                let is_unknown =
                    matches!(kind, Some(ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand));
                assert!(!is_unknown, "{page:?}: attune {line}");
            }
        }
        assert!(checked > 50);
    }
}
