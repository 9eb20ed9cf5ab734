//! Chooses which of the container's user or group ids the engine's namespace gets. Pure.

/// Images use ids up to that of `nobody`, 65534.
const LEAST_IDS: u64 = 65_534;
/// Some images have files of much higher ids, so the namespace takes up to this many.
const MOST_IDS: u64 = 1 << 24;
/// Where a container has every id of the host's, these belong to no account, and lie above the
/// ranges that `useradd` and systemd hand out.
const FIRST_UNUSED_ID: u64 = 0x7000_0000;

/// The text of the namespace's map, given the container's own. `own` becomes root, and the
/// container's root is left out unless it is `own`. `None` if there are too few ids.
pub fn map(containers_map: &str, own: u32) -> Option<String> {
    let (mut text, mut next, own) = (format!("0 {own} 1\n"), 1, u64::from(own));
    for line in containers_map.lines() {
        let numbers: Vec<u64> = line.split_whitespace().flat_map(str::parse).collect();
        let [first, _, count] = numbers[..] else { return None };
        let end = first + count;
        let has_every_id = first == 0 && end == u64::from(u32::MAX);
        let first = if has_every_id { FIRST_UNUSED_ID } else { first.max(1) };
        for (start, end) in [(first, end.min(own)), (first.max(own + 1), end)] {
            let count = end.saturating_sub(start).min(MOST_IDS + 1 - next);
            if count > 0 {
                text += &format!("{next} {start} {count}\n");
                next += count;
            }
        }
    }
    (next > LEAST_IDS).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn root_is_the_user_and_no_other_id_is_an_account_of_the_hosts() {
        for (engine, containers, own, wanted) in [
            ("rootful", "  0  0 4294967295\n", 1000, Some("0 1000 1\n1 1879048192 16777216\n")),
            (
                "rootless Podman",
                "0 1 1000\n1000 0 1\n1001 1001 64536\n",
                1000,
                Some("0 1000 1\n1 1 999\n1000 1001 64536\n"),
            ),
            ("rootless Docker", "0 1000 1\n1 100000 65536\n", 0, Some("0 0 1\n1 1 65536\n")),
            ("with no range in /etc/subuid", "0 1000 1\n", 0, None),
            ("with a short range", "0 1 1000\n1000 0 1\n1001 1001 9000\n", 1000, None),
        ] {
            assert_eq!(map(containers, own).as_deref(), wanted, "{engine}");
        }
    }
}
