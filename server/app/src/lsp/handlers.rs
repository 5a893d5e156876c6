//! The protocol's methods, each handed on to the module that answers it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::request::RegisterCapability;
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, LanguageServer};

use super::capabilities::{self, Abilities};
use super::loader::Change;
use super::preferences::Preferences;
use super::session::{Need, Session, failure, off_thread};
use super::world::View;
use super::{Options, actions, commands, diagnostics, hover, lenses, navigation, progress, structure};

#[derive(Clone)]
pub struct Backend {
    client: Client,
    options: Arc<Options>,
    session: Arc<OnceLock<Arc<Session>>>,
}

impl Backend {
    pub fn new(client: Client, options: Options) -> Self {
        Self { client, options: Arc::new(options), session: Arc::default() }
    }

    fn session(&self) -> Result<&Arc<Session>> {
        self.session.get().ok_or_else(Error::invalid_request)
    }

    fn change(&self, change: Change) {
        if let Some(session) = self.session.get() {
            session.change(change);
        }
    }

    async fn at<T: Send + 'static>(
        &self,
        place: TextDocumentPositionParams,
        need: Need,
        work: impl Fn(&View, Position) -> Option<T> + Send + Sync + 'static,
    ) -> Result<Option<T>> {
        let at = place.position;
        let work = move |view: &View| work(view.with_code_at(at).as_ref().unwrap_or(view), at);
        self.session()?.answer(&place.text_document.uri, need, work).await
    }

    async fn complain_of_settings(&self, error: anyhow::Error) {
        self.client.show_message(MessageType::ERROR, format!("fortwarp's editor settings are not used: {error}")).await;
    }

    pub async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        if let (Some(session), ProgressToken::String(token)) = (self.session.get(), params.token) {
            session.jobs.cancel(Some(&token));
        }
    }

    pub fn stop(&self) {
        if let Some(session) = self.session.get() {
            session.jobs.stop();
        }
    }
}

fn paths(folders: Vec<WorkspaceFolder>) -> Vec<PathBuf> {
    folders.into_iter().filter_map(|folder| folder.uri.to_file_path().ok()).collect()
}

