#!/usr/bin/env python3
"""Checks that docs/api.txt lists the public API of the published crates, or rewrites it."""

import argparse
import difflib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

Json = Any

ROOT = Path(__file__).resolve().parent.parent
LISTING = ROOT / "docs/api.txt"
HEADING = """\
The public API, with all features on. `scripts/public_api.py --write` makes this file.
A line that goes or changes may break a dependent. `A | B` stands for each of the two.
"""
# The compiler's other auto traits are unstable.
AUTO_TRAITS = {"Send", "Sync", "Unpin", "UnwindSafe", "RefUnwindSafe"}
UNSTABLE_TRAITS = {"StructuralPartialEq", "TrivialClone"}
SCALAR = re.compile(r"bool|[uif]\d+|half::b?f16")


def angled(parts: Iterable[str]) -> str:
    text = ", ".join(parts)
    return f"<{text}>" if text else ""


def tagged(value: Json) -> tuple[str, Json]:
    """The variant and the content of one of rustdoc's enums."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def attributes(item: Json) -> str:
    names = {tagged(attribute)[0] for attribute in item["attrs"]}
    return "".join(f"#[{name}] " for name in sorted(names & {"must_use", "non_exhaustive"}))


class Syntax:
    """Writes rustdoc's JSON as Rust. It stops at what it doesn't know, so nothing goes unlisted."""

    def __init__(self, crate: Json) -> None:
        self.paths: Json = crate["paths"]

    def name(self, path: Json) -> str:
        """Names the crate too, where that is a dependency, which is then part of the API."""
        known = self.paths.get(str(path["id"]))
        if known is None:
            return str(path["path"].split("::")[-1])
        crate, *_, last = known["path"]
        is_plain = known["crate_id"] == 0 or crate in {"core", "alloc", "std"}
        return str(last) if is_plain else f"{crate}::{last}"

    def arguments(self, arguments: Json) -> str:
        if arguments is None:
            return ""
        kind, inner = tagged(arguments)
        if kind == "parenthesized":
            return f"({', '.join(map(self.type, inner['inputs']))}){self.output(inner)}"
        return angled([*map(self.term, inner["args"]), *map(self.binding, inner["constraints"])])

    def term(self, term: Json) -> str:
        kind, inner = tagged(term)
        if kind == "type":
            return self.type(inner)
        return str(inner if kind == "lifetime" else inner["expr"])

    def binding(self, constraint: Json) -> str:
        kind, inner = tagged(constraint["binding"])
        rest = f" = {self.term(inner)}" if kind == "equality" else self.bounded(inner)
        return f"{constraint['name']}{rest}"

    def path(self, path: Json) -> str:
        return self.name(path) + self.arguments(path["args"])

    def bound(self, bound: Json) -> str:
        kind, inner = tagged(bound)
        if kind == "outlives":
            return str(inner)
        lifetimes = self.parameters(inner["generic_params"])
        maybe = "?" if inner["modifier"] == "maybe" else ""
        return (lifetimes and f"for{lifetimes} ") + maybe + self.path(inner["trait"])

    def bounded(self, bounds: Json) -> str:
        return ": " + " + ".join(map(self.bound, bounds)) if bounds else ""

    def type(self, value: Json) -> str:
        kind, inner = tagged(value)
        match kind:
            case "generic" | "primitive":
                return str(inner)
            case "resolved_path":
                return self.path(inner)
            case "tuple":
                return f"({', '.join(map(self.type, inner))}{',' * (len(inner) == 1)})"
            case "slice":
                return f"[{self.type(inner)}]"
            case "array":
                return f"[{self.type(inner['type'])}; {inner['len']}]"
            case "impl_trait":
                return "impl" + self.bounded(inner).removeprefix(":")
            case "dyn_trait":
                return "dyn " + " + ".join(self.path(one["trait"]) for one in inner["traits"])
            case "raw_pointer":
                return f"*{'mut' if inner['is_mutable'] else 'const'} {self.type(inner['type'])}"
            case "borrowed_ref":
                lifetime = f"{inner['lifetime']} " if inner["lifetime"] else ""
                return f"&{lifetime}{'mut ' * inner['is_mutable']}{self.type(inner['type'])}"
            case "qualified_path":
                return f"{self.type(inner['self_type'])}::{inner['name']}"
        raise NotImplementedError(f"a type of kind {kind}")

    def parameter(self, parameter: Json) -> str:
        name, (kind, inner) = parameter["name"], tagged(parameter["kind"])
        default = inner.get("default")
        if kind == "lifetime":
            return f"{name}{self.bounded([{'outlives': other} for other in inner['outlives']])}"
        if kind == "const":
            return f"const {name}: {self.type(inner['type'])}{f' = {default}' if default else ''}"
        return (
            f"{name}{self.bounded(inner['bounds'])}{default and f' = {self.type(default)}' or ''}"
        )

    def parameters(self, parameters: Json) -> str:
        named = (one for one in parameters if not tagged(one["kind"])[1].get("is_synthetic"))
        return angled(map(self.parameter, named))

    def generic(self, head: str, generics: Json, tail: str = "") -> str:
        predicates = (one["bound_predicate"] for one in generics["where_predicates"])
        where = ", ".join(
            self.type(one["type"]) + self.bounded(one["bounds"]) for one in predicates
        )
        return head + self.parameters(generics["params"]) + tail + (where and f" where {where}")

    def output(self, signature: Json) -> str:
        return f" -> {self.type(signature['output'])}" if signature["output"] else ""

    def declaration(self, item: Json, name: str) -> str:
        kind, inner = tagged(item["inner"])
        match kind:
            case "function":
                words = [
                    word for word in ("const", "async", "unsafe") if inner["header"][f"is_{word}"]
                ]
                inputs = ", ".join(
                    self.type(value).replace("Self", "self") if name == "self" else self.type(value)
                    for name, value in inner["sig"]["inputs"]
                )
                head = " ".join([*words, "fn", name])
                text = self.generic(
                    head, inner["generics"], f"({inputs}){self.output(inner['sig'])}"
                )
            case "struct" | "enum":
                text = self.generic(f"{kind} {name}", inner["generics"])
            case "trait":
                head = f"{'unsafe ' * inner['is_unsafe']}trait {name}"
                text = self.generic(head, inner["generics"], self.bounded(inner["bounds"]))
            case "type_alias" | "assoc_type":
                value = f" = {self.type(inner['type'])}" if inner["type"] else ""
                tail = self.bounded(inner.get("bounds")) + value
                text = self.generic(f"type {name}", inner["generics"], tail)
            case "constant" | "assoc_const":
                text = f"const {name}: {self.type(inner['type'])}"
            case "struct_field":
                text = f"{name}: {self.type(inner)}"
            case "macro" | "proc_macro":
                text = f"macro {name}"
            case _:
                raise NotImplementedError(f"an item of kind {kind}")
        return attributes(item) + text


class Listing:
    """One crate's API. What macros stamp onto several types is listed once."""

    def __init__(self, crate: Json) -> None:
        self.index: Json = crate["index"]
        self.syntax = Syntax(crate)
        self.blocks: set[tuple[str, str]] = set()
        self.owners: defaultdict[str, set[str]] = defaultdict(set)
        self.scalars: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        root = self.index[str(crate["root"])]
        self.add(root, root["name"])

    def items(self, ids: Iterable[int | None]) -> list[Json]:
        return [self.index[str(one)] for one in ids if str(one) in self.index]

    def add(self, item: Json, path: str) -> None:
        kind, inner = tagged(item["inner"])
        if kind == "module":
            for child in self.items(inner["items"]):
                self.add_child(child, path)
            return
        lines = [self.syntax.declaration(item, path), *self.members(item)]
        self.blocks.add((path, "\n    ".join(lines)))
        if kind in {"struct", "enum", "trait"}:
            for block in self.items(inner["implementations" if kind == "trait" else "impls"]):
                self.add_implementation(block["inner"]["impl"])

    def add_child(self, child: Json, module: str) -> None:
        use = child["inner"].get("use")
        if use is None:
            self.add(child, f"{module}::{child['name']}")
        elif (found := self.items([use["id"]])) and not module.endswith("::prelude"):
            self.add(found[0], module if use["is_glob"] else f"{module}::{use['name']}")
        else:
            path = f"{module}::{use['name']}"
            self.blocks.add((path, f"use {path} = {use['source']}"))

    def members(self, item: Json) -> Iterator[str]:
        kind, inner = tagged(item["inner"])
        if kind == "struct":
            yield from self.fields(inner["kind"])
        elif kind == "enum":
            for variant in self.items(inner["variants"]):
                fields = ", ".join(self.fields(variant["inner"]["variant"]["kind"]))
                yield attributes(variant) + variant["name"] + (fields and f" {{ {fields} }}")
        elif kind == "trait":
            for member in self.items(inner["items"]):
                is_provided = member["inner"].get("function", {}).get("has_body", False)
                yield self.syntax.declaration(member, member["name"]) + " { .. }" * is_provided

    def fields(self, shape: Json) -> list[str]:
        kind, inner = tagged(shape)
        ids = [] if inner is None else inner if kind == "tuple" else inner["fields"]
        return [self.syntax.declaration(field, field["name"]) for field in self.items(ids)]

    def add_implementation(self, block: Json) -> None:
        syntax, members = self.syntax, self.items(block["items"])
        owner = syntax.type(block["for"])
        if block["trait"] is None:
            head = syntax.generic("impl", block["generics"], f" {owner}")
            for member in members:
                text = syntax.declaration(member, member["name"])
                receiver = re.search(r"(?<=\()[&'\w ]*self\b", text)
                key = text.replace(f"({receiver[0]}", "(self", 1) if receiver else text
                self.owners[key].add(f"{head}, by {receiver[0]}" if receiver else head)
            return
        trait = syntax.name(block["trait"])
        is_unstable = trait in UNSTABLE_TRAITS or (
            block["is_synthetic"] and trait not in AUTO_TRAITS
        )
        if block["blanket_impl"] or block["is_negative"] or is_unstable:
            return
        tail = f" $trait{syntax.arguments(block['trait']['args'])} for {owner}"
        text = syntax.generic("impl", block["generics"], tail)
        for member in members:
            if "assoc_type" in member["inner"]:
                text += f" {{ {syntax.declaration(member, member['name'])} }}"
        is_scalar = SCALAR.fullmatch(owner)
        text = re.sub(rf"\b{owner}\b", "S", text) if is_scalar else text
        self.scalars[text, trait].update([owner] if is_scalar else [])

    def lines(self) -> Iterator[str]:
        yield from (text for _, text in sorted(self.blocks))
        methods: defaultdict[str, list[str]] = defaultdict(list)
        for method, owners in self.owners.items():
            methods["\n".join(sorted(owners))].append(method)
        for heads in sorted(methods):
            yield "\n    ".join([f"\n{heads}", *sorted(methods[heads])])
        traits: defaultdict[str, list[str]] = defaultdict(list)
        for (text, trait), scalars in self.scalars.items():
            traits[text + (f", S = {' | '.join(sorted(scalars))}" if scalars else "")].append(trait)
        yield ""
        for text in sorted(traits, key=lambda text: (text.split(" for ", 1)[1], text)):
            names = " | ".join(sorted(traits[text]))
            yield text.replace("$trait", f"({names})" if "|" in names else names)


