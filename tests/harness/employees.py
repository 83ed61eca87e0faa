"""The reference job: its table, its logins, and the rows that `lockstep generate` must give."""

from collections.abc import Iterator

from .database import Database
from .system import HOST, ROOT

JOB_FILE = ROOT / "examples" / "employees" / "job.yaml"
SCHEMA = (JOB_FILE.parent / "schema.sql").read_text("utf-8")
SELECT_ALL = "SELECT id, name, password, age, salary, department FROM employee_lwn ORDER BY id"

_DEPARTMENTS = ("行政部", "账务部", "市场部", "技术部", "销售部")


def expected_rows(count: int, seed: int = 300) -> Iterator[tuple[int, str, str, int, int, str]]:
    """Worked out here from the published algorithm of Java's Random, apart from the program's own."""
    state = (seed ^ 0x5DEECE66D) % (1 << 48)

    def below(bound: int) -> int:
        nonlocal state
        while True:
            state = (state * 0x5DEECE66D + 11) % (1 << 48)
            bits = state >> 17
            if bits - bits % bound + bound <= 1 << 31:
                return bits % bound

    for i in range(1, count + 1):
        yield i, f"user{i}", f"password{i}", below(40) + 20, (below(300) + 1) * 100, _DEPARTMENTS[below(5)]


def set_up(hr: Database, brokers: str, port: int | None = None) -> dict[str, str]:
    """Makes the table and two logins with the least grants, and returns the environment that JOB_FILE reads."""
    hr.execute(SCHEMA)
    for user in ("etl", "checkpointer"):
        hr.execute(f"CREATE USER {user} IDENTIFIED BY '{hr.password}'")
    hr.execute("GRANT INSERT ON hr.employee_lwn TO etl")
    hr.execute("GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON hr.lockstep_marks TO etl")
    if hr.flavour == "mysql":
        hr.execute("GRANT XA_RECOVER_ADMIN ON *.* TO etl")
    hr.execute("GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON checkpoints.* TO checkpointer")
    return {
        "KAFKA_BROKERS": brokers,
        "MYSQL_ADDRESS": f"{HOST}:{port or hr.port}",
        "MYSQL_PASSWORD": hr.password,
        "CHECKPOINT_PASSWORD": hr.password,
    }
