//! Messages in their C layout, and access to their parts.
//!
//! Each access is checked against the type, and panics like a slice's index if the caller got the type wrong.
//! No layout is assumed: offsets come from the type support, and strings' structs from the bindings.

use std::alloc::{self, Layout};
use std::borrow::Cow;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr;

use r2r_rcl::*;

use super::introspection::SequenceAccess;
use super::{FieldLength, FieldType, ItemType, MessageType, NumberType, items};
use crate::blackboard::Value;

/// A message as rcl takes and gives it.
pub struct Native {
    ty: &'static MessageType,
    data: *mut u8,
}

// SAFETY: a message owns all that it points to, and changes only through `&mut`.
unsafe impl Send for Native {}
// SAFETY: as above.
unsafe impl Sync for Native {}

impl Native {
    /// A message whose fields have their default values.
    pub fn new(ty: &'static MessageType) -> Self {
        // SAFETY: no C struct is empty. The init function expects zeroed memory of the struct's size.
        unsafe {
            let data = alloc::alloc_zeroed(layout(ty));
            if data.is_null() {
                alloc::handle_alloc_error(layout(ty));
            }
            let init = ty.members.init_function.expect("rosidl generates an init function");
            init(data.cast(), rosidl_runtime_c__message_initialization::ROSIDL_RUNTIME_C_MSG_INIT_ALL);
            Self { ty, data }
        }
    }

    /// The message's type.
    pub fn ty(&self) -> &'static MessageType {
        self.ty
    }

    /// The whole message, to read.
    pub fn view(&self) -> View<'_> {
        View {
            kind: FieldType::single(ItemType::Message(self.ty)),
            data: self.data,
            sequence: None,
            message: PhantomData,
        }
    }

    /// The whole message, to write.
    pub fn slot(&mut self) -> MessageSlot<'_> {
        MessageSlot(self.view())
    }

    /// The message's address, for a C function that expects one of type `ty`.
    pub(super) fn as_ptr(&self, ty: &MessageType) -> *mut c_void {
        assert_eq!(self.ty, ty);
        self.data.cast()
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        // SAFETY: `new` allocated and initialised the message.
        unsafe {
            finalise(self.ty, self.data);
            alloc::dealloc(self.data, layout(self.ty));
        }
    }
}

/// # Safety
/// `data` is a message of type `ty`, which is not used again.
unsafe fn finalise(ty: &MessageType, data: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe { ty.members.fini_function.expect("rosidl generates a fini function")(data.cast()) }
}

fn layout(ty: &MessageType) -> Layout {
    Layout::from_size_align(ty.members.size_of_, align_of::<u128>()).expect("the size is that of a C struct")
}

/// A part of a message, to read.
#[derive(Clone, Copy)]
pub struct View<'a> {
    kind: FieldType,
    /// Points to an initialised value of `kind`.
    data: *mut u8,
    sequence: Option<SequenceAccess>,
    message: PhantomData<&'a Native>,
}

impl<'a> View<'a> {
    /// The type of this part.
    pub fn kind(self) -> FieldType {
        self.kind
    }

    /// A field of this message.
    pub fn field(self, index: usize) -> Self {
        let field = &self.kind.message().expect("only a message has fields").fields()[index];
        Self {
            kind: field.kind,
            data: self.data.wrapping_add(field.offset),
            sequence: field.sequence,
            ..self
        }
    }

