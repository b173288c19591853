//! `is_device_ptr`, of which gfortran 12 takes only dummy arguments.

use super::{Program, declarations};
use crate::directive::Model;
use crate::unit::Unit;

/// A `c_ptr` keeps its value in the region. For any other variable the clause means `has_device_addr`.
pub fn respell(unit: &mut Unit, program: &Program) {
    for index in unit.indices(Model::OpenMp).into_iter().filter(|_| unit.options.gcc_major < 13) {
        if !unit.directives[index].is_compute() {
            continue;
        }
        for clause in unit.directives[index].take("is_device_ptr") {
            for item in clause.list().1 {
                let name = match declarations::find(unit, program, program.extents[index].first, &item.to_lowercase()) {
                    Some(declaration) if declaration.has("type(c_ptr)") && !declaration.is_array => "firstprivate",
                    Some(_) => "has_device_addr",
                    None => "is_device_ptr",
                };
                unit.directives[index].add(name, Some(item.to_owned()));
            }
        }
    }
}
