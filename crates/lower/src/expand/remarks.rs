//! The verdicts that `-fopt-info-omp` prints.

use heddle_ir::{Location, Loop, Sharing};

use super::{Group, Program};
use crate::layout::Layout;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Region,
    Loop,
}

fn hardware(group: Group) -> &'static str {
    match group {
        Group::Solo => "one GPU thread",
        Group::Warp => "a warp",
        Group::Block => "a block",
    }
}

impl Program<'_> {
    /// `layouts` are the versions of a stage's kernel, the preferred one first.
    pub fn note_region(&mut self, location: Location, layouts: &[Layout], has_teams: bool) {
        let describe = |layout: &Layout| {
            let team = if layout.is_openmp { "team" } else { "gang" };
            let teams = if has_teams { format!(" for each {team}") } else { String::new() };
            let threads = if layout.team > layout.thread && layout.thread == Group::Warp {
                " and a warp for each thread"
            } else {
                ""
            };
            format!("{}{teams}{threads}", hardware(layout.team))
        };
        let mut versions: Vec<_> = layouts.iter().map(describe).collect();
        versions.dedup();
        let text = format!("region runs on {}", versions.join(" where its trip counts suit that, else on "));
        // A region's parallel stages say more than its serial ones.
        if has_teams || !self.remarks.contains_key(&(location, Subject::Region)) {
            self.remarks.insert((location, Subject::Region), text);
        }
    }

    pub(super) fn note_loop(&mut self, location: Location, it: &Loop, whole: Group, part: Group) {
        // The program does not have this loop: it is another version of one.
        if location.line == 0 {
            return;
        }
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
        self.remarks.entry((location, Subject::Loop)).or_insert(text);
    }
}
