//! An XML Schema for trees of format 4, with which editors complete and validate them.

use std::fmt::Write;
use std::ops::RangeInclusive;

use quick_xml::escape::escape;

use super::formats::ONLY_FORMAT3;
use super::kind::{Kind, Provider};
use super::node_files::Catalog;
use super::port::{Direction, Form, Port, is_portable};
use crate::blackboard::{Text, Type};
use crate::source::xml::is_name;
use crate::text::printable;
use crate::tree::Category;
use crate::tree::hooks::Hook;

/// The part that is the same for all nodes.
const HEAD: &str = include_str!("xsd/head.xsd");

/// The types of literals in [`HEAD`], each with a sample. A port takes those whose samples it takes.
const LITERALS: [(&str, &str); 6] = [
    ("natural", "2"),
    ("negative", "-1"),
    ("real", "0.5"),
    ("time", "1s"),
    ("boolean", "true"),
    ("status", "SUCCESS"),
];

pub(crate) fn write(catalog: &Catalog) -> String {
    let in_format4 = |kind: &Kind| catalog.own(&kind.id, false).or_else(|| catalog.other(&kind.id));
    let is_outdated = |kind: &Kind| kind.provider == Provider::Standard && ONLY_FORMAT3.contains(&&*kind.id);
    let kinds: Vec<_> = catalog.kinds().filter_map(in_format4).filter(|kind| !is_outdated(kind)).collect();
    let mut xsd = HEAD.trim_end().trim_end_matches("</xs:schema>").to_owned();
    schema(&mut xsd, &kinds, catalog).expect("a String takes every write");
    xsd
}

fn schema(xsd: &mut String, kinds: &[&Kind], catalog: &Catalog) -> std::fmt::Result {
    writeln!(xsd, r#"  <xs:attributeGroup name="hooks">"#)?;
    for (hook, _) in Hook::ALL {
        writeln!(xsd, r#"    <xs:attribute name="{hook}" type="xs:string"/>"#)?;
    }
    writeln!(xsd, "  </xs:attributeGroup>")?;
    let mut constants: Vec<_> = catalog.constants.keys().collect();
    constants.sort();
    // A blank port is one that is left out.
    enumeration(xsd, "constant", constants.into_iter().chain([&Text::new()]))?;
    let ids =
        |is_leaf| kinds.iter().filter(move |kind| kind.category.is_leaf() == is_leaf).map(|kind| &kind.id);
    enumeration(xsd, "leafId", ids(true))?;
    enumeration(xsd, "parentId", ids(false))?;
    writeln!(xsd, r#"  <xs:group name="node"><xs:choice>"#)?;
    writeln!(xsd, r#"    <xs:group ref="explicit"/>"#)?;
    for kind in kinds.iter().filter(|kind| is_name(&kind.id) && Category::from_tag(&kind.id).is_none()) {
        element(xsd, kind)?;
    }
    writeln!(xsd, "  </xs:choice></xs:group>\n</xs:schema>")
}

fn enumeration<'a>(xsd: &mut String, name: &str, values: impl Iterator<Item = &'a Text>) -> std::fmt::Result {
    writeln!(xsd, r#"  <xs:simpleType name="{name}"><xs:restriction base="xs:string">"#)?;
    for value in values {
        writeln!(xsd, r#"    <xs:enumeration value="{}"/>"#, escape(printable(value)))?;
    }
    writeln!(xsd, "  </xs:restriction></xs:simpleType>")
}

fn element(xsd: &mut String, kind: &Kind) -> std::fmt::Result {
    writeln!(xsd, r#"    <xs:element name="{}">{}"#, kind.id, documentation(&kind.description))?;
    writeln!(xsd, "      {}", content(&kind.children))?;
    writeln!(xsd, r#"        <xs:attributeGroup ref="common"/>"#)?;
    let mut names = rustc_hash::FxHashSet::default();
    for port in kind.ports.iter().filter(|port| is_portable(&port.name) && names.insert(&port.name)) {
        let usage = if port.required { r#" use="required""# } else { "" };
        let default = port.default.as_ref().map(|default| format!(" (default: {default})"));
        let description = documentation(&format!("{}{}", port.description, default.unwrap_or_default()));
        let types = format!(r#"<xs:simpleType><xs:union memberTypes="{}"/></xs:simpleType>"#, types(port));
        writeln!(
            xsd,
            r#"        <xs:attribute name="{}"{usage}>{description}{types}</xs:attribute>"#,
            port.name
        )?;
    }
    // A schema has no patterns for attributes' names, so a node that takes `goal.pose.x` takes any.
    let is_open = kind.ports.iter().any(|port| port.form == Form::Message || !is_portable(&port.name));
    let namespace = if is_open { "##any" } else { "##other" };
    writeln!(xsd, r#"        <xs:anyAttribute namespace="{namespace}" processContents="skip"/>"#)?;
    writeln!(xsd, "      </xs:complexType>\n    </xs:element>")
}

fn content(children: &RangeInclusive<usize>) -> String {
    let most = match *children.end() {
        // Otherwise a leaf could not hold a line break.
        0 => return r#"<xs:complexType mixed="true">"#.into(),
        usize::MAX => "unbounded".into(),
        most => most.to_string(),
    };
    format!(r#"<xs:complexType><xs:group ref="node" minOccurs="{}" maxOccurs="{most}"/>"#, children.start())
}

/// The types that the port's value may have.
fn types(port: &Port) -> String {
    let takes = |sample: &str| port.check_literal(&port.with_unit(&sample.into())).is_ok();
    let is_listed = !matches!(port.value_type, Type::Any | Type::Text) || takes("SUCCESS");
    if port.direction == Direction::Output {
        "key blank".into()
    } else if is_listed && !takes("anything") {
        let literals = LITERALS.into_iter().filter(|(_, sample)| takes(sample)).map(|(name, _)| name);
        literals.chain(["key", "constant"]).collect::<Vec<_>>().join(" ")
    } else {
        "xs:string".into()
    }
}

fn documentation(text: &str) -> String {
    match text.trim() {
        "" => String::new(),
        text => format!(
            "<xs:annotation><xs:documentation>{}</xs:documentation></xs:annotation>",
            escape(printable(text))
        ),
    }
}
