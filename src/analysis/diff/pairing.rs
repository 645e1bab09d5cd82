//! A pair is one host on both sides of a comparison. Hosts are paired by name, or else by file; one
//! without a partner was added or removed.

use foldhash::{HashMap, HashSet};

use super::side::{Host, OTHER_ENVIRONMENTS, Side};
use crate::files::path::parent;
use crate::sort;

/// One host, with the index of its member on each side that has it.
pub struct Pair {
    /// What `--host` chooses it by.
    pub host: String,
    /// With its environment or its file, if another host has the same name.
    pub name: String,
    pub environment: Option<String>,
    pub old: Option<usize>,
    pub new: Option<usize>,
}

/// The index of a host on the old side and on the new.
type Match = (Option<usize>, Option<usize>);

/// Whether `--host` chooses a name. `None` without that option.
pub type Chosen<'a> = Option<&'a dyn Fn(&str) -> bool>;

/// In the order of the new side, and then the hosts that only the old side has.
pub fn pairs(old: &Side, new: &Side, chosen: Chosen) -> Vec<Pair> {
    let (old_hosts, new_hosts) = (old.hosts(), new.hosts());
    let (old_names, new_names) = (old.unique_names(&old_hosts), new.unique_names(&new_hosts));
    let are_dumps = |hosts: &[Host]| !hosts.is_empty() && hosts.iter().all(|host| host.is_dump);
    let is_single = |side: &Side, hosts: &[Host], others: &[Host]| {
        let has_no_name = |only: &Host| only.is_named_after_file || only.is_dump;
        let is_rival = |only: &Host| {
            !only.environment.is_empty() && others.iter().any(|other| !other.environment.is_empty())
        };
        matches!(hosts, [only] if has_no_name(only)
            && (!side.is_folder || others.len() == 1 && !is_rival(only)))
            && !others.is_empty()
    };
    let swapped = |matches: Vec<Match>| Vec::from_iter(matches.into_iter().map(|(a, b)| (b, a)));
    let matches = if is_single(new, &new_hosts, &old_hosts) {
        against_all(&old_hosts, &new_hosts[0], chosen.is_some())
    } else if is_single(old, &old_hosts, &new_hosts) && !are_dumps(&new_hosts) {
        swapped(against_all(&new_hosts, &old_hosts[0], chosen.is_some()))
    } else {
        match (are_dumps(&old_hosts), are_dumps(&new_hosts)) {
            (false, true) => with_dumps(&old_hosts, &new_hosts, chosen),
            (true, false) => swapped(with_dumps(&new_hosts, &old_hosts, chosen)),
            _ => by_name(&old_hosts, &new_hosts, !old.is_folder || !new.is_folder),
        }
    };
    let has_many_dumps =
        [&old_hosts, &new_hosts].iter().any(|hosts| hosts.len() > 1 && are_dumps(hosts));
    let pair = |(before, after): Match| {
        let both = [
            after.map(|at| (&new_hosts[at], &new_names[at])),
            before.map(|at| (&old_hosts[at], &old_names[at])),
        ];
        let mut both = Vec::from_iter(both.into_iter().flatten());
        sort::by_key(&mut both, |(host, _)| {
            (host.is_dump, host.is_named_after_file, host.environment == OTHER_ENVIRONMENTS)
        });
        let (host, name) = *both.first()?;
        // A node that is named after its file has one name in both folders.
        let shown = if old.is_folder && new.is_folder { &host.key } else { host.name };
        // The dumps of one pool are told apart only by their own names.
        let dump = both.get(1).map(|(other, _)| other).filter(|other| {
            has_many_dumps && other.is_dump && other.host_name() != host.host_name()
        });
        let own = name.replacen(host.name, shown, 1);
        Some(Pair {
            host: shown.into(),
            name: dump.map_or(own, |dump| dump.host_name().into()),
            environment: Some(host.environment.clone()).filter(|name| !name.is_empty()),
            old: before.map(|at| old_hosts[at].member),
            new: after.map(|at| new_hosts[at].member),
        })
    };
    matches.into_iter().filter_map(pair).collect()
}

/// A single file's node stands against every host, unless it is a dump that is named after one.
fn against_all(hosts: &[Host], single: &Host, is_choosing: bool) -> Vec<Match> {
    let is_namesake = |at: &usize| single.is_dump && hosts[*at].name == single.host_name();
    let mut opposite: Vec<_> = (0..hosts.len()).filter(is_namesake).collect();
    if opposite.is_empty() || is_choosing {
        opposite = (0..hosts.len()).collect();
    }
    opposite.into_iter().map(|at| (Some(at), Some(0))).collect()
}

