"""People, their groups, and agents."""

from hashlib import sha256
from typing import ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from admission import facts, limits, roles

NAME_LENGTH = 150


def hash_secret(secret: str) -> str:
    """Tokens are long and random, so a slow hash would add nothing."""
    return sha256(secret.encode(errors="replace")).hexdigest()


class Role(models.TextChoices):
    REVIEWER = "reviewer", _("Reviewer")
    ADMIN = "admin", _("Admin")


class Group(models.Model):
    name = models.CharField(max_length=limits.NAME_LENGTH, unique=True)


class User(AbstractBaseUser):
    username = models.CharField(max_length=NAME_LENGTH, unique=True)
    """Kept in lower case."""
    email = models.EmailField(blank=True)
    role = models.CharField(max_length=16, choices=Role, default=Role.REVIEWER)
    is_active = models.BooleanField(default=True)
    groups = models.ManyToManyField(Group, related_name="members")
    created_at = models.DateTimeField(default=timezone.now)

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()

    USERNAME_FIELD = "username"
    EMAIL_FIELD = "email"

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    @property
    def rights(self) -> frozenset[roles.Right]:
        return roles.rights_of(self.role)


class Invitation(models.Model):
    """A one-time link that creates the first admin."""

    secret_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)


class Agent(models.Model):
    name = models.CharField(max_length=NAME_LENGTH, unique=True)
    environments = models.JSONField(default=list)
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="agents")
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def facts(self) -> facts.Agent:
        return facts.Agent(self.name, frozenset(self.environments), self.owner.username if self.owner else None)


class Token(models.Model):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="tokens")
    secret_hash = models.CharField(max_length=64, unique=True)
    last_digits = models.CharField(max_length=4)
    """Enough for a person to tell two tokens apart."""
    created_at = models.DateTimeField(default=timezone.now)
