"""The pages on which a campaign's mail is written, previewed, tested and confirmed."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.utils.translation import gettext as _

from django_recsim import clock, conf
from django_recsim.admin.base import CustomPagesAdmin
from django_recsim.admin.campaigns import mail_status
from django_recsim.admin.campaigns.mail_forms import ApprovalForm, TextForm
from django_recsim.campaigns import lifecycle, repeats
from django_recsim.campaigns.files.responses import attachment
from django_recsim.campaigns.mail import claims, mailings, missed
from django_recsim.campaigns.mail.composing import Composer
from django_recsim.campaigns.options import CampaignError
from django_recsim.models import Campaign, Mailing, MailingState

SAMPLE_EMAIL = "reader@example.com"
# The preview is a site's own template, so it runs no script and has no origin.
_SAMPLE_POLICY = (
    "sandbox allow-popups allow-popups-to-escape-sandbox; default-src 'none'; "
    "img-src * data:; font-src *; style-src * 'unsafe-inline'; frame-ancestors 'self'"
)


class MailPages:
    """Views for `CampaignAdmin`, which checks its permission and shows their CampaignErrors."""

    def __init__(self, admin: CustomPagesAdmin) -> None:
        self._admin = admin

    def write(self, request: HttpRequest, campaign: Campaign) -> HttpResponse:
        """Show the mail's text beside its preview, and save it."""
        mailings.check_kind(campaign)
        first = repeats.first_of(campaign)
        latest = repeats.latest_of(first) if first.next_edition else campaign
        if request.method != "POST" and latest != campaign:
            return self._redirect("mail", latest)
        mailing = mailings.of_campaign(latest)
        data = request.POST.copy() if request.method == "POST" else None
        initial = {**mailing.text, "seen": mailing.text_digest}
        form = TextForm(data, initial=initial)
        if data is not None and form.is_valid():
            try:
                return self._save(request, latest, form)
            except CampaignError as error:
                if isinstance(error, mailings.ChangedError):
                    data["seen"] = mailing.text_digest
                form.add_error(None, str(error))
        return self._admin.page(
            request,
            "campaign_mail",
            title=_("The mail of “%s”") % campaign.name,
            campaign=latest,
            form=form,
            mail=mail_status.get_context(latest, request),
            sample_subject=_sample_subject(latest, mailing),
            test_email=_email_of(request),
        )

    def sample(self, request: HttpRequest, campaign: Campaign) -> HttpResponse:
        """Show the mail of a made-up reader, as HTML or with `?text` as plain text."""
        headers = {"Content-Security-Policy": _SAMPLE_POLICY, "X-Frame-Options": "SAMEORIGIN"}
        plain = "text/plain; charset=utf-8"
        try:
            mailings.check_kind(campaign)
            message = Composer(campaign, mailings.of_campaign(campaign)).sample(SAMPLE_EMAIL)
        except CampaignError as error:
            return HttpResponse(str(error), plain, headers=headers)
        if "text" in request.GET:
            return HttpResponse(f"{message.subject}\n\n{message.body}", plain, headers=headers)
        return HttpResponse(message.alternatives[0][0], headers=headers)

    def send(self, request: HttpRequest, campaign: Campaign) -> HttpResponse:
        """Ask for the confirmation that names the count, and then approve the mail."""
        if not request.user.has_perm(mailings.PERMISSION):
            raise PermissionDenied
        mailing = mailings.of_campaign(campaign)
        status = mail_status.get_context(campaign, request)
        if not status["needs_approval"]:  # As after Back, or the second half of a double click
            self._admin.message_user(request, _state(campaign, mailing), messages.INFO)
            return self._redirect("change", campaign)
        sends_list = not (mailing.is_active or mailings.is_past(campaign, mailing))
        mailings.check_kind(campaign)
        if sends_list:
            mailings.check_sendable(campaign)
        form = ApprovalForm(
            request.POST if request.method == "POST" else None,
            initial={"seen": mailing.fingerprint(campaign), "later_editions": True},
            sends_list=sends_list,
            repeats=mailings.has_later_editions(campaign),
        )
        if form.is_valid():
            at = form.cleaned_data.get("at", 0)
            if at < campaign.expires:
                return self._approve(request, campaign, form)
            form.add_error("at", _("The list expires before then. Choose an earlier time."))
        count = mail_status.count_waiting(campaign, mailing)
        count += sum(map(mailing.count, claims.UNSENT))
        return self._admin.page(
            request,
            "campaign_send",
            title=_("Send “%s”?") % campaign.name,
            campaign=campaign,
            mailing=mailing,
            form=form,
            media=self._admin.media + form.media,
            sends_list=sends_list,
            count=count,
            minutes=-(-count // conf.mails_per_minute()),
            sender=conf.mail_from(),
            next_edition=clock.moment(repeats.first_of(campaign).next_edition),
            was_downloaded=campaign.downloads.exists(),
        )

    def missed(self, request: HttpRequest, campaign: Campaign) -> HttpResponseBase:
        """Download those whom the mail did not reach, or may not have."""
        if not mail_status.has_missed(campaign, mailings.of_campaign(campaign)):
            raise CampaignError(_("Sending has not ended, or it missed nobody."))
        chunks = missed.chunks(campaign, request.user.get_username())
        name = f"campaign-{campaign.pk}-missed.csv"
        return attachment(request, chunks, name, "text/csv; charset=utf-8")

    def _save(self, request: HttpRequest, campaign: Campaign, form: TextForm) -> HttpResponse:
        """Save the text, and send a test of it if that button was pressed."""
        saved = mailings.save_text(
            campaign,
            form.text(),
            seen=form.cleaned_data["seen"],
            author=request.user.get_username(),
            may_send=request.user.has_perm(mailings.PERMISSION),
        )
        if saved != campaign:
            self._admin.message_user(request, _("The new text holds from the next edition."))
            if lifecycle.is_small():
                lifecycle.generate(saved)
        if "test" in request.POST:
            self._send_test(request, saved)
        is_leaving = "send" in request.POST and request.user.has_perm(mailings.PERMISSION)
        return self._redirect("send" if is_leaving else "mail", saved)

    def _send_test(self, request: HttpRequest, campaign: Campaign) -> None:
        email = _email_of(request)
        try:
            mailings.send_test(campaign, mailings.of_campaign(campaign), email)
        except CampaignError as error:
            self._admin.message_user(request, str(error), messages.ERROR)
        else:
            self._admin.message_user(request, _("A test was sent to %s.") % email)

    def _approve(
        self, request: HttpRequest, campaign: Campaign, form: ApprovalForm
    ) -> HttpResponse:
        mailing = mailings.approve(
            campaign,
            seen=form.cleaned_data["seen"],
            user=request.user.get_username(),
            at=form.cleaned_data.get("at") or clock.now(),
            later_editions=form.cleaned_data.get("later_editions", False),
        )
        self._admin.message_user(request, _state(campaign, mailing))
        return self._redirect("change", campaign)

    def _redirect(self, name: str, campaign: Campaign) -> HttpResponse:
        return HttpResponseRedirect(self._admin.url(name, campaign.pk))


def _sample_subject(campaign: Campaign, mailing: Mailing) -> str:
    try:
        return str(Composer(campaign, mailing).sample(SAMPLE_EMAIL).subject)
    except CampaignError:
        return ""  # The preview says why.


def _email_of(request: HttpRequest) -> str:
    user: Any = request.user
    return str(getattr(user, user.get_email_field_name(), "") or "")


def _state(campaign: Campaign, mailing: Mailing) -> str:
    """Return a sentence about whether the mail will be sent."""
    if mailing.is_due():
        return _("The mail is going out.")
    if mailing.is_active:
        return _("The mail is scheduled.")
    if mail_status.is_approved_for_editions(campaign):
        return _("Each later edition will be sent.")
    if mailing.state == MailingState.FINISHED:
        return _("The mail has been sent.")
    return _("There is nothing to send.") if mailing.pk else _("Write the mail first.")
