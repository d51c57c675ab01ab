"""The logins, and the simulated subscribers."""

from django.contrib.auth.models import Permission, User

from example_site.news.models import Profile

PASSWORD = "saltmere"
PERMISSIONS = {
    "reader": [],
    "editor": [
        "add_story",
        "change_story",
        "delete_story",
        "add_tag",
        "view_article",
        *(
            f"{verb}_{model}"
            for verb in ("add", "change", "delete")
            for model in ("rule", "experiment")
        ),
    ],
    "marketer": ["export_targets", "send_campaigns", "view_story", "view_user"],
    "support": ["handle_privacy"],
}
SIMULATED_USERS = 300


def create_logins() -> None:
    for name, codenames in PERMISSIONS.items():
        user = User.objects.create_user(
            name, f"{name}@example.com", PASSWORD, is_staff=bool(codenames)
        )
        user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
        Profile.objects.create(user=user, newsletter=not codenames)


def create_simulated_users() -> list[User]:
    """Three in four take the newsletter. None can sign in."""
    names = [f"simulated-{number:03}" for number in range(SIMULATED_USERS)]
    users = [User.objects.create_user(name, f"{name}@example.com") for name in names]
    Profile.objects.bulk_create(
        Profile(user=user, newsletter=number % 4 > 0) for number, user in enumerate(users)
    )
    return users
