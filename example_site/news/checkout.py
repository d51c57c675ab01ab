"""A stand-in for a checkout. It takes no payment: it opens an account and signs the reader in."""

from decimal import Decimal

from django.contrib.auth import login
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from django_recsim.shortcuts import record_conversion
from example_site.news.models import Profile

PRICE = Decimal("4.99")


@transaction.atomic
def subscribe(request: HttpRequest) -> None:
    # Both halves of a double click have the same CSRF cookie, and so open the same account.
    number = salted_hmac(__name__, request.META["CSRF_COOKIE"], algorithm="sha256").hexdigest()[:10]
    user, _is_new = User.objects.get_or_create(
        username=f"subscriber-{number}", defaults={"password": make_password(None)}
    )
    Profile.objects.get_or_create(user=user)
    login(request, user)
    record_conversion(request, "subscribed", value=PRICE)
