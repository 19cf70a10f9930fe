"""An object store in memory, in place of `gs://`. It has no folders, and an object appears whole."""

import datetime
import itertools
from pathlib import Path

import fsspec


class MockBucket(fsspec.AbstractFileSystem):
    protocol = ("gs", "gcs")

    cachable = False

    def __init__(self, **options):
        super().__init__(**options)
        self.objects, self.times, self.downloads, self.listings = {}, {}, [], []
        self.before_write = lambda name: None
        self._clock = itertools.count(1_700_000_000, 0.01)

    def store(self, name, content):
        self.before_write(name)
        self.times[name], self.objects[name] = datetime.datetime.fromtimestamp(next(self._clock)), content

    def find(self, path, detail, prefix):
        self.listings.append(path)
        return {name: self.info(name) for name in self.objects.copy() if name.startswith(path + prefix)}

    def info(self, path, **kwargs):
        path = self._strip_protocol(path)
        if path in self.objects:
            return {"name": path, "type": "file", "size": len(self.objects[path]), "mtime": self.times[path]}
        if any(name.startswith(f"{path}/") for name in self.objects.copy()):
            return {"name": path, "type": "directory", "size": 0}
        raise FileNotFoundError(path)

    def cat_file(self, path):
        return self.objects[self.info(path)["name"]]

    def pipe_file(self, path, value, mode="overwrite"):
        if mode == "create" and self.exists(path):
            raise FileExistsError(path)
        self.store(self._strip_protocol(path), value)

    def get_file(self, path, local, **kwargs):
        self.downloads.append(path)
        Path(local).write_bytes(self.cat_file(path))

    def put_file(self, local, path):
        self.pipe_file(path, Path(local).read_bytes())

    def rm_file(self, path):
        del self.objects[self.info(path)["name"]]
