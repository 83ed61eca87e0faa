"""Reads a script's state from its tables, as docs/internals/state-layout.md describes them."""

import struct

_JOURNAL = bytes(8)


def page_count(db):
    return db.count("lockstep_state", f"LEFT(state_key, 8) = x'{_JOURNAL.hex()}'")


def keys(db, holder="= 0"):
    """The value of each (meaning, key), with the journals replayed."""
    found, journals = {}, {}
    for meaning, key, value in db.query(
        "SELECT meaning, COALESCE(long_key, state_key), value FROM lockstep_state JOIN lockstep_states "
        f"ON id = state_id WHERE holder {holder} ORDER BY state_key"
    ):
        if key.startswith(_JOURNAL):
            journals[meaning] = journals.get(meaning, b"") + value
        else:
            found[meaning, key] = value
    for meaning, journal in journals.items():
        at = 0
        while at < len(journal):
            key_bytes, flags = struct.unpack_from("<II", journal, at)
            key, at = journal[at + 8 : at + 8 + key_bytes], at + 8 + key_bytes + (flags >> 2)
            found[meaning, key] = journal[at - (flags >> 2) : at]
            if not flags & 1:
                del found[meaning, key]
    return found
