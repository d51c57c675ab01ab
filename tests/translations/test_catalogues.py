"""The catalogues are complete and safe to format, and do not clash with Django's own."""

import gettext
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import django
import pytest
from django.utils import translation

from tests.catalogues import SOURCES, read
from tests.live.services import ROOT, require, require_module

BRACES = re.compile(r"\{[^}]*\}?")
PLACEHOLDER = re.compile(rf"%(?:\(\w+\))?.?|{BRACES.pattern}")
TAG = re.compile(r"<[^>]*>?")
every_locale = pytest.mark.parametrize("locale", SOURCES)


def translations(locale):
    """Yield each translation with the English text whose placeholders it must have."""
    for message in read(SOURCES[locale]):
        if message.pluralizable:
            yield from ((message, message.id[1], form) for form in message.string if form)
        elif message.id and message.string:
            yield message, message.id, message.string


def unnamed(text):
    return [each for each in PLACEHOLDER.findall(text) if each in ("%s", "%d")]


def djangos(folder, locale):
    return gettext.translation("django", Path(django.__file__).parent / folder / "locale", [locale])


def refresh(root, *options):
    require(shutil.which("xgettext"), "GNU gettext")
    command = [sys.executable, root / "tools/refresh_catalogues.py", *options]
    return subprocess.run(command, capture_output=True, text=True)


def test_fourteen_languages_are_compiled():
    assert " ".join(SOURCES) == "ar da de es fr it ja nb nl pl pt pt_BR sv zh_Hans"
    for locale, source in SOURCES.items():
        with translation.override(translation.to_language(locale)):
            assert translation.gettext("Most read") == read(source)["Most read"].string


@every_locale
def test_a_translation_keeps_its_placeholders_and_tags(locale):
    for message, english, text in translations(locale):
        pattern = PLACEHOLDER if "python-format" in message.flags else BRACES
        expected, found = set(pattern.findall(english)), set(pattern.findall(text))
        # A form may spell its number out where the English singular does.
        needed = set(pattern.findall(message.id[0])) if message.pluralizable else expected
        assert needed <= found <= expected, text
        assert unnamed(text) == unnamed(english), text
        assert TAG.findall(text) == TAG.findall(english), text
        # Templates don't escape translations, and some are in attributes.
        assert text.count('"') == english.count('"'), text


@every_locale
def test_plural_forms_are_djangos(locale):
    ours = gettext.translation("django", SOURCES[locale].parents[2], [locale])
    theirs = djangos("conf", locale)
    # Django's releases differ in whether they have a form for millions, so compare the groups.
    pairs = {(ours.plural(count), theirs.plural(count)) for count in range(1, 250)}
    assert len(pairs) == len(dict(pairs)) == len({form for _ours, form in pairs})


@every_locale
def test_djangos_own_admin_keeps_its_words(locale):
    ours = gettext.translation("django", SOURCES[locale].parents[2], [locale])
    for word in ("Save", "Delete", "Home", "Yes", "No, take me back"):
        assert ours.gettext(word) == word


@pytest.mark.slow
def test_every_marked_string_is_translated():
    result = refresh(ROOT, "--check")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.slow
def test_a_refresh_adds_a_string_to_the_catalogues_of_those_who_see_it(tmp_path):
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    package = tmp_path / "django_recsim"
    for locale in ("de", "ja"):
        shutil.copytree(SOURCES[locale].parents[1], package / "locale" / locale)
    for folder, texts in {"views": ["Most read", "For all"], "admin": ["For staff"]}.items():
        (package / folder).mkdir()
        (package / folder / "page.py").write_text("".join(f"_({text!r})\n" for text in texts))

    assert "ja: no longer used: 'For you'" in refresh(tmp_path, "--check").stdout
    assert refresh(tmp_path, "--add", "fi").returncode == 0
    found = {
        path.parts[-3]: {each.id: each.string for each in read(path) if each.id}
        for path in package.glob("locale/*/*/django.po")
    }
    assert found == {
        "de": {"Most read": "Meistgelesen", "For all": "", "For staff": ""},
        "ja": {"Most read": "よく読まれている記事", "For all": ""},
        "fi": {"Most read": "", "For all": ""},
    }
    assert refresh(tmp_path, "--check").returncode == 1


@pytest.mark.slow
def test_a_wheel_built_from_the_sdist_has_every_catalogue_compiled(tmp_path):
    require_module("build")
    command = [sys.executable, "-m", "build", "--installer", "uv", "--outdir", tmp_path, ROOT]
    subprocess.run(command, check=True)
    [wheel] = tmp_path.glob("*.whl")
    for locale, source in SOURCES.items():
        path = zipfile.Path(wheel, f"django_recsim/locale/{locale}/LC_MESSAGES/django.mo")
        with path.open("rb") as file:
            compiled = gettext.GNUTranslations(file)
        assert compiled.gettext("Most read") == read(source)["Most read"].string
