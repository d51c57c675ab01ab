"""Django signals that your site can receive. They are sent with `send_robust`."""

from django.dispatch import Signal

#: A read was stored. Arguments: `article`, `reader_key` and `finished`.
read_recorded = Signal()

#: A job has put a new model into use. Argument: `name`, such as "text" or "cosine".
model_published = Signal()

#: A campaign was marked as sent: by a person, by a fetch of its feed, or because its first mails
#: have left. Argument: `campaign`.
campaign_sent = Signal()

#: An email address must get no more campaigns. Arguments: `email`, `reader_key` (None if no member
#: has that email) and `cause`, which is "unsubscribed", "bounced" or "complained".
unsubscribed = Signal()

#: An email address may get campaigns again. Arguments: `email` and `reader_key`.
resubscribed = Signal()
