//! The requests that keys and mouse clicks produce.

use crate::network::{Source, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Decide(Verdict),
    /// A digit of a candidate's row number.
    TypeDigit(usize),
    Skip,
    GoBack,
    Undo,
    Redo,
    EditNote,
    Retract,
    MoveDown,
    MoveUp,
    MoveLeft,
    MoveRight,
    ScrollDown,
    ScrollUp,
    ToggleExpanded,
    ShowNextTab,
    /// Shows the tab, or the evidence tab if it is shown already.
    ToggleTab(DetailsTab),
    PinCandidate,
    SearchSources,
    SearchTargets,
    ListNeighbors,
    ListCompetingSources,
    ListQueues,
    EditFilter,
    ShowHistory,
    ConfirmAll,
    Exclude,
    ToggleBlindMode,
    ShowTraining,
    CancelTraining,
    SwitchModel,
    ShowModel,
    Merge,
    Export,
    CheckCase,
    WriteBackup,
    ShowMenu,
    ListCases,
    CreateCase,
    OpenCase,
    OpenSampleCase,
    ShowHelp,
    Quit,
    Accept,
    ToggleOption,
    CompletePath,
    Close,
}

impl Action {
    pub fn leaves_case(self) -> bool {
        matches!(
            self,
            Self::Quit | Self::OpenCase | Self::OpenSampleCase | Self::CreateCase
        )
    }

    pub fn reveals_scores(self) -> bool {
        matches!(
            self,
            Self::EditFilter | Self::ConfirmAll | Self::ListCompetingSources | Self::ShowModel
        )
    }

    /// Moves `index` by a row or a page if this action is a movement, and clamps it to `0..length`.
    pub fn move_index(self, index: &mut usize, length: usize) {
        const ROWS_PER_PAGE: usize = 10;
        let new_index = match self {
            Self::MoveDown => *index + 1,
            Self::ScrollDown => *index + ROWS_PER_PAGE,
            Self::MoveUp => index.saturating_sub(1),
            Self::ScrollUp => index.saturating_sub(ROWS_PER_PAGE),
            _ => *index,
        };
        *index = new_index.min(length.saturating_sub(1));
    }
}

/// A tab of the details pane, which is below the candidates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DetailsTab {
    Evidence,
    Posts,
    Graph,
    Compare,
}

impl DetailsTab {
    pub const ALL: [Self; 4] = [Self::Evidence, Self::Posts, Self::Graph, Self::Compare];

    pub fn title(self) -> &'static str {
        match self {
            Self::Evidence => "Evidence",
            Self::Posts => "Posts",
            Self::Graph => "Graph",
            Self::Compare => "Compare",
        }
    }

    pub fn next(self) -> Self {
        Self::ALL[(self as usize + 1) % Self::ALL.len()]
    }
}

/// An element under the mouse pointer. No click records a decision.
#[derive(Clone, Copy)]
pub enum HitTarget {
    /// An index into the listed candidates.
    Candidate(usize),
    Account(Source),
    Tab(DetailsTab),
    /// An index into the rows of the open list or form.
    DialogRow(usize),
    /// The mouse wheel scrolls this pane. Anywhere else, it moves the selection.
    DetailsPane,
}
