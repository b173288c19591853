//! The programmer's name for a symbol of the PTX.

/// Undoes Heddle's `$xx` escapes, and the suffixes and mangling of both compilers.
pub fn source_name(symbol: &str) -> String {
    let (symbol, suffixes) = symbol.split_once("$2e").unwrap_or((symbol, ""));
    let is_kernel = suffixes.starts_with("_omp_fn");
    let symbol = symbol.rsplit_once("_line_").filter(|_| is_kernel).map_or(symbol, |(name, _)| name);
    let mut parts = symbol.split('$');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        // GCC writes `$` where its host code has the `.` before a suffix.
        let Some(byte) = part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) else { break };
        bytes.push(byte);
        bytes.extend(&part.as_bytes()[2..]);
    }
    let name = String::from_utf8_lossy(&bytes);
    if let Some((_, name)) = name.split_once("_MOD_") {
        return name.into();
    }
    let demangled = cpp_demangle::Symbol::new(&*name).ok().filter(|_| name.starts_with("_Z"));
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    demangled.and_then(|symbol| symbol.demangle(&options).ok()).unwrap_or_else(|| name.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_read_as_in_the_source() {
        for (symbol, name) in [
            ("i", "i"),
            ("tile$2eheddle$2e7", "tile"),
            ("relax_line_42$2e_omp_fn$2e0", "relax"),
            ("caf$c3$a9", "café"),
            ("walk$part$0", "walk"),
            ("__grid_MOD_relax", "relax"),
            ("_ZN4Tree5depthEi", "Tree::depth"),
        ] {
            assert_eq!(source_name(symbol), name);
        }
    }
}
