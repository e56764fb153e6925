//! A comparison as one page that needs no other file.

use super::Comparison;

impl Comparison {
    /// The JSON that `--json` writes, and that [`Comparison::add_baseline`] can be given again.
    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("its keys are strings")
    }

    /// The page. Its script builds all of it from the JSON, and only ever as text.
    pub fn html(&self) -> String {
        // In JSON a `<` can only be within a string, and without one nothing can end the element.
        let data = self.json().replace('<', "\\u003c");
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            script = include_str!("page.js"),
            data = data
        )
    }
}
