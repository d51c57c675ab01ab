"""Loads the newspaper's own fiction, or real articles from a CSV file."""

import csv
import re
import tomllib
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.utils import timezone

from example_site.news.models import Section, Story, Tag

SECTIONS = ("news", "business", "sport", "culture", "science", "living")
MAX_TEXT_LENGTH = 20_000_000
# The fiction gives each time in days before now, so that the newspaper is always today's.
RELATIVE_TIMES = {
    "days_ago": "published_at",
    "latest_news_days_ago": "latest_news_at",
    "expiry_days_ago": "expires_at",  # Below 0 for a time that is still to come.
}

type Fields = dict[str, Any]


def fiction() -> Iterator[Fields]:
    for name in SECTIONS:
        path = Path(__file__).parent / "stories" / f"{name}.toml"
        section = tomllib.loads(path.read_text(encoding="utf-8"))
        for story in section["story"]:
            times = {
                field: timezone.now() - timedelta(days=story.pop(key))
                for key, field in RELATIVE_TIMES.items()
                if key in story
            }
            extra = {"section": section["section"], "sensitive": "Health" in story["tags"]}
            yield {**story, **extra, **times}


def from_csv(path: Path) -> Iterator[Fields]:
    """Columns: title and text; and if there are any, date, url, section and tags."""
    csv.field_size_limit(MAX_TEXT_LENGTH)
    with path.open(encoding="utf-8-sig", newline="") as lines:
        rows = csv.DictReader(lines, restval="")
        rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
        if not {"title", "text"} <= set(rows.fieldnames):
            raise ValueError("the first line must name the columns title and text, with commas")
        for row in rows:
            if not row["title"].strip():
                continue
            url = row.get("url", "").strip()
            yield {
                "title": row["title"].strip()[:300],
                "body": row["text"].strip(),
                "section": row.get("section", "").strip() or "News",
                "tags": [tag.strip() for tag in re.findall("[^,;]+", row.get("tags", ""))],
                "source_url": url if url.startswith(("http://", "https://")) else "",
                "published_at": _date(row.get("date", "").strip(), rows.line_num),
                "fiction": False,
            }


def save(stories: list[Fields]) -> None:
    for fields in stories:
        section = Section.objects.get_or_create(name=fields.pop("section"))[0]
        tags = [Tag.objects.get_or_create(name=name)[0] for name in fields.pop("tags")]
        Story.objects.create(section=section, **fields).tags.set(tags)


def _date(text: str, line: int) -> datetime:
    try:
        moment = datetime.fromisoformat(text) if text else timezone.now()
    except ValueError:
        raise ValueError(f"line {line}: write the date {text!r} as YYYY-MM-DD") from None
    return moment if moment.tzinfo else timezone.make_aware(moment)
