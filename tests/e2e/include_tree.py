"""Random projects that try every way to find a header."""

import os
import random


class IncludeTree:
    """Folders, links and headers of a few names, which include each other in every way.

    Each header defines a function of its own, so the object tells which ones were read. A header
    includes only names that come after its own, so there is no cycle."""

    FOLDERS = [".", "i1", "i2", "i1/sub", "i2/sub", "far/deep", "far"]
    LINKS = ["link", "i1/link", "i2/link"]
    NAMES = ["a.h", ".b.h", "c.txt", "d"]
    PREFIXES = ["", "", "", "../", "sub/", "link/", "link/../", "sub/../", "./", "../i2/"]

    def __init__(self, dwarfcov, seed, sources=("a.c",), prefixes=PREFIXES):
        self.prefixes = prefixes
        self.dwarfcov, self.random, self.functions = dwarfcov, random.Random(seed), 0
        dwarfcov.cwd /= "top"
        for folder in [*self.FOLDERS, "empty"]:
            (dwarfcov.cwd / folder).mkdir(parents=True, exist_ok=True)
        for _ in range(16):
            self.add_header()
        for _ in self.LINKS:
            self.point_link()
        for number, source in enumerate(sources):
            dwarfcov.write(source, "#define HAS(x) __has_include(x)\n"
                           f"#define OWN(x) x##_{number}\n" + self.function()
                           + "".join(self.include(self.NAMES) for _ in range(12)))
        self.choose_search_path()

    def function(self):
        self.functions += 1
        return ("#ifndef F{0}\n#define F{0}\nint OWN(f{0})(int x) {{ return x * {0}; }}\n"
                "#endif\n".format(self.functions))

    def include(self, names):
        name = self.random.choice(self.prefixes) + self.random.choice(names)
        name = self.random.choice([f'"{name}"', f"<{name}>"])
        test = self.random.choice(["HAS", "__has_include"])
        body = self.random.choice([f"#include {name}\n"] * 3 + [self.function()])
        return f"#if {test}({name})\n{body}#endif\n"

    def add_header(self):
        position = self.random.randrange(len(self.NAMES))
        name, later = self.NAMES[position], self.NAMES[position + 1:]
        text = self.random.choice(["", "#pragma once\n"]) + self.function()
        text += "".join(self.include(later) for _ in range(2 if later else 0))
        if self.random.random() < 0.2:
            text += (f"#ifndef NEXT{self.functions}\n#define NEXT{self.functions}\n"
                     f"#if __has_include_next(<{name}>)\n#include_next <{name}>\n#endif\n#endif\n")
        self.dwarfcov.write(f"{self.random.choice(self.FOLDERS)}/{name}", text)

    def headers(self):
        return [path for folder in self.FOLDERS for name in self.NAMES
                if (path := self.dwarfcov.cwd / folder / name).exists()]

    def remove_header(self):
        self.random.choice(self.headers()).unlink()

    def link_header(self):
        target = self.random.choice(self.headers())
        link = self.dwarfcov.cwd / self.random.choice(self.FOLDERS) / target.name
        if not os.path.lexists(link):
            link.symlink_to(target)

    def point_link(self):
        link = self.dwarfcov.cwd / self.random.choice(self.LINKS)
        link.unlink(missing_ok=True)
        target = self.dwarfcov.cwd / self.random.choice(self.FOLDERS)
        link.symlink_to(self.random.choice([target, os.path.relpath(target, link.parent)]))

    def choose_search_path(self):
        def folder():
            return self.random.choice(self.FOLDERS + self.LINKS + ["link/..", "missing"])
        self.flags = [word for _ in range(4) for word in (
            self.random.choice(["-I", "-I", "-iquote", "-isystem", "-idirafter"]), folder())]
        # gcc rejects #include_next in the last folder of the search.
        self.flags += ["-idirafter", "empty"]
        self.env = {name: f"{folder()}:{folder()}" for name in ("CPATH", "C_INCLUDE_PATH")
                    if self.random.random() < 0.4}

    def change(self):
        for _ in range(2):
            self.random.choice([self.add_header, self.add_header, self.remove_header,
                                self.link_header, self.point_link])()
