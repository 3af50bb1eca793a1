use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, Zoned};
use rocksalt_core::{Map, Severity, Source, map};

use crate::cron::Cron;
use crate::{Moment, Timetable, Whens};

/// A Wednesday.
const NOW: &str = "2026-03-04T10:20:30Z";
/// Berlin's rules: 02:00 to 03:00 is skipped on 29 March 2026, and repeated on 25 October.
const BERLIN: &str = "CET-1CEST,M3.5.0,M10.5.0/3";

fn utc(text: &str) -> Zoned {
    text.parse::<Timestamp>().unwrap().to_zoned(TimeZone::UTC)
}

fn berlin(text: &str) -> Zoned {
    utc(text).with_time_zone(TimeZone::posix(BERLIN).unwrap())
}

fn yaml(text: &str) -> Map {
    rocksalt_yaml::load(&Source::new("minion", text), &Default::default()).unwrap().as_map().unwrap().clone()
}

fn schedule(settings: &str) -> Map {
    yaml(&format!("job: {{function: test.ping, {settings}}}"))
}

fn table_of(schedule: &Map) -> Timetable {
    let mut table = Timetable::default();
    assert_eq!(table.update(schedule, &Whens::default()).len(), 0);
    table
}

fn table(settings: &str) -> Timetable {
    table_of(&schedule(settings))
}

/// Ticks each minute. Gives the local day and time of each start, with its function if that is another.
fn runs(table: &mut Timetable, from: &Zoned, minutes: i64) -> String {
    let mut found = Vec::new();
    for now in (0..=minutes).map(|minute| from + SignedDuration::from_mins(minute)) {
        let other = |function: &str| function.replace("test.ping", "");
        found.extend(
            table.tick(&now).iter().map(|run| format!("{}{}", now.strftime("%d %H:%M"), other(run.call.function()))),
        );
    }
    found.join(", ")
}

fn two_days(settings: &str) -> String {
    runs(&mut table(settings), &utc("2026-03-04T00:00:00Z"), 48 * 60 - 1)
}

/// The answers are dateutil's, but for the day after where its time has passed.
#[test]
fn times_are_read_as_dateutil_reads_them() {
    let next =
        |text| Moment::parse(text)?.next_after(&utc(NOW)).map(|time| time.strftime("%y-%m-%d %H:%M").to_string());
    for (texts, wanted) in [
        ("5:00pm|5pm|5 PM|17:00|17:00:05.5|5pm UTC|19:00 +02:00|Wednesday 17h00", "26-03-04 17:00"),
        ("12am|0:00am|Thu|5th", "26-03-05 00:00"),
        ("Monday 5:00pm|5pm on mon|9th 5pm", "26-03-09 17:00"),
        ("Wed 1am", "26-03-11 01:00"),
        (
            "2027-05-01T17:00:00Z|2027-05-01 19:00+02:00|20270501T1700|2027-05-01 5:00pm|2027/5/1 17:00",
            "27-05-01 17:00",
        ),
        ("1 May 2027 17:00|May 1st, 2027 at 5 p.m.|5/1/27 5pm|1-May-2027 5pm|Tue May 1 2027 5pm", "27-05-01 17:00"),
        ("13/1/2027|1.13.2027|Jan 13|1/13", "27-01-13 00:00"),
        ("Feb 29 12:30pm", "28-02-29 12:30"),
    ] {
        texts.split('|').for_each(|text| assert_eq!(next(text).as_deref(), Some(wanted), "{text}"));
    }
    assert_eq!(next("2020-01-01"), None);
    for text in "|noon|13:00pm|25:00|Tues 5pm|5pm 6pm|1020|17|Feb 30|5pm EST|UTC|é:é|-|1/2/3/4|999:1".split('|') {
        assert_eq!(Moment::parse(text), None, "{text}");
    }
}

