from django.contrib import admin
from django.contrib.auth.views import LoginView
from django.urls import include, path

from example_site.news import views
from example_site.outbox import views as outbox

urlpatterns = [
    path("", views.front, name="front"),
    path("feed/", views.feed, name="feed"),
    path("story/<int:pk>/<str:slug>/", views.story, name="story"),
    path("section/<int:pk>/", views.section, name="section"),
    path("section/<int:pk>/mute/", views.mute, name="mute"),
    path("tag/<int:pk>/", views.tag, name="tag"),
    path("privacy/", views.privacy, name="privacy"),
    path("sign-in/", LoginView.as_view(), name="login"),
    path("sign-out/", views.sign_out, name="logout"),
    path("outbox/", outbox.mails, name="outbox"),
    path("outbox/<int:pk>/", outbox.mail, name="outbox_mail"),
    path("admin/", admin.site.urls),
    path("recsim/", include("django_recsim.urls")),
]
