//! The words after an opcode's name, which the rules take one by one.

use heddle_ptx::{Class, Space, Type};

use super::Decoded;

#[derive(Default)]
pub struct Modifiers<'a>(Vec<&'a str>);

impl<'a> Modifiers<'a> {
    /// Gives the opcode's name.
    pub fn start(&mut self, opcode: &'a str) -> &'a str {
        let mut words = opcode.split('.');
        let name = words.next().unwrap_or_default();
        self.0.clear();
        self.0.extend(words);
        name
    }

    pub fn take_map<T>(&mut self, meaning: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (position, value) = self.0.iter().enumerate().find_map(|(at, word)| Some((at, meaning(word)?)))?;
        self.0.remove(position);
        Some(value)
    }

    pub fn take_index(&mut self, choices: &[&str]) -> Option<usize> {
        self.take_map(|word| choices.iter().position(|choice| *choice == word))
    }

    pub fn take_any(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        self.take_index(choices).map(|index| choices[index])
    }

    pub fn require(&mut self, choices: &[&'static str]) -> Decoded<&'static str> {
        self.take_any(choices).ok_or_else(|| format!("expected one of .{}", choices.join(" .")))
    }

    pub fn take(&mut self, word: &str) -> bool {
        self.take_index(&[word]).is_some()
    }

    pub fn take_space(&mut self) -> Option<Space> {
        self.take_map(Space::from_name)
    }

    pub fn take_type(&mut self) -> Decoded<Type> {
        self.take_map(Type::from_name).ok_or_else(|| "its type is missing or not supported".into())
    }

    /// A type that instructions compute with: no byte, and no half.
    pub fn take_arithmetic_type(&mut self) -> Decoded<Type> {
        match self.take_type()? {
            Type { bits: 8, .. } | Type { class: Class::Float, bits: 16 } => Err("its type is not supported".into()),
            ty => Ok(ty),
        }
    }

    pub fn take_vector_length(&mut self) -> usize {
        self.take_index(&["v2", "v4"]).map_or(1, |index| 2 << index)
    }

    pub fn has_float_type(&self) -> bool {
        self.0.iter().any(|word| matches!(*word, "f32" | "f64"))
    }

    pub fn finish(&self) -> Decoded {
        self.0.first().map_or(Ok(()), |word| Err(format!("`.{word:.40}` is not supported here")))
    }
}
