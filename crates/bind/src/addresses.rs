//! Replaces the addresses that only the runtime knows: in code by loads from cells, in data by relocations.

use std::collections::{BTreeMap, BTreeSet};

use heddle_abi::bindings::{Address, Bindings, HostCopy, Relocation, SharedVariable};
use heddle_import::program::{Linkage, Storage};
use heddle_import::tables::Marker;
use heddle_ir::{
    Access, FuncId, Function, Global, GlobalId, GlobalKind, Module, Op, Operand, Pointer, PrimaryMap, Pure, Stmt, Type,
    Var, symbol, walk_mut,
};

use crate::dispatch::Targets;
use crate::trace::{self, Markers, Tracer};

struct Resolver<'a> {
    globals: &'a mut PrimaryMap<GlobalId, Global>,
    linkage: &'a Linkage,
    targets: &'a Targets,
    tables: &'a BTreeSet<GlobalId>,
    function_names: BTreeMap<FuncId, String>,
    /// The variables that are reached through pointers. Each one's global is now the cell with its address.
    indirect: BTreeMap<GlobalId, Address>,
    /// The cells of functions and tables, by name.
    identities: BTreeMap<String, GlobalId>,
    bindings: Bindings,
}

pub fn resolve(module: &mut Module, linkage: &Linkage, targets: &Targets, tables: &BTreeSet<GlobalId>) -> Bindings {
    let markers = trace::markers(module);
    let implementation = |(&id, marker): (&FuncId, &Marker)| {
        (id, module.function_named(marker.implementation()).expect("the import adds it with the marker"))
    };
    let implementations: BTreeMap<_, _> = markers.iter().map(implementation).collect();
    let mut resolver = Resolver {
        function_names: targets.taken.iter().map(|&id| (id, module.functions[id].name.clone())).collect(),
        globals: &mut module.globals,
        linkage,
        targets,
        tables,
        indirect: BTreeMap::new(),
        identities: BTreeMap::new(),
        bindings: Bindings::default(),
    };
    resolver.globals.keys().for_each(|id| resolver.place_variable(id));
    resolver.globals.keys().for_each(|id| resolver.relocate_data(id));
    for function in module.functions.values_mut() {
        resolver.rewrite(function, &markers, &implementations);
    }
    resolver.bindings
}

fn cell(name: &str) -> Global {
    Global {
        name: format!("heddle.address.{name}"),
        bytes: 8,
        align: 8,
        kind: GlobalKind::Visible,
        ..Global::default()
    }
}

