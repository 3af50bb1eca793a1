//! The master's `store` setting, whose password only the store itself gets to see.

use super::Config;
use crate::{MASK, Value};

impl Config {
    /// Where the master keeps its data, with the password. `None` if that is not set.
    pub fn store_url(&self) -> Option<&str> {
        self.store.as_deref().or(self.str("store")).filter(|url| !url.is_empty())
    }

    pub(super) fn mask_store(&mut self) {
        if let Some(setting) = self.values.get_mut("store").filter(|setting| setting.is_truthy()) {
            let url = setting.to_string();
            *setting = Value::from(if setting.as_str().is_some() { masked(&url) } else { MASK.to_owned() });
            self.store = Some(url.into());
        }
    }
}

/// Of a URL that is malformed, it hides too much and not too little.
fn masked(url: &str) -> String {
    let hide = |part: &str| match part.split_once("password=") {
        Some((before, _)) => format!("{before}password={MASK}"),
        None => part.to_owned(),
    };
    let url = url.split('&').map(hide).collect::<Vec<_>>().join("&");
    let start = url.find("://").map_or(0, |scheme| scheme + "://".len());
    match (url[start..].find(':').map(|colon| start + colon), url.rfind('@')) {
        (Some(colon), Some(at)) if colon < at => format!("{}{MASK}{}", &url[..=colon], &url[at..]),
        _ => url,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;

    #[test]
    fn only_the_store_sees_the_password() {
        for (url, shown) in [
            ("postgresql://salt:a/b@c:d@db:5432/salt", "postgresql://salt:*@db:5432/salt"),
            (
                "postgresql://salt@db:1/?password=a@b&sslmode=require",
                "postgresql://salt@db:1/?password=*&sslmode=require",
            ),
            ("host=db password=a", "host=db password=*"),
        ] {
            let mut config = Config::from(map! { "store" => url });
            config.mask_store();
            assert_eq!(
                (config.str("store").unwrap().replace(MASK, "*"), config.store_url()),
                (shown.into(), Some(url))
            );
        }
    }
}
