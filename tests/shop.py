"""A script with a distinct count, a window, a Top-N and a join, and the same results worked out in Python."""

import collections
import random

from stored_state import keys, page_count

TIMED = "ms BIGINT, ts AS TO_TIMESTAMP_LTZ(ms, 3), WATERMARK FOR ts AS ts"
QUICK = {"lockstep.checkpoint.interval": "50ms"}
STATEMENTS = """
BEGIN STATEMENT SET;
INSERT INTO buyers SELECT shop, COUNT(DISTINCT buyer), COUNT(*) FROM orders GROUP BY shop;
INSERT INTO seconds SELECT MIN(ms) / 1000, SUM(amount)
  FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' SECOND)) GROUP BY window_start, window_end;
INSERT INTO leaders SELECT place, buyer, spent FROM (
  SELECT *, ROW_NUMBER() OVER (ORDER BY spent DESC, buyer) AS place
  FROM (SELECT buyer, SUM(amount) AS spent FROM orders GROUP BY buyer)) WHERE place <= 3;
INSERT INTO paid SELECT orders.id, amount FROM orders JOIN payments ON orders.id = payments.id;
END;
"""


def table(sql, name, columns, key=None, db=None):
    """Creates it and declares it."""
    (db or sql.db).execute(f"CREATE TABLE {name} ({columns}{f', PRIMARY KEY ({key})' if key else ''})")
    sql.table(name, f"{columns}{f', PRIMARY KEY ({key}) NOT ENFORCED' if key else ''}", db=db)


def rows(db, name):
    return sorted(db.query(f"SELECT * FROM {name}"))


class Shop:
    """`seconds` and `paid` have no key, so a row that is written twice shows."""

    def __init__(self, sql, far_db=None, settings=None, buyer_count=25):
        self.sql, self.far_db, self.buyer_count = sql, far_db or sql.db, buyer_count
        self.orders, self.payments, self.random = [], [], random.Random(7)
        sql.source("orders", f"id INT, shop INT, buyer INT, amount BIGINT, {TIMED}", partitions=2)
        sql.source("payments", "id INT")
        table(sql, "buyers", "shop INT, buyers BIGINT, orders BIGINT", "shop")
        table(sql, "seconds", "s BIGINT, amount BIGINT", db=far_db)
        table(sql, "leaders", "place BIGINT, buyer INT, spent BIGINT", "place")
        table(sql, "paid", "id INT, amount BIGINT", db=far_db)
        sql.write(STATEMENTS, QUICK | (settings or {}))

    def send(self, count=20):
        """Each payment comes one sending after its order."""
        pick, first = self.random.randrange, len(self.orders)
        payments = [{"id": order["id"]} for order in self.orders[-count:] if pick(3)]
        orders = [
            {"id": n, "shop": pick(3), "buyer": pick(self.buyer_count), "amount": pick(1, 99), "ms": n * 130}
            for n in range(first, first + count)
        ]
        self.sql.produce("orders", orders)
        self.sql.produce("payments", payments)
        self.orders += orders
        self.payments += payments

    def fill_journal(self, lockstep):
        """A run with one checkpoint, since a slow run of quick ones may have emptied the journal again by its end."""
        self.send(1500)
        self.sql.write(STATEMENTS, {"lockstep.checkpoint.interval": "1h"})
        lockstep.run("run", self.sql, "--until-end")
        assert page_count(self.sql.db) > 0
        self.sql.write(STATEMENTS, QUICK)

    def is_read(self):
        stored = "lockstep_offsets" in self.sql.db.tables() and self.sql.db.scalar(
            "SELECT SUM(next_offset) FROM lockstep_offsets WHERE LOCATE(%s, topic)", [self.sql.name]
        )
        return stored == len(self.orders) + len(self.payments)

    def wanted(self):
        buyers, seconds, spent = collections.defaultdict(list), collections.Counter(), collections.Counter()
        for order in self.orders:
            buyers[order["shop"]].append(order["buyer"])
            seconds[order["ms"] // 1000] += order["amount"]
            spent[order["buyer"]] += order["amount"]
        top = sorted(spent.items(), key=lambda item: (-item[1], item[0]))[:3]
        return {
            "buyers": sorted((shop, len(set(them)), len(them)) for shop, them in buyers.items()),
            "seconds": sorted(seconds.items()),
            "leaders": [(place, *item) for place, item in enumerate(top, 1)],
            "paid": sorted((payment["id"], self.orders[payment["id"]]["amount"]) for payment in self.payments),
        }

    def found(self):
        homes = {"buyers": self.sql.db, "seconds": self.far_db, "leaders": self.sql.db, "paid": self.far_db}
        return {name: rows(db, name) for name, db in homes.items()}

    def drain_and_compare(self, lockstep):
        lockstep.run("run", self.sql, "--until-end", "--drain")
        assert self.found() == self.wanted()
        assert self.sql.db.xa_recover() == self.far_db.xa_recover() == []
        self._compare_key_counts(self.sql.db)

    def _compare_key_counts(self, db):
        """A Top-N writes keys without reading them. Those are counted once they leave the journal."""
        stored = collections.Counter(meaning for meaning, _ in keys(db))
        for meaning, operator, count in db.query(
            "SELECT meaning, operator, key_count FROM lockstep_states WHERE holder = 0"
        ):
            may_lag = operator == "top-n" and page_count(db) > 0
            assert count == stored[meaning] or (may_lag and 0 < count < stored[meaning]), operator
