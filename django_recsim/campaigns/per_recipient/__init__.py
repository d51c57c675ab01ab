"""One reader's part of an edition, for a mail service that fetches it as each mail is sent.

A download checks a whole list at once. Here each check goes by the reader's id, so that a call
takes as long for a list of a million as for a short one.
"""
