//! Reads the subscripts of an `einsum`, and fits them to its operands' shapes.

use std::fmt;

use crate::plan::layout::{Labels, Layout, MAX_RANK};
use crate::{Error, ErrorKind, Result};

/// The labels of the indices, in NumPy's order for an implicit output.
const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
/// The label of the last axis that `...` stands for. Earlier ones count up from it.
const ELLIPSIS: u8 = LETTERS.len() as u8;
/// That of an axis of extent 1 along a longer index. An operand is as if it lacked that index.
pub(super) const BROADCAST: u8 = ELLIPSIS + MAX_RANK as u8;

/// The extent of each label.
pub(super) type Extents = [usize; BROADCAST as usize];

/// The subscripts of one operand, or of the output.
#[derive(Default)]
struct Term {
    start: usize,
    /// Labels, each with its position in the text.
    marks: Vec<(u8, usize)>,
}

impl Term {
    fn has(&self, label: u8) -> bool {
        self.marks.iter().any(|&(own, _)| own == label)
    }

    fn letters(&self) -> usize {
        self.marks.len() - usize::from(self.has(ELLIPSIS))
    }

    /// The label and the position of each axis, where `...` stands for `dotted` of them.
    fn axes(&self, dotted: usize) -> impl Iterator<Item = (u8, usize)> {
        self.marks.iter().flat_map(move |&(label, position)| {
            let count = if label == ELLIPSIS { dotted as u8 } else { 1 };
            (label..label + count).rev().map(move |own| (own, position))
        })
    }
}

pub(super) struct Subscripts {
    text: String,
    inputs: Vec<Term>,
    output: Term,
}

/// Subscripts that fit their operands.
pub(super) struct Fitted {
    pub(super) inputs: Vec<Labels>,
    pub(super) output: Labels,
    pub(super) extents: Extents,
}

impl Subscripts {
    /// Positions count characters, from 0.
    pub(super) fn parse(text: &str, operands: usize) -> Result<Self> {
        let mut parsed = Self {
            text: text.into(),
            inputs: Vec::new(),
            output: Term::default(),
        };
        let characters: Vec<char> = text.chars().collect();
        let (mut term, mut position, mut is_output) = (Term::default(), 0, false);
        while position < characters.len() {
            let (mut mark, mut ends_input) = (None, false);
            let length = match characters[position..] {
                [' ', ..] => 1,
                [',', ..] if !is_output => {
                    ends_input = true;
                    1
                }
                ['-', '>', ..] if !is_output => {
                    (ends_input, is_output) = (true, true);
                    2
                }
                ['.', '.', '.', ..] if !term.has(ELLIPSIS) => {
                    mark = Some(ELLIPSIS);
                    3
                }
                _ => {
                    let label = LETTERS.find(characters[position]).map(|label| label as u8);
                    let label = label.ok_or_else(|| parsed.unexpected(position, &characters))?;
                    if is_output {
                        parsed.check_output(&term, (label, position))?;
                    }
                    mark = Some(label);
                    1
                }
            };
            term.marks.extend(mark.map(|label| (label, position)));
            position += length;
            if ends_input {
                parsed.inputs.push(std::mem::take(&mut term));
                term.start = position;
            }
        }
        if !is_output {
            parsed.inputs.push(term);
            term = parsed.implicit_output();
        }
        parsed.output = term;
        if parsed.inputs.len() != operands {
            let terms = parsed.inputs.len();
            let position = parsed.inputs.get(operands).map(|term| term.start);
            let cause = format_args!("there are {terms} terms for {operands} operands");
            return Err(parsed.invalid(position.unwrap_or(characters.len()), cause));
        }
        Ok(parsed)
    }

    fn error(&self, kind: ErrorKind, position: usize, cause: impl fmt::Display) -> Error {
        let text = &self.text;
        let cause = format_args!("at position {position} of the subscripts {text:?}, {cause}");
        Error::new(kind, cause)
    }

    fn invalid(&self, position: usize, cause: impl fmt::Display) -> Error {
        self.error(ErrorKind::InvalidArgument, position, cause)
    }

    fn unexpected(&self, position: usize, characters: &[char]) -> Error {
        let cause = match characters[position..] {
            [',', ..] => "is in the output, which is one term",
            ['-', '>', ..] => "starts a second `->`",
            ['.', '.', '.', ..] => "starts a second `...` in one term",
            _ => "is not a letter from a to z or A to Z, or part of `,`, `->` or `...`",
        };
        self.invalid(position, format_args!("{:?} {cause}", characters[position]))
    }

