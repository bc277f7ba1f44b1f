//! The list of all comparisons, and the set of those that apply to a pair of networks.

use serde::{Deserialize, Serialize};

use super::{BuildContext, ColumnSelection, Comparison, EvidenceKind, content, graph, profile};
use crate::network::{Networks, Target};
use crate::util::arrays::RaggedArray;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// Generates the enum through which comparisons are stored, built and called.
macro_rules! register_comparisons {
    ($($kind:ident: $variant:ident($comparison:ty),)*) => {
        #[derive(Serialize, Deserialize)]
        enum AnyComparison {
            $($variant(Box<$comparison>),)*
        }

        impl AnyComparison {
            fn build_all(kind: EvidenceKind, context: &BuildContext) -> Result<Vec<Self>> {
                let mut all = Vec::new();
                $(if kind == EvidenceKind::$kind {
                    let built = <$comparison>::build(context)?;
                    all.extend(built.into_iter().map(Box::new).map(Self::$variant));
                })*
                Ok(all)
            }

            fn kind(&self) -> EvidenceKind {
                match self {
                    $(Self::$variant(_) => EvidenceKind::$kind,)*
                }
            }

            fn as_dyn(&self) -> &dyn Comparison {
                match self {
                    $(Self::$variant(comparison) => &**comparison,)*
                }
            }
        }
    };
}

// `model.bin` stores the index of each line. `Relatives` must be the last profile comparison.
register_comparisons! {
    Profile: Field(profile::field::FieldComparison),
    Profile: Exact(profile::exact::ExactComparison),
    Profile: Coordinates(profile::coordinates::CoordinateComparison),
    Profile: Counts(profile::counts::CountComparison),
    Profile: NameInHandle(profile::name_in_handle::NameInHandleComparison),
    Profile: AllFields(profile::all_fields::AllFieldsComparison),
    Profile: Relatives(profile::relatives::RelativeComparison),
    Content: Words(content::words::WordComparison),
    Content: Terms(content::terms::TermComparison),
    Content: Style(content::style::StyleComparison),
    Content: Hours(content::hours::HourComparison),
    Content: Activity(content::activity::ActivityComparison),
    Structure: Position(graph::position::PositionComparison),
    Structure: Role(graph::role::RoleComparison),
    Structure: Neighbors(graph::neighbors::NeighborComparison),
}

/// In the order of [`EvidenceKind::ALL`], and then of registration.
#[derive(Serialize, Deserialize)]
pub struct ComparisonSet(Vec<AnyComparison>);

impl ComparisonSet {
    /// Builds the comparisons of those `kinds` for which both networks have data. Also returns each
    /// source's candidates by equal profile values.
    pub fn build(
        networks: &Networks,
        kinds: &[EvidenceKind],
        selection: ColumnSelection,
        progress: &Progress,
    ) -> Result<(Self, RaggedArray<Target>)> {
        let Networks { source, target, .. } = networks;
        let mut context = BuildContext {
            networks,
            progress,
            columns: Vec::new(),
        };
        let mut comparisons = Vec::new();
        let mut key_candidates = RaggedArray::empty(source.row_count());
        for kind in EvidenceKind::ALL.into_iter().filter(|k| kinds.contains(k)) {
            match kind {
                EvidenceKind::Profile => {
                    progress.report_step("indexing profiles", 0.0)?;
                    context.columns = profile::prepare_columns(networks, selection);
                    key_candidates = profile::find_candidates_by_keys(&context)?;
                }
                EvidenceKind::Content if source.posts.count.min(target.posts.count) > 0 => {
                    progress.report_step("indexing posts", 0.03)?;
                }
                EvidenceKind::Structure
                    if source.graph.edges.len().min(target.graph.edges.len()) > 0 => {}
                _ => continue,
            }
            comparisons.extend(AnyComparison::build_all(kind, &context)?);
            context.columns.clear();
        }
        Ok((Self(comparisons), key_candidates))
    }

    pub fn iter(&self) -> impl Iterator<Item = &dyn Comparison> {
        self.0.iter().map(AnyComparison::as_dyn)
    }

    pub fn uses_kind(&self, kind: EvidenceKind) -> bool {
        self.0.iter().any(|comparison| comparison.kind() == kind)
    }
}