/// The answers are croniter's.
#[test]
fn cron_is_read_as_croniter_reads_it() {
    for (text, wanted) in [
        ("5/20 * * * *", "03-04 10:25:00, 03-04 10:45:00, 03-04 11:05:00"),
        ("*/90 * * * *", "03-04 11:00:00, 03-04 12:00:00, 03-04 13:00:00"),
        ("* * * * * */20", "03-04 10:20:40, 03-04 10:21:00, 03-04 10:21:20"),
        ("0 22-4/2 * * *", "03-04 22:00:00, 03-05 00:00:00, 03-05 02:00:00"),
        ("0 5-5 * * *", "03-04 11:00:00, 03-04 12:00:00, 03-04 13:00:00"),
        ("0 0 * * sat-sun", "03-07 00:00:00, 03-08 00:00:00, 03-14 00:00:00"),
        ("0 0 * * 1/2", "03-06 00:00:00, 03-09 00:00:00, 03-11 00:00:00"),
        ("0 0 * * 7/2", "03-05 00:00:00, 03-07 00:00:00, 03-08 00:00:00"),
        ("0 0 * * 7", "03-08 00:00:00, 03-15 00:00:00, 03-22 00:00:00"),
        ("0 0 */2 * mon", "03-05 00:00:00, 03-07 00:00:00, 03-09 00:00:00"),
        ("0 0 ? * MON", "03-09 00:00:00, 03-16 00:00:00, 03-23 00:00:00"),
        ("0 0 L * *", "03-31 00:00:00, 04-30 00:00:00, 05-31 00:00:00"),
        ("0 0 * * L5", "03-27 00:00:00, 04-24 00:00:00, 05-29 00:00:00"),
        ("0 0 * * 5#2", "03-13 00:00:00, 04-10 00:00:00, 05-08 00:00:00"),
        ("0 0 W15 * *", "03-16 00:00:00, 04-15 00:00:00, 05-15 00:00:00"),
        ("0 0 1 nov-jul *", "04-01 00:00:00, 05-01 00:00:00, 06-01 00:00:00"),
        ("0 0 1 1 * 0 2030", "01-01 00:00:00"),
        ("@hourly", "03-04 11:00:00, 03-04 12:00:00, 03-04 13:00:00"),
    ] {
        let cron = Cron::parse(text).expect(text);
        let next = |after: &Zoned| cron.next_after(after).map(|time| time.to_zoned(TimeZone::UTC));
        let times = std::iter::successors(next(&utc(NOW)), next).take(3);
        assert_eq!(
            times.map(|time| time.strftime("%m-%d %T").to_string()).collect::<Vec<_>>().join(", "),
            wanted,
            "{text}"
        );
    }
    for text in ["", "* * * *", "61 * * * *", "0 0 31 2 *", "*/0 * * * *", "@reboot", "0 0 * * Monday", "é-é * * * *"]
    {
        assert!(Cron::parse(text).is_none(), "{text}");
    }
}

#[test]
fn each_kind_of_job_runs_at_its_times() {
    assert_eq!(two_days("hours: 20, minutes: 30"), "04 00:00, 04 20:30, 05 17:00");
    assert_eq!(two_days("days: 1, run_on_start: False"), "05 00:00");
    assert_eq!(two_days("cron: 30 2 * * *, run_on_start: True"), "04 00:00, 04 02:30, 05 02:30");
    assert_eq!(two_days("when: [5pm, Thursday 3am, '2020-01-01']"), "04 17:00, 05 03:00, 05 17:00");
    assert_eq!(two_days("once: 4.3.2026 09:15, once_fmt: '%d.%m.%Y %H:%M'"), "04 09:15");
    assert_eq!(two_days("once: '2026-03-03T23:00:00'"), "");
    assert_eq!(two_days("hours: 1, enabled: False") + &two_days("hours: 1, dry_run: True") + &two_days(""), "");
}

