//! Gives lines back the blanks that the preprocessor took, so that GCC's messages point at the right column.

use std::collections::HashMap;
use std::fs;
use std::rc::Rc;

use crate::source::{self, Line};

/// The user's files, as far as they can be read.
#[derive(Default)]
pub struct Originals(HashMap<Rc<str>, Vec<String>>);

impl Originals {
    /// The user's own line, if only the lengths of its blanks differ from `text`. Otherwise `text`.
    pub fn respace(&mut self, line: &Line, text: String) -> String {
        if line.is_marker || text.is_empty() {
            return text;
        }
        let lines = self.0.entry(line.file.clone()).or_insert_with(|| {
            let contents = Some(line.path()).filter(|path| path.is_file()).and_then(|path| fs::read(path).ok());
            source::decode(&contents.unwrap_or_default()).lines().map(str::to_owned).collect()
        });
        let original = lines.get((line.number as usize).wrapping_sub(1)).map_or("", String::as_str);
        let code = original.split_once("//").map_or(original, |(code, _)| code);
        // Blanks in a literal matter, and a pragma must start its line.
        let is_same =
            !text.contains(['"', '\'', '#']) && code.split_ascii_whitespace().eq(text.split_ascii_whitespace());
        if is_same { code.to_owned() } else { text }
    }
}
