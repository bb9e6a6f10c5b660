//! The few MPI calls that ranks need, from whichever library is installed. Open MPI's handles are
//! the addresses of its symbols; those of MPICH, Intel MPI and MVAPICH are fixed ints.

use super::ranks::{Link, RanksError};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use std::ffi::{c_char, c_int, c_void};
use std::fmt::Debug;
use std::hash::{DefaultHasher, Hasher};
use std::ptr::null_mut;

const OPEN_MPI: &[&str] = &["libmpi.so.40", "libmpi.40.dylib"];
const MPICH: &[&str] = &["libmpi.so.12", "libmpich.so.12", "libmpi.12.dylib"];
/// Counts are ints.
const MOST_BYTES: usize = 1 << 30;
const THREAD_FUNNELED: c_int = 1;

pub struct Started {
    pub link: Box<dyn Link>,
    pub rank: usize,
    pub count: usize,
    /// A hash of its name.
    pub machine: [u8; 8],
}

pub fn start() -> Result<Started, RanksError> {
    let number = |name| std::env::var(name).ok().and_then(|text| text.parse::<usize>().ok());
    let launched =
        [number("OMPI_COMM_WORLD_SIZE"), number("PMI_SIZE"), number("SLURM_STEP_NUM_TASKS")];
    let chosen = std::env::var("MX_MPI").ok();
    // The library must be the launcher's.
    let names = match (&chosen, launched) {
        (Some(path), _) => vec![&**path],
        (_, [Some(_), ..]) => OPEN_MPI.into(),
        (_, [_, Some(_), _]) => [MPICH, OPEN_MPI].concat(),
        _ => [OPEN_MPI, MPICH, &["libmpi.so"]].concat(),
    };
    // SAFETY: an MPI library may be loaded at any time. Open MPI's plug-ins need its symbols.
    let open = |name: &&str| unsafe { Library::open(Some(*name), RTLD_NOW | RTLD_GLOBAL) }.ok();
    let found = names.iter().find_map(|name| Some((open(name)?, name.to_string())));
    let (library, name) = found.ok_or(RanksError::NoLibrary { tried: names.join(", ") })?;
    // MPI cannot be unloaded.
    let library = &*Box::leak(Box::new(library));
    let symbols = ["comm_world", "byte", "int64_t", "op_min"];
    let started = match symbols.map(|name| address(library, &format!("ompi_mpi_{name}")).ok()) {
        [Some(a), Some(b), Some(c), Some(d)] => {
            Mpi::start(library, [a, b, c, d].map(|at| at as usize))
        }
        // The standard ABI of MPI 5 has handles of its own.
        _ if name.contains("mpi_abi") => Err("it has the ABI of MPI 5".into()),
        _ => Mpi::<c_int>::start(library, [0x4400_0000, 0x4c00_010d, 0x4c00_083a, 0x5800_0002]),
    };
    let started = started.map_err(|cause| RanksError::Unusable { library: name.clone(), cause })?;
    match launched.into_iter().flatten().next() {
        Some(count) if count != started.count => {
            started.link.finish();
            Err(RanksError::WrongLibrary { library: name, started: count, seen: started.count })
        }
        _ => Ok(started),
    }
}

fn address(library: &Library, name: &str) -> Result<*mut c_void, String> {
    // SAFETY: the symbol is taken as a bare address.
    let symbol = unsafe { library.get::<*mut c_void>(name.as_bytes()) };
    symbol.map(|symbol| symbol.into_raw()).map_err(|_| format!("it lacks {name}"))
}

/// Declares the calls. Each gives a status, but by default an error ends the program first.
macro_rules! calls {
    ($($field:ident $name:literal ($($operand:ty),*);)*) => {
        #[derive(Debug)]
        struct Calls<H> { $($field: unsafe extern "C" fn($($operand),*) -> c_int,)* }

        impl<H> Calls<H> {
            fn load(library: &Library) -> Result<Self, String> {
                // SAFETY: these are the signatures in the MPI standard, with handles of type `H`.
                Ok(Self { $($field: *unsafe { library.get($name.as_bytes()) }
                    .map_err(|_| concat!("it lacks ", $name))?,)* })
            }
        }
    };
}

calls! {
    init "MPI_Init_thread" (*mut c_int, *mut c_void, c_int, *mut c_int);
    rank "MPI_Comm_rank" (H, *mut c_int);
    size "MPI_Comm_size" (H, *mut c_int);
    name "MPI_Get_processor_name" (*mut c_char, *mut c_int);
    reduce "MPI_Iallreduce" (*const i64, *mut i64, c_int, H, H, H, *mut H);
    broadcast "MPI_Ibcast" (*mut u8, c_int, H, c_int, H, *mut H);
    send "MPI_Isend" (*const u8, c_int, H, c_int, c_int, H, *mut H);
    receive "MPI_Irecv" (*mut u8, c_int, H, c_int, c_int, H, *mut H);
    test "MPI_Test" (*mut H, *mut c_int, *mut Status);
    finalize "MPI_Finalize" ();
    abort "MPI_Abort" (H, c_int);
}

