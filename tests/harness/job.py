"""Job files written from dictionaries."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from .system import unique_name


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in changes.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, Mapping) and isinstance(merged.get(name), Mapping):
            merged[name] = _merge(merged[name], value)
        else:
            merged[name] = value
    return merged


@dataclass
class Job:
    """Stands for its file on a command line."""

    path: Path
    settings: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.settings["name"])

    @property
    def topic(self) -> str:
        return str(self.settings["kafka"]["topics"][0])

    def update(self, **settings: Any) -> None:
        """Rewrites the file. Mappings are merged, lists are replaced, and None removes a setting."""
        self.settings = _merge(self.settings, settings)
        text = yaml.safe_dump(self.settings, sort_keys=False, allow_unicode=True, width=1 << 20)
        self.path.write_text(text, encoding="utf-8")

    def __fspath__(self) -> str:
        return str(self.path)


def write_job(folder: Path, brokers: str, url: str, **settings: Any) -> Job:
    """A job with a unique name, which is also its topic and its group, and then `settings` as in Job.update."""
    name = unique_name("job")
    job = Job(folder / f"{name}.yaml", {"name": name, "kafka": {"brokers": brokers, "topics": [name]}})
    job.settings["mysql"] = {"url": url}
    job.update(**settings)
    return job