fn name_of(item: CallHierarchyItem) -> TextDocumentPositionParams {
    TextDocumentPositionParams::new(TextDocumentIdentifier::new(item.uri), item.selection_range.start)
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let abilities = Abilities::of(&params);
        let preferences = match Preferences::new(&self.options, &params.initialization_options.unwrap_or_default()) {
            Ok(preferences) => preferences,
            Err(error) => {
                self.complain_of_settings(error).await;
                Preferences::new(&self.options, &Value::Null).map_err(failure)?
            }
        };
        let capabilities = capabilities::offered(abilities, preferences.general);
        let session = Session::start(self.client.clone(), abilities, &self.options, preferences)?;
        #[expect(deprecated, reason = "older clients send only `rootPath`")]
        let root = params.root_uri.and_then(|uri| uri.to_file_path().ok()).or(params.root_path.map(PathBuf::from));
        let added =
            params.workspace_folders.map(paths).filter(|all| !all.is_empty()).unwrap_or_else(|| Vec::from_iter(root));
        session.change(Change::Folders { added, removed: Vec::new() });
        self.session.set(session).map_err(|_| Error::invalid_request())?;
        Ok(InitializeResult {
            capabilities,
            server_info: Some(ServerInfo { name: "fortwarp".into(), version: Some(env!("CARGO_PKG_VERSION").into()) }),
        })
    }

    async fn initialized(&self, _: InitializedParams) {
        let Ok(session) = self.session().cloned() else { return };
        tokio::spawn(diagnostics::keep_publishing(session.clone()));
        tokio::spawn(super::kernels::keep_compiling(session.clone()));
        tokio::spawn(progress::show_indexing(session.clone()));
        if session.abilities.watches_files {
            let registrations = vec![capabilities::file_watchers()];
            tokio::spawn(async move { session.ask::<RegisterCapability>(RegistrationParams { registrations }).await });
        }
    }

    async fn shutdown(&self) -> Result<()> {
        self.stop();
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.change(Change::Open(params.text_document));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.change(Change::Edit(params));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.change(Change::Close(params.text_document.uri));
    }

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {
        self.change(Change::Rescan);
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        self.change(Change::Folders { added: paths(params.event.added), removed: paths(params.event.removed) });
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        let (Ok(session), Some(settings)) = (self.session(), params.settings.get("fortwarp")) else { return };
        match Preferences::new(&self.options, settings) {
            Ok(preferences) => session.set_preferences(preferences),
            Err(error) => self.complain_of_settings(error).await,
        }
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        commands::execute(self.session()?.clone(), params).await.map(Some)
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        hover::answer(self.session()?, params.text_document_position_params).await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let uri = params.text_document.uri.clone();
        self.session()?.answer(&uri, Need::Settled, move |view| Some(actions::actions(view, &params))).await
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        self.session()?.answer(&params.text_document.uri, Need::Settled, |view| Some(lenses::lenses(view))).await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        let work = move |view: &View| Some(super::kernels::hints(view, params.range));
        self.session()?.answer(&params.text_document.uri, Need::Settled, work).await
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        self.at(params.text_document_position_params, Need::Quick, navigation::definition).await
    }

    async fn goto_type_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        self.at(params.text_document_position_params, Need::Quick, navigation::type_definition).await
    }

    async fn goto_implementation(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        self.at(params.text_document_position_params, Need::Complete, navigation::implementation).await
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        let work = move |view: &View, at| navigation::references(view, at, params.context.include_declaration);
        self.at(params.text_document_position, Need::Complete, work).await
    }

    async fn document_highlight(&self, params: DocumentHighlightParams) -> Result<Option<Vec<DocumentHighlight>>> {
        self.at(params.text_document_position_params, Need::Quick, navigation::highlights).await
    }

    async fn prepare_rename(&self, params: TextDocumentPositionParams) -> Result<Option<PrepareRenameResponse>> {
        self.at(params, Need::Complete, navigation::prepare_rename).await?.transpose().map_err(failure)
    }

    async fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        let work = move |view: &View, at| navigation::rename(view, at, &params.new_name);
        self.at(params.text_document_position, Need::Complete, work).await?.transpose().map_err(failure)
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        self.at(params.text_document_position, Need::Quick, navigation::completion).await
    }

    async fn signature_help(&self, params: SignatureHelpParams) -> Result<Option<SignatureHelp>> {
        self.at(params.text_document_position_params, Need::Quick, navigation::signature_help).await
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        self.session()?.answer(&params.text_document.uri, Need::Quick, structure::document_symbols).await
    }

    async fn symbol(&self, params: WorkspaceSymbolParams) -> Result<Option<Vec<SymbolInformation>>> {
        let session = self.session()?.clone();
        let world = session.world_where(|world| world.is_complete()).await?;
        off_thread(move || Some(structure::workspace_symbols(&session, &world, &params.query))).await
    }

    async fn folding_range(&self, params: FoldingRangeParams) -> Result<Option<Vec<FoldingRange>>> {
        self.session()?.answer(&params.text_document.uri, Need::Quick, structure::folds).await
    }

    async fn selection_range(&self, params: SelectionRangeParams) -> Result<Option<Vec<SelectionRange>>> {
        let work = move |view: &View| Some(params.positions.iter().map(|&at| structure::selection(view, at)).collect());
        self.session()?.answer(&params.text_document.uri, Need::Quick, work).await
    }

    async fn semantic_tokens_full(&self, params: SemanticTokensParams) -> Result<Option<SemanticTokensResult>> {
        self.session()?.answer(&params.text_document.uri, Need::Settled, structure::semantic_tokens).await
    }

    async fn prepare_call_hierarchy(
        &self,
        params: CallHierarchyPrepareParams,
    ) -> Result<Option<Vec<CallHierarchyItem>>> {
        self.at(params.text_document_position_params, Need::Complete, structure::prepare_calls).await
    }

    async fn incoming_calls(
        &self,
        params: CallHierarchyIncomingCallsParams,
    ) -> Result<Option<Vec<CallHierarchyIncomingCall>>> {
        self.at(name_of(params.item), Need::Complete, structure::incoming_calls).await
    }

    async fn outgoing_calls(
        &self,
        params: CallHierarchyOutgoingCallsParams,
    ) -> Result<Option<Vec<CallHierarchyOutgoingCall>>> {
        self.at(name_of(params.item), Need::Complete, structure::outgoing_calls).await
    }
}
