//! Accounts and groups in a directory, by the settings `auth.ldap.*`.

mod ber;
mod connection;
mod filter;
mod tls;

use std::io;
use std::rc::Rc;
use std::time::Duration;

use connection::{Connection, Entry};
use filter::escaped;
use rocksalt_core::{Config, Error, FromValue, IoContext, Result, Source};
use rocksalt_jinja::{Environment, Object, Syntax, Template, Variables};
use rocksalt_pycompat::url::urlsplit;

const PATIENCE: Duration = Duration::from_secs(10);
const SUBTREE: u8 = 2;
/// Asks for no attributes.
const NAMES_ONLY: [&str; 1] = ["1.1"];

struct Directory<'a> {
    config: &'a Config,
    name: &'a str,
}

/// The user's groups, if the directory takes the password, which must not be empty.
pub fn groups_if_known(config: &Config, name: &str, password: &str) -> Result<Option<Vec<String>>> {
    let directory = Directory { config, name };
    if directory.flag("anonymous") && directory.flag("auth_by_group_membership_only") {
        return Err(Error::unsupported("auth.ldap.auth_by_group_membership_only, which checks no password"));
    }
    let (mut connection, uri) = directory.connect()?;
    let (bind_dn, bind_password) = (directory.rendered("binddn")?, directory.setting("bindpw"));
    let as_searcher = |connection: &mut Connection, password: &str| {
        let refused = || Error::command("the LDAP server refuses auth.ldap.binddn and auth.ldap.bindpw");
        connection.bind(&bind_dn, password).on(&uri)?.then_some(()).ok_or_else(refused)
    };
    let user_dn = match &bind_password {
        Some(password) => {
            as_searcher(&mut connection, password)?;
            let scope = directory.setting("scope").and_then(|scope| scope.parse().ok()).unwrap_or(SUBTREE);
            let found = connection.search(&directory.base(), scope, &directory.rendered("filter")?, &NAMES_ONLY);
            match &found.on(&uri)?[..] {
                [] => return Ok(None),
                [entry] => entry.dn.clone(),
                _ => return Err(Error::command("auth.ldap.filter finds several entries for the name")),
            }
        }
        None => bind_dn.clone(),
    };
    if user_dn.is_empty() || !connection.bind(&user_dn, password).on(&uri)? {
        return Ok(None);
    }
    bind_password.map(|password| as_searcher(&mut connection, &password)).transpose()?;
    let groups = if directory.flag("activedirectory") {
        directory.active_directory_groups(&mut connection)
    } else if directory.flag("freeipa") {
        directory.freeipa_groups(
            &mut connection,
            &directory.required("group_basedn")?,
            &directory.rendered("group_filter")?,
        )
    } else {
        directory.plain_groups(&mut connection)
    };
    // As in Salt, the rules under the user's own name count all the same.
    let unknown = |error| log::warn!("The groups of {name} can't be read from LDAP: {error}");
    Ok(Some(groups.on(&uri).map_err(unknown).unwrap_or_default()))
}

/// `ann`, of `uid=ann,ou=people`.
fn first_value(dn: &str) -> String {
    let first = dn.split(',').next().unwrap_or_default();
    let value = first.split_once('=').map_or(first, |(_, value)| value);
    filter::unescaped(value).and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_else(|| value.to_owned())
}

fn common_name(group: &Entry) -> Option<String> {
    group.values("cn").first().cloned()
}

