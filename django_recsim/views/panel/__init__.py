"""The panel on an article's edit page, for any admin.

An admin's adapter puts `django_recsim/panel/loader.html` on its edit page, and gives it a URL. Its
view there checks that the user may edit the article, and passes the request to `endpoint.respond`.
"""
