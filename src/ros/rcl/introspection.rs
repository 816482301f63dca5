//! The layout of messages, read from their introspection type support.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Arc;
use std::{fmt, ptr};

use parking_lot::Mutex;
use r2r_rcl::{
    rosidl_message_type_support_t, rosidl_runtime_c__String, rosidl_runtime_c__U16String,
    rosidl_typesupport_introspection_c__MessageMember as Member,
    rosidl_typesupport_introspection_c__MessageMembers as Members,
};

use super::{Error, Result, TypeName, items, text};
use crate::blackboard::{Shape, Text};

/// C has no empty structs, so rosidl gives this field to a message that has none.
const PLACEHOLDER: &str = "structure_needs_at_least_one_member";

// `describe` matches on the numbers of the types of field, so a ROS that numbers them otherwise must not build.
const _: () = {
    use r2r_rcl::rosidl_typesupport_introspection_c_field_types::*;
    assert!(
        rosidl_typesupport_introspection_c__ROS_TYPE_FLOAT as u8 == 1
            && rosidl_typesupport_introspection_c__ROS_TYPE_BOOLEAN as u8 == 6
            && rosidl_typesupport_introspection_c__ROS_TYPE_STRING as u8 == 16
            && rosidl_typesupport_introspection_c__ROS_TYPE_MESSAGE as u8 == 18
    );
};

/// A message type. Each is described once, and lives for ever.
pub struct MessageType {
    shape: Arc<Shape>,
    fields: Vec<Field>,
    pub(super) members: &'static Members,
}

// SAFETY: the raw pointers lead to static tables that no longer change.
unsafe impl Send for MessageType {}
// SAFETY: as above.
unsafe impl Sync for MessageType {}

/// A field of a message type.
#[derive(Debug)]
pub struct Field {
    /// Its name.
    pub name: Text,
    /// What it holds.
    pub kind: FieldType,
    pub(super) offset: usize,
    pub(super) sequence: Option<SequenceAccess>,
}

/// The functions of a field that is a sequence. Its struct differs between releases of ROS, and between types of item.
#[derive(Clone, Copy, Debug)]
pub(super) struct SequenceAccess {
    pub size: unsafe extern "C" fn(*const c_void) -> usize,
    pub item: unsafe extern "C" fn(*const c_void, usize) -> *const c_void,
    /// Replaces the items with so many default ones.
    pub resize: unsafe extern "C" fn(*mut c_void, usize) -> bool,
}

/// The type of a field, or of an item of one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FieldType {
    /// The type of the value, or of each item.
    pub element: ItemType,
    /// How many there are.
    pub length: FieldLength,
}

/// A type that is not a list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ItemType {
    /// `bool`.
    Bool,
    /// An integer or a real number.
    Number(NumberType),
    /// `string`, with its bound in bytes.
    String(Option<usize>),
    /// `wstring`, with its bound in UTF-16 units.
    WideString(Option<usize>),
    /// A nested message.
    Message(&'static MessageType),
}

/// A numeric type. `byte` and `char` are `U8`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum NumberType {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

/// Whether a field is a list, and how long.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldLength {
    /// Not a list.
    Single,
    /// Exactly so many items.
    Fixed(usize),
    /// At most so many items.
    Bounded(usize),
    /// Any number of items.
    Unbounded,
}

impl MessageType {
    /// Loads a type such as `geometry_msgs/msg/Pose`.
    pub fn load(name: &str) -> Result<&'static Self> {
        Self::part(&TypeName::find(name, "msg")?, "")
    }

    /// Loads the message that `suffix`, such as `_Request`, names within an interface.
    pub(super) fn part(name: &TypeName, suffix: &str) -> Result<&'static Self> {
        static DESCRIBED: Mutex<Described> = Mutex::new(BTreeMap::new());
        let mut described = DESCRIBED.lock();
        let handle = name.handle("rosidl_typesupport_introspection_c", "message", suffix)?;
        // SAFETY: the handle is of introspection type support.
        unsafe { describe(handle, &mut described) }
    }

    /// The full name.
    pub fn name(&self) -> &str {
        &self.shape.type_name
    }

    /// The shape that all values read from messages of this type share.
    pub fn shape(&self) -> &Arc<Shape> {
        &self.shape
    }

    /// The fields, in order.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The index of a field.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }
}

type Described = BTreeMap<usize, &'static MessageType>;