#[test]
fn windows_hold_jobs_back() {
    let six_hourly = |more: &str| two_days(&format!("cron: 0 3/6 * * *, {more}"));
    assert_eq!(six_hourly("range: {start: 8am, end: 3pm}"), "04 09:00, 04 15:00, 05 09:00, 05 15:00");
    assert_eq!(six_hourly("range: {start: 8am, end: 10pm, invert: True}"), "04 03:00, 05 03:00");
    assert_eq!(six_hourly("range: {start: Monday 8am, end: Thursday 4am}, after: 10am"), "04 15:00, 04 21:00");
    assert_eq!(six_hourly("after: '2026-03-04 16:00', until: '2026-03-05 09:00'"), "04 21:00, 05 03:00");
    let skipping = "skip_during_range: {start: 2am, end: 4pm}, until: '2026-03-05'";
    assert_eq!(six_hourly(skipping), "04 21:00");
    assert_eq!(six_hourly(&format!("{skipping}, run_after_skip_range: True")), "04 16:01, 04 21:00");
    assert_eq!(two_days("hours: 8, run_on_start: False, range: {start: 10am, end: 11am}"), "04 10:00, 05 10:00");
    let postponed = "skip_explicit: [{time: '2026-03-04T17:00:00'}], run_explicit: [{time: '2026-03-04T18:30:00'}]";
    assert_eq!(two_days(&format!("when: 5pm, {postponed}")), "04 18:30, 05 17:00");
}

#[test]
fn shared_settings_hold_for_each_job() {
    let mut all = schedule("cron: 0 * * * *");
    all.update(&yaml(
        "{skip_function: ' other', skip_during_range: {start: 11:30am, end: 12:30pm}, splay: {start: 60, end: 60}}",
    ));
    assert_eq!(runs(&mut table_of(&all), &utc(NOW), 170), "04 11:01, 04 12:01 other, 04 13:01");
    all.insert("enabled", false);
    assert_eq!(runs(&mut table_of(&all), &utc(NOW), 170), "");
}

#[test]
fn a_splay_longer_than_the_period_loses_no_run() {
    let mut table = table("when: [11am, 11:02am], splay: {start: 300, end: 300}");
    assert_eq!(runs(&mut table, &utc(NOW), 60), "04 11:05, 04 11:07");
}

#[test]
fn summer_time_neither_doubles_nor_loses_a_run() {
    let (spring, autumn) = (berlin("2026-03-28T23:10:00Z"), berlin("2026-10-24T23:10:00Z"));
    for (settings, in_spring, in_autumn) in [
        ("cron: 30 2 * * *", "29 03:00", "25 02:30"),
        ("cron: 0 */2 * * *", "29 03:00, 29 04:00", "25 02:00"),
        ("when: 2:30am", "29 03:30", "25 02:30"),
        ("cron: 30 * * * *", "29 00:30, 29 01:30, 29 03:30", "25 01:30, 25 02:30, 25 02:30"),
        ("hours: 2", "29 00:10, 29 03:10", "25 01:10, 25 02:10"),
    ] {
        assert_eq!(runs(&mut table(settings), &spring, 180), in_spring, "{settings}");
        assert_eq!(runs(&mut table(settings), &autumn, 180), in_autumn, "{settings}");
    }
}

#[test]
fn a_clock_that_is_set_neither_doubles_nor_loses_a_run() {
    // The clock runs from 10:20 to 11:10, and after the jump for another hour.
    let jumping = |settings: &str, to: &str| {
        let mut table = table(settings);
        format!("{} | {}", runs(&mut table, &utc(NOW), 50), runs(&mut table, &utc(to), 60))
    };
    assert_eq!(jumping("when: 11am", "2026-03-04T10:30:30Z"), "04 11:00 | ");
    assert_eq!(jumping("cron: 0 11 * * *", "2026-03-04T10:30:30Z"), "04 11:00 | ");
    assert_eq!(jumping("hours: 1", "2026-03-04T09:00:30Z"), "04 10:20 | 04 09:10");
    assert_eq!(jumping("when: 11:30am", "2026-03-04T12:30:00Z"), " | 04 12:30");
    assert_eq!(jumping("cron: 0 * * * *", "2026-03-09T12:30:00Z"), "04 11:00 | 09 12:30, 09 13:00");
    // A clock that was wrong by days.
    assert_eq!(jumping("cron: 0 11 * * *", "2026-03-01T10:30:00Z"), "04 11:00 | 01 11:00");
    assert_eq!(jumping("once: '2026-03-05T00:00:00'", "2026-03-09T12:30:00Z"), " | ");
}

#[test]
fn another_time_zone_moves_the_next_run() {
    let mut table = table("when: 12pm");
    assert_eq!(runs(&mut table, &utc(NOW), 0), "");
    assert_eq!(runs(&mut table, &berlin(NOW), 120), "04 12:00");
}

