//! The stored messages that the label changes since training have made stale.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::Collective;
use crate::candidates::LinkageContext;
use crate::comparison::EvidenceKind;
use crate::network::{Account, Labels, Networks, Source, Target};

/// A new link of a source with more neighbors is too weak evidence to make them competitors.
const MAX_NEW_LINK_DEGREE: usize = 64;

pub type MessagesByTarget = HashMap<Target, Vec<(Source, f64)>>;

#[derive(Default)]
pub struct MessageInvalidation {
    /// The sources whose stored messages are stale, with their new ones once those are computed.
    pub(super) stale_sources: HashMap<Source, OnceLock<Vec<(Target, f64)>>>,
    /// By target, the sources that were newly linked to one of its neighbors.
    pub(super) new_neighbor_links: HashMap<Target, Vec<Source>>,
    /// The sources that lack stored messages, because they or their targets were decided at
    /// training. Sorted.
    pub(super) unscored_sources: Vec<Source>,
    pub(super) unscored_messages: OnceLock<MessagesByTarget>,
}

impl MessageInvalidation {
    /// `changes` are the differences between the context's labels and `training_labels`.
    pub fn new(
        model: &Collective,
        context: LinkageContext,
        training_labels: &Labels,
        changes: &[(Source, Option<Target>)],
    ) -> Self {
        let Networks {
            source: sources,
            target: targets,
            ..
        } = context.networks;
        let mut stale_sources = Vec::new();
        let mut new_neighbor_links = HashMap::<_, Vec<_>>::default();
        for &(source, target) in changes {
            stale_sources.push(source);
            stale_sources.extend(sources.graph.neighbors(source));
            let Some(target) = target else { continue };
            let messages = model.state.messages.row(target.index());
            stale_sources.extend(messages.iter().map(|message| message.source));
            if context.labels.is_confirmed(source, target)
                && sources.graph.degree(source) <= MAX_NEW_LINK_DEGREE
                && context.index.uses_kind(EvidenceKind::Structure)
            {
                for &neighbor in targets.graph.neighbors(target) {
                    new_neighbor_links.entry(neighbor).or_default().push(source);
                }
            }
        }
        let released_targets = training_labels.confirmed.iter().map(|&(_, target)| target);
        let released_targets = released_targets.filter(|&t| !context.matching.is_unavailable(t));
        let mut unscored_sources =
            context.find_competing_sources(&Vec::from_iter(released_targets));
        let changed_sources = changes.iter().map(|&(source, _)| source);
        unscored_sources.extend(changed_sources.filter(|&s| training_labels.is_resolved(s)));
        unscored_sources.retain(|&source| context.is_undecided(source));
        unscored_sources.sort_unstable();
        unscored_sources.dedup();
        Self {
            stale_sources: stale_sources
                .into_iter()
                .map(|s| (s, OnceLock::new()))
                .collect(),
            new_neighbor_links,
            unscored_sources,
            unscored_messages: OnceLock::new(),
        }
    }
}
