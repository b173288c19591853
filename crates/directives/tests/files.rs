//! Rewrites each source in `files/`, and compares the text and the messages with its snapshot.
//!
//! A first line with `stdpar` in it turns that on. `INSTA_UPDATE=always` rewrites the snapshots.

mod common;

use heddle_directives::rewrite;

#[test]
fn files() {
    for (path, source) in common::samples() {
        let name = path.file_name().unwrap().to_str().unwrap();
        let rewritten = rewrite(name.as_bytes(), &source, &common::options(&path, &source));
        let mut shown = String::new();
        for it in &rewritten.diagnostics {
            shown += &format!("{}:{}: {:?}: {}\n", it.position.line, it.position.column, it.severity, it.message);
            shown.extend(it.help.iter().map(|help| format!("  help: {help}\n")));
        }
        shown += &rewritten.text.map_or("(no text)".into(), |text| String::from_utf8_lossy(&text).into_owned());
        insta::with_settings!({snapshot_path => "files", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, shown);
        });
    }
}