/// Each dump stands against the host of its name. One that has none belongs to a pool: the one that
/// `--host` chooses, or the only one.
fn with_dumps(hosts: &[Host], dumps: &[Host], chosen: Chosen) -> Vec<Match> {
    let mut named: HashMap<_, Vec<usize>> = HashMap::default();
    (0..hosts.len()).for_each(|at| named.entry(hosts[at].name).or_default().push(at));
    let with_dump: HashSet<_> = dumps.iter().map(Host::host_name).collect();
    let is_pool = |at: &usize| {
        let Host { name, key, .. } = &hosts[*at];
        !with_dump.contains(name)
            && chosen.map_or(hosts.len() == 1, |chosen| chosen(name) || chosen(key))
    };
    let pools: Vec<_> = (0..hosts.len()).filter(is_pool).collect();
    let mut matches = Vec::new();
    for (at, dump) in dumps.iter().enumerate() {
        let partners = named.get(dump.host_name()).unwrap_or(&pools);
        matches.extend(partners.iter().map(|host| (Some(*host), Some(at))));
        matches.extend(partners.is_empty().then_some((None, Some(at))));
    }
    with_the_rest(matches, hosts.len())
}

/// Two clusters may each have a `node1`, so the file counts first. Then a host may have changed
/// files. It never changes environments, unless the user names a file of each.
fn by_name(old: &[Host], new: &[Host], are_files: bool) -> Vec<Match> {
    let rounds: [Key; 5] = [
        |host| Some((&host.key, &host.file)),
        |host| Some((&host.key, parent(&host.file))),
        |host| Some((&host.key, "")),
        |host| Some((host.host_name(), "")),
        // Such a name follows a value from a module's default to an environment's own file.
        |host| (host.is_named_after_file && !host.environment.is_empty()).then_some(("", "")),
    ];
    let has_one =
        |hosts: &[Host]| hosts.windows(2).all(|two| two[0].environment == two[1].environment);
    let is_across = are_files && has_one(old) && has_one(new);
    let mut partners = vec![None; new.len()];
    let mut is_taken = vec![false; old.len()];
    for round in rounds {
        let mut waiting: HashMap<_, Vec<usize>> = HashMap::default();
        for at in (0..old.len()).rev().filter(|at| !is_taken[*at]) {
            waiting.entry(key_of(round, &old[at], is_across)).or_default().push(at);
        }
        waiting.remove(&None);
        for (host, partner) in
            new.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none())
        {
            *partner = waiting.get_mut(&key_of(round, host, is_across)).and_then(Vec::pop);
            partner.inspect(|at| is_taken[*at] = true);
        }
    }
    let (old_any, new_any) = (in_any_environment(old), in_any_environment(new));
    let of_new = partners
        .into_iter()
        .zip(new)
        .enumerate()
        .map(|(at, (partner, host))| (partner.or_else(|| stand_in(host, &old_any)), Some(at)));
    let mut matches: Vec<Match> = of_new.collect();
    let left = (0..old.len()).filter(|at| !is_taken[*at]);
    let stood_in: Vec<Match> =
        left.filter_map(|at| Some((Some(at), Some(stand_in(&old[at], &new_any)?)))).collect();
    let standing: HashSet<_> = stood_in.iter().map(|(_, after)| *after).collect();
    matches.retain(|(before, after)| before.is_some() || !standing.contains(after));
    matches.extend(stood_in);
    with_the_rest(matches, old.len())
}

type Key = for<'a> fn(&'a Host) -> Option<(&'a str, &'a str)>;

fn key_of<'a>(
    round: Key,
    host: &'a Host,
    is_across: bool,
) -> Option<(&'a str, (&'a str, &'a str))> {
    Some((if is_across { "" } else { host.environment.as_str() }, round(host)?))
}

/// By name and file, the hosts that stand for environments which they do not name.
fn in_any_environment<'a>(hosts: &'a [Host]) -> HashMap<(&'a str, &'a str), usize> {
    let unnamed = hosts.iter().enumerate().filter(|(_, host)| is_in_any(host));
    unnamed.map(|(at, host)| ((host.key.as_str(), host.file.as_str()), at)).collect()
}

fn is_in_any(host: &Host) -> bool {
    host.environment.is_empty() || host.environment == OTHER_ENVIRONMENTS
}

fn stand_in<'a>(host: &'a Host, others: &HashMap<(&'a str, &'a str), usize>) -> Option<usize> {
    others.get(&(host.key.as_str(), host.file.as_str())).copied().filter(|_| !is_in_any(host))
}

/// Adds the hosts of the first side that have no partner.
fn with_the_rest(mut matches: Vec<Match>, count: usize) -> Vec<Match> {
    let paired: HashSet<_> = matches.iter().filter_map(|(first, _)| *first).collect();
    matches.extend((0..count).filter(|at| !paired.contains(at)).map(|at| (Some(at), None)));
    matches
}
