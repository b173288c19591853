//! Context selectors that GCC would decide for the host while it parses.

use crate::text::{self, parenthesized};
use crate::unit::Unit;

/// plugin/variants.cc leaves this open while GCC parses, and grants it afterwards.
const UNDECIDED: &str = "device = {arch(\"heddle later\")}, ";

pub fn rewrite(unit: &mut Unit, index: usize) {
    // gfortran refuses it, but the other front ends pass over a pragma that they do not know.
    if unit.directives[index].has_word("metadirective") && unit.options.gcc_major < 15 && !unit.is_fortran() {
        unit.warning(unit.directives[index].at, "`metadirective` needs GCC 15, so this one has no effect");
    }
    let mut clauses = unit.directives[index].clauses.clone();
    for clause in clauses.iter_mut().filter(|clause| matches!(&*clause.name, "match" | "when")) {
        clause.argument = clause.argument.as_deref().map(rename_kinds);
        if let Some(selector) =
            clause.argument.as_mut().filter(|it| clause.name == "when" && has_only_target_device(it))
        {
            selector.insert_str(0, UNDECIDED);
        }
    }
    unit.directives[index].clauses = clauses;
}

/// Whether a variant has a `target_device` set and no `device` set.
fn has_only_target_device(variant: &str) -> bool {
    let sets = text::split(text::split_modifiers(variant).0.unwrap_or_default(), ',');
    let has = |name| sets.iter().any(|set| text::leading_name(set).eq_ignore_ascii_case(name));
    has("target_device") && !has("device")
}

/// The host is the only CPU, and the device the only GPU. For those two words GCC asks the plugin.
pub fn kind_for_gcc(kind: &str) -> Option<&'static str> {
    match &*kind.trim_matches(['"', '\'']).to_ascii_lowercase() {
        "host" => Some("cpu"),
        "nohost" => Some("gpu"),
        _ => None,
    }
}

fn rename_kinds(selector: &str) -> String {
    let (mut renamed, mut copied) = (String::new(), 0);
    for (offset, name) in text::names(selector, false).filter(|(_, name)| name.eq_ignore_ascii_case("kind")) {
        let Some((list, rest)) = parenthesized(selector[offset + name.len()..].trim_start()) else { continue };
        let kinds = text::split(list, ',');
        if offset >= copied && kinds.iter().any(|kind| kind_for_gcc(kind).is_some()) {
            let mut kinds: Vec<_> = kinds.into_iter().map(|kind| kind_for_gcc(kind).unwrap_or(kind)).collect();
            kinds.sort_unstable();
            kinds.dedup();
            renamed += &format!("{}kind({})", &selector[copied..offset], kinds.join(", "));
            copied = selector.len() - rest.len();
        }
    }
    renamed + &selector[copied..]
}
