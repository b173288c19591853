//! GCC's response files: `@file` stands for the words in the file.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use anyhow::{Result, ensure};

const DEEPEST_NESTING: u32 = 64;

/// The words that `argument` stands for. As in GCC, `@file` is an ordinary word if there is no such file.
pub fn expand(argument: &OsStr) -> Result<Vec<OsString>> {
    let mut words = Vec::new();
    expand_into(&mut words, argument, 0)?;
    Ok(words)
}

fn expand_into(words: &mut Vec<OsString>, argument: &OsStr, depth: u32) -> Result<()> {
    let Some(text) = argument.as_bytes().strip_prefix(b"@").and_then(|file| fs::read(OsStr::from_bytes(file)).ok())
    else {
        words.push(argument.to_owned());
        return Ok(());
    };
    ensure!(depth < DEEPEST_NESTING, "the response file {} includes itself", argument.display());
    split(&text).iter().try_for_each(|word| expand_into(words, word, depth + 1))
}

/// Unlike a shell's, a backslash here escapes inside single quotes too, and `#` starts no comment.
fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => word.extend(bytes.next()),
            b'\'' | b'"' if quote.is_none() => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => word.push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

/// The text of a response file that stands for `words`.
pub fn join(words: &[OsString]) -> Vec<u8> {
    let quoted = |word: &OsString| {
        let escaped = word.as_bytes().iter().flat_map(|&byte| [b'\\', byte]);
        escaped.chain(*b"''\n").collect::<Vec<u8>>()
    };
    words.iter().flat_map(quoted).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_backslashes_keep_words_whole() {
        assert_eq!(split(b"a 'b c'\r\n\"d'e\" f\\ g '' #h"), ["a", "b c", "d'e", "f g", "", "#h"]);
    }

    #[test]
    fn joined_words_split_again() {
        let words = ["a b", "", "'\"\\", "é\n"].map(OsString::from);
        assert_eq!(split(&join(&words)), words);
    }

    #[test]
    fn a_file_that_includes_itself_is_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let argument = format!("@{}", file.path().display());
        fs::write(&file, &argument).unwrap();
        assert!(expand(argument.as_ref()).is_err());
    }
}
