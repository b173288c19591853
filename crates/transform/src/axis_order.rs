//! Puts the axis along which most accesses are adjacent innermost, where lanes will run along it.
//!
//! Only for nests whose iterations may go to anyone in any order. The nest's last iteration stays its last.

use heddle_analysis::definitions::Definitions;
use heddle_analysis::estimate::adjacent_accesses;
use heddle_analysis::facts::is_wide;
use heddle_analysis::freedom::Freedom;
use heddle_analysis::survey::Surroundings;
use heddle_ir::{Function, Loop, any_stmt, rewrite_loops};

pub fn run(function: &mut Function, around: Surroundings) {
    if !any_stmt(function.stmts(), |stmt| stmt.as_loop().is_some_and(|it| it.axes.len() > 1)) {
        return;
    }
    let (definitions, freedom) =
        (Definitions::of(function), Freedom::for_reordering(around, function, function.stmts()));
    // Of those that are best, it is the innermost.
    let fastest =
        |it: &Loop| (0..it.axes.len()).max_by_key(|&at| adjacent_accesses(&definitions, &it.body, it.axes[at].var));
    rewrite_loops(
        function,
        |_, _, it| (it.axes.len() > 1 && is_wide(it) && freedom.may_reorder(it)).then(|| fastest(it))?,
        |_, it, axis| it.axes[axis..].rotate_left(1),
    );
}
