//! Starts a project from one of the examples. It carries its SDK along, so it builds anywhere.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};

use super::launch::PYTHON_MODULE;

macro_rules! text {
    ($path:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../", $path))
    };
}

static PROTOCOL: Dir = include_dir!("$CARGO_MANIFEST_DIR/../protocol/src");
static SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/../plugins/sdk/src");

const MANIFEST: &str = r#"[package]
name = "scenes"
version = "0.1.0"
edition = "2024"

[lib]
crate-type = ["cdylib"]

[dependencies]
attune-sdk = { path = "attune/plugins/sdk" }
serde = { version = "1", features = ["derive"] }

[workspace]
exclude = ["attune"]
"#;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    Rust,
    C,
    Python,
}

/// Gives the commands that build, check and install it.
pub fn scaffold(folder: &Path, language: Language) -> Result<String> {
    let absolute = std::path::absolute(folder)?;
    let name = absolute.file_name().unwrap_or_default().to_string_lossy();
    let name = name.to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    let name = name.trim_start_matches(|it: char| !it.is_ascii_alphabetic());
    let name = if name.is_empty() { "learner".into() } else { format!("{name:.60}") };
    let is_free = fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none());
    ensure!(is_free, "{} is not empty", folder.display());

    let write = |path: &str, content: &[u8]| {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, content))
            .with_context(|| format!("cannot write {}", path.display()))
    };
    let adapt = |path: &str, example: &str, text: &str| {
        write(&path.replace(example, &name), text.replace(example, &name).as_bytes())
    };
    let (build, file) = match language {
        Language::Rust => {
            adapt("Cargo.toml", "scenes", MANIFEST)?;
            adapt("src/lib.rs", "scenes", text!("plugins/examples/rust/src/lib.rs"))?;
            write(".gitignore", b"/target/\n")?;
            // The versions that attune itself was built with. Cargo drops those that it does not need.
            write("Cargo.lock", text!("Cargo.lock").as_bytes())?;
            write("attune/Cargo.toml", sdk_workspace()?.as_bytes())?;
            for (path, manifest, sources) in [
                ("attune/protocol", text!("protocol/Cargo.toml"), &PROTOCOL),
                ("attune/plugins/sdk", text!("plugins/sdk/Cargo.toml"), &SDK),
            ] {
                write(&format!("{path}/Cargo.toml"), manifest.as_bytes())?;
                fs::create_dir(folder.join(path).join("src"))?;
                sources.extract(folder.join(path).join("src"))?;
            }
            ("cargo build --release\n", format!("target/release/lib{name}.so"))
        }
        Language::C => {
            adapt("novelty.c", "novelty", text!("plugins/examples/c/novelty.c"))?;
            let makefile = text!("plugins/examples/c/Makefile").replace("../../sdk/", "");
            adapt("Makefile", "novelty", &makefile)?;
            write(
                "include/attune_plugin.h",
                text!("plugins/sdk/include/attune_plugin.h").as_bytes(),
            )?;
            write("include/attune_pack.h", text!("plugins/sdk/include/attune_pack.h").as_bytes())?;
            ("make\n", format!("{name}.so"))
        }
        Language::Python => {
            adapt("gaze.py", "gaze", text!("plugins/examples/python/gaze.py"))?;
            write("requirements.txt", b"msgpack\nnumpy\n")?;
            // Where Pyright and VS Code look for the types of a module that is not installed.
            write("typings/attune_plugin.pyi", PYTHON_MODULE.as_bytes())?;
            ("", format!("{name}.py"))
        }
    };
    Ok(format!("{build}attune plugin check {file}\nattune plugin install {file}\n"))
}

/// attune's own workspace, cut down to what a plugin depends on.
fn sdk_workspace() -> Result<String> {
    let mut root: toml::Table = text!("Cargo.toml").parse()?;
    root.retain(|key, _| key == "workspace");
    let workspace = root.get_mut("workspace").and_then(toml::Value::as_table_mut);
    let workspace = workspace.context("attune's manifest has no workspace")?;
    workspace.insert("members".into(), vec!["protocol", "plugins/sdk"].into());
    Ok(root.to_string())
}
