use std::fs;

use jiff::ToSpan;
use rocksalt_core::{Value, map};

use super::*;

fn cache() -> (tempfile::TempDir, Config) {
    let folder = tempfile::tempdir().unwrap();
    let config = map! { "cachedir" => folder.path() }.into();
    (folder, config)
}

fn id(name: &str) -> MinionId {
    MinionId::new(name).unwrap()
}

fn job(offered_until: Option<Timestamp>) -> Job {
    let load = map! { "fun" => "test.echo", "arg" => Value::bytes(*b"raw") };
    Job { jid: Jid::generate(), load, minions: vec![id("web1"), id("web10")], offered_until }
}

fn answer(job: &Job, minion: &str, text: &str) -> Return {
    Return { jid: job.jid.clone(), minion: id(minion), load: map! { "return" => text } }
}

#[test]
fn a_return_is_stored_once_and_outlives_the_process() {
    let ((_folder, config), job) = (cache(), job(None));
    let store = SqliteStore::new(&config);
    assert_eq!([store.add_job(&job).unwrap(), store.add_job(&job).unwrap()], [true, false]);
    assert_eq!(
        store.add_returns(&[answer(&job, "web1", "first"), answer(&job, "web1", "again")]).unwrap(),
        [true, false]
    );
    let reopened = SqliteStore::take_over(&config).unwrap();
    assert_eq!(reopened.returns(&job.jid).unwrap(), [answer(&job, "web1", "first")]);
    assert_eq!(reopened.jobs().unwrap(), [job]);
}

#[test]
fn a_job_is_offered_to_those_who_have_not_answered_until_its_time_is_up() {
    let ((_folder, config), now) = (cache(), Timestamp::from_second(Timestamp::now().as_second()).unwrap());
    let (store, job) = (SqliteStore::new(&config), job(Some(now + 60.seconds())));
    store.add_job(&job).unwrap();
    store.add_returns(&[answer(&job, "web1", "done")]).unwrap();
    let offered = |minion, time| store.offers(&id(minion), time).unwrap().len();
    assert_eq!([offered("web10", now), offered("web1", now), offered("web", now)], [1, 0, 0]);
    assert_eq!(offered("web10", now + 61.seconds()), 0);
    store.expire_jobs(now + 30.seconds()).unwrap();
    assert_eq!(store.returns(&job.jid).unwrap().len(), 1);
    store.expire_jobs(now + 90.seconds()).unwrap();
    assert_eq!((store.job(&job.jid).unwrap(), store.returns(&job.jid).unwrap()), (None, vec![]));
}

#[test]
fn a_claim_is_granted_once_until_it_expires() {
    let (_folder, config) = cache();
    let (one, other) = (SqliteStore::new(&config), SqliteStore::new(&config));
    assert_eq!([one.claim("a"), other.claim("a"), other.claim("a\0b")].map(Result::unwrap), [true, false, true]);
    one.expire_claims(Timestamp::now() + 1.second()).unwrap();
    assert!(other.claim("a").unwrap());
}

#[test]
fn a_damaged_file_is_set_aside_and_started_afresh() {
    let damages: [fn(Vec<u8>) -> Vec<u8>; 2] =
        [|bytes| bytes[..bytes.len() / 2].to_vec(), |_| b"\xc1 rubbish".to_vec()];
    for damage in damages {
        let (folder, config) = cache();
        SqliteStore::new(&config).set_data(Bank::Grains, &id("web1"), &map! { "os" => "Debian" }).unwrap();
        let file = folder.path().join("rocksalt.sqlite");
        fs::write(&file, damage(fs::read(&file).unwrap())).unwrap();
        let store = SqliteStore::new(&config);
        assert_eq!(store.all_data(Bank::Grains).unwrap(), []);
        assert!(store.add_job(&job(None)).unwrap() && folder.path().join("rocksalt.sqlite.damaged").exists());
    }
}

#[test]
fn a_later_format_is_refused_and_left_alone() {
    let (folder, config) = cache();
    rusqlite::Connection::open(folder.path().join("rocksalt.sqlite"))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    assert!(SqliteStore::new(&config).jobs().unwrap_err().message().contains("format 99"));
    assert!(!folder.path().join("rocksalt.sqlite.damaged").exists());
}

#[test]
fn salts_cache_is_taken_over_once_and_handed_back() {
    let (folder, config) = cache();
    let old_layout = map! { "grains" => map! { "os" => "Rocky" }, "pillar" => Map::new() };
    for (file, data) in [("grains/new.p", map! { "os" => "Debian" }), ("minions/old/data.p", old_layout)] {
        fs::create_dir_all(folder.path().join(file).parent().unwrap()).unwrap();
        fs::write(folder.path().join(file), packed(&data)).unwrap();
    }
    let store = SqliteStore::take_over(&config).unwrap();
    assert_eq!(store.data(Bank::Grains, &id("old")).unwrap(), Some(map! { "os" => "Rocky" }));
    store.set_data(Bank::Grains, &id("new"), &map! { "os" => "Arch" }).unwrap();
    let restarted = SqliteStore::take_over(&config).unwrap();
    restarted.hand_back().unwrap();
    assert_eq!(fs::read(folder.path().join("grains/new.p")).unwrap(), packed(&map! { "os" => "Arch" }));
}
