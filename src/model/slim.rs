//! The declaration of types that keep only the fields they name.

/// Declares structs that read from the API's JSON, with every field optional and left out when unset.
macro_rules! slim {
    ($(
        $(#[$outer:meta])*
        pub struct $name:ident { $($(#[$inner:meta])* $visibility:vis $field:ident: $type:ty),* $(,)? }
    )*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "camelCase", default)]
        $(#[$outer])*
        pub struct $name {$(
            #[serde(skip_serializing_if = "crate::model::slim::is_unset")]
            $(#[$inner])*
            $visibility $field: $type,
        )*}
    )*};
}

pub(super) use slim;

pub(super) fn is_unset<T: Default + PartialEq>(field: &T) -> bool {
    *field == T::default()
}