    fn check_output(&self, so_far: &Term, (label, position): (u8, usize)) -> Result<()> {
        let cause = match so_far.has(label) {
            true => "is in the output twice",
            false if self.inputs.iter().any(|term| term.has(label)) => return Ok(()),
            false => "is in the output, but in no operand",
        };
        Err(self.invalid(position, format_args!("{} {cause}", name(label))))
    }

    /// `...`, and then the letters that occur once.
    fn implicit_output(&self) -> Term {
        let mut counts = [0usize; ELLIPSIS as usize + 1];
        for &(label, _) in self.inputs.iter().flat_map(|term| &term.marks) {
            counts[usize::from(label)] += 1;
        }
        let single = (0..ELLIPSIS).filter(|&label| counts[usize::from(label)] == 1);
        let (labels, start) = ([ELLIPSIS].into_iter().chain(single), self.text.len());
        Term {
            start,
            marks: labels.map(|label| (label, start)).collect(),
        }
    }

    pub(super) fn fit(&self, layouts: &[&Layout]) -> Result<Fitted> {
        let (mut extents, mut inputs, mut most_dotted) = ([1; _], Vec::new(), 0);
        // The shape that gave each label its extent.
        let mut decided_by: [&[usize]; BROADCAST as usize] = [&[]; _];
        for (number, (term, layout)) in self.inputs.iter().zip(layouts).enumerate() {
            let (shape, letters) = (layout.shape(), term.letters());
            let dotted = shape.len().checked_sub(letters);
            let Some(dotted) = dotted.filter(|&dotted| dotted == 0 || term.has(ELLIPSIS)) else {
                let cause =
                    format_args!("operand {number} has {letters} indices, but shape {shape:?}");
                return Err(self.error(ErrorKind::Shape, term.start, cause));
            };
            most_dotted = most_dotted.max(dotted);
            let mut labels = Labels::new();
            for ((label, position), &extent) in term.axes(dotted).zip(shape) {
                let (name, slot) = (name(label), usize::from(label));
                let twin = labels.iter().position(|&earlier| earlier == label);
                if twin.is_some_and(|twin| shape[twin] != extent) {
                    let cause = format_args!("shape {shape:?} has no diagonal along {name}");
                    return Err(self.error(ErrorKind::Shape, position, cause));
                } else if extents[slot] == 1 {
                    (extents[slot], decided_by[slot]) = (extent, shape);
                } else if extent != 1 && extent != extents[slot] {
                    let (known, other) = (extents[slot], decided_by[slot]);
                    let cause = format_args!(
                        "{name} has extent {extent} in shape {shape:?}, but {known} in shape {other:?}"
                    );
                    return Err(self.error(ErrorKind::Shape, position, cause));
                }
                labels.push(label);
            }
            inputs.push(labels);
        }
        for (labels, layout) in inputs.iter_mut().zip(layouts) {
            for (label, &extent) in labels.iter_mut().zip(layout.shape()) {
                if extent != extents[usize::from(*label)] {
                    *label = BROADCAST;
                }
            }
        }
        Ok(Fitted {
            output: self.output_labels(most_dotted)?,
            inputs,
            extents,
        })
    }

    fn output_labels(&self, dotted: usize) -> Result<Labels> {
        let start = self.output.start;
        if dotted > 0 && !self.output.has(ELLIPSIS) {
            let cause = format_args!("the output lacks `...`, which stands for {dotted} axes");
            return Err(self.error(ErrorKind::Shape, start, cause));
        }
        let labels: Labels = self.output.axes(dotted).map(|(label, _)| label).collect();
        if labels.len() > MAX_RANK {
            let rank = labels.len();
            let cause = format_args!("an output of {rank} axes is past the limit of {MAX_RANK}");
            return Err(self.error(ErrorKind::TooLarge, start, cause));
        }
        Ok(labels)
    }
}

fn name(label: u8) -> impl fmt::Display {
    fmt::from_fn(move |f| match LETTERS.as_bytes().get(usize::from(label)) {
        Some(&letter) => write!(f, "index {}", char::from(letter)),
        None => f.write_str("an axis of `...`"),
    })
}
