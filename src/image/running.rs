//! The running program as a guest. On Linux it is one, so nothing has to be cross-compiled.

use std::path::PathBuf;

use crate::error::Result;

pub struct LinkedProgram {
    pub program: PathBuf,
    /// `None` for a static program.
    pub loader: Option<PathBuf>,
    /// Under the names that the program asks for them by.
    pub libraries: Vec<PathBuf>,
}

/// `None` if this program would not act as the guest.
#[cfg(not(target_os = "linux"))]
pub fn program() -> Option<PathBuf> {
    None
}

#[cfg(not(target_os = "linux"))]
pub fn linked_program() -> Result<LinkedProgram> {
    Err(crate::error::Error::new("only a Linux program can be the guest"))
}

#[cfg(target_os = "linux")]
pub use linux::{linked_program, program};

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod linux {
    use std::ffi::{CStr, OsStr, c_int, c_void};
    use std::os::unix::ffi::OsStrExt;

    use super::*;
    use crate::program::RUNNING;

    /// A program that uses clause as a library has a `main` of its own, so this runs before it.
    #[used]
    #[cfg_attr(target_env = "gnu", unsafe(link_section = ".init_array"))]
    static BEFORE_MAIN: extern "C" fn() = {
        extern "C" fn check() {
            // SAFETY: it takes no pointer. A set-uid program must not obey its caller.
            if unsafe { libc::getauxval(libc::AT_SECURE) } == 0 {
                crate::guest::run_if_inside();
            }
        }
        check
    };

    struct Loaded {
        path: PathBuf,
        base: usize,
        holds_clause: bool,
    }

    /// `None` if this program would not act as the guest, as where clause is in a plug-in.
    pub fn program() -> Option<PathBuf> {
        let in_program = loaded().first().is_some_and(|program| program.holds_clause);
        let checks = cfg!(target_env = "gnu") || crate::guest::has_checked();
        (in_program && checks).then(|| RUNNING.into())
    }

    pub fn linked_program() -> Result<LinkedProgram> {
        // SAFETY: it takes no pointer.
        let loader_base = unsafe { libc::getauxval(libc::AT_BASE) } as usize;
        // The kernel's own library has a name, but no file.
        let files = loaded().into_iter().skip(1).filter(|object| object.path.is_file());
        let (loader, libraries): (Vec<_>, Vec<_>) =
            files.partition(|object| object.base == loader_base);
        Ok(LinkedProgram {
            program: RUNNING.into(),
            loader: loader.into_iter().next().map(|object| object.path),
            libraries: libraries.into_iter().map(|object| object.path).collect(),
        })
    }

    /// The program first, and then its libraries.
    fn loaded() -> Vec<Loaded> {
        unsafe extern "C" fn add(
            info: *mut libc::dl_phdr_info,
            _: usize,
            all: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader describes one object, and `all` is the list below.
            let (info, all) = unsafe { (&*info, &mut *all.cast::<Vec<Loaded>>()) };
            let name =
                (!info.dlpi_name.is_null()).then(|| unsafe { CStr::from_ptr(info.dlpi_name) });
            let parts =
                unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
            let base = info.dlpi_addr as usize;
            let own = (&raw const BEFORE_MAIN as usize).wrapping_sub(base) as u64;
            all.push(Loaded {
                path: OsStr::from_bytes(name.unwrap_or_default().to_bytes()).into(),
                base,
                holds_clause: parts
                    .iter()
                    .any(|part| own.wrapping_sub(part.p_vaddr) < part.p_memsz),
            });
            0
        }
        let mut all = Vec::new();
        // SAFETY: `add` is called only during this call.
        unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut all).cast()) };
        all
    }
}
