//! Results, as DejaGnu's summary and as JUnit XML.

use std::fmt;
use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use serde::{Deserialize, Serialize};

/// One test with one set of options on one device.
#[derive(Clone, Debug)]
pub struct Case {
    pub test: String,
    pub options: String,
    pub device: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Pass,
    Fail,
    XPass,
    XFail,
    /// The test's directives cannot be understood.
    Unresolved,
    Unsupported,
}

const TOTALS: [(Verdict, &str); 6] = [
    (Verdict::Pass, "expected passes"),
    (Verdict::Fail, "unexpected failures"),
    (Verdict::XPass, "unexpected successes"),
    (Verdict::XFail, "expected failures"),
    (Verdict::Unresolved, "unresolved testcases"),
    (Verdict::Unsupported, "unsupported tests"),
];

impl Verdict {
    pub fn is_expected(self) -> bool {
        matches!(self, Verdict::Pass | Verdict::XFail | Verdict::Unsupported)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    pub reason: String,
    pub log: String,
    pub seconds: f64,
}

impl Outcome {
    pub fn untried(verdict: Verdict, reason: impl Into<String>) -> Outcome {
        Outcome { verdict, reason: reason.into(), log: String::new(), seconds: 0.0 }
    }

    /// In the light of a reason why it should fail.
    pub fn expecting(self, failure: Option<&str>) -> Outcome {
        match (self.verdict, failure) {
            (Verdict::Pass, Some(why)) => {
                Outcome { verdict: Verdict::XPass, reason: format!("listed as: {why}"), ..self }
            }
            (Verdict::Fail, Some(why)) => Outcome { verdict: Verdict::XFail, reason: why.to_owned(), ..self },
            _ => self,
        }
    }
}

pub struct Record {
    pub case: Case,
    pub outcome: Outcome,
}

impl fmt::Display for Record {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (Case { test, options, device }, Outcome { verdict, reason, .. }) = (&self.case, &self.outcome);
        write!(formatter, "{}: {test} {options} on {device}", format!("{verdict:?}").to_uppercase())?;
        if reason.is_empty() { Ok(()) } else { write!(formatter, ": {reason}") }
    }
}

pub fn summary(records: &[Record]) -> String {
    let totals = TOTALS.map(|(verdict, label)| (label, count(records, &[verdict])));
    let lines = totals.iter().filter(|(_, total)| *total > 0).map(|(label, total)| format!("# of {label:24}{total}\n"));
    format!("\n\t\t=== heddle Summary ===\n\n{}", lines.collect::<String>())
}

fn count(records: &[Record], verdicts: &[Verdict]) -> usize {
    records.iter().filter(|record| verdicts.contains(&record.outcome.verdict)).count()
}

pub fn junit(records: &[Record]) -> io::Result<Vec<u8>> {
    let totals = [
        ("tests", records.len()),
        ("failures", count(records, &[Verdict::Fail, Verdict::XPass])),
        ("errors", count(records, &[Verdict::Unresolved])),
        ("skipped", count(records, &[Verdict::XFail, Verdict::Unsupported])),
    ]
    .map(|(name, total)| (name, total.to_string()));
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let suite = writer.create_element("testsuite").with_attribute(("name", "heddle"));
    let suite = suite.with_attributes(totals.iter().map(|(name, total)| (*name, total.as_str())));
    suite.write_inner_content(|writer| records.iter().try_for_each(|record| junit_case(writer, record)))?;
    Ok(writer.into_inner())
}

fn junit_case(writer: &mut Writer<Vec<u8>>, Record { case, outcome }: &Record) -> io::Result<()> {
    let (name, time) = (printable(&format!("{} {}", case.test, case.options)), format!("{:.3}", outcome.seconds));
    let attributes = [("classname", case.device.as_str()), ("name", &name), ("time", &time)];
    let element = writer.create_element("testcase").with_attributes(attributes);
    let tag = match outcome.verdict {
        Verdict::Pass => return element.write_empty().map(drop),
        Verdict::Fail | Verdict::XPass => "failure",
        Verdict::Unresolved => "error",
        Verdict::XFail | Verdict::Unsupported => "skipped",
    };
    let written = element.write_inner_content(|writer| {
        let detail = writer.create_element(tag).with_attribute(("message", &*printable(&outcome.reason)));
        detail.write_text_content(BytesText::new(&printable(&outcome.log))).map(drop)
    });
    written.map(drop)
}

/// XML has no way to write most control characters.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t' || c == '\u{fffe}' || c == '\u{ffff}', "\u{fffd}")
}
