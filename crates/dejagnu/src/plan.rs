//! Reads a test's directives, for one set of options and one kind of device.
//!
//! Directives about GCC's own warnings, notes and dumps are passed over: they describe another device compiler.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use regex_lite::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::selector::Situation;
use crate::suite::Test;
use crate::tcl;

const UNCHECKED_MESSAGES: [&str; 6] = ["dg-warning", "dg-message", "dg-note", "dg-bogus", "dg-optimized", "dg-missed"];
const UNCHECKED: &str = "dg-line dg-final dg-regexp dg-prune-output dg-excess-errors dg-allow-blank-lines-in-output \
    dg-add-options dg-ice dg-compile-aux-modules";

#[derive(Debug, Default)]
pub struct Plan {
    /// Why the test does not apply.
    pub unsupported: Option<String>,
    pub build: Build,
    /// Why the build is expected to fail.
    pub build_xfail: Option<String>,
    pub run: Run,
}

/// Devices whose builds are equal share one executable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Build {
    pub goal: Goal,
    pub flags: Vec<String>,
    pub additional_sources: Vec<PathBuf>,
    /// The line and pattern of each `dg-error`.
    pub errors: Vec<(usize, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    Preprocess,
    Compile,
    Assemble,
    Link,
    #[default]
    Run,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    pub environment: Vec<(String, String)>,
    pub should_fail: bool,
    /// A pattern that standard output and error, together, must match.
    pub output: String,
    pub xfail: Option<String>,
    pub timeout: Option<f64>,
    pub timeout_factor: Option<f64>,
}

impl Plan {
    pub fn of(test: &Test, options: &str, on_gpu: bool) -> Result<Plan> {
        let mut reader = Reader { test, on_gpu, plan: Plan::default(), own_options: 0..0 };
        reader.start(options);
        for (index, line) in test.text.lines().enumerate() {
            let directive = line.match_indices('{').map(|(at, _)| &line[at + 1..]).find(|rest| is_directive(rest));
            if let Some(directive) = directive {
                reader.read(directive, index + 1).with_context(|| format!("line {}", index + 1))?;
            }
        }
        pattern(&reader.plan.run.output)?;
        Ok(reader.plan)
    }
}

fn is_directive(after_brace: &str) -> bool {
    after_brace.starts_with([' ', '\t']) && after_brace.trim_start().starts_with("dg-")
}

/// As in Tcl, a dot matches a new line too.
pub fn pattern(text: &str) -> Result<Regex> {
    RegexBuilder::new(text).dot_matches_new_line(true).build().with_context(|| format!("bad pattern {text:?}"))
}

struct Reader<'a> {
    test: &'a Test,
    on_gpu: bool,
    plan: Plan,
    /// The flags that came from `dg-options`, which a later one replaces.
    own_options: std::ops::Range<usize>,
}