/// # Safety
/// `handle` is introspection type support, from a library that stays loaded.
unsafe fn describe(
    handle: *const rosidl_message_type_support_t,
    described: &mut Described,
) -> Result<&'static MessageType> {
    // SAFETY: the data of such a handle is its static table of members, whose nested handles are of the same kind.
    unsafe {
        let members = &*(*handle).data.cast::<Members>();
        let address = ptr::from_ref(members).addr();
        if let Some(known) = described.get(&address) {
            return Ok(known);
        }
        let type_name = format!(
            "{}/{}",
            text(members.message_namespace_).replace("__", "/"),
            text(members.message_name_)
        );
        let mut fields = Vec::new();
        for member in items(members.members_, members.member_count_ as usize) {
            let name = text(member.name_);
            let bound = Some(member.string_upper_bound_).filter(|bound| *bound > 0);
            let element = match member.type_id_ {
                1 => ItemType::Number(NumberType::F32),
                2 => ItemType::Number(NumberType::F64),
                6 => ItemType::Bool,
                7 | 8 => ItemType::Number(NumberType::U8),
                4 | 9 => ItemType::Number(NumberType::I8),
                5 | 10 => ItemType::Number(NumberType::U16),
                11 => ItemType::Number(NumberType::I16),
                12 => ItemType::Number(NumberType::U32),
                13 => ItemType::Number(NumberType::I32),
                14 => ItemType::Number(NumberType::U64),
                15 => ItemType::Number(NumberType::I64),
                16 => ItemType::String(bound),
                17 => ItemType::WideString(bound),
                18 => ItemType::Message(describe(member.members_, described)?),
                _ => {
                    return Err(Error(format!(
                        "`{name}` of `{type_name}` is a long double, which is not supported"
                    )));
                }
            };
            if name != PLACEHOLDER {
                let kind = FieldType { element, length: length(member) };
                fields.push(Field {
                    name: name.into(),
                    kind,
                    offset: member.offset_ as usize,
                    sequence: sequence(member),
                });
            }
        }
        let shape = Shape {
            type_name: type_name.into(),
            fields: fields.iter().map(|field| field.name.clone()).collect(),
        };
        let ty = Box::leak(Box::new(MessageType { shape: Arc::new(shape), fields, members }));
        described.insert(address, ty);
        Ok(ty)
    }
}

fn sequence(member: &Member) -> Option<SequenceAccess> {
    Some(SequenceAccess {
        size: member.size_function?,
        item: member.get_const_function?,
        resize: member.resize_function?,
    })
}

fn length(member: &Member) -> FieldLength {
    match (member.is_array_, member.is_upper_bound_, member.array_size_) {
        (false, ..) => FieldLength::Single,
        (true, true, bound) => FieldLength::Bounded(bound),
        (true, false, 0) => FieldLength::Unbounded,
        (true, false, size) => FieldLength::Fixed(size),
    }
}

impl FieldType {
    /// One value of `element`.
    pub fn single(element: ItemType) -> Self {
        Self { element, length: FieldLength::Single }
    }

    /// The type, if this is one message.
    pub fn message(self) -> Option<&'static MessageType> {
        match self {
            Self { element: ItemType::Message(ty), length: FieldLength::Single } => Some(ty),
            _ => None,
        }
    }
}

impl ItemType {
    pub(super) fn size(self) -> usize {
        match self {
            Self::Bool | Self::Number(NumberType::I8 | NumberType::U8) => 1,
            Self::Number(NumberType::I16 | NumberType::U16) => 2,
            Self::Number(NumberType::I32 | NumberType::U32 | NumberType::F32) => 4,
            Self::Number(NumberType::I64 | NumberType::U64 | NumberType::F64) => 8,
            Self::String(_) => size_of::<rosidl_runtime_c__String>(),
            Self::WideString(_) => size_of::<rosidl_runtime_c__U16String>(),
            Self::Message(ty) => ty.members.size_of_,
        }
    }
}

impl PartialEq for MessageType {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

impl fmt::Debug for MessageType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// As a `.msg` file spells it.
impl fmt::Display for FieldType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.element {
            ItemType::Bool => "bool",
            ItemType::Number(NumberType::I8) => "int8",
            ItemType::Number(NumberType::U8) => "uint8",
            ItemType::Number(NumberType::I16) => "int16",
            ItemType::Number(NumberType::U16) => "uint16",
            ItemType::Number(NumberType::I32) => "int32",
            ItemType::Number(NumberType::U32) => "uint32",
            ItemType::Number(NumberType::I64) => "int64",
            ItemType::Number(NumberType::U64) => "uint64",
            ItemType::Number(NumberType::F32) => "float32",
            ItemType::Number(NumberType::F64) => "float64",
            ItemType::String(_) => "string",
            ItemType::WideString(_) => "wstring",
            ItemType::Message(ty) => ty.name(),
        })?;
        if let ItemType::String(Some(bound)) | ItemType::WideString(Some(bound)) = self.element {
            write!(f, "<={bound}")?;
        }
        match self.length {
            FieldLength::Single => Ok(()),
            FieldLength::Fixed(size) => write!(f, "[{size}]"),
            FieldLength::Bounded(bound) => write!(f, "[<={bound}]"),
            FieldLength::Unbounded => f.write_str("[]"),
        }
    }
}
