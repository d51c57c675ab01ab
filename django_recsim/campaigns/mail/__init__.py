"""Mailing a campaign through Django's mail backend.

`mailings` has what a marketer does: write, approve and stop. `sending` is what the schedule runs.
For each batch, `batches` decides who is mailed, `composing` writes their mails, `claims` records
them before they leave, and `backend` hands them over.
"""