    /// The items of this list.
    pub fn items(self) -> impl ExactSizeIterator<Item = View<'a>> {
        let (first, count) = self.extent();
        (0..count).map(move |index| self.item_at(first, index))
    }

    /// An item of this list.
    pub fn item(self, index: usize) -> Option<Self> {
        let (first, count) = self.extent();
        (index < count).then(|| self.item_at(first, index))
    }

    /// The items, if this is a list of bytes.
    pub fn bytes(self) -> Option<&'a [u8]> {
        (self.kind.element == ItemType::Number(NumberType::U8) && self.kind.length != FieldLength::Single)
            .then(|| {
                let (first, count) = self.extent();
                // SAFETY: these are the list's items, borrowed with the message.
                unsafe { items(first, count) }
            })
    }

    /// This string, which is copied only if it is not UTF-8.
    pub fn text(self) -> Cow<'a, str> {
        assert!(matches!((self.kind.length, self.kind.element), (FieldLength::Single, ItemType::String(_))));
        // SAFETY: it is a string, whose bytes are borrowed with the message.
        String::from_utf8_lossy(unsafe {
            let string = &*self.data.cast::<rosidl_runtime_c__String>();
            items(string.data.cast(), string.size)
        })
    }

    /// This boolean, number or string.
    pub fn scalar(self) -> Value {
        assert_eq!(self.kind.length, FieldLength::Single);
        let data = self.data;
        // SAFETY: each arm reads the C type of its element.
        unsafe {
            match self.kind.element {
                ItemType::Bool => Value::Bool(*data != 0),
                ItemType::Number(NumberType::I8) => data.cast::<i8>().read().into(),
                ItemType::Number(NumberType::U8) => data.read().into(),
                ItemType::Number(NumberType::I16) => data.cast::<i16>().read().into(),
                ItemType::Number(NumberType::U16) => data.cast::<u16>().read().into(),
                ItemType::Number(NumberType::I32) => data.cast::<i32>().read().into(),
                ItemType::Number(NumberType::U32) => data.cast::<u32>().read().into(),
                ItemType::Number(NumberType::I64) => data.cast::<i64>().read().into(),
                ItemType::Number(NumberType::U64) => data.cast::<u64>().read().into(),
                ItemType::Number(NumberType::F32) => data.cast::<f32>().read().into(),
                ItemType::Number(NumberType::F64) => data.cast::<f64>().read().into(),
                ItemType::String(_) => self.text().as_ref().into(),
                ItemType::WideString(_) => {
                    let string = &*data.cast::<rosidl_runtime_c__U16String>();
                    String::from_utf16_lossy(items(string.data, string.size)).into()
                }
                ItemType::Message(ty) => panic!("{ty:?} is not a scalar"),
            }
        }
    }

    /// The first item of this list, and the number of items.
    fn extent(self) -> (*mut u8, usize) {
        match (self.kind.length, self.sequence) {
            (FieldLength::Fixed(size), _) => (self.data, size),
            // SAFETY: these are the field's own functions.
            (_, Some(SequenceAccess { size, item, .. })) => match unsafe { size(self.data.cast()) } {
                0 => (ptr::null_mut(), 0),
                // SAFETY: as above, and there is a first item.
                count => (unsafe { item(self.data.cast(), 0) }.cast_mut().cast(), count),
            },
            _ => panic!("{} is not a list", self.kind),
        }
    }

    fn item_at(self, first: *mut u8, index: usize) -> Self {
        let element = self.kind.element;
        Self {
            kind: FieldType::single(element),
            data: first.wrapping_add(index * element.size()),
            sequence: None,
            ..self
        }
    }
}

/// A part of a message, to write. It borrows the message exclusively.
pub struct MessageSlot<'a>(View<'a>);

