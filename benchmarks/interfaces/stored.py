"""Inputs that are files."""

from functools import cached_property, wraps


def stored(name, sized=True):
    """A property that gives a path, which the method fills if nothing is there yet."""

    def decorate(write):
        @wraps(write)
        def path(self):
            file = self.folder / (f"{self.scale}-{name}" if sized else name)
            if not file.exists():
                self.folder.mkdir(parents=True, exist_ok=True)
                write(self, file)
            return file

        return cached_property(path)

    return decorate
