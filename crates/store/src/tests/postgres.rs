use std::time::{Duration, Instant};

use jiff::{Timestamp, ToSpan};
use rocksalt_core::store::{Bank, Job};
use rocksalt_core::{Map, Store, map};
use rocksalt_wire::events::Event;

use super::{Database, answer, cache, id, job};
use crate::{Follower, Message, SqliteStore};

fn event(tag: &str, data: Map) -> Message {
    Message::Event { event: Event { tag: tag.to_owned(), data }, started_by: None, is_told: false }
}

/// Reads, through any failure, up to the event `end`.
fn read_to_end(follower: &mut Follower<'_>) -> Vec<Message> {
    let (mut messages, started) = (Vec::new(), Instant::now());
    while messages.last() != Some(&event("end", Map::new())) {
        assert!(started.elapsed() < Duration::from_secs(120), "{messages:?}");
        let entries = follower.read(Duration::from_secs(60), |tag, _| tag != "unwanted");
        messages.extend(entries.into_iter().flatten().map(|entry| entry.message));
    }
    messages.pop();
    messages
}

#[test]
fn a_follower_reads_each_entry_once_and_in_order_while_connections_are_cut() {
    let Some(database) = Database::start() else { return };
    let reader = database.open();
    reader.append(&[event("before", Map::new())]).unwrap();
    // The start is placed by the database's clock, no more exactly than a query takes.
    database.execute("UPDATE rocksalt_log SET stored = stored - interval '1 minute'");
    let mut follower = reader.follow(Instant::now());
    let numbered = |writer: i64, batch: i64| event("a\0b", map! { "writer" => writer, "batch" => batch });
    let write = |writer: i64| {
        let store = database.open();
        for batch in 1..=100 {
            while store.append_once(batch, &[numbered(writer, batch).packed()]).is_err() {}
            let _ = store.append_once(batch, &[numbered(writer, batch).packed()]);
            if batch % 40 == 0 {
                database.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE '%rocksalt\\_log%' AND pid != pg_backend_pid()");
            }
        }
    };
    let messages = std::thread::scope(|scope| {
        let reading = scope.spawn(move || read_to_end(&mut follower));
        [0, 1, 2].map(|writer| scope.spawn(move || write(writer))).into_iter().for_each(|done| done.join().unwrap());
        database.open().append(&[event("end", Map::new())]).unwrap();
        reading.join().unwrap()
    });
    assert_eq!(messages.len(), 300);
    for writer in 0..3 {
        let written: Vec<_> = (1..=100).map(|batch| numbered(writer, batch)).collect();
        assert!(messages.iter().filter(|message| written.contains(message)).eq(&written));
    }
}

#[test]
fn jobs_and_returns_are_told_once_and_across_a_crash() {
    let Some(database) = Database::start() else { return };
    let (store, other, job) = (database.open(), database.open(), job(None));
    let mut follower = other.follow(Instant::now());
    let sent = [Message::Job { load: job.load.clone(), started_by: Some("fred".into()), is_repeat: false }];
    assert_eq!([&store, &other].map(|store| store.add_job_with(&job, &sent).unwrap()), [true, false]);
    database.control(&["stop", "immediate"]);
    assert!(store.jobs().unwrap_err().message().starts_with("PostgreSQL at /") && store.absence().unwrap().is_some());
    database.control(&["start"]);
    let answers = [answer(&job, "web10", "x"), answer(&job, "web1", "first"), answer(&job, "web1", "again")];
    let events = ["unwanted", "ret", "repeat"].map(|tag| event(tag, map! { "_stamp" => 1 }));
    assert_eq!(store.add_returns_with(&answers, &events).unwrap(), [true, true, false]);
    assert_eq!(store.add_returns_with(&answers, &events).unwrap(), [false; 3]);
    store.append(&[event("end", Map::new())]).unwrap();
    assert_eq!(
        read_to_end(&mut follower),
        [sent[0].clone(), event("ret", map! { "return" => "first", "_stamp" => 1 })]
    );
    assert_eq!([&store, &other, &store].map(|store| store.claim_entry(1).unwrap()), [true, false, true]);

    store.append(&[Message::KeyRemoved]).unwrap();
    store.expire_log(Timestamp::now() + 2.hours()).unwrap();
    store.append(&[event("end", Map::new())]).unwrap();
    assert_eq!(read_to_end(&mut follower), [Message::Gap]);
}

#[test]
fn large_returns_are_read_a_few_at_a_time() {
    let Some(database) = Database::start() else { return };
    let (store, job) = (database.open(), job(None));
    let mut follower = store.follow(Instant::now());
    let answers = ["a", "b", "c"].map(|minion| answer(&job, minion, &"x".repeat(9 << 20)));
    store.add_returns_with(&answers, &vec![event("ret", Map::new()); 3]).unwrap();
    let pages = [(); 3].map(|()| follower.read(Duration::from_secs(1), |_, _| true).unwrap().len());
    assert_eq!(pages, [0, 2, 1]);
}

#[test]
fn a_later_format_is_refused() {
    let Some(database) = Database::start() else { return };
    assert!(database.open().absence().unwrap().is_none());
    database.execute("UPDATE rocksalt_format SET version = 99");
    assert!(database.open().absence().unwrap_err().message().contains("format 99"));
    assert!(database.open().add_job(&job(None)).is_err());
}

#[test]
fn a_move_is_whole_and_can_be_repeated_without_undoing_anything() {
    let Some(database) = Database::start() else { return };
    let ((folder, config), store) = (cache(), database.open());
    let offered = job(Timestamp::from_microsecond(Timestamp::now().as_microsecond() + 3_600_000_001).ok());
    let jobs = [offered.clone(), Job { minions: Vec::new(), ..job(None) }];
    let answers: Vec<_> = (1000..2500).map(|number| answer(&offered, &format!("web{number}"), "\0")).collect();
    let source = SqliteStore::new(&config);
    assert!(jobs.iter().all(|job| source.add_job(job).unwrap()) && source.claim("nightly").unwrap());
    source.add_returns(&answers).unwrap();
    source.set_data(Bank::Mine, &id("web1"), &map! { "ip" => "192.0.2.1" }).unwrap();
    drop(source);
    let (file, source) = (folder.path().join("rocksalt.sqlite"), SqliteStore::new(&config));
    let before = std::fs::read(&file).unwrap();
    let keys = [("accepted", id("web1"), "one".to_owned()), ("denied", id("web1"), "two".to_owned())];

    let moved = store.take_from(&source, &keys).unwrap();
    assert!(moved.differing.is_empty() && moved.counts.iter().all(|(_, all, new)| all == new && *all > 0), "{moved:?}");
    assert_eq!((store.jobs().unwrap(), store.returns(&offered.jid).unwrap()), (jobs.into(), answers));
    assert_eq!(store.data(Bank::Mine, &id("web1")).unwrap(), Some(map! { "ip" => "192.0.2.1" }));
    assert_eq!((store.keys_of(&id("web1")).unwrap().len(), store.claim("nightly").unwrap()), (2, false));

    keys.iter().for_each(|(state, id, _)| store.remove_key(state, id).unwrap());
    store.remove_data(Bank::Mine, &id("web1")).unwrap();
    let again = store.take_from(&source, &keys).unwrap();
    assert!(again.differing.len() == 2 && again.counts.iter().all(|(.., new)| *new == 0), "{again:?}");
    assert_eq!(std::fs::read(&file).unwrap(), before);
}
