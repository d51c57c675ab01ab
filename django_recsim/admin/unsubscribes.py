"""The page on which staff look up an email, and take it off every list or put it back."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from django_recsim import clock, privacy
from django_recsim.admin.base import MARKETERS, SinglePageAdmin
from django_recsim.campaigns import emails, members, unsubscribes
from django_recsim.campaigns.mail import mailings
from django_recsim.models import Unsubscribe, UnsubscribeCause


class UnsubscribeAdmin(SinglePageAdmin):
    view_permissions = (MARKETERS, privacy.PERMISSION)

    def page_view(self, request: HttpRequest) -> HttpResponse:
        query = request.GET.get("q", "").strip()
        is_email = bool(emails.normalize(query))
        # Putting someone back overrides their wish, so a marketer's permission is not enough.
        may_resubscribe = any(map(request.user.has_perm, (mailings.PERMISSION, privacy.PERMISSION)))
        if request.method == "POST" and is_email:
            if "resubscribe" not in request.POST:
                unsubscribes.add(query, UnsubscribeCause.UNSUBSCRIBED.value)
                self._record(request, gettext_noop("Took an address off every list."))
            elif may_resubscribe:
                unsubscribes.remove(query)
                self._record(request, gettext_noop("Allowed an address on lists again."))
            else:
                raise PermissionDenied
            return redirect(f"{self.url('changelist')}?{urlencode({'q': query})}")
        found = unsubscribes.find(query, members.key_by_email(query)) if is_email else ()
        totals = dict(Unsubscribe.objects.values_list("cause").annotate(Count("pk")))
        return self.page(
            request,
            "unsubscribes",
            title=_("Unsubscribes"),
            query=query,
            is_email=is_email,
            found=[(each.get_cause_display(), clock.moment(each.at)) for each in found],
            may_resubscribe=may_resubscribe,
            totals=[(cause.label, totals.get(cause, 0)) for cause in UnsubscribeCause],
        )

    def _record(self, request: HttpRequest, action: str) -> None:
        """Log the action without the email, which we do not store, and tell the user."""
        self.log_anonymously(request, "An address", action)
        self.message_user(request, _(action), messages.SUCCESS)
