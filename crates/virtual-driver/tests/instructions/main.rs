//! Compares every instruction of the virtual GPU, on edge values, with what an H100 answered.
//!
//! After a change to the forms or the inputs, run this with `HEDDLE_BLESS=1` on an H100 to record them again.

mod driver;
mod forms;
mod values;

use std::collections::BTreeMap;
use std::{env, fs};

use self::driver::Driver;
use self::forms::{Form, Tolerance};

/// Deflated lines, each a form's name, a tab, and its results in hexadecimal. Tests run in their crate's folder.
const ANSWERS: &str = "tests/instructions/h100.deflate";

fn recorded_answers() -> BTreeMap<String, Vec<u64>> {
    let text = miniz_oxide::inflate::decompress_to_vec(&fs::read(ANSWERS).unwrap()).unwrap();
    let results = |words: &str| words.split(' ').map(|word| u64::from_str_radix(word, 16).unwrap()).collect();
    let lines = str::from_utf8(&text).unwrap().lines().filter_map(|line| line.split_once('\t'));
    lines.map(|(name, words)| (name.to_owned(), results(words))).collect()
}

fn record(driver: &Driver) {
    let mut text = String::new();
    for module in forms::modules() {
        for (form, results) in module.forms.iter().zip(driver.run(&module)) {
            let results = results.unwrap_or_else(|error| panic!("{}: {error}", form.name));
            let words: Vec<String> = results.iter().map(|result| format!("{result:x}")).collect();
            text += &format!("{}\t{}\n", form.name, words.join(" "));
        }
    }
    fs::write(ANSWERS, miniz_oxide::deflate::compress_to_vec(text.as_bytes(), 10)).unwrap();
}

fn agree(form: &Form, found: u64, expected: u64) -> bool {
    let Some(Tolerance { relative, floor }) = form.tolerance.filter(|_| found != expected) else {
        return found == expected;
    };
    let value = |bits| if form.result == "f64" { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() };
    let (found, expected) = (value(found), value(expected));
    found.is_nan() && expected.is_nan()
        || expected.is_finite() && (found - expected).abs() <= relative * expected.abs().max(floor)
}

fn difference(form: &Form, results: &[u64], answers: &[u64]) -> Option<String> {
    assert_eq!(results.len(), answers.len(), "the inputs have changed since the answers were recorded");
    let cases = values::cases(&form.inputs);
    let wrong: Vec<usize> = (0..cases.len()).filter(|&at| !agree(form, results[at], answers[at])).collect();
    let show = |&at: &usize| {
        format!("\n  {:x?} gives {:x}, not {:x}", &cases[at][..form.inputs.len()], results[at], answers[at])
    };
    let examples: String = wrong.iter().step_by(wrong.len().div_ceil(4).max(1)).map(show).collect();
    (!wrong.is_empty()).then(|| format!("{} of {} cases differ{examples}", wrong.len(), cases.len()))
}

fn compare(driver: &Driver) {
    let (answers, mut failures, mut forms) = (recorded_answers(), Vec::new(), 0);
    for module in forms::modules() {
        for (form, results) in module.forms.iter().zip(driver.run(&module)) {
            let failure = match (results, answers.get(&form.name)) {
                (Ok(results), Some(answers)) => difference(form, &results, answers),
                (Ok(_), None) => Some("no answers are recorded".into()),
                (Err(error), _) => Some(error),
            };
            failures.extend(failure.map(|failure| format!("{}: {failure}", form.name)));
            forms += 1;
        }
    }
    assert!(failures.is_empty(), "{}\n{} of {forms} forms fail", failures.join("\n"), failures.len());
}

#[test]
fn the_virtual_gpu_gives_the_recorded_answers() {
    compare(&Driver::open(env::current_exe().unwrap().with_file_name("libheddle_virtual_driver.so")).unwrap());
}

#[test]
fn an_h100_gives_the_recorded_answers() {
    match Driver::open("libcuda.so.1")
        .filter(|driver| ["H100", "H200"].iter().any(|it| driver.device_name().contains(it)))
    {
        None => eprintln!("skipped: there is no H100"),
        Some(driver) if env::var_os("HEDDLE_BLESS").is_some() => record(&driver),
        Some(driver) => compare(&driver),
    }
}
