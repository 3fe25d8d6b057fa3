"""Adds to the site what no file under docs/ holds: README, changelog, API and messages."""

import re
from pathlib import Path

import api_pages
import type_pages
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
_AT_THE_ROOT = {"index.md": "README.md", "changelog.md": "CHANGELOG.md"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {path: (ROOT / name).read_text("utf-8") for path, name in _AT_THE_ROOT.items()}
    pages = {path: re.sub(r"\]\(docs/", "](", text) for path, text in pages.items()}
    pages["index.md"] = pages["index.md"].replace("](CHANGELOG.md", "](changelog.md")
    for path, text in {**pages, **api_pages.pages(), **type_pages.pages()}.items():
        files.append(File.generated(config, path, content=text))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    return markdown.replace("](../README.md", "](index.md")
