//! The web console. To the host it is one more client, which subscribes and commands on a
//! browser's behalf. With no browser it is a thread asleep on a listening socket.

mod guard;
mod reel;
mod session;
mod subscriptions;

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use attune_protocol::wire;
use axum::extract::{State, WebSocketUpgrade};
use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use include_dir::{Dir, include_dir};

use self::guard::Token;
use crate::state::StateFolder;

pub const DEFAULT_PORT: u16 = 7480;

static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/console/assets");

pub struct Console {
    /// What to open in a browser. It holds the token.
    pub address: String,
    listener: TcpListener,
    token: Token,
    state: StateFolder,
}

impl Console {
    /// For the host of this state folder. Port 0 is any that is free.
    pub fn bind(port: u16, state: &Path) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).with_context(|| {
            format!("the console cannot listen on port {port} (choose another with --console-port)")
        })?;
        listener.set_nonblocking(true)?;
        let state = StateFolder::make_private(state)
            .with_context(|| format!("cannot use {} as the state folder", state.display()))?;
        let token = Token::kept_in(state.path())?;
        let address = format!("http://{}/{token}/", listener.local_addr()?);
        Ok(Self { address, listener, token, state })
    }

    /// Serves in the background, for the rest of the process's life.
    pub fn open(self) {
        tracing::info!("the console is at {}", self.address);
        std::thread::spawn(|| {
            if let Err(error) = self.serve() {
                tracing::error!("the console has stopped: {error:#}");
            }
        });
    }

    #[tokio::main(flavor = "current_thread")]
    async fn serve(self) -> Result<()> {
        let routes = Router::new()
            .route(&format!("/{}/socket", self.token), get(socket))
            .fallback(get(asset))
            .with_state(Arc::new(self.state))
            .layer(middleware::from_fn_with_state(self.token, guard::admit));
        // Requests and replies are small and take turns, which Nagle's algorithm would stall.
        let listener = tokio::net::TcpListener::from_std(self.listener)?
            .tap_io(|stream| drop(stream.set_nodelay(true)));
        Ok(axum::serve(listener, routes).await?)
    }
}

async fn socket(State(state): State<Arc<StateFolder>>, upgrade: WebSocketUpgrade) -> Response {
    upgrade.max_message_size(wire::MAX_RESULT_BYTES).on_upgrade(async move |browser| {
        if let Err(error) = session::run(browser, &state).await {
            tracing::warn!("a console page was disconnected: {error:#}");
        }
    })
}

async fn asset(uri: Uri) -> Response {
    let after_token = uri.path().splitn(3, '/').nth(2).unwrap_or_default();
    let path = if after_token.is_empty() { "index.html" } else { after_token };
    let Some(file) = ASSETS.get_file(path) else { return StatusCode::NOT_FOUND.into_response() };
    let media_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    ([(CONTENT_TYPE, media_type)], file.contents()).into_response()
}
