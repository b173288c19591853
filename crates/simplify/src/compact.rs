//! Drops the variables, objects, labels and functions that nothing mentions, and renumbers the rest.

use heddle_ir::{
    EntityRef, FuncId, Function, Label, Module, Operand, PrimaryMap, SecondaryMap, Service, walk, walk_mut,
};

/// Numbers things in the order in which they are first asked for.
struct Renumbering<K: EntityRef, V> {
    old: PrimaryMap<K, V>,
    new: PrimaryMap<K, V>,
    numbers: SecondaryMap<K, Option<K>>,
}

impl<K: EntityRef, V: Clone> Renumbering<K, V> {
    fn new(old: PrimaryMap<K, V>) -> Self {
        Renumbering { old, new: PrimaryMap::new(), numbers: SecondaryMap::new() }
    }

    fn of(&mut self, key: K) -> K {
        *self.numbers[key].get_or_insert_with(|| self.new.push(self.old[key].clone()))
    }
}

pub fn compact(function: &mut Function) {
    let mut vars = Renumbering::new(std::mem::take(&mut function.vars));
    let mut objects = Renumbering::new(std::mem::take(&mut function.objects));
    let mut labels = Renumbering::<Label, ()>::new((0..function.labels).map(|_| ()).collect());
    function.params.iter_mut().for_each(|param| param.var = vars.of(param.var));
    for stmt in function.body.iter_mut().flatten() {
        stmt.rename(&mut |var| vars.of(var), &mut |object| objects.of(object), &mut |label| labels.of(label));
    }
    (function.vars, function.objects, function.labels) = (vars.new, objects.new, labels.new.len() as u32);
}

pub fn remove_unused_functions(module: &mut Module) {
    let used = used_functions(module);
    let mut numbers = SecondaryMap::<FuncId, Option<FuncId>>::new();
    for (id, function) in std::mem::take(&mut module.functions).into_iter().filter(|(id, _)| used[*id]) {
        numbers[id] = Some(module.functions.push(function));
    }
    let renumber = |id: &mut FuncId| *id = numbers[*id].unwrap_or(*id);
    let renumber_operand = |operand: &mut Operand| {
        if let Operand::Function(id) = operand {
            renumber(id);
        }
    };
    module.initializers.iter_mut().for_each(renumber);
    module.regions.iter_mut().flat_map(|region| &mut region.stages).for_each(|stage| renumber(&mut stage.function));
    let pointers = module.globals.values_mut().flat_map(|global| &mut global.pointers);
    pointers.for_each(|pointer| renumber_operand(&mut pointer.target));
    for body in module.functions.values_mut().filter_map(|function| function.body.as_mut()) {
        walk_mut(body, &mut |stmt| stmt.operands_mut().into_iter().for_each(renumber_operand));
    }
}

fn used_functions(module: &Module) -> SecondaryMap<FuncId, bool> {
    let named = |operand: &Operand| if let Operand::Function(id) = *operand { Some(id) } else { None };
    let is_root = |function: &Function| {
        function.kernel.is_some() || function.service.is_some_and(|it| Service::ROOTS.contains(&it))
    };
    let mut pending = module.initializers.clone();
    pending.extend(module.regions.iter().flat_map(|region| &region.stages).map(|stage| stage.function));
    pending.extend(module.globals.values().flat_map(|global| &global.pointers).filter_map(|it| named(&it.target)));
    pending.extend(module.functions.iter().filter(|(_, function)| is_root(function)).map(|(id, _)| id));
    let mut used = SecondaryMap::new();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut used[id], true) {
            let body = module.functions[id].body.as_deref().unwrap_or_default();
            walk(body, &mut |stmt| pending.extend(stmt.operands().into_iter().filter_map(named)));
        }
    }
    used
}
