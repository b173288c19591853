//! Damages valid sources at random. The reader must answer each with a text or with messages, and never panic.
//!
//! `SEEDS=100000 cargo test --release --test fuzz` tries more.

mod common;

use heddle_directives::{Severity, rewrite};

const SNIPPETS: [&str; 30] = [
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ":",
    "::",
    ",",
    "&",
    "&\n",
    ";",
    "'",
    "\"",
    "!",
    "\t",
    "\r\n",
    "\n",
    "\u{e9}",
    "\\",
    "%",
    "=",
    " end ",
    "\n!$acc ",
    "\n#pragma acc ",
    "\n# 7 \"",
    " do concurrent(",
    "\nend\n",
    " reduction(+:",
    "\nblock\n",
];

fn damage(random: &mut fastrand::Rng, source: &mut Vec<u8>) {
    let at = random.usize(..=source.len());
    let line_start = |at: usize| source[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |n| n + 1);
    let lines = line_start(at)..line_start((at + random.usize(..120)).min(source.len()));
    match random.u8(..6) {
        0 => drop(source.drain(at..(at + random.usize(..9)).min(source.len()))),
        1 => drop(source.drain(lines)),
        2 => {
            let (copy, to) = (source[lines].to_vec(), line_start(random.usize(..=source.len())));
            source.splice(to..to, copy);
        }
        3 => source.insert(at, random.u8(..)),
        4 if random.u8(..4) == 0 => source.truncate(at),
        _ => drop(source.splice(at..at, random.choice(SNIPPETS).unwrap().bytes())),
    }
}

#[test]
fn damaged_sources_get_an_answer() {
    let programs =
        ["data", "directives", "unified"].map(|kind| common::sources_in(&format!("../../tests/faults/{kind}")));
    let samples = [common::samples(), programs.concat()].concat();
    for seed in 0..std::env::var("SEEDS").map_or(2000, |count| count.parse().unwrap()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (path, mut source) = random.choice(&samples).unwrap().clone();
        let options = common::options(&path, &source);
        (0..random.u8(1..5)).for_each(|_| damage(&mut random, &mut source));
        let answer = std::panic::catch_unwind(|| rewrite(b"damaged", &source, &options));
        let rewritten = answer.unwrap_or_else(|_| panic!("seed {seed}:\n{}", String::from_utf8_lossy(&source)));
        let has_error = rewritten.diagnostics.iter().any(|it| it.severity == Severity::Error);
        assert!(!(has_error && rewritten.text.is_some()), "seed {seed}: a text in spite of an error");
    }
}
