//! Marks the functions of the device library, so that no later phase has to know their names.

use heddle_ir::Service;

pub fn named(name: &str) -> Service {
    match name {
        "aligned_alloc" => Service::Allocate,
        "free" => Service::Free,
        "__heddle_begin_team" => Service::BeginTeam,
        "__heddle_team_size" => Service::TeamSize,
        "__heddle_begin_parallel" => Service::BeginParallel,
        "__heddle_stack_overflow" => Service::StackOverflow,
        "__heddle_fault" => Service::Fault,
        _ => Service::Other,
    }
}
