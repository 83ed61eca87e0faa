"""A fresh database, the login that the program gets for it, and a root connection for looking at it."""

import contextlib
import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import pymysql

from .system import HOST, unique_name, wait_until

Arguments = Sequence[Any] | Mapping[str, Any] | None


def connect(port: int, timeout: float = 120, **options: Any) -> "pymysql.Connection[Any]":
    """As root, in autocommit and UTC, unless `options` for PyMySQL say otherwise."""
    defaults = {"user": "root", "autocommit": True, "charset": "utf8mb4", "init_command": "SET time_zone = '+00:00'"}
    if not any(name.startswith("ssl") for name in options):
        defaults["ssl_disabled"] = True
    settings: dict[str, Any] = defaults | options
    return pymysql.connect(host=HOST, port=port, read_timeout=timeout, write_timeout=timeout, **settings)


class Database:
    """The login may do anything in databases whose names begin with `name`, and may run XA RECOVER; nothing else.

    So `f"{db.name}_store"` is a second database that the job may create. Queries here run as root, on one
    connection that belongs to one thread; it is opened again after the server restarts.
    """

    def __init__(self, port: int, name: str | None = None, create: bool = True) -> None:
        self.host = HOST
        self.port = port
        self.name = self.user = name or unique_name("db")
        self.password = f"pw{secrets.token_hex(8)}"
        self._connection: pymysql.Connection[Any] | None = None
        self.version: str = self.scalar("SELECT VERSION()")
        self.flavour = "mariadb" if "MariaDB" in self.version else "mysql"
        self.account = f"'{self.user}'@'%'"  # As GRANT and REVOKE want it.
        self.execute(f"CREATE USER {self.account} IDENTIFIED BY '{self.password}'")
        self.execute(f"GRANT ALL ON `{self.name}%`.* TO {self.account}")
        if self.flavour == "mysql" and not self.version.startswith("5."):
            self.execute(f"GRANT XA_RECOVER_ADMIN ON *.* TO {self.account}")
        if create:
            self.execute(f"CREATE DATABASE `{self.name}` CHARACTER SET utf8mb4")
            self.execute(f"USE `{self.name}`")

    @property
    def url(self) -> str:
        return self.url_for()

    def url_for(self, *, port: int | None = None, database: str | None = None, root: bool = False) -> str:
        """The URL with another port (a proxy's), another database, or root's login."""
        login = "root" if root else f"{self.user}:{self.password}"
        return f"mysql://{login}@{self.host}:{port or self.port}/{database or self.name}"

    def connect(self, **options: Any) -> "pymysql.Connection[Any]":
        """A further connection, to hold locks or read from another thread. The caller closes it."""
        return connect(self.port, **{"database": self.name, **options})

    def _live_connection(self) -> "pymysql.Connection[Any]":
        if self._connection:
            with contextlib.suppress(pymysql.Error):
                self._connection.ping()
                return self._connection
        self._connection = connect(self.port)
        with contextlib.suppress(pymysql.OperationalError):  # The database may not exist yet.
            self._connection.select_db(self.name)
        return self._connection

    def execute(self, sql: str, arguments: Arguments = None) -> int:
        """Returns the number of rows affected. Placeholders are %s."""
        with self._live_connection().cursor() as cursor:
            return int(cursor.execute(sql, arguments))

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._live_connection().cursor() as cursor:
            cursor.executemany(sql, list(rows))

    def query(self, sql: str, arguments: Arguments = None) -> list[tuple[Any, ...]]:
        with self._live_connection().cursor() as cursor:
            cursor.execute(sql, arguments)
            return list(cursor.fetchall())

    def dicts(self, sql: str, arguments: Arguments = None) -> list[dict[str, Any]]:
        with self._live_connection().cursor(pymysql.cursors.DictCursor) as cursor:
            cursor.execute(sql, arguments)
            return list(cursor.fetchall())

    def column(self, sql: str, arguments: Arguments = None) -> list[Any]:
        return [row[0] for row in self.query(sql, arguments)]

    def scalar(self, sql: str, arguments: Arguments = None) -> Any:
        """The first value of the first row, or None."""
        return next(iter(self.column(sql, arguments)), None)

    def count(self, table: str, where: str = "TRUE") -> int:
        return int(self.scalar(f"SELECT COUNT(*) FROM {table} WHERE {where}"))

    def tables(self, database: str | None = None) -> list[str]:
        sql = "SELECT table_name FROM information_schema.tables WHERE table_schema = %s"
        return sorted(self.column(sql, [database or self.name]))

    def xa_recover(self) -> list[tuple[int, bytes, bytes]]:
        """The whole server's prepared branches, as (format id, gtrid, bqual)."""
        with self._live_connection().cursor() as cursor:
            cursor.connection.use_unicode = False  # MySQL calls an id text, whatever its bytes.
            try:
                cursor.execute("XA RECOVER")
            finally:
                cursor.connection.use_unicode = True
            return [(format_id, xid[:length], xid[length:]) for format_id, length, _, xid in cursor.fetchall()]

    def kill_connections(self) -> int:
        """Ends every connection of the program's login, and returns how many there were."""
        ids = self.column("SELECT id FROM information_schema.processlist WHERE user = %s", [self.user])
        for connection_id in ids:
            with contextlib.suppress(pymysql.OperationalError):  # It ended by itself.
                self.execute(f"KILL {connection_id}")
        return len(ids)

    def roll_back_branches(self) -> bool:
        for format_id, gtrid, bqual in self.xa_recover():
            with contextlib.suppress(pymysql.Error):  # Its connection is still closing, or it was empty.
                self.execute(f"XA ROLLBACK X'{gtrid.hex()}', X'{bqual.hex()}', {format_id}")
        return not self.xa_recover()

    def drop(self) -> None:
        """Removes the login and its databases. Rolls back every branch on the server, since one would block that."""
        self._connection = None  # The test may have left it in any state.
        self.kill_connections()
        wait_until(self.roll_back_branches, "the prepared branches to roll back", timeout=10)
        self.execute("SET lock_wait_timeout = 20, foreign_key_checks = 0")
        for database in self.column("SHOW DATABASES"):
            if database.startswith(self.name):
                self.execute(f"DROP DATABASE `{database}`")
        self.execute(f"DROP USER IF EXISTS {self.account}")
        self._live_connection().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.drop()