def documented_crates() -> Iterator[Json]:
    """Runs rustdoc, and gives its JSON for each crate that is published."""
    command = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    workspace = json.loads(subprocess.check_output(command, cwd=ROOT))
    with tempfile.TemporaryDirectory() as folder:
        # JSON is unstable. For rustdoc alone, as cargo would build the proc macros again.
        rustdoc = Path(folder, "rustdoc")
        rustdoc.write_text('#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc "$@"\n')
        rustdoc.chmod(0o755)
        # With the setting that docs.rs adds, which nothing else here tries.
        flags = "-Zunstable-options --output-format=json --cfg=docsrs"
        # The features are those of the other checks, which have built the dependencies.
        command = ["cargo", "doc", "--quiet", "--workspace", "--no-deps", "--all-features"]
        environment = os.environ | {"RUSTDOC": str(rustdoc), "RUSTDOCFLAGS": flags}
        subprocess.run(command, cwd=ROOT, env=environment, check=True)
    published = (package for package in workspace["packages"] if package["publish"] != [])
    for name in sorted(package["name"].replace("-", "_") for package in published):
        yield json.loads(Path(workspace["target_directory"], "doc", f"{name}.json").read_bytes())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="rewrite the listing")
    options = parser.parse_args()
    crates = ("\n".join(Listing(crate).lines()).strip() + "\n" for crate in documented_crates())
    found = f"\n{'=' * 100}\n".join([HEADING, *crates])
    # A new release of `cust` would otherwise be a break for everyone.
    if leaks := re.findall(r".*\bcust(?:_\w+)?::(?!Borrowed|DeviceBuffer|DeviceCopy).*", found):
        print("Only `Borrowed` may name `cust` in the API:", *leaks, sep="\n", file=sys.stderr)
        return 1
    if options.write:
        LISTING.write_text(found)
    listed = LISTING.read_text()
    if listed == found:
        return 0
    changes = difflib.unified_diff(listed.splitlines(), found.splitlines(), "listed", "found")
    print(*(line.rstrip() for line in changes), sep="\n", file=sys.stderr)
    print("The API has changed. If that is meant: scripts/public_api.py --write", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
