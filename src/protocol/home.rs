//! How a lasting home gets the files that the image has in its home folder.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::guest::{Account, GuestFailure};

/// Where the lasting home is while it gets them.
pub const MOUNT: &str = "/opt/clause-home";
/// The folder in a lasting home that says what came from an image. Its format must stay readable.
pub const RECORDS: &str = ".clause-home";
/// The file in there that holds a [`HomeStamp`].
pub const STAMP: &str = "image";

/// The argument of [`super::guest::Role::Seed`], which prints a [`Seeded`].
#[derive(Serialize, Deserialize)]
pub struct HomeSeed {
    pub account: Account,
    /// The image's home folder.
    pub from: PathBuf,
    /// The image's id.
    pub image: String,
    /// Each relative path and its text, written where the home has no such file.
    pub defaults: Vec<(PathBuf, String)>,
}

/// The new names of the user's files that were in the way.
pub type Seeded = Result<Vec<String>, GuestFailure>;

#[derive(Serialize, Deserialize)]
pub struct HomeStamp {
    pub image: String,
    /// The image's paths that are nearest the top, to notice by that a session has removed them.
    pub sample: Vec<PathBuf>,
}
