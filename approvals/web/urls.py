"""Every page needs a signed-in person, unless its view is marked `login_not_required`."""

from allauth.account import views as account
from django.urls import path
from django.views.generic import RedirectView

from approvals.web import cards, inbox, live, matrix, setup, start

urlpatterns = [
    path("", inbox.page, name="inbox"),
    path("cards/<uuid:card_id>", cards.page, name="card"),
    path("cards/<uuid:card_id>/", RedirectView.as_view(pattern_name="card")),
    path("live", live.news, name="live"),
    path("matrix", matrix.page, name="matrix"),
    path("matrix/", RedirectView.as_view(pattern_name="matrix")),
    path("start", start.page, name="start"),
    path("setup/", setup.page, name="setup"),
    path("accounts/login/", account.login, name="account_login"),
    path("accounts/logout/", account.logout, name="account_logout"),
    path("accounts/inactive/", account.account_inactive, name="account_inactive"),
    path("accounts/password/change/", account.password_change, name="account_change_password"),
]
