//! The verdicts that `-fopt-info-omp` prints.

use heddle_ir::{Location, Loop, Sharing};

use super::{Group, Program};
use crate::launch::layout::Layout;

fn hardware(group: Group) -> &'static str {
    match group {
        Group::Solo => "one GPU thread",
        Group::Warp => "a warp",
        Group::Block => "a block",
    }
}

impl Program<'_> {
    /// `is_conditional` says that the kernel serves only some launches.
    pub fn note_region(&mut self, location: Location, layout: &Layout, has_teams: bool, is_conditional: bool) {
        let (team, group) = (if layout.is_openmp { "team" } else { "gang" }, hardware(layout.team));
        let mut text = if has_teams {
            format!("region runs with {group} for each {team}")
        } else {
            format!("region runs on {group}")
        };
        if layout.team == Group::Block && layout.thread == Group::Warp {
            text += " and a warp for each thread";
        }
        if is_conditional {
            text += ", where its trip counts suit that";
        }
        self.remarks.insert((location, text));
    }

    pub(super) fn note_loop(&mut self, location: Location, it: &Loop, whole: Group, part: Group) {
        let levels = match &it.sharing {
            Sharing::OpenMp(clauses) => [
                ("teams", clauses.distribute.is_some()),
                ("threads", clauses.workshare.is_some()),
                ("lanes", part != whole),
            ],
            Sharing::OpenAcc(levels) => [
                ("gangs", levels.gang),
                ("workers", levels.worker && part != whole),
                ("vector lanes", levels.vector && part != whole),
            ],
            Sharing::Auto(_) | Sharing::Sequential => [("", false); 3],
        };
        let names: Vec<_> = levels.iter().filter(|(_, is_used)| *is_used).map(|(name, _)| *name).collect();
        let text = match (&names[..], &it.sharing) {
            ([], Sharing::OpenMp(clauses)) if clauses.simd.is_none() => return,
            ([], Sharing::OpenMp(_)) => "simd loop runs in order: it is short, or the lanes are in use".to_owned(),
            ([], _) => "loop runs in order".to_owned(),
            (names, _) => {
                format!("loop is shared among {}, with {} for each iteration", names.join(" and "), hardware(part))
            }
        };
        self.remarks.insert((location, text));
    }
}
