from django.urls import include, path

from django_recsim.views import feeds, history, monitoring, privacy, script, unsubscribe

app_name = "django_recsim"

urlpatterns = [
    path("view/", script.view, name="view"),
    path("beacon/", script.beacon, name="beacon"),
    path("privacy/", privacy.control, name="privacy"),
    path("privacy/history/", privacy.history, name="history"),
    path("privacy/reads/", history.page, name="history_page"),
    path("campaigns/<int:pk>/<slug:format_name>/", feeds.feed, name="feed"),
    path("unsubscribe/<str:token>/", unsubscribe.page, name="unsubscribe"),
    path("health/", monitoring.health, name="health"),
    path("health/strict/", monitoring.strict_health, name="strict_health"),
    path("metrics/", monitoring.metrics, name="metrics"),
    path("api/", include("django_recsim.api.urls")),
]
