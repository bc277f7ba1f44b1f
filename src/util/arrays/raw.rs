//! For `#[serde(with)]`: serializes a vector of plain numbers as its bytes, so that deserializing
//! it is one copy.

use bytemuck::Pod;
use serde::{Deserialize, Deserializer, Serializer};

const _: () = assert!(
    cfg!(target_endian = "little"),
    "case files are little-endian"
);

pub fn serialize<T: Pod, S: Serializer>(items: &[T], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytemuck::cast_slice(items))
}

pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    <&[u8]>::deserialize(deserializer).map(bytemuck::pod_collect_to_vec)
}
