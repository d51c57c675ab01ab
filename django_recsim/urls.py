from django.urls import path

from django_recsim.views import script

app_name = "django_recsim"

urlpatterns = [
    path("view/", script.view, name="view"),
    path("beacon/", script.beacon, name="beacon"),
]
