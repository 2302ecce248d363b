//! The types of the values that are there now, with guesses from a sample of what they contain.

use crate::abi::Handle;
use crate::feedback::Feedback;
use crate::objects::{Guess, Member, ObjectType, Sort};
use crate::types::Type;
use crate::world::{Element, World};

/// A list of up to this many elements is taken for a record, and a longer one is sampled.
const LARGEST_RECORD: i64 = 16;
const SAMPLED: i64 = 6;
/// How many values are looked at for one variable, and how deep.
const MOST_VISITED: u32 = 100;
const DEEPEST: u32 = 5;

/// Some of the environments, and of the functions in those and in lists, that the region's variables lead to. They
/// stay alive only while one plan is made.
#[derive(Default)]
pub struct Sightings {
    pub environments: Vec<Handle>,
    pub functions: Vec<Element>,
}

const MOST_SIGHTINGS: usize = 48;

impl Sightings {
    pub fn note(&mut self, element: Element, ty: &Type) {
        let is_new = self.functions.iter().all(|it| it.value != element.value);
        if ty.sort() == Some(Sort::Function) && is_new && self.functions.len() < MOST_SIGHTINGS {
            self.functions.push(element);
        }
    }
}

pub struct Observer<'a> {
    world: &'a mut dyn World,
    feedback: &'a mut Feedback,
    visited: u32,
}

impl<'a> Observer<'a> {
    pub fn new(world: &'a mut dyn World, feedback: &'a mut Feedback) -> Self {
        Self { world, feedback, visited: 0 }
    }

    pub fn type_of(&mut self, value: Handle, depth: u32) -> Option<Type> {
        self.visited += 1;
        let slot = self.world.view(value);
        let Type::Object(object) = Type::of(&slot)? else { return Type::of(&slot) };
        let environments = &mut self.feedback.sightings.environments;
        if object.sort == Sort::Environment
            && environments.len() < MOST_SIGHTINGS
            && !environments.contains(&value)
        {
            environments.push(value);
        }
        let guess = match object.sort {
            _ if depth == DEEPEST || self.visited > MOST_VISITED => Guess::Nothing,
            Sort::List => self.contents(value, slot.payload[1], depth),
            Sort::Any | Sort::Strings | Sort::Environment | Sort::Function | Sort::Other => {
                Guess::Nothing
            }
        };
        Some(Type::Object(ObjectType { guess, ..object }))
    }

    fn contents(&mut self, list: Handle, length: i64, depth: u32) -> Guess {
        let is_record = length <= LARGEST_RECORD;
        // The first elements are the likeliest to have been filled in.
        let sample =
            (0..SAMPLED).map(|at| if at < SAMPLED / 2 { at } else { length / SAMPLED * at });
        let positions: Vec<_> = if is_record { (0..length).collect() } else { sample.collect() };
        let members = positions.into_iter().filter_map(|at| self.member(list, at, depth));
        let record = Guess::record(members.collect::<Vec<_>>().into_iter());
        match record.any_element() {
            Some(ty) if !is_record => Guess::each(&ty),
            Some(_) => record,
            None => Guess::Nothing,
        }
    }

    fn member(&mut self, list: Handle, position: i64, depth: u32) -> Option<Member> {
        let element = self.world.element(list, position as usize)?;
        let ty = self.type_of(element.value, depth + 1)?;
        if let Some(name) = element.name {
            self.feedback.members.note(name, &ty);
        }
        let name = element.name;
        self.feedback.sightings.note(element, &ty);
        Some(Member { name, ty })
    }
}