#[test]
fn maxrunning_counts_until_the_ticket_is_dropped() {
    let (mut table, at) = (table("seconds: 1, maxrunning: 2"), |second| &utc(NOW) + SignedDuration::from_secs(second));
    let (inherited, first) = (table.count_running("job"), table.tick(&at(0)));
    assert!(first.len() == 1 && table.tick(&at(1)).is_empty() && table.force("job").is_none());
    assert_eq!(table.status().get("job").unwrap().get("_skip_reason").unwrap(), "maxrunning");
    drop(inherited);
    assert_eq!(table.tick(&at(2)).len(), 1);
}

#[test]
fn only_a_changed_job_starts_afresh() {
    let mut table = table("hours: 1");
    let mut after = |settings| {
        table.update(&schedule(settings), &Whens::default());
        table.tick(&utc(NOW)).len()
    };
    assert_eq!(["hours: 1, args: [.nan]"; 2].map(&mut after), [1, 0]);
    assert_eq!(["hours: 1", "hours: 1", "hours: 1, enabled: True", "hours: 2"].map(&mut after), [1, 0, 0, 1]);
}

#[test]
fn the_pillars_whens_outrank_the_grains() {
    let (of_grains, of_pillar) = (map! { "tea" => "4pm", "lunch" => "1pm" }.into(), map! { "tea" => "5pm" }.into());
    let mut table = Timetable::default();
    table.update(&schedule("when: [tea, lunch]"), &Whens::new(Some(&of_grains), Some(&of_pillar)));
    assert_eq!(runs(&mut table, &utc(NOW), 600), "04 13:00, 04 17:00");
}

#[test]
fn machines_that_start_apart_name_an_occasion_alike() {
    for settings in ["hours: 1", "cron: 0 * * * *, splay: 600"] {
        let occasions = |start: &str| {
            let (mut table, start) = (table(settings), utc(start));
            let starts = (0..=140).flat_map(|minute| table.tick(&(&start + SignedDuration::from_mins(minute))));
            starts.map(|start| start.occasion).collect::<Vec<_>>()
        };
        assert!(occasions(NOW).len() >= 2);
        assert_eq!(occasions(NOW), occasions("2026-03-04T10:31:07Z"), "{settings}");
    }
}

#[test]
fn masters_keep_step_with_an_interval_that_outlasts_a_claim() {
    let mut table = Timetable::shared();
    table.update(&schedule("days: 2"), &Whens::default());
    assert_eq!(runs(&mut table, &utc(NOW), 4 * 24 * 60), "04 10:20, 06 00:00, 08 00:00");
}

#[test]
fn a_fault_names_its_job_and_key_and_spares_the_others() {
    for (settings, key, severity) in [
        ("when: s3cret", "when", Severity::Error),
        ("when: 17:00", "when", Severity::Error),
        ("cron: s3cret", "cron", Severity::Error),
        ("once: 5pm", "once", Severity::Error),
        ("when: 5pm, cron: '@daily'", "cron", Severity::Error),
        ("seconds: -1", "seconds", Severity::Error),
        ("days: 99999999999", "days", Severity::Error),
        ("splay: {start: 2, end: 1}", "splay", Severity::Error),
        ("range: {start: 10pm, end: 6am}", "range", Severity::Error),
        ("skip_during_range: 5pm", "skip_during_range", Severity::Error),
        ("args: s3cret", "args", Severity::Error),
        ("job_args: [1]", "job_args", Severity::Warning),
        ("hours: 1.5, run_on_start: False", "hours", Severity::Warning),
    ] {
        let (mut all, mut table) = (schedule(settings), Timetable::default());
        all.update(&yaml("sound: {function: test.ping, hours: 1}"));
        let faults = table.update(&all, &Whens::default());
        let [(_, fault)] = &faults[..] else { panic!("{settings}") };
        assert!(fault.message.contains("'job'") && fault.message.contains(&format!("`{key}`")), "{}", fault.message);
        assert!(fault.severity == severity && fault.span.is_some() && !fault.message.contains("s3cret"), "{settings}");
        assert_eq!(table.tick(&utc(NOW)).len(), 1);
    }
}
