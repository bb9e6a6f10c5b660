use super::*;
use std::time::Duration;

fn empty() -> (tempfile::TempDir, Cache) {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache { root: folder.path().join("kernels") };
    (folder, cache)
}

#[test]
fn code_is_found_only_by_the_same_inputs() {
    let (_folder, cache) = empty();
    cache.slot(&[b"ab", b"c"]).write(b"code").unwrap();
    assert_eq!(cache.slot(&[b"ab", b"c"]).read().unwrap(), b"code");
    assert_eq!(cache.slot(&[b"a", b"bc"]).read(), None);
}

#[test]
fn a_damaged_or_misplaced_entry_is_missing() {
    let (_folder, cache) = empty();
    let [slot, other] = [b"a", b"b"].map(|source| cache.slot(&[source]));
    slot.write(b"code").unwrap();
    other.write(b"other code").unwrap();
    let whole = fs::read(&slot.file).unwrap();
    let flipped = [&[whole[0] ^ 1], &whole[1..]].concat();
    for damaged in [&[], &whole[..whole.len() - 1], &flipped, &fs::read(&other.file).unwrap()] {
        fs::write(&slot.file, damaged).unwrap();
        assert_eq!(slot.read(), None);
    }
    slot.write(b"code").unwrap();
    assert_eq!(slot.read().unwrap(), b"code");
}

#[test]
fn a_full_folder_loses_what_was_used_longest_ago() {
    let (_folder, cache) = empty();
    let folder = cache.slot(&[]).folder;
    let slots = (0u32..).map(|source| cache.slot(&[&source.to_le_bytes()]));
    let slots: Vec<_> = slots.filter(|slot| slot.folder == folder).take(3).collect();
    for (age, slot) in (1..).zip(&slots[..2]) {
        slot.write(b"code").unwrap();
        let file = File::options().write(true).open(&slot.file).unwrap();
        file.set_len(FOLDER_BYTES / 2).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(age)).unwrap();
    }
    let foreign = folder.join("notes.txt");
    File::create(&foreign).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    slots[0].read();
    slots[2].write(b"code").unwrap();
    assert_eq!(Vec::from_iter(slots.iter().map(|slot| slot.file.exists())), [true, false, true]);
    assert!(foreign.exists());
}
