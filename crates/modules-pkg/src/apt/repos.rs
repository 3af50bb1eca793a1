//! Finding a repository among apt's sources, and telling whether it is as wanted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rocksalt_core::args::given;
use rocksalt_core::data::is_true;
use rocksalt_core::{Args, Dispatch, Error, FromValue, Map, Result, Value, function, map};

use super::keys::{self, KeySettings};
use super::ppa::{self, Ppa};
use super::sources::{Entry, Line, MAIN_LIST, Source, SourceFile, Stanza, is_deb822};
use super::{Apt, repo_edit};
use crate::provider::{RepoSurvey, Repositories};

/// Trees give these for yum or zypper in the same state. They mean nothing to apt.
const OTHERS_SETTINGS: [&str; 13] = [
    "baseurl",
    "copr",
    "failovermethod",
    "gpgautoimport",
    "gpgcheck",
    "gpgkey",
    "humanname",
    "metalink",
    "mirrorlist",
    "priority",
    "repo_gpgcheck",
    "sslcacert",
    "sslverify",
];

/// A list, or a text with commas between its items.
pub struct Words(pub Vec<String>);

impl FromValue for Words {
    const EXPECTED: &'static str = "a list, or a text with commas";

    fn from_value(value: &Value) -> Option<Self> {
        let items = Vec::<String>::from_value(value)?;
        let words = items.iter().flat_map(|item| item.split(',')).flat_map(str::split_whitespace);
        Some(Self(words.map(String::from).collect()))
    }
}

#[derive(Args)]
pub struct Settings {
    #[arg(default = "base")]
    pub saltenv: String,
    #[arg(flatten)]
    pub key: KeySettings,
    /// Where the source is kept. A name that ends in `.sources` gets the deb822 form.
    #[arg(keyword)]
    pub file: Option<String>,
    /// Drop all else from `file`.
    #[arg(keyword, default)]
    pub clean_file: bool,
    #[arg(keyword)]
    pub comps: Option<Words>,
    #[arg(keyword)]
    pub architectures: Option<Words>,
    #[arg(keyword)]
    pub dist: Option<String>,
    /// Only for the deb822 form, as are `uris`, `suites` and `types`.
    #[arg(keyword)]
    pub uri: Option<String>,
    #[arg(keyword)]
    pub uris: Option<Words>,
    #[arg(keyword)]
    pub suites: Option<Words>,
    #[arg(keyword)]
    pub types: Option<Words>,
    /// Only compared: it is the line's `signed-by` that is written.
    #[arg(keyword)]
    pub signedby: Option<String>,
    #[arg(keyword)]
    trusted: Option<Value>,
    #[arg(keyword)]
    disabled: Option<Value>,
    #[arg(keyword)]
    enabled: Option<Value>,
    #[arg(keyword)]
    comments: Option<Vec<String>>,
    /// Merge all one-line sources into `sources.list`.
    #[arg(keyword, default)]
    pub consolidate: bool,
    #[arg(keyword, default = true)]
    pub refresh: bool,
    /// Another name for `refresh`.
    #[arg(keyword)]
    pub refresh_db: Option<bool>,
    /// `user:password` for a private PPA.
    #[arg(keyword)]
    pub ppa_auth: Option<String>,
}

impl Settings {
    pub fn disabled(&self) -> Option<bool> {
        self.disabled.as_ref().map(is_true).or(self.enabled.as_ref().map(|enabled| !is_true(enabled)))
    }

    pub fn trusted(&self) -> Option<bool> {
        self.trusted.as_ref().map(|trusted| is_true(trusted) || *trusted == "yes")
    }

    pub fn comment(&self) -> Option<String> {
        self.comments.as_ref().map(|comments| comments.join(" ").trim().to_owned())
    }

    /// The line with the settings that override its parts.
    pub fn applied_to(&self, named: &Line) -> Line {
        let mut line = named.clone();
        line.comps = self.comps.as_ref().map_or(line.comps, |comps| comps.0.clone());
        line.dist = given(&self.dist).map_or(line.dist, String::from);
        line.disabled = self.disabled().unwrap_or(line.disabled);
        if let Some(Words(architectures)) = &self.architectures {
            line.set_option("arch", &architectures.join(","));
        }
        line
    }

    /// Sets the fields of which a stanza can have several values.
    pub fn apply_lists(&self, stanza: &mut Stanza) {
        for (key, words) in [("Types", &self.types), ("URIs", &self.uris), ("Suites", &self.suites)] {
            if let Some(Words(words)) = words.as_ref().filter(|words| !words.0.is_empty()) {
                stanza.set(key, &words.join(" "));
            }
        }
    }
}

/// The repository that a call names.
pub struct Named {
    pub line: Line,
    pub ppa: Option<Ppa>,
}

