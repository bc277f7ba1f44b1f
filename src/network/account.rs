//! Identifiers of networks and accounts. An account is a row index, with one type for each side so
//! that the compiler rejects a source account where a target account is expected.

use std::fmt::Debug;
use std::hash::Hash;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// The key of a network in the `networks` table of the decision log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NetworkId(pub u32);

impl NetworkId {
    pub const SOURCE: Self = Self(1);
    pub const TARGET: Self = Self(2);

    /// `source` or `target`: how commands refer to this network in a case of two networks.
    pub fn get_side(self) -> &'static str {
        if self == Self::SOURCE {
            Source::SIDE
        } else {
            Target::SIDE
        }
    }
}

/// The two networks that a decision relates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NetworkPair {
    pub source: NetworkId,
    pub target: NetworkId,
}

impl Default for NetworkPair {
    /// The first two networks of a case.
    fn default() -> Self {
        Self {
            source: NetworkId::SOURCE,
            target: NetworkId::TARGET,
        }
    }
}

/// A row index in a network. It stays the same for as long as the account is in the case.
pub trait Account: Pod + Ord + Hash + Debug + Send + Sync {
    const SIDE: &'static str;
    const NETWORK: NetworkId;
    fn from_index(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! define_account {
    ($name:ident, $side:literal, $network:expr) => {
        #[derive(
            Clone,
            Copy,
            Debug,
            PartialEq,
            Eq,
            PartialOrd,
            Ord,
            Hash,
            Pod,
            Zeroable,
            Serialize,
            Deserialize,
        )]
        #[repr(transparent)]
        pub struct $name(u32);

        impl Account for $name {
            const SIDE: &'static str = $side;
            const NETWORK: NetworkId = $network;

            fn from_index(index: usize) -> Self {
                Self(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

define_account!(Source, "source", NetworkId::SOURCE);
define_account!(Target, "target", NetworkId::TARGET);
