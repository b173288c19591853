//! Where in the program something was asked for, so that messages can use its terms.

use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

use heddle_abi::host_table::Site;

use crate::error::Result;
use crate::registry;

/// A [`Site`] that is parsed only when a message needs it.
pub struct LazySite {
    json: Box<[u8]>,
    parsed: OnceLock<Option<Site>>,
}

impl LazySite {
    pub fn new(json: &[u8]) -> Arc<LazySite> {
        Arc::new(LazySite { json: json.into(), parsed: OnceLock::new() })
    }
}

/// A directive, or a call of a library routine.
#[derive(Clone)]
pub struct Source {
    pub entry_point: &'static str,
    site: Option<Arc<LazySite>>,
}

impl Source {
    pub fn routine(entry_point: &'static str) -> Source {
        Source { entry_point, site: None }
    }

    pub fn directive(entry_point: &'static str, kinds: *const u16) -> Source {
        Source { entry_point, site: registry::site(kinds as usize) }
    }

    pub fn site(&self) -> Option<&Site> {
        let site = self.site.as_ref()?;
        site.parsed.get_or_init(|| serde_json::from_str(&String::from_utf8_lossy(&site.json)).ok()).as_ref()
    }

    pub fn directive_name(&self) -> &str {
        self.site().map_or(self.entry_point, |site| &site.directive)
    }

    pub fn slot(&self, slot: usize) -> Origin {
        Origin { source: self.clone(), slot }
    }

    /// Does the work of this directive or routine. An error ends the program.
    pub fn run<T>(&self, work: impl FnOnce() -> Result<T>) -> T {
        work().unwrap_or_else(|error| error.at(self).end_process())
    }
}

impl Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "`{}`", self.directive_name())?;
        let mut located = self.site().into_iter().filter(|site| !site.file.is_empty());
        located.try_for_each(|site| write!(out, " at {}:{}", site.file, site.line))
    }
}

/// The variable that some device memory stands for.
#[derive(Clone)]
pub struct Origin {
    pub source: Source,
    slot: usize,
}

impl Origin {
    /// A `declare target` variable.
    pub fn declared(name: &str) -> Origin {
        let site = Site { directive: "declare target".into(), names: vec![name.into()], ..Site::default() };
        let site = LazySite { json: Box::default(), parsed: Some(site).into() };
        Source { entry_point: "declare target", site: Some(Arc::new(site)) }.slot(0)
    }

    pub fn name(&self) -> Option<&str> {
        self.source.site()?.names.get(self.slot).map(String::as_str).filter(|name| !name.is_empty())
    }

    /// Such as "`a` (400 bytes at 0x1000)".
    pub fn describe(&self, extent: impl Display) -> String {
        match self.name() {
            Some(name) => format!("`{name}` ({extent})"),
            None => format!("the data ({extent})"),
        }
    }
}
