//! Finds an interface in the ROS installation, and loads its type support.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fmt, fs};

use libloading::Library;
use parking_lot::Mutex;

use super::{Error, Result};
use crate::ament;
use crate::text::nearest;

const INDEX: &str = "share/ament_index/resource_index/rosidl_interfaces";

/// The name of an installed interface, such as `std_srvs/srv/SetBool`.
///
/// Each part is an identifier and the package is in the ament index, so the name can lead only to files
/// under a prefix of `AMENT_PREFIX_PATH`.
#[derive(Clone, Debug)]
pub struct TypeName {
    package: String,
    kind: String,
    name: String,
    prefix: PathBuf,
}

impl TypeName {
    /// Looks up `package/kind/Name` or `package/Name`, where `kind` is `msg`, `srv` or `action`.
    pub fn find(text: &str, kind: &str) -> Result<Self> {
        let parts: Vec<_> = text.split('/').collect();
        let (package, name) = match parts[..] {
            [package, name] | [package, _, name] if parts.iter().all(|part| is_identifier(part)) => {
                (package, name)
            }
            _ => return Err(Error(format!("{text:?} is not a type name of the form package/{kind}/Name"))),
        };
        if parts.len() == 3 && parts[1] != kind {
            return Err(Error(format!("`{text}` is the wrong kind of type: package/{kind}/Name is needed")));
        }
        let Some((prefix, index)) = ament::prefixes().find_map(|prefix| {
            fs::read_to_string(prefix.join(INDEX).join(package)).ok().map(|index| (prefix, index))
        }) else {
            return Err(unknown_package(text, package));
        };
        let names =
            index.lines().filter_map(|file| file.strip_prefix(kind)?.strip_prefix('/')?.strip_suffix(".idl"));
        if !names.clone().any(|known| known == name) {
            let hint = nearest(name, names).map(|name| format!("; did you mean `{package}/{kind}/{name}`?"));
            let hint = hint.unwrap_or_default();
            return Err(Error(format!("unknown type `{text}`: `{package}` has no {kind} `{name}`{hint}")));
        }
        Ok(Self { package: package.into(), kind: kind.into(), name: name.into(), prefix })
    }

    /// The file that defines the interface.
    pub fn idl_file(&self) -> PathBuf {
        self.prefix.join(format!("share/{}/{}/{}.idl", self.package, self.kind, self.name))
    }

    /// The handle that the library of `support` has for this interface, or for the part that `suffix` names.
    /// It is not null, and is valid for ever: libraries are never unloaded.
    pub(super) fn handle<T>(&self, support: &str, role: &str, suffix: &str) -> Result<*const T> {
        static LOADED: Mutex<BTreeMap<PathBuf, Library>> = Mutex::new(BTreeMap::new());
        let Self { package, kind, name, prefix } = self;
        let failed = |cause: libloading::Error| {
            let cause = std::error::Error::source(&cause).map_or(cause.to_string(), ToString::to_string);
            Error(format!("cannot load the type support of `{self}`: {cause}"))
        };
        let file = prefix.join("lib").join(libloading::library_filename(format!("{package}__{support}")));
        let mut loaded = LOADED.lock();
        if !loaded.contains_key(&file) {
            // SAFETY: this is a generated library of the ROS installation, which any ROS node would load.
            loaded.insert(file.clone(), unsafe { Library::new(&file) }.map_err(failed)?);
        }
        let symbol = format!("{support}__get_{role}_type_support_handle__{package}__{kind}__{name}{suffix}");
        // SAFETY: rosidl gives this signature to every function of such a name. The functions fill in static
        // tables, which is why they run under the lock.
        let handle = unsafe {
            loaded[&file].get::<unsafe extern "C" fn() -> *const T>(symbol.as_str()).map_err(failed)?()
        };
        if handle.is_null() { Err(Error(format!("`{self}` has no type support"))) } else { Ok(handle) }
    }
}

impl fmt::Display for TypeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.package, self.kind, self.name)
    }
}

fn is_identifier(part: &str) -> bool {
    !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn unknown_package(text: &str, package: &str) -> Error {
    let entries = ament::prefixes().flat_map(|prefix| fs::read_dir(prefix.join(INDEX))).flatten().flatten();
    let known: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    let hint = match nearest(package, known.iter().map(String::as_str)) {
        Some(name) => format!("did you mean `{name}`, or is its workspace not sourced?"),
        None => "is its workspace sourced?".into(),
    };
    Error(format!("unknown type `{text}`: no interface package `{package}` is installed; {hint}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(text: &str) -> String {
        TypeName::find(text, "msg").unwrap_err().to_string()
    }

    #[test]
    fn the_kind_may_be_left_out() {
        assert_eq!(TypeName::find("std_msgs/String", "msg").unwrap().to_string(), "std_msgs/msg/String");
    }

    #[test]
    fn a_name_cannot_be_a_path() {
        for text in
            ["../x/msg/A", "../msg/A", "/msg/A", "./A", "a/msg/../A", "a.b/msg/A", "a\0/msg/A", "", "A"]
        {
            assert!(error(text).contains("is not a type name"), "{text}");
        }
    }

    #[test]
    fn a_misspelling_gets_the_nearest_name() {
        assert!(error("std_msgs/msg/Strng").contains("did you mean `std_msgs/msg/String`"));
        assert!(error("std_mgs/msg/String").contains("did you mean `std_msgs`"));
        assert!(error("std_srvs/srv/Empty").contains("wrong kind"));
    }
}
