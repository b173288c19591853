//! The GPU architectures and PTX versions, and which go together.

/// Each architecture with the lowest PTX version that has it.
const ISAS: &[(u32, u32)] = &[
    (30, 31),
    (32, 40),
    (35, 31),
    (37, 41),
    (50, 40),
    (52, 41),
    (53, 42),
    (60, 50),
    (61, 50),
    (62, 50),
    (70, 60),
    (72, 61),
    (75, 63),
    (80, 70),
    (86, 71),
    (87, 74),
    (88, 90),
    (89, 78),
    (90, 78),
    (100, 86),
    (101, 86),
    (103, 88),
    (110, 90),
    (120, 87),
    (121, 88),
];

const PTX_VERSIONS: &[u32] = &[
    31, 32, 40, 41, 42, 43, 50, 60, 61, 62, 63, 64, 65, 70, 71, 72, 73, 74, 75, 76, 77, 78, 80, 81, 82, 83, 84, 85, 86,
    87, 88, 90,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// 70 for `sm_70`.
    pub isa: u32,
    /// 63 for PTX 6.3.
    pub ptx_version: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetError {
    #[error("unknown GPU architecture '{0}'; the known ones are {known}", known = known_isas())]
    UnknownIsa(String),
    #[error("unknown PTX version '{0}'; the known ones are {known}", known = known_versions())]
    UnknownVersion(String),
    #[error("sm_{isa} needs PTX {needed} or newer, not {}; use -mptx={needed}", dotted(*asked), needed = dotted(*needed))]
    VersionTooOld { isa: u32, asked: u32, needed: u32 },
}

pub(crate) fn dotted(version: u32) -> String {
    format!("{}.{}", version / 10, version % 10)
}

fn known_isas() -> String {
    Target::isas().map(|isa| format!("sm_{isa}")).collect::<Vec<_>>().join(", ")
}

fn known_versions() -> String {
    Target::ptx_versions().map(dotted).collect::<Vec<_>>().join(", ")
}

/// Reads `sm_70` as 70.
pub fn parse_isa(text: &str) -> Result<u32, TargetError> {
    Target::isas().find(|isa| format!("sm_{isa}") == text).ok_or_else(|| TargetError::UnknownIsa(text.into()))
}

/// Reads `6.3` as 63.
pub fn parse_ptx_version(text: &str) -> Result<u32, TargetError> {
    Target::ptx_versions().find(|&it| dotted(it) == text).ok_or_else(|| TargetError::UnknownVersion(text.into()))
}

impl Default for Target {
    fn default() -> Target {
        Target { isa: 70, ptx_version: 60 }
    }
}

impl Target {
    /// Without a version, takes the lowest that the architecture allows, but at least the default's.
    pub fn new(isa: Option<u32>, ptx_version: Option<u32>) -> Result<Target, TargetError> {
        let default = Target::default();
        let isa = isa.unwrap_or(default.isa);
        let needed = Target::lowest_ptx_version(isa).ok_or_else(|| TargetError::UnknownIsa(format!("sm_{isa}")))?;
        match ptx_version.unwrap_or(needed.max(default.ptx_version)) {
            asked if !PTX_VERSIONS.contains(&asked) => Err(TargetError::UnknownVersion(dotted(asked))),
            asked if asked < needed => Err(TargetError::VersionTooOld { isa, asked, needed }),
            ptx_version => Ok(Target { isa, ptx_version }),
        }
    }

    pub fn isas() -> impl DoubleEndedIterator<Item = u32> {
        ISAS.iter().map(|&(isa, _)| isa)
    }

    pub fn ptx_versions() -> impl DoubleEndedIterator<Item = u32> {
        PTX_VERSIONS.iter().copied()
    }

    pub fn lowest_ptx_version(isa: u32) -> Option<u32> {
        ISAS.iter().find(|&&(known, _)| known == isa).map(|&(_, version)| version)
    }

    /// The newest known architecture whose code runs on this one.
    pub fn nearest_isa(isa: u32) -> Option<u32> {
        Target::isas().rfind(|&known| known <= isa)
    }

    /// Whether shuffles, votes and barriers name the lanes that take part.
    pub(crate) fn has_sync_forms(self) -> bool {
        self.ptx_version >= 60
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_version_is_the_lowest_but_at_least_6_0() {
        let version = |isa| Target::new(isa, None).unwrap().ptx_version;
        assert_eq!([None, Some(30), Some(75), Some(80), Some(90)].map(version), [60, 60, 63, 70, 78]);
    }

    #[test]
    fn an_impossible_pair_names_the_version_needed() {
        let error = Target::new(Some(80), Some(63)).unwrap_err();
        assert_eq!(error.to_string(), "sm_80 needs PTX 7.0 or newer, not 6.3; use -mptx=7.0");
    }

    #[test]
    fn names_are_read_exactly() {
        assert_eq!((parse_isa("sm_86"), parse_ptx_version("3.1")), (Ok(86), Ok(31)));
        assert!(["sm_71", "70", "sm_070", ""].iter().all(|text| parse_isa(text).is_err()));
        assert!(["6.9", "6", "63"].iter().all(|text| parse_ptx_version(text).is_err()));
        assert_eq!([20, 71, 999].map(Target::nearest_isa), [None, Some(70), Some(121)]);
    }
}
