//! The three operations of LDAP (RFC 4511) that a login takes: StartTLS, a simple bind, and a search.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};

use super::ber::{self, BOOLEAN, ENUMERATED, INTEGER, SEQUENCE, TEXT, element};
use super::filter;

const MAX_ENTRIES: usize = 10_000;

const BIND: u8 = 0x60;
const SEARCH: u8 = 0x63;
const ENTRY: u8 = 0x64;
const REFERENCE: u8 = 0x73;
const EXTENDED: u8 = 0x77;
const START_TLS: &str = "1.3.6.1.4.1.1466.20037";

const SUCCESS: u8 = 0;
const NO_SUCH_OBJECT: u8 = 32;
const INVALID_CREDENTIALS: u8 = 49;

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

pub struct Connection {
    stream: Box<dyn Stream>,
    message_id: u8,
}

pub struct Entry {
    pub dn: String,
    attributes: Vec<(String, Vec<String>)>,
}

impl Entry {
    pub fn values(&self, attribute: &str) -> &[String] {
        self.attributes.iter().find(|(name, _)| name.eq_ignore_ascii_case(attribute)).map_or(&[], |(_, values)| values)
    }

    fn read(content: &[u8]) -> io::Result<Self> {
        let attribute = |content: &Vec<u8>| {
            let [name, values] = leading(content)?;
            Ok((text(&name), ber::parts(&values)?.iter().map(|value| text(value)).collect()))
        };
        let [dn, attributes] = leading(content)?;
        Ok(Self {
            dn: text(&dn),
            attributes: ber::parts(&attributes)?.iter().map(attribute).collect::<io::Result<_>>()?,
        })
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn leading<const N: usize>(content: &[u8]) -> io::Result<[Vec<u8>; N]> {
    let mut parts = ber::parts(content)?;
    parts.truncate(N);
    parts.try_into().map_err(|_| io::Error::other("the server's reply lacks a field"))
}

impl Connection {
    /// `patience` is for connecting to each address, and for each silence after that.
    pub fn open(host: &str, port: u16, patience: Duration) -> io::Result<Self> {
        let mut connected = Err(io::ErrorKind::NotFound.into());
        for address in (host, port).to_socket_addrs()? {
            connected = connected.or_else(|_| TcpStream::connect_timeout(&address, patience));
        }
        let stream: TcpStream = connected?;
        stream.set_read_timeout(Some(patience))?;
        stream.set_write_timeout(Some(patience))?;
        Ok(Self { stream: Box::new(stream), message_id: 0 })
    }

    /// Asks the server to go on in TLS, which [`Self::encrypted`] then does.
    pub fn start_tls(&mut self) -> io::Result<()> {
        self.ask(EXTENDED, element(0x80, START_TLS), None).map(drop)
    }

    pub fn encrypted(self, host: &str, settings: ClientConfig) -> io::Result<Self> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let mut session = ClientConnection::new(settings.into(), name).map_err(io::Error::other)?;
        let mut stream = self.stream;
        session.complete_io(&mut stream)?;
        Ok(Self { stream: Box::new(StreamOwned::new(session, stream)), message_id: self.message_id })
    }

    /// Returns whether the server takes the password.
    pub fn bind(&mut self, dn: &str, password: &str) -> io::Result<bool> {
        let request = [element(INTEGER, [3]), element(TEXT, dn), element(0x80, password)].concat();
        Ok(self.ask(BIND, request, Some(INVALID_CREDENTIALS))?.is_some())
    }

    /// Referrals to other servers are not followed.
    pub fn search(&mut self, base: &str, scope: u8, filter: &str, attributes: &[&str]) -> io::Result<Vec<Entry>> {
        let malformed = || io::Error::other(format!("the filter {filter:?} is malformed"));
        let (never_follow_aliases, no_limit) = (element(ENUMERATED, [0]), element(INTEGER, [0]));
        let request = [
            element(TEXT, base),
            element(ENUMERATED, [scope]),
            never_follow_aliases,
            no_limit.repeat(2),
            element(BOOLEAN, [0]),
            filter::encode(filter).ok_or_else(malformed)?,
            element(SEQUENCE, attributes.iter().flat_map(|name| element(TEXT, name)).collect::<Vec<_>>()),
        ];
        Ok(self.ask(SEARCH, request.concat(), Some(NO_SUCH_OBJECT))?.unwrap_or_default())
    }

    /// The entries that come before the result. `None` if that has the code `refusal`.
    fn ask(&mut self, operation: u8, request: Vec<u8>, refusal: Option<u8>) -> io::Result<Option<Vec<Entry>>> {
        self.message_id += 1;
        let message = [element(INTEGER, [self.message_id]), element(operation, request)].concat();
        self.stream.write_all(&element(SEQUENCE, message)).and_then(|()| self.stream.flush())?;
        let mut entries = Vec::new();
        for _ in 0..=MAX_ENTRIES {
            let message = ber::read(&mut self.stream)?.1;
            let mut fields = &message[..];
            let (id, (tag, content)) = (ber::read(&mut fields)?.1, ber::read(&mut fields)?);
            match tag {
                ENTRY => entries.push(Entry::read(&content)?),
                REFERENCE => {}
                _ => {
                    let [code, _, reason] = leading(&content)?;
                    return match code[..] {
                        [SUCCESS] if id == [self.message_id] => Ok(Some(entries)),
                        [code] if Some(code) == refusal => Ok(None),
                        _ => Err(io::Error::other(format!("the server gave the result {code:?} {:?}", text(&reason)))),
                    };
                }
            }
        }
        Err(io::Error::other(format!("a search found over {MAX_ENTRIES} entries")))
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    /// A connection, and the server's end of it.
    fn pair(patience: Duration) -> (Connection, TcpStream) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let connection = Connection::open("127.0.0.1", listener.local_addr().unwrap().port(), patience).unwrap();
        (connection, listener.accept().unwrap().0)
    }

    fn search_answered_by(reply: &[u8]) -> Result<usize, String> {
        let (mut connection, server) = pair(Duration::from_secs(60));
        std::thread::scope(|scope| {
            scope.spawn(|| (&server).write_all(reply));
            let found = connection.search("", 2, "a=b", &[]);
            drop(connection);
            found.map(|entries| entries.len()).map_err(|error| error.to_string())
        })
    }

    #[test]
    fn a_silent_server_is_given_up() {
        let (mut connection, _server) = pair(Duration::from_millis(200));
        assert_eq!(connection.bind("uid=ann", "secret").unwrap_err().kind(), io::ErrorKind::WouldBlock);
    }

    #[test]
    fn a_reply_beyond_the_limits_is_refused() {
        let message = |tag, fields: &[Vec<u8>]| {
            element(SEQUENCE, [element(INTEGER, [1]), element(tag, fields.concat())].concat())
        };
        let entry = message(ENTRY, &[element(TEXT, "uid=ann"), element(SEQUENCE, "")]);
        let done = message(0x65, &[element(ENUMERATED, [SUCCESS]), element(TEXT, ""), element(TEXT, "")]);
        let found = |count| search_answered_by(&[entry.repeat(count), done.clone()].concat());
        assert_eq!([10_000, 10_001].map(found), [Ok(10_000), Err("a search found over 10000 entries".into())]);
        assert!(search_answered_by(&[SEQUENCE, 0x84, 1, 0, 0, 1]).unwrap_err().contains("too long"));
    }
}
