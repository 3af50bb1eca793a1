//! The tokens of `external_auth`.

use rocksalt_client::external;
use rocksalt_core::{Dispatch, Map, Module, Result, Value, function, map};

pub static MODULE: Module = Module { functions: &[MK_TOKEN, DEL_TOKEN], ..Module::named("auth") };

/// Logs in, and returns a token with its `name`, `start` and `expire`.
#[function]
fn mk_token(
    cx: &dyn Dispatch,
    username: &str,
    password: &str,
    eauth: &str,
    token_expire: Option<Value>,
) -> Result<Map> {
    let mut config = cx.opts().clone();
    external::act_as(&mut config, map! { "username" => username, "password" => password, "eauth" => eauth });
    external::make_token(&config, token_expire.as_ref())
}

/// Revokes a token. False if there is no such token.
#[function]
fn del_token(cx: &dyn Dispatch, token: &str) -> Result<bool> {
    external::revoke_token(cx.opts(), token)
}
