//! What a driver's flags mean for the text of a program.

use crate::program::options::words;

pub(super) struct Flags {
    /// The name and the text of each macro.
    pub defines: Vec<(String, String)>,
    /// Drivers differ over quotes, and a flag that is not known here could bring in anything.
    pub are_understood: bool,
}

impl Flags {
    pub fn parse(flags: &str) -> Self {
        let mut are_understood = !flags.contains(['"', '\'', '\\']) && !flags.to_ascii_lowercase().contains("c++");
        let mut defines: Vec<(String, String)> = Vec::new();
        for (flag, value) in words(flags) {
            let (name, body) = value.split_once('=').unwrap_or((&value, "1"));
            match flag.as_str() {
                "-D" => defines.push((name.to_owned(), body.to_owned())),
                "-U" => defines.retain(|(defined, _)| defined.split('(').next() != Some(name)),
                "-I" | "-w" | "-g" => {}
                _ => {
                    let is_known = ["-cl-", "-W", "-O"].iter().any(|start| flag.starts_with(start));
                    are_understood &= is_known && !flag.contains(',');
                }
            }
        }
        Self { defines, are_understood }
    }
}