impl Directory<'_> {
    fn setting(&self, key: &str) -> Option<String> {
        self.config.get(&format!("auth.ldap.{key}")).and_then(String::from_value).filter(|text| !text.is_empty())
    }

    fn flag(&self, key: &str) -> bool {
        self.config.flag(&format!("auth.ldap.{key}"))
    }

    fn or(&self, key: &str, default: &str) -> String {
        self.setting(key).unwrap_or_else(|| default.to_owned())
    }

    fn required(&self, key: &str) -> Result<String> {
        self.setting(key).ok_or_else(|| Error::command(format!("the setting auth.ldap.{key} is missing")))
    }

    fn base(&self) -> String {
        self.or("basedn", "")
    }

    /// A setting that is a template of `username`.
    fn rendered(&self, key: &str) -> Result<String> {
        let source = Source::new(format!("auth.ldap.{key}"), self.required(key)?);
        let template = Template::parse(source, &Syntax::default());
        let rendered = template.and_then(|template| template.render(&Username(escaped(self.name))));
        let rendered =
            rendered.map_err(|error| Error::command(format!("auth.ldap.{key} can't be rendered: {error}")))?;
        Ok(rendered.into_source(key, false).text().to_owned())
    }

    /// Tries each address of `uri` in turn. Returns the connection with the one that it is to.
    fn connect(&self) -> Result<(Connection, String)> {
        if self.flag("tls") && self.flag("starttls") {
            return Err(Error::command("only one of auth.ldap.tls and auth.ldap.starttls may be set"));
        }
        let scheme = if self.flag("tls") { "ldaps" } else { "ldap" };
        let uris = self.or("uri", &format!("{scheme}://{}:{}", self.or("server", "localhost"), self.or("port", "389")));
        let mut connected = Err(Error::command("auth.ldap.uri names no server"));
        for uri in uris.split([' ', ',']).filter(|uri| !uri.is_empty()) {
            connected = connected.or_else(|_| Ok((self.connect_to(uri)?, uri.to_owned())));
        }
        connected
    }

    fn connect_to(&self, uri: &str) -> Result<Connection> {
        let url = urlsplit(uri)?;
        let is_tls = match &*url.scheme {
            "ldap" => false,
            "ldaps" => true,
            other => return Err(Error::unsupported(format!("'{other}' in auth.ldap.uri"))),
        };
        let host = url.hostname().unwrap_or("localhost".into());
        let port = url.port()?.unwrap_or(if is_tls { 636 } else { 389 });
        let mut connection = Connection::open(&host, port, PATIENCE).on(uri)?;
        match (is_tls, self.flag("starttls")) {
            (false, false) => return Ok(connection),
            (false, true) => connection.start_tls().on(uri)?,
            (true, _) => {}
        }
        tls::settings(!self.flag("no_verify")).and_then(|settings| connection.encrypted(&host, settings)).on(uri)
    }

    fn member_attributes(&self) -> [String; 2] {
        [self.or("accountattributename", "memberUid"), self.or("groupattribute", "memberOf")]
    }

    /// Groups that list the user, and those that the user's own entry lists.
    fn plain_groups(&self, connection: &mut Connection) -> io::Result<Vec<String>> {
        let unit = self.config.get("auth.ldap.groupou").map_or(Some("Groups".into()), |_| self.setting("groupou"));
        let base = unit.map(|unit| format!("ou={unit},")).unwrap_or_default() + &self.base();
        let ([account, membership], class) = (self.member_attributes(), self.or("groupclass", "posixGroup"));
        let filter = format!("(&({account}={})(objectClass={class}))", escaped(self.name));
        let found = connection.search(&base, SUBTREE, &filter, &[&account, "cn", &membership])?;
        let is_own = |entry: &&Entry| first_value(&entry.dn) == self.name;
        let listing = found.iter().filter(|group| group.values(&account).iter().any(|member| member == self.name));
        // Users may be free to choose the `cn` of their own entry.
        let listing =
            listing.filter_map(|group| common_name(group).filter(|name| !is_own(&group) || name == self.name));
        let listed = found.iter().filter(is_own).flat_map(|entry| entry.values(&membership)).map(|dn| first_value(dn));
        Ok(listing.chain(listed).collect())
    }

    fn active_directory_groups(&self, connection: &mut Connection) -> io::Result<Vec<String>> {
        let ([account, _], class) = (self.member_attributes(), self.or("persontype", "person"));
        let filter = format!("(&({account}={})(objectClass={class}))", escaped(self.name));
        let users = connection.search(&self.base(), SUBTREE, &filter, &NAMES_ONLY)?;
        let Some(user) = users.first() else { return Ok(Vec::new()) };
        let filter = format!("(&(member={})(objectClass={}))", escaped(&user.dn), self.or("groupclass", "posixGroup"));
        Ok(connection.search(&self.base(), SUBTREE, &filter, &["cn"])?.iter().filter_map(common_name).collect())
    }

    fn freeipa_groups(&self, connection: &mut Connection, base: &str, filter: &str) -> io::Result<Vec<String>> {
        let [account, membership] = self.member_attributes();
        let found = connection.search(base, SUBTREE, filter, &[&account, &membership])?;
        let lists_user = |group: &&Entry| {
            group.values(&account).iter().chain(group.values(&membership)).any(|dn| first_value(dn) == self.name)
        };
        Ok(found.iter().filter(lists_user).map(|group| first_value(&group.dn)).collect())
    }
}

/// All that a setting's template sees.
#[derive(Clone)]
struct Username(String);

impl Variables for Username {
    fn get(&self, name: &str) -> Option<Object> {
        (name == "username").then(|| self.0.as_str().into())
    }

    fn names(&self) -> Vec<String> {
        vec!["username".into()]
    }
}

impl Environment for Username {
    fn globals(&self) -> Rc<dyn Variables> {
        Rc::new(self.clone())
    }
}
