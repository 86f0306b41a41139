//! Finds the videos and pictures that a path stands for, and opens one.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use imagesize::ImageType;
use opencv::core::Mat;
use walkdir::WalkDir;

use super::capture::Capture;
use super::picture;

const PICTURE_EXTENSIONS: &str =
    "jpg jpeg jpe jfif png bmp tif tiff webp pgm ppm pnm heic heif avif";
const VIDEO_EXTENSIONS: &str =
    "mp4 m4v mov mkv webm avi mpg mpeg ts mts m2ts 3gp wmv flv ogv gif mjpg mjpeg";

/// A file as it is named, or those under a folder in order of name. Hidden files and files of
/// other kinds are passed over.
pub fn list_files(path: &Path) -> Vec<Result<PathBuf>> {
    if !path.is_dir() {
        return vec![Ok(path.into())];
    }
    let is_hidden =
        |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    let is_media = |path: &Path| is_picture(path) || has_extension(path, VIDEO_EXTENSIONS);
    let walk = WalkDir::new(path).min_depth(1).follow_links(true).sort_by_file_name();
    let entries = walk.into_iter().filter_entry(|entry| !is_hidden(entry));
    let mut files: Vec<_> = entries
        .map(|entry| Ok(entry?.into_path()))
        .filter(|file| file.as_ref().map_or(true, |path| is_media(path) && !path.is_dir()))
        .collect();
    if files.is_empty() {
        files.push(Err(anyhow::anyhow!("{} holds no video or picture", path.display())));
    }
    files
}

/// By its extension or, for a name such as `subject01.happy`, by its first bytes.
fn is_picture(path: &Path) -> bool {
    let by_content = || {
        let kind = imagesize::reader_type(BufReader::new(File::open(path).ok()?)).ok()?;
        Some(matches!(kind, ImageType::Jpeg | ImageType::Png | ImageType::Tiff | ImageType::Webp))
    };
    has_extension(path, PICTURE_EXTENSIONS)
        || (!has_extension(path, VIDEO_EXTENSIONS) && path.is_file() && by_content() == Some(true))
}

fn has_extension(path: &Path, extensions: &str) -> bool {
    let extension = path.extension().unwrap_or_default();
    extensions.split(' ').any(|known| extension.eq_ignore_ascii_case(known))
}

pub enum MediaFile {
    Picture(Mat),
    Video(Capture),
}

impl MediaFile {
    pub fn open(path: &Path) -> Result<Self> {
        let metadata = std::fs::metadata(path)?;
        ensure!(metadata.len() > 0 || !metadata.is_file(), "the file is empty");
        if is_picture(path) {
            return picture::read(path).map(Self::Picture);
        }
        Capture::open_file(path).map(Self::Video)
    }
}
