//! A `std::string` that holds a literal. The literal's address stands for the text until something
//! writes there.

use super::run::Run;
use super::value::{Atom, Value};
use crate::api::StringLayout;
use crate::snapshot::{POINTER_BYTES, Type};

impl Run<'_> {
    pub fn make_string(&mut self, layout: StringLayout, strings: &Value, text: &Value) {
        let text =
            text.map(|atom| if self.literal(atom).is_some() { atom.clone() } else { Atom::Opaque });
        let bytes = Atom::Int(layout.words() * i64::from(POINTER_BYTES));
        self.fill(strings, &Value::OPAQUE, &bytes.into());
        for word in 0..layout.text_words() {
            self.store(&at_word(strings, word), &text, POINTER_BYTES, Type::Pointer);
        }
    }

    /// The address of the text, which is a literal's if no word that leads to it has changed.
    pub fn string_text(&mut self, layout: StringLayout, strings: &Value) -> Value {
        (0..layout.text_words())
            .map(|word| self.load_from(&at_word(strings, word), POINTER_BYTES, Type::Pointer))
            .collect()
    }
}

fn at_word(strings: &Value, word: i64) -> Value {
    let bytes = word * i64::from(POINTER_BYTES);
    strings.map(|atom| match atom {
        Atom::Address(base, offset) => {
            Atom::Address(base.clone(), offset.and_then(|offset| offset.checked_add(bytes)))
        }
        _ if word == 0 => atom.clone(),
        _ => Atom::Opaque,
    })
}