impl Resolver<'_> {
    fn place_variable(&mut self, id: GlobalId) {
        let Global { name, bytes, .. } = &self.globals[id];
        let Some(&storage) = self.linkage.storage.get(name) else { return };
        let (name, bytes) = (name.clone(), *bytes);
        if storage == Storage::CopyOfHost {
            return self.bindings.copies.push(HostCopy { symbol: symbol(&name), name, bytes });
        }
        let old = std::mem::replace(&mut self.globals[id], cell(&name));
        let address = if storage == Storage::Host {
            Address::HostVariable(name)
        } else {
            let has_contents = !old.pointers.is_empty() || old.data.iter().any(|&byte| byte != 0);
            let initial = Global { name: format!("heddle.initial.{name}"), bytes: old.data.len() as u64, ..old };
            let initial_symbol = has_contents.then(|| symbol(&initial.name));
            if has_contents {
                self.globals.push(initial);
            }
            let is_defined = storage == Storage::Shared;
            self.bindings.shared.push(SharedVariable { name, bytes, is_defined, initial_symbol });
            Address::Shared(self.bindings.shared.len() - 1)
        };
        self.relocate(id, 0, address.clone(), 0);
        self.indirect.insert(id, address);
    }

    fn relocate(&mut self, id: GlobalId, offset: u64, target: Address, addend: i64) {
        let global = &mut self.globals[id];
        global.kind = GlobalKind::Visible;
        self.bindings.relocations.push(Relocation { symbol: symbol(&global.name), offset, target, addend });
    }

    fn relocate_data(&mut self, id: GlobalId) {
        // Only objects point to the host's tables. Those of C++ that describe types have names like their tables'.
        let is_table = self.tables.contains(&id);
        let is_object = self.linkage.stores_host_tables && !is_table && !self.globals[id].name.starts_with("_ZT");
        for pointer in std::mem::take(&mut self.globals[id].pointers) {
            let Pointer { offset, target, addend } = pointer;
            let address = match target {
                Operand::Function(function) => match self.host_name(function).filter(|_| !is_table) {
                    Some(name) => Address::Identity(name),
                    None => {
                        let (data, at) = (&mut self.globals[id].data, offset as usize);
                        data.resize(data.len().max(at + 8), 0);
                        let number = self.targets.number(function).wrapping_add_signed(addend);
                        data[at..at + 8].copy_from_slice(&number.to_le_bytes());
                        continue;
                    }
                },
                Operand::Global(table) if is_object && self.tables.contains(&table) => {
                    Address::Identity(self.globals[table].name.clone())
                }
                Operand::Global(variable) if let Some(address) = self.indirect.get(&variable) => address.clone(),
                _ => {
                    self.globals[id].pointers.push(pointer);
                    continue;
                }
            };
            self.relocate(id, offset, address, addend);
        }
    }

    /// `None` if the function's number is its only identity.
    fn host_name(&self, function: FuncId) -> Option<String> {
        self.function_names.get(&function).filter(|name| !self.linkage.private_functions.contains(*name)).cloned()
    }

    fn identity_cell(&mut self, name: String) -> GlobalId {
        if let Some(&id) = self.identities.get(&name) {
            return id;
        }
        let id = self.globals.push(cell(&name));
        self.identities.insert(name.clone(), id);
        self.relocate(id, 0, Address::Identity(name), 0);
        id
    }

    /// Each cell is loaded once, at the function's start, where no store can keep the load in a loop.
    fn rewrite(&mut self, function: &mut Function, markers: &Markers, implementations: &BTreeMap<FuncId, FuncId>) {
        let tracer = (!markers.is_empty()).then(|| Tracer::new(function, markers, self.tables));
        let Some(mut body) = function.body.take() else { return };
        let mut loaded = Vec::<(GlobalId, Var)>::new();
        let mut load = |cell: GlobalId, ty: Type| {
            let known = loaded.iter().find(|&&(it, var)| it == cell && function.vars[var].ty == ty).map(|it| it.1);
            let var = known.unwrap_or_else(|| function.new_var(ty));
            loaded.extend(known.is_none().then_some((cell, var)));
            Operand::Var(var)
        };
        walk_mut(&mut body, &mut |stmt| {
            if let Some(marker) = stmt.callee().filter(|callee| markers.contains_key(callee)) {
                let is_to_host = markers[&marker] == Marker::ToHost && !stmt.results.is_empty();
                match tracer.as_ref().and_then(|it| it.constant_table(stmt.args[1])).filter(|_| is_to_host) {
                    Some((table, offset)) => {
                        let cell = self.identity_cell(self.globals[table].name.clone());
                        (stmt.op, stmt.args) = (Op::Pure(Pure::Add), vec![load(cell, Type::I64), Operand::i64(offset)]);
                    }
                    None => stmt.args[0] = Operand::Function(implementations[&marker]),
                }
            }
            let callee = usize::from(stmt.op == Op::Call);
            for operand in stmt.operands_mut().into_iter().skip(callee) {
                *operand = match *operand {
                    Operand::Global(id) if self.indirect.contains_key(&id) => load(id, Type::Ptr),
                    Operand::Function(id) => match self.host_name(id) {
                        Some(name) => load(self.identity_cell(name), Type::Ptr),
                        None => Operand::Const(Type::Ptr, self.targets.number(id).into()),
                    },
                    other => other,
                };
            }
        });
        let load = |(cell, var)| {
            Stmt::new(vec![var], Op::Load(Access::aligned(8)), vec![Operand::Global(cell)], function.location)
        };
        body.splice(0..0, loaded.into_iter().map(load));
        function.body = Some(body);
    }
}
