//! Says what is wrong with a setting, and what was probably meant.

use serde::de::DeserializeOwned;

const MOST_LISTED: usize = 20;

#[derive(Debug)]
pub struct Mistake {
    pub key: Vec<String>,
    pub problem: String,
}

impl Mistake {
    pub fn at(key: &[&str], problem: String) -> Self {
        Self { key: key.iter().map(|&part| part.into()).collect(), problem }
    }
}

/// Reads the value at `key`. `also_known` are keys of that table which were read elsewhere.
pub fn read<T: DeserializeOwned>(
    value: toml::Value,
    key: &[&str],
    also_known: &[&str],
) -> Result<T, Mistake> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let mut mistake = Mistake::at(key, explain(error.inner().message(), also_known));
        mistake.key.extend(error.path().iter().map(ToString::to_string));
        mistake
    })
}

/// Reads the table at `key` as the variant of an enum that its `kind` names.
pub fn read_variant<T: DeserializeOwned>(
    kind: &str,
    settings: toml::Table,
    key: &[&str],
    also_known: &[&str],
) -> Result<T, Mistake> {
    let tagged = toml::Table::from_iter([(kind.into(), settings.into())]);
    read(tagged.into(), key, also_known).map_err(|mut mistake| {
        if mistake.key.len() > key.len() + 1 {
            mistake.key.remove(key.len());
        } else if mistake.problem.starts_with("unknown value") {
            mistake = Mistake::at(
                &[key, &["kind"]].concat(),
                mistake.problem.replacen("value", "node kind", 1),
            );
        }
        mistake
    })
}

/// serde lists every name that it knows, each in backticks after the one that it does not.
fn explain(message: &str, also_known: &[&str]) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    match (message.split('`').next(), names.next()) {
        (Some("unknown field "), Some(key)) => {
            let known: Vec<_> = names.chain(also_known.iter().copied()).collect();
            format!("unknown key `{key}`{}", suggest(key, &known))
        }
        (Some("unknown variant "), Some(value)) => {
            format!("unknown value `{value}`{}", suggest(value, &names.collect::<Vec<_>>()))
        }
        _ => message.into(),
    }
}

/// The end of a sentence about an unknown word.
pub fn suggest(unknown: &str, known: &[&str]) -> String {
    let likeness = |word: &&&str| {
        (strsim::jaro_winkler(&unknown.to_lowercase(), &word.to_lowercase()) * 100.0) as u32
    };
    match known.iter().max_by_key(likeness).filter(|word| likeness(word) >= 80) {
        Some(meant) => format!("; did you mean `{meant}`?"),
        None if known.len() > MOST_LISTED => String::new(),
        None => format!("; expected one of {}", known.join(", ")),
    }
}
