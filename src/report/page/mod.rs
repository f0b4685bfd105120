//! `report.html` and `charts/`, drawn from a result folder's files alone.

use std::path::Path;
use std::{fs, io};

use maud::{DOCTYPE, html};

use super::stored::{self, Summary};

/// Draws the page of the result in `dir`, whose `summary.json` must be written.
pub fn draw(dir: &Path, _png: bool) -> io::Result<()> {
    let summary: Summary = stored::read(&dir.join("summary.json"))?;
    let page =
        html! { (DOCTYPE) meta charset="utf-8"; title { (summary.name) } p { (summary.answer) } };
    fs::write(dir.join("report.html"), page.into_string())
}