/// Larger than either library's.
type Status = [u64; 8];

/// Only the thread that started it calls it.
#[derive(Debug)]
struct Mpi<H> {
    calls: Calls<H>,
    world: H,
    byte: H,
    int64: H,
    min: H,
}

trait Handle: Copy + Default + Debug + Send + Sync + 'static {}
impl Handle for c_int {}
impl Handle for usize {}

impl<H: Handle> Mpi<H> {
    fn start(library: &Library, [world, byte, int64, min]: [H; 4]) -> Result<Started, String> {
        let calls = Calls::<H>::load(library)?;
        let (mut provided, mut rank, mut count, mut name, mut len) = (0, 0, 0, [0u8; 1024], 0);
        // SAFETY: every pointer is to a local that is large enough, or is a null that MPI allows.
        unsafe {
            if (calls.init)(null_mut(), null_mut(), THREAD_FUNNELED, &mut provided) != 0 {
                return Err("it did not start".into());
            }
            (calls.rank)(world, &mut rank);
            (calls.size)(world, &mut count);
            (calls.name)(name.as_mut_ptr().cast(), &mut len);
        }
        let mut hasher = DefaultHasher::new();
        hasher.write(&name[..len as usize]);
        let link = Box::new(Self { calls, world, byte, int64, min });
        Ok(Started {
            link,
            rank: rank as usize,
            count: count as usize,
            machine: hasher.finish().to_ne_bytes(),
        })
    }

    /// MPI's own wait spins, which starves the other ranks when they share a core.
    fn wait(&self, mut request: H, waiting: &dyn Fn()) {
        let (mut done, mut status) = (0, Status::default());
        loop {
            // SAFETY: the request is one that MPI gave, and the other two are locals.
            unsafe { (self.calls.test)(&mut request, &mut done, &mut status) };
            if done != 0 {
                return;
            }
            waiting();
            std::thread::yield_now();
        }
    }
}

fn request<H: Handle>(start: impl FnOnce(*mut H) -> c_int) -> H {
    let mut request = H::default();
    start(&mut request);
    request
}

impl<H: Handle> Link for Mpi<H> {
    fn minimum(&self, numbers: [i64; 3], waiting: &dyn Fn()) -> [i64; 3] {
        let (Self { calls, world, int64, min, .. }, mut least) = (self, [0; 3]);
        let (from, to) = (numbers.as_ptr(), least.as_mut_ptr());
        // SAFETY: both arrays have three numbers, and outlive the wait.
        self.wait(
            request(|at| unsafe { (calls.reduce)(from, to, 3, *int64, *min, *world, at) }),
            waiting,
        );
        least
    }

    fn broadcast(&self, bytes: &mut [u8]) {
        let Self { calls, world, byte, .. } = self;
        for part in bytes.chunks_mut(MOST_BYTES) {
            let (first, len) = (part.as_mut_ptr(), part.len() as c_int);
            // SAFETY: the part has this length, and outlives the wait.
            self.wait(
                request(|at| unsafe { (calls.broadcast)(first, len, *byte, 0, *world, at) }),
                &|| {},
            );
        }
    }

    fn exchange(&self, sends: &[(usize, &[u8])], receives: &mut [(usize, &mut [u8])]) {
        let (Self { calls, world, byte, .. }, mut requests) = (self, Vec::new());
        for (rank, bytes) in receives {
            for part in bytes.chunks_mut(MOST_BYTES) {
                let (first, len, from) = (part.as_mut_ptr(), part.len() as c_int, *rank as c_int);
                // SAFETY: the part has this length, and outlives the waits below.
                requests.push(request(|at| unsafe {
                    (calls.receive)(first, len, *byte, from, 0, *world, at)
                }));
            }
        }
        for (rank, bytes) in sends {
            for part in bytes.chunks(MOST_BYTES) {
                let (first, len, to) = (part.as_ptr(), part.len() as c_int, *rank as c_int);
                // SAFETY: likewise.
                requests.push(request(|at| unsafe {
                    (calls.send)(first, len, *byte, to, 0, *world, at)
                }));
            }
        }
        requests.into_iter().for_each(|request| self.wait(request, &|| {}));
    }

    fn finish(&self) {
        // SAFETY: no request is pending, and nothing calls MPI afterwards.
        unsafe { (self.calls.finalize)() };
    }

    fn abort(&self, status: u8) {
        // SAFETY: it takes no pointers.
        unsafe { (self.calls.abort)(self.world, status.into()) };
        std::process::exit(status.into());
    }
}
