use std::fs;

use rocksalt_core::store::Bank;
use rocksalt_core::{Map, Store, map};

use super::{cache, id, job};
use crate::{SqliteStore, packed};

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
        assert_eq!(store.all_data(Bank::Grains, None).unwrap(), []);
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

#[test]
fn after_a_stop_the_file_alone_has_everything() {
    let ((folder, config), (elsewhere, restored), job) = (cache(), cache(), job(None));
    let still_open = SqliteStore::new(&config);
    still_open.add_job(&job).unwrap();
    SqliteStore::new(&config).hand_back().unwrap();
    fs::copy(folder.path().join("rocksalt.sqlite"), elsewhere.path().join("rocksalt.sqlite")).unwrap();
    assert_eq!(SqliteStore::new(&restored).jobs().unwrap(), [job]);
}