impl<'a> MessageSlot<'a> {
    /// The same part, for a shorter time.
    pub fn reborrow(&mut self) -> MessageSlot<'_> {
        MessageSlot(self.0)
    }

    /// A field of this message.
    pub fn field(self, index: usize) -> Self {
        Self(self.0.field(index))
    }

    /// An item of this list. A sequence that is too short grows by default items.
    pub fn item(mut self, index: usize) -> Self {
        let (_, count) = self.0.extent();
        if index >= count {
            self.grow(index.checked_add(1).expect("a list cannot be that long"));
        }
        Self(self.0.item(index).expect("the list has grown"))
    }

    /// Replaces this sequence's items with `count` default ones. An array must have that length, and is left as it is.
    pub fn resize(&mut self, count: usize) {
        if self.0.kind.length == FieldLength::Fixed(count) {
            return;
        }
        let resize = self.0.sequence.expect("only a sequence can change its length").resize;
        assert!(count <= isize::MAX as usize / self.0.kind.element.size(), "a list cannot be that long");
        // SAFETY: this is the field's own function, and its product of count and size cannot overflow.
        assert!(unsafe { resize(self.0.data.cast(), count) }, "out of memory");
        if let element @ (ItemType::Bool | ItemType::Number(_)) = self.0.kind.element
            && count > 0
        {
            // SAFETY: the sequence has that many items, which rosidl leaves uninitialised.
            unsafe { self.0.extent().0.write_bytes(0, count * element.size()) }
        }
    }

    /// rosidl can only replace all items, so the old ones are moved out and back.
    fn grow(&mut self, count: usize) {
        assert!(self.0.sequence.is_some(), "only a sequence can change its length");
        let ((first, length), element) = (self.0.extent(), self.0.kind.element);
        if length == 0 {
            return self.resize(count);
        }
        let mut kept = vec![MaybeUninit::<u8>::zeroed(); length * element.size()];
        // SAFETY: items hold no pointers to themselves, so they can be moved. They leave zeros, which rosidl finalises
        // like an empty item. The default items that they then replace are finalised first.
        unsafe {
            ptr::swap_nonoverlapping(first.cast(), kept.as_mut_ptr(), kept.len());
            self.resize(count);
            for View { data, .. } in self.0.items().take(length) {
                match element {
                    ItemType::Bool | ItemType::Number(_) => break,
                    ItemType::String(_) => rosidl_runtime_c__String__fini(data.cast()),
                    ItemType::WideString(_) => rosidl_runtime_c__U16String__fini(data.cast()),
                    ItemType::Message(ty) => finalise(ty, data),
                }
            }
            ptr::copy_nonoverlapping(kept.as_ptr(), self.0.extent().0.cast(), kept.len());
        }
    }

    /// Sets this list of bytes.
    pub fn set_bytes(mut self, bytes: &[u8]) {
        assert_eq!(self.0.kind.element, ItemType::Number(NumberType::U8));
        self.resize(bytes.len());
        if !bytes.is_empty() {
            // SAFETY: the list now has that many items of one byte.
            unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.0.extent().0, bytes.len()) }
        }
    }

    /// Sets this boolean, integer, real number or string to a value of the same sort. Ranges are not checked.
    pub fn set(self, value: &Value) {
        let View { kind, data, .. } = self.0;
        assert_eq!(kind.length, FieldLength::Single);
        // SAFETY: each arm writes the C type of its element. The strings are copied.
        unsafe {
            match (kind.element, value) {
                (ItemType::Bool, Value::Bool(value)) => data.write(u8::from(*value)),
                (ItemType::Number(NumberType::I8 | NumberType::U8), Value::Int(value)) => {
                    data.write(*value as u8)
                }
                (ItemType::Number(NumberType::I16 | NumberType::U16), Value::Int(value)) => {
                    data.cast::<u16>().write(*value as u16)
                }
                (ItemType::Number(NumberType::I32 | NumberType::U32), Value::Int(value)) => {
                    data.cast::<u32>().write(*value as u32)
                }
                (ItemType::Number(NumberType::I64 | NumberType::U64), Value::Int(value)) => {
                    data.cast::<i64>().write(*value)
                }
                (ItemType::Number(NumberType::U64), Value::UInt(value)) => data.cast::<u64>().write(*value),
                (ItemType::Number(NumberType::F32), Value::Float(value)) => {
                    data.cast::<f32>().write(*value as f32)
                }
                (ItemType::Number(NumberType::F64), Value::Float(value)) => data.cast::<f64>().write(*value),
                (ItemType::String(_), Value::Text(text)) => {
                    assert!(
                        rosidl_runtime_c__String__assignn(data.cast(), text.as_ptr().cast(), text.len()),
                        "out of memory"
                    );
                }
                (ItemType::WideString(_), Value::Text(text)) => {
                    let units: Vec<_> = text.encode_utf16().collect();
                    assert!(
                        rosidl_runtime_c__U16String__assignn(data.cast(), units.as_ptr(), units.len()),
                        "out of memory"
                    );
                }
                _ => panic!("{kind} cannot hold {}", value.type_name()),
            }
        }
    }

    /// Puts `message` here in constant time, and returns the message that was here.
    pub fn replace(self, message: Native) -> Native {
        assert_eq!(self.0.kind.message(), Some(message.ty));
        // SAFETY: both are structs of one type, which hold no pointers to themselves.
        unsafe { ptr::swap_nonoverlapping(self.0.data, message.data, message.ty.members.size_of_) };
        message
    }

    /// Moves this message out, and leaves a default one.
    pub fn take(self) -> Native {
        let default = Native::new(self.0.kind.message().expect("only a message can be moved"));
        self.replace(default)
    }
}
