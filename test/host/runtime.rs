//! A Rust host.  Its standard output has a buffer and a lock that C's stdio knows nothing of, and
//! it relies on SIGPIPE being ignored.  With the argument "bare" it tells the library none of that.

use std::cell::RefCell;
use std::io::{self, ErrorKind, StdoutLock, Write};
use std::os::raw::{c_char, c_int, c_void};
use std::os::unix::io::AsRawFd;
use std::os::unix::net::UnixStream;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};

const SIGINT: c_int = 2;
const SIGPIPE: c_int = 13;
const EIO: c_int = 5;

type Object = *mut c_void;
type Function = extern "C" fn(Object, Object) -> c_int;

#[repr(C)]
struct Hooks {
    before_fork: extern "C" fn(),
    after_fork: extern "C" fn(),
    worker_begins: extern "C" fn(),
    task_ends: extern "C" fn() -> c_int,
    is_interrupted: extern "C" fn() -> bool,
    reserved: [usize; 3],
}

extern "C" {
    fn weft_set_hooks(hooks: &'static Hooks) -> Object;
    fn weft_new() -> Object;
    fn weft_free(run: Object);
    fn weft_add(run: Object, function: Function, arg: Object) -> c_int;
    fn weft_ignore_signal(run: Object, signal: c_int) -> c_int;
    fn weft_timeout(run: Object, ms: i64) -> c_int;
    fn weft_race(run: Object) -> Object;
    fn weft_describe(outcome: Object, buffer: *mut c_char, size: usize) -> c_int;
    fn weft_outcome_free(outcome: Object);
    fn signal(number: c_int, handler: extern "C" fn(c_int)) -> usize;
    fn kill(pid: c_int, number: c_int) -> c_int;
    fn write(fd: c_int, data: *const u8, size: usize) -> isize;
}

thread_local!(static HELD: RefCell<Option<StdoutLock<'static>>> = RefCell::new(None));
static HAS_SIGINT: AtomicBool = AtomicBool::new(false);

extern "C" fn lock_and_flush() {
    let mut lock = io::stdout().lock();
    let _ = lock.flush();
    HELD.with(|held| held.replace(Some(lock)));
}

extern "C" fn unlock() {
    HELD.with(|held| held.take());
}

extern "C" fn flush() -> c_int {
    io::stdout()
        .flush()
        .map_or_else(|error| error.raw_os_error().unwrap_or(EIO), |()| 0)
}

extern "C" fn take_sigint() -> bool {
    HAS_SIGINT.swap(false, Ordering::SeqCst)
}

extern "C" fn on_sigint(_: c_int) {
    HAS_SIGINT.store(true, Ordering::SeqCst);
}

static HOOKS: Hooks = Hooks {
    before_fork: lock_and_flush,
    after_fork: unlock,
    worker_begins: unlock,
    task_ends: flush,
    is_interrupted: take_sigint,
    reserved: [0; 3],
};

extern "C" fn print_line_and_a_half(_: Object, _: Object) -> c_int {
    print!("[line]\n[half]");
    0
}

extern "C" fn write_to_closed_socket(_: Object, _: Object) -> c_int {
    let (socket, _) = UnixStream::pair().unwrap();
    unsafe { write(socket.as_raw_fd(), b"x".as_ptr(), 1) };
    c_int::from(io::Error::last_os_error().kind() != ErrorKind::BrokenPipe)
}

extern "C" fn interrupt_host(_: Object, host: Object) -> c_int {
    unsafe { kill(host as c_int, SIGINT) };
    std::thread::sleep(std::time::Duration::from_secs(100));
    0
}

fn run(function: Function, is_bare: bool, timeout_ms: i64) {
    let mut line = [0u8; 200];
    let length = unsafe {
        let run = weft_new();
        if !is_bare {
            weft_ignore_signal(run, SIGPIPE);
        }
        weft_timeout(run, timeout_ms);
        weft_add(
            run,
            function,
            null_mut::<u8>()
                .wrapping_add(std::process::id() as usize)
                .cast(),
        );
        let outcome = weft_race(run);
        let length = weft_describe(outcome, line.as_mut_ptr().cast(), line.len());
        weft_outcome_free(outcome);
        weft_free(run);
        length
    };
    eprintln!("{}", String::from_utf8_lossy(&line[..length as usize]));
}

fn main() {
    let has = |word: &str| std::env::args().any(|given| given == word);
    let is_bare = has("bare");

    unsafe { signal(SIGINT, on_sigint) };
    if !is_bare {
        unsafe { weft_set_hooks(&HOOKS) };
    }
    if has("print") {
        print!("[host]");
        run(print_line_and_a_half, is_bare, 100_000);
        println!();
    } else if has("contend") {
        std::thread::spawn(|| loop {
            let _lock = io::stdout().lock();
            std::thread::sleep(std::time::Duration::from_millis(1));
            drop(_lock);
            std::thread::sleep(std::time::Duration::from_micros(100));
        });
        for _ in 0..20 {
            run(print_line_and_a_half, is_bare, 100_000);
        }
    } else if has("pipe") {
        run(write_to_closed_socket, is_bare, 100_000);
    } else {
        run(interrupt_host, is_bare, if is_bare { 500 } else { 100_000 });
    }
}
