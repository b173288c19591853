//! Reads `forms.txt`, and makes a kernel of each form.

use std::collections::BTreeMap;

const INPUT_NAMES: [&str; 4] = ["a", "b", "c", "e"];

pub struct Form {
    /// Its line in the table, which names its answers.
    pub name: String,
    pub result: String,
    pub inputs: Vec<String>,
    code: String,
    pub tolerance: Option<Tolerance>,
}

#[derive(Clone, Copy)]
pub struct Tolerance {
    pub relative: f64,
    pub floor: f64,
}

pub struct Module {
    directives: &'static str,
    pub forms: Vec<Form>,
}

pub fn modules() -> Vec<Module> {
    let (mut modules, mut variables) = (Vec::<Module>::new(), BTreeMap::new());
    for line in include_str!("forms.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(directives) = line.strip_prefix("@ ") {
            modules.push(Module { directives, forms: Vec::new() });
        } else if let Some((variable, words)) = line.split_once(" = ") {
            variables.insert(variable, words);
        } else {
            let mut lines = vec![line.to_owned()];
            for (variable, words) in variables.iter().filter(|(variable, _)| line.contains(*variable)) {
                let choices =
                    |line: String| words.split(' ').map(move |it| line.replace(variable, it.trim_matches('-')));
                lines = lines.into_iter().flat_map(choices).collect();
            }
            modules.last_mut().unwrap().forms.extend(lines.iter().map(|line| Form::parse(line)));
        }
    }
    modules
}

impl Module {
    /// The kernel of form `n` is named `kn`.
    pub fn ptx(&self) -> String {
        let kernel = |(index, form): (usize, &Form)| {
            include_str!("kernel.ptx").replace("NAME", &format!("k{index}")).replace("BODY", &form.body())
        };
        let kernels: String = self.forms.iter().enumerate().map(kernel).collect();
        format!("{}\n{}{kernels}", self.directives.replace(" .", "\n."), include_str!("module.ptx"))
    }
}

/// The type in which a value lies in memory.
fn stored(ty: &str) -> &str {
    match ty {
        "count" | "lane" | "clamp" => "b32",
        "angle" => "f32",
        "f16" | "s8" | "u8" => "b16",
        _ => ty,
    }
}

impl Form {
    fn parse(line: &str) -> Form {
        let columns: Vec<&str> = line.split(" | ").collect();
        let mut types = columns[0].split(' ').map(str::to_owned);
        let tolerance = columns.get(2).and_then(|column| column.split_once(' ')).map(|(bits, floor)| Tolerance {
            relative: 0.5f64.powi(bits.parse().unwrap()),
            floor: floor.parse().unwrap(),
        });
        let (name, result) = (columns[..2].join(" | "), types.next().unwrap());
        Form { name, result, inputs: types.collect(), code: columns[1].into(), tolerance }
    }

    fn body(&self) -> String {
        let load = |(index, (ty, name)): (usize, (&String, &str))| match stored(ty) {
            "pred" => {
                format!(".reg .pred {name}; ld.global.u32 t0, [inputs+{}]; setp.ne.u32 {name}, t0, 0;\n", 8 * index)
            }
            ty => format!(".reg .{ty} {name}; ld.global.{ty} {name}, [inputs+{}];\n", 8 * index),
        };
        let loads: String = self.inputs.iter().zip(INPUT_NAMES).enumerate().map(load).collect();
        let ty = stored(&self.result);
        let store = match ty {
            "pred" => "selp.u32 t0, 1, 0, d; st.global.u32 [inputs+32], t0;".into(),
            _ => format!("st.global.{ty} [inputs+32], d;"),
        };
        format!("{loads}.reg .{ty} d;\n{}{}\n{store}", self.code, if self.code.ends_with(";}") { "" } else { ";" })
    }
}
