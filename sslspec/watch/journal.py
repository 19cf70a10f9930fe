"""`watch.db`: the events, the state that they leave, and how far each receiver has got. SQLite keeps them in step."""

import io
import json
import logging
import sqlite3
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.errors import SslspecError
from sslspec.io.saved_model import check_format_version
from sslspec.results.events import Event

JOURNAL_FILE = "watch.db"
KEPT_EVENTS = 10_000
_FORMAT = 1
_TABLES = """
    create table if not exists events (id integer primary key, event text, message text);
    create table if not exists state (id integer primary key, about text, arrays blob);
    create table if not exists delivered (receiver text primary key, id integer);
"""
_logger = logging.getLogger(__name__)


class Journal:
    """Any thread may use it. `changed` is notified of new events."""

    def __init__(self, folder: Path) -> None:
        self.changed, path = threading.Condition(), folder / JOURNAL_FILE
        self._path, self._db = path, sqlite3.connect(path, check_same_thread=False)
        self._enrolled: set[str] = set()
        check_format_version(self._run("pragma user_version")[0][0], _FORMAT, path)
        self._db.executescript(f"{_TABLES} pragma user_version = {_FORMAT};")

    def commit(
        self, events: Sequence[Event], rows: Sequence[Mapping[str, Any]], about: Any, arrays: Mapping[str, np.ndarray]
    ) -> None:
        """All of it or nothing. Only those of the `events` that have one of the `rows` are delivered, as that row."""
        messages, packed = {row["id"]: json.dumps(row) for row in rows}, io.BytesIO()
        np.savez(packed, allow_pickle=False, **arrays)
        lost = self._run(
            ("replace into state values (0, ?, ?)", json.dumps(about), packed.getvalue()),
            *(
                ("insert into events values (?, ?, ?)", one["id"], json.dumps(one), messages.get(one["id"]))
                for one in events
            ),
            ("delete from events where id <= (select max(id) from events) - ? returning id, message", KEPT_EVENTS),
        )
        if newest := max((number for number, message in lost if message), default=0):
            for (receiver,) in self._run(("select receiver from delivered where id < ?", newest)):
                if receiver in self._enrolled:
                    _logger.warning(
                        "Only %d events can wait, so event %d will not reach %s.", KEPT_EVENTS, newest, receiver
                    )
        with self.changed:
            self.changed.notify_all()

    def state(self) -> tuple[Any, dict[str, np.ndarray]] | None:
        found = self._run("select about, arrays from state")
        return (json.loads(found[0][0]), dict(np.load(io.BytesIO(found[0][1])))) if found else None

    def events(self) -> list[Event]:
        return [json.loads(text) for (text,) in self._run("select event from events order by id")]

    def enrol(self, receiver: str) -> None:
        """One that is new here gets only the events from now on."""
        self._enrolled.add(receiver)
        self._run(("insert or ignore into delivered select ?, coalesce(max(id), 0) from events", receiver))

    def undelivered(self, receiver: str, most: int = -1) -> list[tuple[int, str]]:
        after = "(select id from delivered where receiver = ?)"
        query = f"select id, message from events where message not null and id > {after} order by id limit ?"
        return self._run((query, receiver, most))

    def mark_delivered(self, receiver: str, number: int) -> None:
        self._run(("update delivered set id = ? where receiver = ?", number, receiver))

    def close(self) -> None:
        with self.changed:
            self._db.close()

    def _run(self, *statements: str | tuple[Any, ...]) -> list[Any]:
        """In one transaction. Returns the rows of the last."""
        try:
            with self.changed, self._db:
                listed = [(one,) if isinstance(one, str) else one for one in statements]
                return [self._db.execute(query, values).fetchall() for query, *values in listed][-1]
        except sqlite3.Error as error:
            raise SslspecError(f"cannot use {self._path}: {error}") from None
