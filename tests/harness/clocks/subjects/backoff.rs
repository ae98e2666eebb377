//! `backoff URL` asks four times, and waits 1 s, 8 s and 64 s in between, each in another way.
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::mpsc;
use std::time::Duration;

/// Exits if the reply is good.
fn ask(url: &str) -> TcpStream {
    let rest = url.trim_start_matches("http://");
    let (host, path) = rest.split_at(rest.find('/').unwrap());
    let mut stream = TcpStream::connect(host).unwrap();
    stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: {host}\r\n\r\n").as_bytes()).unwrap();
    let mut reply = [0; 4096];
    let size = stream.read(&mut reply).unwrap();
    if reply[..size].starts_with(b"HTTP/1.1 200") {
        std::process::exit(0);
    }
    stream
}

fn main() {
    let url = std::env::args().nth(1).unwrap();
    ask(&url);
    std::thread::sleep(Duration::from_secs(1));
    ask(&url);
    let (_sender, receiver) = mpsc::channel::<()>();
    receiver.recv_timeout(Duration::from_secs(8)).unwrap_err();
    let mut silent = ask(&url);
    silent.set_read_timeout(Some(Duration::from_secs(64))).unwrap();
    while silent.read(&mut [0; 4096]).map_or(false, |size| size > 0) {}
    ask(&url);
    std::process::exit(1);
}
