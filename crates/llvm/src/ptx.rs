//! The last touches to LLVM's PTX: the header as it was asked for, true forward declarations, and one module of all parts.

use std::collections::HashMap;

use crate::Target;
use crate::emit::FORWARD_SUFFIX;
use crate::target::dotted;

const QUICK_ROOT: &str = "rsqrt.approx.ftz.f64";

pub fn finish(ptx: &str, target: Target) -> String {
    let mut finished = String::with_capacity(ptx.len());
    for line in ptx.lines() {
        match line.split_whitespace().next() {
            None | Some("//") => continue,
            Some(".version") => finished += &format!(".version {}", dotted(target.ptx_version)),
            Some(".target") => finished += &format!(".target sm_{}", target.isa),
            // ptxas ends a string at any quotation mark.
            Some(".file") => finished += &line.replace(r"\\", r"\134").replace("\\\"", r"\042"),
            // They would serve DWARF, of which there is none.
            Some(label) if label.starts_with("$L__tmp") || label.starts_with("$L__func_") => continue,
            Some(".section") if line.ends_with('}') => continue,
            Some(".extern") if line.contains(FORWARD_SUFFIX) => finished += &forward_declaration(line, ptx),
            // The first part defines it.
            Some(".extern") if line.starts_with(".extern .global") => continue,
            // LLVM numbers calls in the order in which its threads come to them.
            Some("{" | "}") => finished += line.split(" //").next().unwrap_or(line),
            Some(".visible") => finished += &line.replace(FORWARD_SUFFIX, ""),
            // libdevice uses it for every target. The older instruction is only more exact.
            Some(QUICK_ROOT) if target.ptx_version < 40 => finished += &line.replace(QUICK_ROOT, "rsqrt.approx.f64"),
            _ => finished += line,
        }
        finished.push('\n');
    }
    finished
}

/// Each part has a header, and numbers its source files for itself.
pub fn join(parts: &[String]) -> String {
    let (mut joined, mut numbers, mut files) = (String::new(), HashMap::new(), String::new());
    for (position, part) in parts.iter().enumerate() {
        let mut renumbered = HashMap::new();
        let listed = part.lines().filter_map(|line| line.trim_start().strip_prefix(".file")?.trim().split_once(' '));
        for (own_number, path) in listed {
            let next = numbers.len() + 1;
            let number = *numbers.entry(path).or_insert_with(|| {
                files += &format!("\t.file\t{next} {path}\n");
                next
            });
            renumbered.insert(own_number, number);
        }
        for line in part.lines() {
            let mut words = line.split_whitespace();
            match words.next() {
                Some(".version" | ".target" | ".address_size") if position > 0 => continue,
                Some(".file") => continue,
                Some(".loc") if let Some(file) = words.next().and_then(|own| renumbered.get(own)) => {
                    let place: Vec<_> = words.take(2).map(|word| word.trim_end_matches(',')).collect();
                    joined += &format!("\t.loc\t{file} {}", place.join(" "));
                }
                _ => joined += line,
            }
            joined.push('\n');
        }
    }
    joined + &files
}

/// A declaration must repeat the type that LLVM chose for the definition.
fn forward_declaration(line: &str, ptx: &str) -> String {
    let name = line.split(FORWARD_SUFFIX).next().and_then(|head| head.rsplit(' ').next()).unwrap_or_default();
    let heads = ptx.lines().filter_map(|line| line.strip_prefix(".visible .global ")?.split(" = ").next());
    let mut matching = heads.filter(|head| head.rsplit(' ').next().and_then(|it| it.split('[').next()) == Some(name));
    matching.next().map_or_else(|| line.into(), |head| format!(".extern .global {head};"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libdevice_gets_no_instruction_that_is_newer_than_the_version() {
        let finished = |ptx_version| finish("\trsqrt.approx.ftz.f64 %fd2, %fd1;\n}", Target { isa: 35, ptx_version });
        assert!(finished(31).contains("rsqrt.approx.f64 %fd2") && finished(40).contains(QUICK_ROOT));
    }
}
