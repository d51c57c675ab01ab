"""Bring the translation catalogues in line with the strings that the source marks.

It needs GNU gettext and Babel. docs/translating.md says how to use it.
"""

import argparse
import gettext
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import django
from babel.messages import Catalog, Message
from babel.messages.pofile import read_po, write_po
from django.conf import settings
from django.core.management import call_command

PACKAGE = Path(__file__).resolve().parent.parent / "django_recsim"
DJANGO = Path(django.__file__).parent

#: The locales that have every string. The others have those that readers see.
ADMIN_LOCALES = {"de", "es", "fr", "pt", "pt_BR"}
#: A string that is used nowhere but here is for staff. Any other counts as one that readers see.
STAFF_PATHS = (
    "admin/",
    "apps.py",
    "campaigns/",
    "contrib/wagtail/",
    "jobs/",
    "models/",
    "reports/",
    "templates/django_recsim/admin/",
    "templates/django_recsim/panel/",
    "views/panel/",
)
#: The catalogues under Django's own directory whose strings we share, and leave to Django.
DJANGO_CATALOGUES = ("conf", "contrib/admin")

# A message's context and singular, and its plural if it has one.
type Key = tuple[str | None, object]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--add", metavar="LOCALE", help="start a catalogue, such as fi or es_MX")
    parser.add_argument(
        "--check", action="store_true", help="change nothing, and fail if anything is left to do"
    )
    arguments = parser.parse_args()
    locales = {path.parts[-3] for path in PACKAGE.glob("locale/*/LC_MESSAGES/django.po")}
    if arguments.add:
        if not catalogue_path(DJANGO / "conf", arguments.add).exists():
            parser.error(f"Django has no locale “{arguments.add}”. See {DJANGO / 'conf/locale'}.")
        locales.add(arguments.add)

    messages = extract()
    problems: list[str] = []
    for locale in sorted(locales):
        path = catalogue_path(PACKAGE, locale)
        old = read(path) if path.exists() else start_catalogue(locale)
        new = refreshed(old, [each for each in messages if is_wanted(each, locale)])
        problems += (f"{locale}: to translate: {each.id!r}" for each in untranslated(new))
        if arguments.check:
            unused = by_key(old).keys() - by_key(new).keys()
            problems += (f"{locale}: no longer used: {text!r}" for _context, text in unused)
        else:
            write(path, new)
    print("\n".join(problems) or "Every catalogue is complete.")
    return 1 if problems and arguments.check else 0


def extract() -> list[Message]:
    """Return the marked strings in the source's order, without those that Django translates."""
    if not settings.configured:
        settings.configure()
        django.setup()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        # makemessages writes beside the files that it reads, and would update every catalogue.
        ignored = shutil.ignore_patterns("locale", "__pycache__")
        shutil.copytree(PACKAGE, scratch, ignore=ignored, dirs_exist_ok=True)
        Path("locale").mkdir()
        call_command("makemessages", locale=["en"], add_location="file", verbosity=0)
        marked = by_key(read(catalogue_path(Path(), "en")))
    # Django merges all catalogues, so our word for "Save" would replace its own in every admin.
    for name in DJANGO_CATALOGUES:
        for key in by_key(read(catalogue_path(DJANGO / name, "en"))):
            marked.pop(key, None)
    return list(marked.values())


def is_wanted(message: Message, locale: str) -> bool:
    is_for_staff = all(path.startswith(STAFF_PATHS) for path, _line in message.locations)
    return locale in ADMIN_LOCALES or not is_for_staff


def start_catalogue(locale: str) -> Catalog:
    """Return an empty catalogue with the plural forms that Django has for the locale."""
    catalogue = Catalog(locale, header_comment="# Translations of django-recsim.", fuzzy=False)
    djangos = gettext.translation("django", DJANGO / "conf/locale", [locale])
    catalogue.mime_headers = [("Plural-Forms", djangos.info()["plural-forms"])]
    return catalogue


def refreshed(old: Catalog, messages: list[Message]) -> Catalog:
    """Return a catalogue of these messages, with the translations that `old` has for them."""
    new = Catalog(old.locale, header_comment=old.header_comment, fuzzy=False)
    new.mime_headers = [("Plural-Forms", old.plural_forms)]
    known = by_key(old)
    for key, message in ((key_of(each), each.clone()) for each in messages):
        message.string = ("",) * new.num_plurals if message.pluralizable else ""
        if translated := known.get(key):
            message.string = translated.string
            message.user_comments = translated.user_comments
            message.flags |= translated.flags & {"fuzzy"}
        new[message.id] = message
    return new


def untranslated(catalogue: Catalog) -> Iterator[Message]:
    for message in by_key(catalogue).values():
        forms = message.string if message.pluralizable else [message.string]
        if message.fuzzy or not all(forms):
            yield message


def key_of(message: Message) -> Key:
    return message.context, message.id


def by_key(catalogue: Catalog) -> dict[Key, Message]:
    return {key_of(message): message for message in catalogue if message.id}


def catalogue_path(directory: Path, locale: str) -> Path:
    return directory / "locale" / locale / "LC_MESSAGES" / "django.po"


def read(path: Path) -> Catalog:
    with path.open("rb") as file:
        return read_po(file, abort_invalid=True)


def write(path: Path, catalogue: Catalog) -> None:
    """Write a catalogue with no dates, line numbers or wrapping, so that its diffs stay small."""
    headers = {
        "Project-Id-Version": "django-recsim",
        "Language": catalogue.locale_identifier,
        "MIME-Version": "1.0",
        "Content-Type": "text/plain; charset=UTF-8",
        "Content-Transfer-Encoding": "8bit",
        "Plural-Forms": catalogue.plural_forms,
    }
    lines = [catalogue.header_comment, 'msgid ""', 'msgstr ""']
    lines += (f'"{name}: {value}\\n"' for name, value in headers.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write("\n".join([*lines, "", ""]).encode())
        write_po(file, catalogue, width=0, omit_header=True)


if __name__ == "__main__":
    sys.exit(main())
