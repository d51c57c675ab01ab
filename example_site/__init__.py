"""A small fictional newspaper that uses django-recsim. `python manage.py demo` runs it."""
