//! Keeps other users and other web pages from watching or commanding.
//!
//! The token is the first segment of every path. A cookie would also be sent to whatever listens
//! on this computer's other ports.

use std::fmt;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

const TOKEN_FILE: &str = "console.token";
const TOKEN_DIGITS: usize = 32;

/// With trusted types required and no policy to make them, no text can become markup.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

#[derive(Clone, Copy)]
pub struct Token(u128);

impl Token {
    /// It outlasts the host, so that a bookmark or a robot's own screen goes on working.
    pub fn kept_in(state: &Path) -> Result<Self> {
        let path = state.join(TOKEN_FILE);
        let keep = || -> Result<Self> {
            if !path.exists() {
                let mut random = [0; 16];
                getrandom::fill(&mut random)?;
                let mut file = tempfile::NamedTempFile::new_in(state)?;
                writeln!(file, "{}", Self(u128::from_ne_bytes(random)))?;
                file.as_file().sync_all()?;
                file.persist_noclobber(&path)?;
            }
            Self::parse(std::fs::read_to_string(&path)?.trim())
                .context("it is damaged: delete it, and a new one is made")
        };
        keep().with_context(|| format!("cannot use {} as the console's token", path.display()))
    }

    fn parse(digits: &str) -> Option<Self> {
        let number = u128::from_str_radix(digits, 16).ok()?;
        (digits.len() == TOKEN_DIGITS).then_some(Self(number))
    }

    /// Compared as one number, so the time taken tells nothing of how near a guess was.
    fn begins(self, path: &str) -> bool {
        let first = path.strip_prefix('/').and_then(|path| path.split_once('/'));
        first.and_then(|(digits, _)| Self::parse(digits)).is_some_and(|it| it.0 == self.0)
    }
}

impl fmt::Display for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:0TOKEN_DIGITS$x}", self.0)
    }
}

pub async fn admit(State(token): State<Token>, request: Request, next: Next) -> Response {
    let response = match objection(token, request.uri().path(), request.headers()) {
        Some(why) => (StatusCode::FORBIDDEN, why).into_response(),
        None => next.run(request).await,
    };
    let headers = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (headers, response).into_response()
}

fn objection(token: Token, path: &str, headers: &HeaderMap) -> Option<&'static str> {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let own_origin = format!("http://{host}");
    if !is_loopback(host) {
        Some("The console answers only as 127.0.0.1 or localhost.\n")
    } else if headers.get_all(header::ORIGIN).iter().any(|origin| origin != &own_origin) {
        Some("The console answers only its own pages.\n")
    } else if !token.begins(path) {
        Some("Open the whole address that attune printed, with its token and its last slash.\n")
    } else {
        None
    }
}

/// Any other name may be a stranger's, rebound to this computer. The port is free to differ, as it
/// does through an SSH tunnel.
fn is_loopback(host: &str) -> bool {
    let (name, port) = host.split_once(':').unwrap_or((host, "80"));
    matches!(name, "127.0.0.1" | "localhost") && port.parse::<u16>().is_ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_token_is_kept_and_a_damaged_one_is_refused() {
        let [one, other] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let token = |state: &tempfile::TempDir| Token::kept_in(state.path()).map(|it| it.0);
        assert_eq!(token(&one).unwrap(), token(&one).unwrap());
        assert_ne!(token(&one).unwrap(), token(&other).unwrap());
        for damaged in ["", "0"] {
            std::fs::write(one.path().join(TOKEN_FILE), damaged).unwrap();
            assert!(token(&one).is_err());
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_the_whole_token_opens_a_path(number: u128, bit in 0..128, kept in 0..TOKEN_DIGITS) {
            let (token, near) = (Token(number), Token(number ^ (1u128 << bit)));
            let opens = |digits: &str| token.begins(&format!("/{digits}/main.js"));
            prop_assert!(opens(&token.to_string()));
            prop_assert!(!opens(&near.to_string()));
            prop_assert!(!opens(&token.to_string()[..kept]));
        }

        #[test]
        fn no_longer_name_passes_for_loopback(name in "localhost|127\\.0\\.0\\.1", more in "[a-z.@-]{1,9}") {
            let (after, before) = (format!("{name}{more}:80"), format!("{more}{name}:80"));
            let as_user = format!("{name}:80{more}");
            prop_assert!(is_loopback(&name));
            prop_assert!(![after, before, as_user].iter().any(|host| is_loopback(host)));
        }
    }
}
