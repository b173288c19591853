//! Selectors: the conditions, such as `{ target { c && offload_device } }`, under which a directive applies.

use std::env::consts::ARCH;

use anyhow::{Result, bail, ensure};
use glob::Pattern;

use crate::suite::Language;
use crate::tcl;

const DEEPEST_NESTING: usize = 32;

/// Effective targets that hold on every host that Heddle runs on. `offload_target_X` means compiled for X.
const ALWAYS: &str = "native lp64 int32plus int128 lto tls tls_runtime tls_native pthread pthread_h fpic pie shared \
    dlopen alloca trampolines nonlocal_goto c99_runtime fopenmp fopenacc sync_int_long size32plus le fd_truncate \
    fortran_integer_16 fortran_large_int fortran_large_real fortran_real_16 large_long_double vect_simd_clones \
    offload_target_nvptx offload_target_any offload_nvptx";
const NEVER: &str = "ia32 ilp32 be run_expensive_tests offload_target_amdgcn offload_gcn offload_device_gcn \
    offload_device_intel_mic offload_device_any_intel_mic openacc_radeon_accel_present openacc_radeon_accel_selected \
    openacc_cuda openacc_cublas openacc_cudart omp_usm";
/// `offload_device_X` means running on X.
const ON_A_GPU: &str = "offload_device offload_device_nvptx offload_device_nonshared_as \
    openacc_nvidia_accel_present openacc_nvidia_accel_selected";
const ON_THE_HOST: &str = "offload_device_shared_as openacc_host_selected";

/// What a selector can ask about.
pub struct Situation<'a> {
    pub language: Language,
    pub on_gpu: bool,
    pub flags: &'a [String],
}

#[derive(Debug, PartialEq, Eq)]
pub struct Selection {
    pub applies: bool,
    pub fails: bool,
}

impl Situation<'_> {
    /// Reads `target SELECTOR`, `xfail SELECTOR`, or both.
    pub fn select(&self, text: Option<&String>) -> Result<Selection> {
        let words = tcl::words(text.map_or("", String::as_str))?;
        let (target, xfail) = words.split_at(words.iter().position(|word| word == "xfail").unwrap_or(words.len()));
        let applies = match target {
            [] => true,
            [keyword, selector @ ..] if keyword == "target" => self.evaluate(selector, 0)?,
            _ => bail!("a selector starts with `target` or `xfail`, not `{}`", target[0]),
        };
        Ok(Selection { applies, fails: !xfail.is_empty() && self.evaluate(&xfail[1..], 0)? })
    }

    pub fn holds(&self, selector: &str) -> Result<bool> {
        self.evaluate(&tcl::words(selector)?, 0)
    }

    /// Reads the `SELECTOR [INCLUDED_OPTIONS [EXCLUDED_OPTIONS]]` of `dg-skip-if` and its like.
    pub fn holds_with_options(&self, arguments: &[String]) -> Result<bool> {
        let [selector, options @ ..] = arguments else { bail!("the selector is missing") };
        let included = options.first().map_or(Ok(true), |sets| self.has_one_of(sets))?;
        let excluded = options.get(1).map_or(Ok(false), |sets| self.has_one_of(sets))?;
        Ok(self.holds(selector)? && included && !excluded)
    }

    fn has_one_of(&self, sets: &str) -> Result<bool> {
        let has = |option: &str| option == "*" || self.flags.iter().any(|flag| matches(option, flag));
        Ok(tcl::words(sets)?.iter().any(|set| !set.is_empty() && set.split_whitespace().all(has)))
    }

    fn evaluate(&self, words: &[String], depth: usize) -> Result<bool> {
        ensure!(depth < DEEPEST_NESTING, "a selector nests deeper than {DEEPEST_NESTING}");
        let part = |words| self.evaluate(words, depth + 1);
        let around =
            |operator| words.iter().position(|word| word == operator).map(|at| (&words[..at], &words[at + 1..]));
        if let Some((left, right)) = around("||") {
            return Ok(part(left)? | part(right)?);
        }
        if let Some((left, right)) = around("&&") {
            return Ok(part(left)? & part(right)?);
        }
        match words {
            [] => bail!("a selector is empty"),
            [not, rest @ ..] if not == "!" => Ok(!part(rest)?),
            [word] if word.contains(char::is_whitespace) => self.evaluate(&tcl::words(word)?, depth + 1),
            [word] => self.effective_target(word),
            _ => words.chunks(1).try_fold(false, |any, word| Ok(any | part(word)?)),
        }
    }

    fn effective_target(&self, name: &str) -> Result<bool> {
        let is_in = |list: &str| list.split(' ').any(|known| known == name);
        Ok(match name {
            _ if name.matches('-').count() >= 2 => matches(name, &format!("{ARCH}-pc-linux-gnu")),
            _ if is_in(ALWAYS) || is_in(NEVER) => is_in(ALWAYS),
            _ if is_in(ON_A_GPU) || is_in(ON_THE_HOST) => is_in(ON_A_GPU) == self.on_gpu,
            "c" => self.language == Language::C,
            "c++" | "c++11" | "c++14" | "c++17" => self.language == Language::Cxx,
            "sse2" | "sse2_runtime" | "fortran_real_10" | "__float128" => ARCH == "x86_64",
            "avx_runtime" => has_avx(),
            "__OPTIMIZE__" => self.flags.iter().rfind(|flag| flag.starts_with("-O")).is_some_and(|flag| flag != "-O0"),
            _ => bail!("unknown effective target `{name}`"),
        })
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(text))
}

fn has_avx() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOST: Situation = Situation { language: Language::C, on_gpu: false, flags: &[] };

    #[test]
    fn compiled_for_a_device_differs_from_running_on_it() {
        let selector = "offload_target_nvptx && { ! offload_device_nvptx }";
        assert!(HOST.holds(selector).unwrap());
        assert!(!Situation { on_gpu: true, ..HOST }.holds(selector).unwrap());
    }

    #[test]
    fn a_list_of_triplets_means_any_of_them() {
        let selection = HOST.select(Some(&"target hppa*-*-* *-*-linux* xfail { c++ || c }".into())).unwrap();
        assert_eq!(selection, Selection { applies: true, fails: true });
    }

    #[test]
    fn options_include_and_exclude() {
        let flags = ["-O2", "-g"].map(String::from);
        let holds = |lists: [&str; 3]| Situation { flags: &flags, ..HOST }.holds_with_options(&lists.map(String::from));
        assert!(holds(["*-*-*", r#""-O0" "-O? -g""#, r#""""#]).unwrap());
        assert!(!holds(["*-*-*", "*", "-O2"]).unwrap());
    }

    #[test]
    fn unknown_targets_are_never_guessed() {
        assert!(HOST.holds("c || no_such_thing").is_err());
    }
}
