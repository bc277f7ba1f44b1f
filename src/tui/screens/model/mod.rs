//! The model screen: accuracy and calibration, what each part contributes, and the embeddings.

mod charts_tab;
mod map_tab;
mod parts_tab;

use ratatui::Frame;
use ratatui::layout::Rect;

use super::review::Review;
use crate::review::EmbeddingMap;
use crate::tui::render::FrameLayout;
use crate::util::error::Result;
pub use parts_tab::PartCurveCache;

#[derive(Clone, Copy, Default)]
enum ModelTab {
    #[default]
    Charts,
    Parts,
    Map,
}

#[derive(Default)]
pub struct ModelScreen {
    tab: ModelTab,
    /// `None` if the model has no embeddings.
    embedding_map: Option<EmbeddingMap>,
    /// The index of the first visible row of the parts tab.
    pub scroll_offset: usize,
}

impl ModelScreen {
    /// Fails if the case has no usable model.
    pub fn new(review: &mut Review) -> Result<Self> {
        review.case.ranker()?;
        let mut screen = Self::default();
        screen.reload(review);
        Ok(screen)
    }

    /// Loads what the tabs show about the model in use.
    pub fn reload(&mut self, review: &mut Review) {
        self.embedding_map = review.build_embedding_map();
        if let Ok(ranker) = review.case.ranker() {
            review.part_curves.start_job_once(ranker);
        }
    }

    pub fn show_next_tab(&mut self) {
        self.tab = match self.tab {
            ModelTab::Charts => ModelTab::Parts,
            ModelTab::Parts => ModelTab::Map,
            ModelTab::Map => ModelTab::Charts,
        };
    }
}

pub fn draw_screen(
    screen: &ModelScreen,
    review: &Review,
    frame: &mut Frame,
    area: Rect,
    layout: &mut FrameLayout,
) {
    match screen.tab {
        ModelTab::Charts => charts_tab::draw_tab(review, frame, area),
        ModelTab::Parts => {
            layout.max_scroll_offset =
                parts_tab::draw_tab(&review.part_curves, screen.scroll_offset, frame, area)
        }
        ModelTab::Map => map_tab::draw_tab(review, screen.embedding_map.as_ref(), frame, area),
    }
}
