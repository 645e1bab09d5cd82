//! How the files of one cluster find each other.

use std::path::Path;

use foldhash::HashMap;

use crate::syntax::{HOLE, SourceFile};

/// Things that refer to each other by name. A repository may use a name many times, so the nearest wins.
pub struct Neighbours<'a, T>(HashMap<(&'a str, &'a Path), Vec<T>>);

impl<T> Default for Neighbours<'_, T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<'a, T: Clone> Neighbours<'a, T> {
    pub fn add(&mut self, name: &'a str, file: &'a SourceFile, thing: T) {
        for place in Path::new(&file.place).ancestors() {
            self.0.entry((name, place)).or_default().push(thing.clone());
        }
    }

    /// Those of that name in the same file, or else under the nearest folder that has any. Names with
    /// holes are alike by chance, so they are looked for no further than the folder above.
    pub fn nearest(&self, name: &'a str, file: &'a SourceFile) -> &[T] {
        let reach = if name.contains(HOLE) { 3 } else { usize::MAX };
        let mut places = Path::new(&file.place).ancestors().take(reach);
        places.find_map(|place| self.0.get(&(name, place))).map_or(&[], Vec::as_slice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::FileKind;

    #[test]
    fn the_nearest_of_a_name_wins() {
        let [prod, test, group, stray] =
            ["prod/a.yaml", "test/a.yaml", "prod/groups/b.yaml", "c.yaml"]
                .map(|name| SourceFile::new(name, FileKind::Given, ""));
        let mut clusters = Neighbours::default();
        clusters.add("main", &prod, "prod");
        clusters.add("main", &test, "test");
        assert_eq!(clusters.nearest("main", &group), ["prod"]);
        assert_eq!(clusters.nearest("main", &stray), ["prod", "test"]);
        assert!(clusters.nearest("other", &group).is_empty());
    }
}
