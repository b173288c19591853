//! The names of packages in the distribution at hand.

use std::fs;
use std::path::Path;

#[derive(Clone, Copy)]
pub enum Package {
    C,
    Cxx,
    Fortran,
    PluginHeaders,
    GmpHeaders,
    Llvm,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Family {
    Debian,
    Fedora,
    /// RHEL and its rebuilds, where a new GCC comes as a toolset.
    Enterprise,
    Suse,
    Arch,
    Conda,
}

/// The GCC that a package must fit.
#[derive(Clone, Copy)]
pub struct Gcc<'a> {
    pub major: u32,
    pub cc1: &'a Path,
}

/// Such as "install libgmp-dev with apt".
pub fn advice(package: Package, gcc: Option<Gcc>) -> String {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let is_conda = gcc.is_some_and(|it| it.cc1.to_string_lossy().contains("-conda-"));
    match is_conda.then_some(Family::Conda).or(family(&release)) {
        Some(family) => format!("install {} with {}", name(family, package, gcc), tool(family)),
        None => {
            let [debian, fedora] = [Family::Debian, Family::Fedora].map(|family| name(family, package, gcc));
            format!("install what Debian calls {debian} and Fedora {fedora}")
        }
    }
}

fn family(os_release: &str) -> Option<Family> {
    let value = |key| os_release.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
    [value("ID="), value("ID_LIKE=")].join(" ").split([' ', '"', '\'']).find_map(|id| match id {
        "debian" | "ubuntu" => Some(Family::Debian),
        "rhel" | "centos" => Some(Family::Enterprise),
        "fedora" => Some(Family::Fedora),
        "suse" | "opensuse" | "sles" => Some(Family::Suse),
        "arch" => Some(Family::Arch),
        _ => None,
    })
}

fn tool(family: Family) -> &'static str {
    match family {
        Family::Debian => "apt",
        Family::Fedora | Family::Enterprise => "dnf",
        Family::Suse => "zypper",
        Family::Arch => "pacman",
        Family::Conda => "conda, from conda-forge",
    }
}

fn name(family: Family, package: Package, gcc: Option<Gcc>) -> String {
    let major = gcc.map_or(String::new(), |it| it.major.to_string());
    let dashed = gcc.map_or(String::new(), |it| format!("-{}", it.major));
    let toolset = match gcc {
        _ if family != Family::Enterprise => String::new(),
        Some(it) if !it.cc1.starts_with("/opt/rh") => String::new(),
        Some(it) => format!("gcc-toolset-{}-", it.major),
        None => "gcc-toolset-14-".into(),
    };
    let of_red_hat = |name| format!("{toolset}{name}");
    let [debian, red_hat, suse, arch, conda] = match package {
        Package::C => ["gcc".into(), of_red_hat("gcc"), "gcc14".into(), "gcc".into(), "gcc".into()],
        Package::Cxx => {
            [format!("g++{dashed}"), of_red_hat("gcc-c++"), format!("gcc{major}-c++"), "gcc".into(), "gxx".into()]
        }
        Package::Fortran => [
            format!("gfortran{dashed}"),
            of_red_hat("gcc-gfortran"),
            format!("gcc{major}-fortran"),
            "gcc-fortran".into(),
            "gfortran".into(),
        ],
        Package::PluginHeaders => [
            format!("gcc{dashed}-plugin-dev"),
            of_red_hat("gcc-plugin-devel"),
            format!("gcc{major}-devel"),
            "gcc".into(),
            "gcc".into(),
        ],
        Package::GmpHeaders => ["libgmp-dev", "gmp-devel", "gmp-devel", "gmp", "gmp"].map(String::from),
        Package::Llvm => ["libllvm19", "llvm-libs", "libLLVM19", "llvm-libs", "libllvm19"].map(String::from),
    };
    match family {
        Family::Debian => debian,
        Family::Fedora | Family::Enterprise => red_hat,
        Family::Suse => suse,
        Family::Arch => arch,
        Family::Conda => conda,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rebuild_of_rhel_gets_its_toolsets_packages() {
        let family = family("NAME=\"Rocky Linux\"\nID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n").unwrap();
        let gcc = Gcc { major: 13, cc1: Path::new("/opt/rh/gcc-toolset-13/root/usr/libexec/cc1") };
        assert_eq!(name(family, Package::PluginHeaders, Some(gcc)), "gcc-toolset-13-gcc-plugin-devel");
        assert_eq!(name(Family::Debian, Package::Cxx, Some(gcc)), "g++-13");
    }

    #[test]
    fn an_unknown_distribution_is_none() {
        assert_eq!(family("ID=nixos\nVERSION_ID=debian"), None);
    }
}
