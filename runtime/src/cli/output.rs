//! The two shapes that results take on standard output.

use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;

pub fn json_line(output: &mut impl Write, value: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(output.write_all(&line)?)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    json_line(&mut io::stdout(), value)
}

pub fn print_table<const N: usize>(
    heading: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<()> {
    let rows: Vec<_> = [heading.map(str::to_uppercase)].into_iter().chain(rows).collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    for row in &rows {
        let line: String =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        // An error's text may come from anywhere, and must not steer the terminal.
        writeln!(io::stdout(), "{}", line.trim_end().replace(char::is_control, " "))?;
    }
    Ok(())
}
