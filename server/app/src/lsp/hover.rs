//! Hover, which never waits long for the analysis of a large program.

use std::sync::Arc;
use std::time::Duration;

use fortwarp_ide::navigation::declaration_hover;
use fortwarp_ide::{hover, hover_at_once};
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::{Hover, HoverContents, Position, TextDocumentPositionParams};

use super::markup;
use super::session::{Need, Session};
use super::world::View;

/// How long a hover waits for the parts that need the whole program.
const PATIENCE: Duration = Duration::from_secs(2);

pub async fn answer(session: &Arc<Session>, place: TextDocumentPositionParams) -> Result<Option<Hover>> {
    let (uri, at) = (&place.text_document.uri, place.position);
    match session.answer(uri, Need::Quick, move |view| at_once(view, at)).await? {
        Some((hover, false)) => {
            let full = session.answer(uri, Need::Complete, move |view| in_full(view, at));
            tokio::time::timeout(PATIENCE, full).await.unwrap_or(Ok(Some(hover)))
        }
        finished => Ok(finished.map(|(hover, _)| hover)),
    }
}

/// Also tells whether there is nothing to wait for. Indexing takes too long to be waited for.
fn at_once(view: &View, at: Position) -> Option<(Hover, bool)> {
    let is_indexed = view.world.is_indexed(&view.uri);
    if view.with_code_at(at).is_some() || (is_indexed && view.snapshot.is_small()) {
        return Some((in_full(view, at)?, true));
    }
    let (hover, is_complete) = hover_at_once(&view.cursor(at)?, view.session.preferences().general, Some(view));
    Some((converted(view, &hover?), is_complete || !is_indexed))
}

fn in_full(view: &View, at: Position) -> Option<Hover> {
    if let Some(other_build) = view.with_code_at(at) {
        let cursor = other_build.cursor(at).filter(|_| view.session.preferences().general)?;
        return Some(converted(&other_build, &declaration_hover(&cursor)?));
    }
    Some(converted(view, &hover(&view.cursor(at)?, view.session.preferences().general, Some(view))?))
}

fn converted(view: &View, hover: &fortwarp_ide::Hover) -> Hover {
    let contents = HoverContents::Markup(markup::content(&hover.blocks, view.session.abilities.markdown));
    Hover { contents, range: view.own_range(hover.span) }
}
