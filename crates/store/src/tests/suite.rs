use jiff::{Timestamp, ToSpan};
use rocksalt_core::store::{Bank, Job};
use rocksalt_core::{Map, Store, Value, map};

use super::{Database, answer, cache, id, job};
use crate::SqliteStore;

/// Opens the same store again, as another process would.
type Open<'a> = &'a (dyn Fn() -> Box<dyn Store> + Sync);

macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {
        mod sqlite {
            $(#[test]
            fn $test() {
                let (_folder, config) = super::cache();
                super::$test(&|| Box::new(super::SqliteStore::new(&config)));
            })+
        }

        mod postgres {
            $(#[test]
            fn $test() {
                let Some(database) = super::Database::start() else { return };
                super::$test(&|| Box::new(database.open()));
            })+
        }
    };
}

on_both!(
    a_return_is_stored_once_and_outlives_the_process,
    a_job_is_offered_to_those_who_have_not_answered_until_its_time_is_up,
    data_comes_back_as_it_went_in_and_sorted_by_bytes,
    of_many_at_once_no_edit_is_lost_and_one_claim_is_granted,
);

fn a_return_is_stored_once_and_outlives_the_process(open: Open<'_>) {
    let (store, first, second) = (open(), job(None), Job { minions: Vec::new(), ..job(None) });
    assert_eq!([&second, &first, &first].map(|job| store.add_job(job).unwrap()), [true, true, false]);
    let answers = [answer(&first, "web10", "a\0b"), answer(&first, "web1", "first"), answer(&first, "web1", "again")];
    assert_eq!(store.add_returns(&answers).unwrap(), [true, true, false]);
    assert_eq!(open().add_returns(&answers[2..]).unwrap(), [false]);
    assert_eq!(open().returns(&first.jid).unwrap(), [answers[1].clone(), answers[0].clone()]);
    assert_eq!(open().jobs().unwrap(), [first, second]);
}

fn a_job_is_offered_to_those_who_have_not_answered_until_its_time_is_up(open: Open<'_>) {
    let (store, now) = (open(), Timestamp::from_second(Timestamp::now().as_second()).unwrap());
    let job = job(Some(now + 60.seconds()));
    store.add_job(&job).unwrap();
    store.add_returns(&[answer(&job, "web1", "done")]).unwrap();
    let offered = |minion, time| store.offers(&id(minion), time).unwrap();
    assert_eq!([offered("web10", now), offered("web1", now), offered("web", now)], [vec![job.clone()], vec![], vec![]]);
    assert_eq!(offered("web10", now + 61.seconds()), []);
    store.expire_jobs(now + 30.seconds()).unwrap();
    assert_eq!(store.returns(&job.jid).unwrap().len(), 1);
    store.expire_jobs(now + 90.seconds()).unwrap();
    assert_eq!((store.job(&job.jid).unwrap(), store.returns(&job.jid).unwrap()), (None, vec![]));
}

fn data_comes_back_as_it_went_in_and_sorted_by_bytes(open: Open<'_>) {
    let (store, ids) = (open(), ["Z", "a'; --", "{é,\"}"].map(id));
    let data = map! { "nul\0" => "\0", "bytes" => Value::bytes(*b"\xff\0"), 7 => 1.5 };
    for minion in ids.iter().rev() {
        store.set_data(Bank::Grains, minion, &Map::new()).unwrap();
        store.set_data(Bank::Grains, minion, &data).unwrap();
    }
    assert_eq!(open().all_data(Bank::Grains, None).unwrap(), ids.clone().map(|minion| (minion, data.clone())));
    let narrowed = ids.clone().map(|minion| (minion, map! { "nul\0" => "\0" }));
    assert_eq!(store.all_data(Bank::Grains, Some(&["absent", "nul\0"])).unwrap(), narrowed);
    assert_eq!(store.data(Bank::Pillar, &ids[0]).unwrap(), None);
    store.remove_data(Bank::Grains, &ids[1]).unwrap();
    let expected = [Some(data.clone()), None, Some(data)];
    for place in 0..ids.len() {
        let ahead = store.data_ahead(Bank::Grains, &ids[place..]).unwrap();
        assert!(!ahead.is_empty() && expected[place..].starts_with(&ahead), "{ahead:?}");
    }
}

/// They also all find the store empty, and set it up at once.
fn of_many_at_once_no_edit_is_lost_and_one_claim_is_granted(open: Open<'_>) {
    let work = |worker: usize| {
        let store = open();
        let granted = (0..10).filter(|round| {
            store
                .edit_data(Bank::Mine, &id("web1"), &|mine| drop(mine.insert(format!("{worker}/{round}"), true)))
                .unwrap();
            store.claim(&format!("nightly\0{round}")).unwrap()
        });
        granted.count()
    };
    let granted: usize = std::thread::scope(|scope| {
        [0, 1, 2, 3].map(|worker| scope.spawn(move || work(worker))).map(|done| done.join().unwrap()).iter().sum()
    });
    let store = open();
    assert_eq!((granted, store.data(Bank::Mine, &id("web1")).unwrap().unwrap().len()), (10, 40));
    for (time, is_free) in [(Timestamp::now() - 1.hour(), false), (Timestamp::now() + 1.second(), true)] {
        store.expire_claims(time).unwrap();
        assert_eq!(store.claim("nightly\u{0}0").unwrap(), is_free);
    }
}