impl Named {
    /// `None` if the text is neither a source's line nor, where there are such, a PPA.
    pub fn parse(cx: &dyn Dispatch, repo: &str, ppa_auth: Option<&str>) -> Result<Option<Self>> {
        Ok(match Ppa::parse(cx, repo)? {
            Some(ppa) => Some(Self { line: ppa.line(ppa_auth), ppa: Some(ppa) }),
            None => Line::parse(repo).map(|line| Self { line, ppa: None }),
        })
    }

    pub fn is_at(&self, uri: &str) -> bool {
        let (own, uri) = (self.line.uri.trim_end_matches('/'), uri.trim_end_matches('/'));
        own == uri || (self.ppa.is_some() && ppa::is_same_archive(own, uri))
    }

    /// Whether the source has this type, address and suite.
    pub fn is_in(&self, source: &Source, kind: &str, dist: &str) -> bool {
        let has = |words: &[String], wanted: &str| words.iter().any(|word| word == wanted);
        has(&source.types, kind) && has(&source.suites, dist) && source.uris.iter().any(|uri| self.is_at(uri))
    }

    fn is_offered_by(&self, source: &Source) -> bool {
        let Line { kind, dist, comps, .. } = &self.line;
        self.is_in(source, kind, dist) && (comps.is_empty() || comps.iter().any(|comp| source.comps.contains(comp)))
    }

    pub fn has_architectures_of(&self, source: &Source) -> bool {
        BTreeSet::from_iter(&self.line.architectures()) == BTreeSet::from_iter(&source.architectures)
    }

    /// As `pkg.get_repo` returns it. Empty if no file has it.
    pub fn describe(&self, files: &[SourceFile]) -> Map {
        let found = sources(files).find(|(.., source)| self.is_offered_by(source)).and_then(|(file, entry, source)| {
            let uri = source.uris.iter().find(|uri| self.is_at(uri))?;
            Some(describe(file, entry, &source, [&self.line.kind, uri, &self.line.dist]))
        });
        found.unwrap_or_default()
    }
}

fn sources(files: &[SourceFile]) -> impl Iterator<Item = (&Path, &Entry, Source)> {
    files.iter().flat_map(|file| file.entries.iter().filter_map(|entry| Some((&*file.path, entry, entry.source()?))))
}

/// One type, address and suite of a source.
fn describe(file: &Path, entry: &Entry, source: &Source, [kind, uri, dist]: [&String; 3]) -> Map {
    let line = match entry {
        Entry::Line(_, text) => text.trim().to_owned(),
        _ => {
            let (kind, uri, dist, comps) = (kind.clone(), uri.clone(), dist.clone(), source.comps.clone());
            // Salt's word for a stanza without a key. This line is only shown.
            let signed_by = source.signed_by.as_deref().unwrap_or("None");
            let line = Line { disabled: source.disabled, kind, uri, dist, comps, ..Line::default() };
            with_options(line, &source.architectures, signed_by, source.trusted).to_string()
        }
    };
    map! {
        "file" => file,
        "comps" => source.comps.clone(),
        "disabled" => source.disabled,
        "enabled" => !source.disabled,
        "dist" => dist,
        "suites" => source.suites.clone(),
        "type" => kind,
        "types" => source.types.clone(),
        "uri" => uri,
        "uris" => source.uris.clone(),
        "line" => line,
        "architectures" => source.architectures.clone(),
        "signedby" => source.signed_by.clone(),
    }
}

/// The line with only the options that Salt knows, in its order, and without a comment.
fn with_options(line: Line, architectures: &[String], signed_by: &str, trusted: bool) -> Line {
    let mut line = Line { options: Vec::new(), comment: String::new(), ..line };
    line.set_option("arch", &architectures.join(","));
    line.set_option("signed-by", signed_by);
    line.set_option("trusted", if trusted { "yes" } else { "" });
    line
}

/// All sources, by address.
#[function(lenient)]
pub fn list_repos() -> Result<Value> {
    let (files, mut repos) = (SourceFile::all()?, BTreeMap::<_, Vec<_>>::new());
    for (file, entry, source) in sources(&files) {
        for (uri, dist) in source.uris.iter().flat_map(|uri| source.suites.iter().map(move |dist| (uri, dist))) {
            let described = source.types.iter().map(|kind| describe(file, entry, &source, [kind, uri, dist]));
            repos.entry(uri.clone()).or_default().extend(described);
        }
    }
    Ok(repos.into())
}

/// The first source with this line's type, address and suite, and one of its components. Empty if there is none.
#[function(lenient)]
pub fn get_repo(cx: &dyn Dispatch, repo: &str, #[arg(keyword)] ppa_auth: Option<String>) -> Result<Map> {
    let Some(named) = Named::parse(cx, repo, given(&ppa_auth))? else { return Ok(Map::new()) };
    Ok(named.describe(&SourceFile::all()?))
}

