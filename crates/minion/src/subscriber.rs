//! Staying connected to a master's job port, and checking what comes from it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rocksalt_core::{Config, Error, ErrorKind, Map, Result, Value};
use rocksalt_wire::payload::{self, bytes_of};
use rocksalt_wire::rsa::{Hash, PublicKey};
use rocksalt_wire::zmtp::{Role, Socket};

use crate::link::{self, Link, MAX_MESSAGE_BYTES};
use crate::seconds;
use crate::sign_in::{Credentials, REJECTED};

/// After this long without a byte we ask for a sign of life, and after three times as long give up.
const QUIET: Duration = Duration::from_secs(20);
const FIRST_RETRY: Duration = Duration::from_millis(200);
/// Below a command's usual time-out, so that a job given just after the master's return still finds us.
const LONGEST_RETRY: Duration = Duration::from_secs(4);

pub enum News {
    Connected,
    Job(Map),
}

pub struct Subscriber<'a> {
    pub config: &'a Config,
    pub link: &'a Link,
    pub tell: &'a dyn Fn(News),
    /// A master that says so, or has signed a job, signs them all, so an unsigned one is then forged.
    pub expects_signatures: bool,
    /// The fleet's key, and the highest serial seen under it.
    pub serial: (String, i64),
}

impl Subscriber<'_> {
    /// Returns only when the master has rejected this minion.
    pub fn run(mut self) -> Error {
        let (mut retry, mut last_complaint) = (FIRST_RETRY, String::new());
        let mut patience = seconds(self.config, "acceptance_wait_time");
        loop {
            let started = Instant::now();
            let Err(error) = self.link.renew().and_then(|credentials| self.listen(credentials, QUIET));
            self.link.is_attached.store(false, Ordering::Relaxed);
            if error.kind() == ErrorKind::Exception(REJECTED) && !self.config.flag("rejected_retry") {
                return error;
            }
            if started.elapsed() > LONGEST_RETRY {
                retry = FIRST_RETRY;
            }
            if error.message() != last_complaint || started.elapsed() > QUIET {
                log::error!(
                    "{error}{}",
                    error.diagnostic().hint.as_ref().map(|hint| format!(": {hint}")).unwrap_or_default()
                );
                last_complaint = error.message().to_owned();
            }
            let wait = if link::is_unreachable(&error) { retry } else { patience };
            std::thread::sleep(wait.mul_f64(0.5 + fastrand::f64() / 2.0));
            retry = (retry * 2).min(LONGEST_RETRY);
            patience = patience.max((patience * 2).min(seconds(self.config, "acceptance_wait_time_max")));
        }
    }

    fn listen(&mut self, mut credentials: Arc<Credentials>, quiet: Duration) -> Result<std::convert::Infallible> {
        let address = SocketAddr::new(credentials.address.ip(), credentials.publish_port);
        let lost = |error: std::io::Error| link::unreachable(&address, &error);
        let mut socket = Socket::connect(address, Role::Sub, MAX_MESSAGE_BYTES, QUIET).map_err(lost)?;
        socket.subscribe(b"").map_err(lost)?;
        if let Some(signs) = credentials.signs_jobs {
            self.expects_signatures = signs || self.config.flag("sign_pub_messages");
        }
        log::info!("Listening to the master at {address}");
        self.link.is_attached.store(true, Ordering::Relaxed);
        (self.tell)(News::Connected);
        loop {
            match socket.receive(quiet).map_err(lost)?.and_then(|mut frames| frames.pop()) {
                Some(message) => {
                    self.open(&message, &mut credentials)?.into_iter().for_each(|job| (self.tell)(News::Job(job)))
                }
                None if socket.silence() < quiet => {}
                None if socket.ping().map_err(lost)? && socket.silence() > quiet * 3 => {
                    return Err(lost(std::io::ErrorKind::TimedOut.into()));
                }
                None => {}
            }
        }
    }

    /// `None` for a message that is not to be acted on.
    fn open(&mut self, message: &[u8], credentials: &mut Arc<Credentials>) -> Result<Option<Map>> {
        let dropped = |why: &str| {
            log::warn!("A message on the job port is dropped: {why}");
            Ok(None)
        };
        let envelope = payload::unpack(message).unwrap_or_default();
        let Some(sealed) =
            envelope.get("load").and_then(bytes_of).filter(|_| envelope.get("enc").is_some_and(|enc| enc == "aes"))
        else {
            return dropped("it is not sealed");
        };
        let hash = envelope.get("sig_algo").and_then(Value::as_str).and_then(Hash::of_signing).unwrap_or(Hash::Sha1);
        match envelope.get("sig").and_then(bytes_of) {
            Some(signature) if PublicKey::from_pem(&credentials.master_pem)?.verifies(sealed, signature, hash) => {
                self.expects_signatures = true
            }
            None if !self.expects_signatures => {}
            _ => return dropped("the master did not sign it"),
        }
        let mut job = credentials.fleet_key.unseal(sealed, "").ok().flatten();
        if job.is_none() {
            // The fleet's key has changed.
            let listened_to = std::mem::replace(credentials, self.link.renew()?).address;
            // Requests have failed over meanwhile, and another master's key would open none of this one's jobs.
            if credentials.address != listened_to {
                return Err(link::unreachable(&listened_to, &std::io::Error::other("another has taken its place")));
            }
            job = credentials.fleet_key.unseal(sealed, "").ok().flatten();
        }
        let Some(Value::Map(mut job)) = job else { return dropped("it is not sealed with the fleet's key") };
        if let Some(serial) = job.remove("serial") {
            let now = (credentials.fleet_key.text(), serial.as_int().unwrap_or(0));
            if now.0 == self.serial.0 && now.1 <= self.serial.1 {
                return Ok(None);
            }
            self.serial = now;
        }
        Ok(Some(job))
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Write};
    use std::net::TcpListener;

    use rocksalt_wire::seal::SymmetricKey;

    use super::*;

    /// Why the connection ends to a master that sends `bytes` after its handshake, and then nothing.
    fn ending(bytes: Vec<u8>, quiet: Duration) -> Error {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, key) = (listener.local_addr().unwrap(), SymmetricKey::generate().unwrap());
        std::thread::spawn(move || {
            let mut stream = listener.accept()?.0;
            stream.write_all(&[Role::Pub.hello(), bytes].concat())?;
            io::copy(&mut stream, &mut io::sink())
        });
        let credentials = Credentials {
            address,
            publish_port: address.port(),
            master_pem: String::new(),
            fleet_key: key.clone(),
            session_key: key,
            token: Vec::new(),
            offers_jobs: false,
            signs_jobs: None,
            cluster: None,
        };
        let config = &Config::from(Map::new());
        let link = &Link::new(config, Vec::new(), |_| None);
        let mut subscriber =
            Subscriber { config, link, tell: &|_| (), expects_signatures: false, serial: Default::default() };
        let Err(error) = subscriber.listen(credentials.into(), quiet);
        assert!(link::is_unreachable(&error), "only this error has the minion connect again soon");
        error
    }

    #[test]
    fn a_master_is_given_up_after_three_silences() {
        let (started, quiet) = (Instant::now(), Duration::from_millis(30));
        assert!(ending(Vec::new(), quiet).message().ends_with("timed out"));
        assert!(started.elapsed() >= quiet * 3);
    }

    #[test]
    fn a_message_of_over_1_gib_is_refused() {
        let error = ending([&[2][..], &((1_u64 << 30) + 1).to_be_bytes()].concat(), QUIET);
        assert!(error.message().ends_with("a message of over 1073741824 bytes"), "{error}");
    }
}
