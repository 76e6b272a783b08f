"""The services that Secondkey may call."""

import uuid

from django.db import models

from approvals.models.accounts import NAME_LENGTH
from approvals.models.sealed import SealedField


class Connection(models.Model):
    name = models.CharField(max_length=NAME_LENGTH, unique=True)
    url = models.TextField()
    environments = models.JSONField(default=list)
    header_names = models.JSONField(default=list)
    sealed_headers = SealedField()
    """Sealed together with the fields above, so that a row that was changed without the key makes no call."""
    stamp = models.UUIDField(default=uuid.uuid4)
    """It is new after every change, so that an older form or proposal can be told apart."""

    def get_absolute_url(self) -> str:
        return f"/admin/connections/{self.pk}"