/// The fields that Salt compares with those of the present source.
fn wanted_fields(named: &Named, settings: &Settings) -> Map {
    let file =
        given(&settings.file).map(PathBuf::from).or(named.ppa.as_ref().map(Ppa::file)).unwrap_or(MAIN_LIST.into());
    let mut line = settings.applied_to(&named.line);
    line.uri = given(&settings.uri).map_or(line.uri, String::from);
    let (architectures, signed_by) =
        (line.architectures(), given(&settings.signedby).unwrap_or(named.line.signed_by()));
    let entry = if is_deb822(&file) {
        let mut stanza = Stanza::outline(&line);
        settings.apply_lists(&mut stanza);
        stanza.set("Architectures", &architectures.join(" "));
        stanza.set("Signed-By", signed_by);
        stanza.set("Trusted", if settings.trusted() == Some(true) { "yes" } else { "" });
        stanza.set_disabled(line.disabled);
        Entry::Stanza(stanza)
    } else {
        Entry::line(with_options(line, &architectures, signed_by, settings.trusted() == Some(true)))
    };
    let Some(source) = entry.source() else { return Map::new() };
    let [kind, uri, dist] = [&source.types, &source.uris, &source.suites].map(|words| words.join(" "));
    let mut fields = describe(&file, &entry, &source, [&kind, &uri, &dist]);
    fields.remove("enabled");
    fields.update(&map! { "line" => entry.text().trim(), "signedby" => signed_by });
    fields
}

fn is_as_wanted(current: &Map, wanted: &Map, comment: Option<&str>) -> bool {
    let (line, current_comment) =
        current.str("line").map(|line| line.split_once('#').unwrap_or((line, ""))).unwrap_or_default();
    let sorted = |items: &Value| items.one_or_many().iter().map(Value::to_string).collect::<BTreeSet<_>>();
    wanted.iter().all(|(key, value)| match key.as_str() {
        Some("comps" | "architectures") => current.get(key).map(sorted) == Some(sorted(value)),
        Some("line") if wanted.flag("disabled") => true,
        Some("line") => {
            comparable(line) == comparable(value.as_str().unwrap_or_default())
                && comment.is_none_or(|comment| comment == current_comment.trim())
        }
        _ => current.get(key) == Some(value),
    })
}

/// The words of a line, whatever the order of its components.
fn comparable(line: &str) -> Vec<&str> {
    let mut words: Vec<_> = line.split_whitespace().collect();
    if let Some(rest) = words.get_mut(3..) {
        rest.sort_unstable();
    }
    words
}

/// Whether `clean_file` has something to take away.
fn has_other_lines(repo: &str, settings: &Settings) -> Result<bool> {
    if !settings.clean_file {
        return Ok(false);
    }
    let file = given(&settings.file).ok_or_else(|| Error::invocation("`clean_file` needs `file`"))?;
    let text = SourceFile::read(Path::new(file))?.original;
    Ok(text.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#') && line != repo.trim()))
}

impl Repositories for Apt<'_> {
    fn is_repo_setting(&self, key: &str) -> bool {
        let declared = Settings::SIGNATURE.all().iter().any(|parameter| parameter.name == key);
        declared || matches!(key, "keyid_ppa" | "keydir") || OTHERS_SETTINGS.contains(&key)
    }

    fn survey_repo(&self, repo: &str, settings: &Map) -> Result<RepoSurvey> {
        let settings = Settings::from_map(settings)?;
        let needs_cleaning = has_other_lines(repo, &settings)?;
        let Some(named) = Named::parse(self.cx, repo, given(&settings.ppa_auth))? else {
            return Ok(RepoSurvey::default());
        };
        let (current, mut wanted) = (named.describe(&SourceFile::all()?), wanted_fields(&named, &settings));
        if !needs_cleaning {
            // A source that is right stays in whichever file it is.
            wanted.remove("file");
        }
        let is_settled =
            !needs_cleaning && !current.is_empty() && is_as_wanted(&current, &wanted, settings.comment().as_deref());
        Ok(RepoSurvey { current, wanted, is_settled })
    }

    fn configure_repo(&self, repo: &str, settings: &Map) -> Result<Map> {
        repo_edit::configure(self.cx, repo, Settings::from_map(settings)?)
    }

    fn has_repo(&self, repo: &str, settings: &Map) -> Result<bool> {
        let Some(named) = Named::parse(self.cx, repo, settings.str("ppa_auth"))? else { return Ok(false) };
        Ok(sources(&SourceFile::all()?)
            .any(|(.., source)| named.is_offered_by(&source) && named.has_architectures_of(&source)))
    }

    fn remove_repo(&self, repo: &str, settings: &Map) -> Result<()> {
        repo_edit::del_repo(self.cx, repo, settings.str("ppa_auth").map(String::from)).map(drop)
    }

    fn remove_repo_key(&self, repo: &str, settings: &Map) -> Result<Value> {
        keys::del_repo_key(self.cx, repo, Args::from_map(settings)?)
    }
}
