//! "Did you mean": finds the known name that is nearest to a misspelt one.

/// Whether two names differ only in case and in `-` and `_`.
pub fn same_but_for_spelling(one: &str, other: &str) -> bool {
    letters(one).eq(letters(other))
}

/// The candidate within two slips of `name`, not counting case, `-` and `_`. Short names get one slip.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = letters(name).collect();
    let allowed = if name.len() < 6 { usize::from(name.len() > 3) } else { 2 };
    let (length, used) = outline(&name);
    // A slip adds one letter and takes one away at most, which rules out nearly all names cheaply.
    let may_be_near = |candidate: &&str| {
        candidate.len() + allowed >= length && {
            let (its_length, its_used) = outline(candidate);
            its_length.abs_diff(length) <= allowed
                && (its_used ^ used).count_ones() as usize <= 2 * allowed
        }
    };
    candidates
        .into_iter()
        .filter(may_be_near)
        .map(|candidate| {
            (strsim::osa_distance(&name, &String::from_iter(letters(candidate))), candidate)
        })
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// How many letters a name has, and a bit for each that it uses.
fn outline(name: &str) -> (usize, u32) {
    letters(name)
        .fold((0, 0), |(count, used), letter| (count + 1, used | 1 << (letter as u32 % 32)))
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .filter(|letter| !matches!(letter, '-' | '_'))
        .map(|letter| letter.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefers_the_same_letters_and_gives_up_on_distant_names() {
        let names = ["clusterDomain", "clusterDNS", "port"];
        assert_eq!(nearest("cluster_dns", names), Some("clusterDNS"));
        assert_eq!(nearest("clusterDomian", names), Some("clusterDomain"));
        assert_eq!(nearest("path", names), None);
    }
}
