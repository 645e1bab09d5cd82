//! Stable sorting through one copy of the algorithm. The standard library's is compiled anew for each
//! closure, which came to a tenth of the crate's code.

use std::cmp::Ordering;

pub fn by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    if items.len() > 1 {
        let swaps = swaps(items.len(), &|one, other| compare(&items[one], &items[other]));
        swaps.into_iter().enumerate().for_each(|(at, from)| items.swap(at, from));
    }
}

pub fn by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    by(items, |one, other| key(one).cmp(&key(other)));
}

/// For each position in turn, the one to swap it with.
fn swaps(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..length);
    order.sort_by(|one, other| compare(*one, *other));
    for at in 0..length {
        // An earlier swap may have moved the item on.
        while order[at] < at {
            order[at] = order[order[at]];
        }
    }
    order
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #[test]
        fn it_is_the_standard_stable_sort(mut items: Vec<(bool, bool, u8)>) {
            let mut expected = items.clone();
            expected.sort_by_key(|item| (item.0, item.1));
            super::by_key(&mut items, |item| (item.0, item.1));
            assert_eq!(items, expected);
        }
    }
}
