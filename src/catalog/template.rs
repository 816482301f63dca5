//! A manifest's node that stands for a piece of tree.

use std::ops::RangeInclusive;

use crate::source::Fault;
use crate::source::xml::Element;

/// Stands for the next of the node's children.
const CHILD: &str = "Child";
/// Stands for all of them that no `<Child/>` takes.
const CHILDREN: &str = "Children";

/// A piece of tree, with places for the children that a use of it has.
#[derive(Clone)]
pub(crate) struct Template {
    pub root: Element,
    /// How many `<Child/>` it has, and whether it has `<Children/>`.
    single: usize,
    has_rest: bool,
    /// Its elements, the bytes of their attributes, and how deep they nest.
    pub elements: usize,
    pub bytes: usize,
    pub depth: usize,
}

impl Template {
    pub fn new(root: Element) -> Result<Self, Fault> {
        let (mut single, mut has_rest, mut elements, mut bytes, mut depth) = (0, false, 0, 0, 0);
        let mut pending = vec![(&root, 1)];
        while let Some((element, level)) = pending.pop() {
            let refuse = |cause| Err(Fault::at(element.place, format_args!("<{}/> {cause}", element.tag)));
            match element.tag.as_str() {
                CHILD | CHILDREN if !element.attributes.is_empty() || !element.children.is_empty() => {
                    return refuse("takes no attributes and no children");
                }
                CHILDREN if level == 1 => return refuse("needs a control node around it"),
                CHILDREN if has_rest => return refuse("can be used only once"),
                CHILDREN => has_rest = true,
                CHILD => single += 1,
                _ => {}
            }
            bytes += element.attributes.iter().map(|one| one.name.len() + one.value.len()).sum::<usize>();
            (elements, depth) = (elements + 1, depth.max(level));
            pending.extend(element.children.iter().rev().map(|child| (child, level + 1)));
        }
        Ok(Self { root, single, has_rest, elements, bytes, depth })
    }

    /// How many children a use of it takes.
    pub fn children(&self) -> RangeInclusive<usize> {
        if self.has_rest { self.single + 1..=usize::MAX } else { self.single..=self.single }
    }

    /// The piece of tree with `children` in their places, as a list of its one root. An attribute whose key
    /// `is_unset` is left out.
    pub fn instantiate(&self, children: Vec<Element>, is_unset: &dyn Fn(&str) -> bool) -> Vec<Element> {
        fn fill(
            elements: &[Element],
            given: &mut impl Iterator<Item = Element>,
            rest: usize,
            is_unset: &dyn Fn(&str) -> bool,
        ) -> Vec<Element> {
            let mut filled = Vec::with_capacity(elements.len());
            for element in elements {
                match element.tag.as_str() {
                    CHILD => filled.extend(given.next()),
                    CHILDREN => filled.extend(given.take(rest)),
                    _ => filled.push(Element {
                        tag: element.tag.clone(),
                        attributes: element
                            .attributes
                            .iter()
                            .filter(|one| !one.key().is_some_and(is_unset))
                            .cloned()
                            .collect(),
                        children: fill(&element.children, given, rest, is_unset),
                        ..*element
                    }),
                }
            }
            filled
        }
        let rest = children.len().saturating_sub(self.single);
        fill(std::slice::from_ref(&self.root), &mut children.into_iter(), rest, is_unset)
    }
}