impl Reader<'_> {
    fn start(&mut self, options: &str) {
        let (flags, run) = (&mut self.plan.build.flags, &mut self.plan.run);
        match self.test.flags_line() {
            Some(line) => {
                flags.extend(split(line));
                run.output = "(^|\n) *ok\n".into();
                self.plan.unsupported = (!self.on_gpu).then(|| "it needs a device with its own memory".into());
            }
            None => *flags = self.test.implied_flags(self.on_gpu),
        }
        if flags.iter().any(|flag| flag == "-fopenacc") {
            run.environment.push(("ACC_DEVICE_TYPE".into(), if self.on_gpu { "nvidia" } else { "host" }.into()));
        }
        flags.extend(split(options));
        self.own_options = flags.len()..flags.len();
    }

    fn read(&mut self, directive: &str, line: usize) -> Result<()> {
        let name = directive.split_whitespace().next().unwrap_or_default();
        if UNCHECKED.split(' ').chain(UNCHECKED_MESSAGES).any(|unchecked| unchecked == name) {
            return Ok(());
        }
        let words = tcl::words(directive)?;
        let [_, first, rest @ ..] = &words[..] else { bail!("{name} has no arguments") };
        let flags = self.plan.build.flags.clone();
        let situation = Situation { language: self.test.language, on_gpu: self.on_gpu, flags: &flags };
        let reason = || Some(if first.is_empty() { name.to_owned() } else { first.clone() });
        match name {
            "dg-do" => self.read_do(first, &situation, rest.first())?,
            "dg-error" => self.read_error(first, &situation, rest, line)?,
            "dg-set-target-env-var" => {
                self.plan.run.environment.push((first.clone(), rest.first().context("the value is missing")?.clone()));
            }
            "dg-require-effective-target" if situation.select(rest.first())?.applies && !situation.holds(first)? => {
                self.plan.unsupported = Some(format!("it needs {first}"));
            }
            "dg-skip-if" if situation.holds_with_options(rest)? => self.plan.unsupported = reason(),
            // DejaGnu spends it on the first check, which is then one of a message.
            "dg-xfail-if" if UNCHECKED_MESSAGES.iter().any(|name| self.test.text.contains(name)) => {}
            "dg-xfail-if" if situation.holds_with_options(rest)? => self.plan.build_xfail = reason(),
            "dg-xfail-run-if" if situation.holds_with_options(rest)? => self.plan.run.xfail = reason(),
            "dg-shouldfail" if rest.is_empty() || situation.holds_with_options(rest)? => {
                self.plan.run.should_fail = true
            }
            "dg-require-effective-target" | "dg-skip-if" | "dg-xfail-if" | "dg-xfail-run-if" | "dg-shouldfail" => {}
            _ => self.read_selected(name, first, &situation, rest.first())?,
        }
        Ok(())
    }

    /// The directives of the form `NAME VALUE [{ target SELECTOR }]`.
    fn read_selected(
        &mut self,
        name: &str,
        value: &str,
        situation: &Situation,
        selector: Option<&String>,
    ) -> Result<()> {
        let selection = situation.select(selector)?;
        let (build, run) = (&mut self.plan.build, &mut self.plan.run);
        match name {
            _ if !selection.applies => {}
            "dg-options" => {
                build.flags.splice(self.own_options.clone(), split(value));
                self.own_options.end = self.own_options.start + split(value).count();
            }
            "dg-additional-options" => build.flags.extend(split(value)),
            "dg-additional-sources" => {
                build.additional_sources.extend(split(value).map(|name| self.test.path.with_file_name(name)));
            }
            "dg-output" => {
                run.output += value;
                run.xfail = run.xfail.take().or(selection.fails.then(|| name.to_owned()));
            }
            "dg-timeout" => run.timeout = Some(value.parse()?),
            "dg-timeout-factor" => run.timeout_factor = Some(value.parse()?),
            _ => bail!("unknown directive {name}"),
        }
        Ok(())
    }

    fn read_do(&mut self, goal: &str, situation: &Situation, selector: Option<&String>) -> Result<()> {
        self.plan.build.goal = match goal {
            "preprocess" => Goal::Preprocess,
            "compile" => Goal::Compile,
            "assemble" => Goal::Assemble,
            "link" => Goal::Link,
            "run" => Goal::Run,
            _ => bail!("dg-do cannot `{goal}`"),
        };
        let selection = situation.select(selector)?;
        if !selection.applies {
            self.plan.unsupported = Some("dg-do is for another target".into());
        }
        if selection.fails {
            *if goal == "run" { &mut self.plan.run.xfail } else { &mut self.plan.build_xfail } = Some("dg-do".into());
        }
        Ok(())
    }

    /// `dg-error PATTERN [COMMENT [SELECTOR [LINE]]]`, where the line may be relative, as in `.-1`.
    fn read_error(&mut self, text: &str, situation: &Situation, rest: &[String], here: usize) -> Result<()> {
        pattern(text)?;
        let line = match rest.get(2).map(|line| line.strip_prefix('.').ok_or(line)) {
            None | Some(Ok("")) => here,
            Some(Ok(offset)) => here.saturating_add_signed(offset.parse()?),
            Some(Err(line)) => line.parse()?,
        };
        let selection = situation.select(rest.get(1))?;
        if selection.applies && !selection.fails {
            self.plan.build.errors.push((line, text.to_owned()));
        }
        Ok(())
    }
}

fn split(flags: &str) -> impl Iterator<Item = String> {
    flags.split_whitespace().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::Language;

    fn plan(text: &str, on_gpu: bool) -> Result<Plan> {
        let path = "/gcc/libgomp/testsuite/libgomp.oacc-fortran/a.f90".into();
        Plan::of(&Test { name: "a".into(), path, language: Language::Fortran, text: text.into() }, "-O2", on_gpu)
    }

    #[test]
    fn later_options_replace_earlier_ones_and_additional_ones_stay() {
        let text = "! { dg-options \"-a -b\" }\n! { dg-additional-options -c }\n! { dg-options -d }\n\
                    ! { dg-additional-options -e { target c } }";
        let expected = ["-fopenacc", "-DACC_DEVICE_TYPE_nvidia=1", "-DACC_MEM_SHARED=0", "-O2", "-d", "-c"];
        let mut flags = plan(text, true).unwrap().build.flags;
        flags.retain(|flag| !flag.starts_with("-idirafter"));
        assert_eq!(flags, expected);
    }

    #[test]
    fn a_skip_sees_the_flags_of_the_device() {
        let text = r#"! { dg-skip-if "" { *-*-* } { "*" } { "-DACC_MEM_SHARED=0" } }"#;
        assert!(plan(text, true).unwrap().unsupported.is_none());
        assert!(plan(text, false).unwrap().unsupported.is_some());
    }

    #[test]
    fn a_bad_directive_is_reported_with_its_line() {
        for directive in ["dg-do fly", "dg-frobnicate x", "dg-options \"-O", "dg-do run { target ?? }", "dg-do"] {
            assert_eq!(plan(&format!("\n! {{ {directive} }}"), true).unwrap_err().to_string(), "line 2");
        }
    }
}
