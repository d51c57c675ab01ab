from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from example_site.outbox.models import Mail

SHOWN = 50


def mails(request: HttpRequest) -> HttpResponse:
    """List the latest mails. Anyone may read them here, since every reader is made up."""
    to = request.GET.get("to", "").strip()
    found = Mail.objects.filter(to__istartswith=to).order_by("-pk").defer("text", "html")
    context = {"title": "Outbox", "to": to, "count": found.count(), "mails": found[:SHOWN]}
    return render(request, "outbox/mails.html", context)


def mail(request: HttpRequest, pk: int) -> HttpResponse:
    """Show one mail as its reader sees it, or with `?text` its plain text."""
    found = get_object_or_404(Mail, pk=pk)
    if "text" in request.GET or not found.html:
        return HttpResponse(found.text, "text/plain; charset=utf-8")
    return HttpResponse(found.html)
