"""CSV as each mail service's importer takes it. docs/formats.md gives the sources."""

import re

from django.utils.text import slugify
from django.utils.translation import gettext_lazy as _

from django_recsim.extensions.exporting import FORMULA, ILLEGAL_CHARACTERS, ExportFormat

MEGABYTE = 1_000_000
#: A mail would show an apostrophe before text that looks like a formula, but it doesn't show this.
ZERO_WIDTH_SPACE = "\u200b"

_PHONE_NUMBER = re.compile(r"\+[0-9][0-9 ().-]{5,}[0-9]")


class MailService(ExportFormat):
    """What the services have in common: each row updates a contact, whose fields a mail shows."""

    # On import, a blank cell keeps the contact's last value, which was about another article.
    allows_blanks = False
    reader_columns = ["email", "reader_id", "recsim_campaign"]
    article_fields = ["id", "title", "url", "summary", "image", "strength", "why"]
    max_columns: int | None = None
    #: Fields that an account has from the start, which count toward `max_columns`.
    default_fields: set[str] = set()
    max_text_length = 10_000
    quotes_text = False
    #: Whether the service can import a file from a URL. If not, the campaign's page offers none.
    imports_from_url = False

    def get_columns(self, kind: str, slots: int) -> list[str]:
        return [*self.reader_columns, *self.slot_columns(slots, self.article_fields)]

    def check_headings(self, headings: list[str]) -> None:
        if not self.max_columns:
            return
        room = self.max_columns - len(self.default_fields.difference(headings))
        if len(headings) > room:
            message = _(
                "%(service)s has room for %(room)d of this list’s fields beside its own, and "
                "the list needs %(needed)d. Choose fewer articles for each reader."
            )
            raise ValueError(
                message % {"service": self.label, "room": room, "needed": len(headings)}
            )

    def accepts_recipient(self, key: str, email: str) -> bool:
        # Escaping would make it somebody else's email.
        return not FORMULA.match(email)

    def accepts_url(self, url: str) -> bool:
        return len(url) <= self.max_text_length

    def format_text(self, text: str) -> str:
        text = " ".join(ILLEGAL_CHARACTERS.sub("", text).split())
        text = self.truncate(_escape_formula(text))
        return self.quote(text, always=self.quotes_text and bool(text))

    def format_identifier(self, text: str) -> str:
        return self.quote(_escape_formula(text))

    def truncate(self, text: str) -> str:
        """Return the text, cut to `max_text_length` with an ellipsis if it is longer."""
        if len(text) <= self.max_text_length:
            return text
        return text[: self.max_text_length - 1].rstrip() + "…"


class Mailchimp(MailService):
    label = "Mailchimp"
    help_text = _(
        "Import every column as text, and tick “Update any existing contacts”. "
        "Tag the contacts, so that you can send to them alone."
    )
    # An audience has few fields, so ids and strengths are left out.
    reader_columns = ["email"]
    article_fields = ["title", "url", "summary", "image", "why"]
    max_columns = 30
    default_fields = {"FNAME", "LNAME", "ADDRESS", "PHONE"}
    max_file_bytes = 200 * MEGABYTE
    max_heading_length = 10
    max_text_length = 255  # In bytes

    def get_heading(self, column: str) -> str:
        tag = _upper_case(re.sub(r"^article_(?=\d)", "A", column))
        return {"FIRSTNAME": "FNAME", "LASTNAME": "LNAME"}.get(tag.replace("_", ""), tag)

    def accepts_recipient(self, key: str, email: str) -> bool:
        return email.isascii() and super().accepts_recipient(key, email)

    def truncate(self, text: str) -> str:
        encoded = text.encode()
        if len(encoded) <= self.max_text_length:
            return text
        room = self.max_text_length - len("…".encode())
        return encoded[:room].decode(errors="ignore").rstrip() + "…"


class Brevo(MailService):
    label = "Brevo"
    help_text = _("Import into a new list, and let it update existing contacts.")
    max_columns = 200
    max_file_bytes = 250 * MEGABYTE
    max_heading_length = 50
    imports_from_url = True  # Once for each call to its API.
    allows_zip = False  # Nobody is there to unzip the file.

    def get_heading(self, column: str) -> str:
        # READER_ID is not EXT_ID: if another contact has that id, Brevo merges the two.
        name = _upper_case(column)
        return {"FIRST_NAME": "FIRSTNAME", "LAST_NAME": "LASTNAME"}.get(name, name)


class Klaviyo(MailService):
    label = "Klaviyo"
    help_text = _("Import into a new list.")
    headings = {"email": "Email"}
    max_file_bytes = 50 * MEGABYTE
    max_email_length = 100

    def accepts_recipient(self, key: str, email: str) -> bool:
        return len(email) <= self.max_email_length and super().accepts_recipient(key, email)


class Braze(MailService):
    label = "Braze"
    help_text = _(
        "external_id is the reader’s key on this site. Braze must know them by the same one."
    )
    reader_columns = ["reader_id", "email", "recsim_campaign"]
    headings = {"reader_id": "external_id"}
    max_file_bytes = 500 * MEGABYTE
    max_text_length = 255
    quotes_text = True

    def accepts_recipient(self, key: str, email: str) -> bool:
        return _escape_formula(key) == key and super().accepts_recipient(key, email)


def _escape_formula(text: str) -> str:
    # A service needs a phone number unchanged, and a phone number can name no function.
    if FORMULA.match(text) and not _PHONE_NUMBER.fullmatch(text):
        return ZERO_WIDTH_SPACE + text
    return text


def _upper_case(name: str) -> str:
    """Return the name in capital letters, digits and underscores, with a letter first."""
    name = slugify(name).replace("-", "_").upper()
    return name if name[:1].isalpha() else f"F{name}"
